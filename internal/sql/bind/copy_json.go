package bind

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// setCopyJSONOption takes the options that only JSON has, and refuses those that it lacks.
func setCopyJSONOption(options *format.Options, option parse.Option, from bool) (handled bool, err error) {
	name, value, isJSON := option.Name.Text, option.Value, options.Kind == format.JSON
	upper := strings.ToUpper(name)
	var on bool
	switch name {
	case "delimiter", "null", "header":
		if isJSON {
			err = sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in JSON mode", upper)
		}
		return isJSON, err
	case "jsonpaths", "json_root":
		if !option.HasValue {
			err = sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", name)
		}
	case "force_array", "strip_outer_array", "read_json_by_line":
		on, err = boolOption(option)
		value = strconv.FormatBool(on)
	default:
		return false, nil
	}
	switch writes := name == "force_array"; {
	case err != nil:
	case !isJSON:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires JSON mode", upper)
	case writes && from:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY FROM", upper)
	case writes:
		options.JSON.ForceArray = on
	case !from:
		err = sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY TO", upper)
	default:
		_, err = options.Set(name, value)
	}
	return true, err
}
