package format

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// JSONOptions apply to JSON alone.
type JSONOptions struct {
	// ForceArray writes the rows as the elements of one array.
	ForceArray bool

	// root leads from a value of the input to its rows, and paths from a row to its fields. Without paths, keys name the fields.
	root  jsonPath
	paths []jsonPath
	// stripOuterArray matters only if a path starts with a subscript. Otherwise no array could be a row.
	stripOuterArray bool
	framing         jsonFraming
}

// HasPaths reports whether fields are picked by paths, and not named by keys.
func (j *JSONOptions) HasPaths() bool { return j.paths != nil }

// jsonFraming is what ends a value.
type jsonFraming uint8

const (
	unknownFraming jsonFraming = iota
	// byLine keeps the harm of a syntax error to its line.
	byLine
	// byBrackets lets values span lines, and lines be of any length.
	byBrackets
)

// set is Options.Set for the options of JSON.
func (j *JSONOptions) set(name, value string) (known bool, err error) {
	switch name {
	case "jsonpaths":
		j.paths, err = parseJSONPaths(value)
	case "json_root":
		j.root, err = parseJSONRoot(value)
	case "strip_outer_array":
		j.stripOuterArray, err = BoolOption(name, value)
	case "read_json_by_line":
		var on bool
		j.framing = byBrackets
		if on, err = BoolOption(name, value); on {
			j.framing = byLine
		}
	case "num_as_string", "fuzzy_parse":
		// Both ask for what is always done: numbers are converted from their text, and keys are expected in the last row's order.
		_, err = BoolOption(name, value)
	default:
		return false, nil
	}
	return true, err
}

// validate refuses the options in another format, and paths that have no field. It takes 0 fields for an unknown number.
func (j *JSONOptions) validate(kind Kind, fields int) error {
	for _, option := range []struct {
		name string
		set  bool
	}{{"jsonpaths", j.paths != nil}, {"json_root", j.root != nil}, {"strip_outer_array", j.stripOuterArray}, {"read_json_by_line", j.framing == byLine}} {
		if option.set && kind != JSON {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s requires the format json", option.name)
		}
	}
	if fields > 0 && len(j.paths) > fields {
		return sqlerr.New(sqlerr.InvalidParameterValue, "jsonpaths has %d paths for %d columns", len(j.paths), fields).
			WithHint("Name a column for each path, in the same order.")
	}
	return nil
}

// rowsMayBeArrays reports whether an array is a row, and not a list of rows.
func (j *JSONOptions) rowsMayBeArrays() bool {
	return !j.stripOuterArray && slices.ContainsFunc(j.paths, jsonPath.startsInArray)
}

// stripsInput reports whether an outermost array is read an element at a time.
func (j *JSONOptions) stripsInput() bool {
	if len(j.root) > 0 {
		return !j.root.startsInArray()
	}
	return !j.rowsMayBeArrays()
}

// jsonPath leads into a value.
type jsonPath []jsonStep

// jsonStep takes an array's element, or if index is byKey an object's member.
type jsonStep struct {
	key   string
	index int
}

const (
	byKey        = -1
	everyElement = -2
)

func (p jsonPath) startsInArray() bool { return len(p) > 0 && p[0].index != byKey }

// cutAtWildcard returns the steps before the first [*], and those from it on.
func (p jsonPath) cutAtWildcard() (before, rest jsonPath) {
	if i := slices.Index(p, jsonStep{index: everyElement}); i >= 0 {
		return p[:i], p[i:]
	}
	return p, nil
}

func parseJSONPaths(list string) ([]jsonPath, error) {
	var texts []string
	if list != "" && (json.Unmarshal([]byte(list), &texts) != nil || len(texts) == 0) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "jsonpaths must be a JSON array of paths, not %s", shown([]byte(list))).
			WithHint(`Write it as in ["$.id", "$.legs[0].km"]. A shell needs single quotes around it.`)
	}
	var paths []jsonPath
	for _, text := range texts {
		path, err := parseJSONPath("jsonpaths", text)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func parseJSONRoot(text string) (jsonPath, error) {
	if text == "" {
		return nil, nil
	}
	path, err := parseJSONPath("json_root", text)
	root, rest := path.cutAtWildcard()
	if len(rest) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "json_root may have [*] only at its end").
			WithHint("Let json_root select the array, and jsonpaths the values within its elements.")
	}
	return root, err
}

// maxPathSteps is far more than any path needs.
const maxPathSteps = 100

func parseJSONPath(option, text string) (path jsonPath, _ error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(text), "$")
	if rest == "." {
		rest = ""
	}
	for ok && rest != "" {
		var step jsonStep
		step, rest, ok = cutJSONStep(rest)
		if path = append(path, step); len(path) > maxPathSteps {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a path in %s has more than %d steps", option, maxPathSteps)
		}
	}
	if !ok {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid path %s in %s", shown([]byte(text)), option).
			WithHint(`A path is $ and then any of .key, ."quoted key", [0] and [*].`)
	}
	return path, nil
}

func cutJSONStep(text string) (step jsonStep, rest string, ok bool) {
	rest, dotted := strings.CutPrefix(text, ".")
	rest, bracketed := strings.CutPrefix(rest, "[")
	step.index = byKey
	switch {
	case rest == "" || !dotted && !bracketed:
	case rest[0] == '"':
		quoted, _ := strconv.QuotedPrefix(rest)
		rest, ok = rest[len(quoted):], json.Unmarshal([]byte(quoted), &step.key) == nil
	case rest[0] == '\'':
		step.key, rest, ok = strings.Cut(rest[1:], "'")
	case !bracketed:
		end := strings.IndexAny(rest+".", ".[")
		step.key, rest, ok = rest[:end], rest[end:], end > 0 && rest[:end] != "*"
	case rest[0] == '*':
		step.index, rest, ok = everyElement, rest[1:], true
	default:
		digits, _, _ := strings.Cut(rest, "]")
		index, err := strconv.ParseUint(digits, 10, 31)
		step.index, rest, ok = int(index), rest[len(digits):], err == nil
	}
	if bracketed && ok {
		rest, ok = strings.CutPrefix(rest, "]")
	}
	return step, rest, ok
}
