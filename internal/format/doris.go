package format

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Set takes an option by the name that Stream Load and Routine Load give it, and reports whether it
// is about the format. Options may come in any order: Validate holds them against each other.
func (o *Options) Set(name, value string) (known bool, err error) {
	switch name {
	case "format":
		err = o.setFormat(value)
	case "column_separator":
		o.separator, err = delimiterOption(name, value)
	case "line_delimiter":
		o.lineEnd, err = delimiterOption(name, value)
	case "enclose":
		o.Quote, err = byteOption(name, value)
		o.quoteIsGiven = true
	case "escape":
		o.Escape, err = byteOption(name, value)
	case "trim_double_quotes":
		o.trimQuotes, err = BoolOption(name, value)
	case "empty_field_as_null":
		o.emptyIsNull, err = BoolOption(name, value)
	case "strict_mode":
		var strict bool
		strict, err = BoolOption(name, value)
		o.Lenient = !strict
	case "skip_lines":
		if o.SkipLines, err = strconv.Atoi(value); err != nil || o.SkipLines < 0 {
			err = badOption(name, value, "a number of lines")
		}
	default:
		return o.JSON.set(name, value)
	}
	return true, err
}

func (o *Options) setFormat(value string) error {
	switch strings.ToLower(value) {
	case "csv", "":
		o.Kind, o.Header = Delimited, NoHeader
	case "csv_with_names":
		o.Kind, o.Header = Delimited, SkipHeader
	case "csv_with_names_and_types":
		o.Kind, o.Header = Delimited, TypedHeader
	case "json":
		o.Kind, o.Header = JSON, NoHeader
	case "parquet":
		o.Kind, o.Header = Parquet, NoHeader
	default:
		return sqlerr.Unsupported("the format %s", shown([]byte(value))).
			WithHint("Use csv, csv_with_names, csv_with_names_and_types, json or parquet. Stream Load also has read_csv, read_json and read_parquet.")
	}
	return nil
}

func badOption(name, value, wanted string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s must be %s, not %s", name, wanted, shown([]byte(value)))
}

// BoolOption reads the value of an option of Doris's that is true or false.
func BoolOption(name, value string) (bool, error) {
	on := strings.EqualFold(value, "true")
	if !on && !strings.EqualFold(value, "false") {
		return false, badOption(name, value, "true or false")
	}
	return on, nil
}

// maxDelimiterBytes bounds the work that each byte of the input can cause.
const maxDelimiterBytes = 64

// notation matches what stands for other bytes in a delimiter. As in Doris, \x0102 is two.
var notation = regexp.MustCompile(`\\[tnr\\]|\\[xX]([[:xdigit:]]{2})*`)

func delimiterOption(name, value string) (delimiter string, err error) {
	delimiter = notation.ReplaceAllStringFunc(value, func(match string) string {
		if i := strings.IndexByte(`tnr\`, match[1]); i >= 0 {
			return "\t\n\r\\"[i : i+1]
		}
		if len(match) == len(`\x`) {
			err = badOption(name, value, `written with two hexadecimal digits after \x`)
		}
		decoded, _ := hex.DecodeString(match[len(`\x`):])
		return string(decoded)
	})
	if err == nil && (delimiter == "" || len(delimiter) > maxDelimiterBytes) {
		err = badOption(name, value, fmt.Sprintf(`from 1 to %d bytes, with a tab written as \t and a space as \x20`, maxDelimiterBytes))
	}
	return delimiter, err
}

// byteOption returns 0 for none.
func byteOption(name, value string) (byte, error) {
	if value == "" || strings.EqualFold(value, "none") {
		return 0, nil
	}
	text, err := delimiterOption(name, value)
	if err != nil || len(text) != 1 || text[0] >= utf8.RuneSelf || text == "\n" || text == "\r" {
		return 0, badOption(name, value, "one ASCII character that ends no line")
	}
	return text[0], nil
}

func (o Options) validateLoad() error {
	if o.Kind != Delimited {
		return o.validateNotDelimited()
	}
	refuse := func(message string) *sqlerr.Error { return sqlerr.New(sqlerr.InvalidParameterValue, "%s", message) }
	s := o.settled()
	switch {
	case strings.Contains(s.separator, s.lineEnd) || strings.Contains(s.lineEnd, s.separator) ||
		s.lineEnd == "\n" && strings.Contains(s.separator, "\r"):
		return refuse("neither column_separator nor line_delimiter may contain the other")
	case o.Quote != 0 && s.inDelimiters(o.Quote):
		return refuse("enclose must not be a part of column_separator or line_delimiter")
	case o.Escape != 0 && s.Quote == 0:
		return refuse("escape applies within enclosed fields, and so needs enclose")
	case o.Header != NoHeader && o.SkipLines != 0 && o.SkipLines != o.Header.rows():
		return refuse("skip_lines cannot be used with a format that has names: its header must come first").
			WithHint("Below a title, use the format csv with enclose and columns, and let skip_lines count the header too.")
	}
	return nil
}

// validateNotDelimited lets the options of CSV pass that could mean nothing else, since shippers send them with any format.
func (o *Options) validateNotDelimited() error {
	name, format := "", "json"
	if o.Kind == Parquet {
		format = "parquet"
	}
	switch {
	case o.SkipLines != 0:
		name = "skip_lines"
	case o.emptyIsNull:
		name = "empty_field_as_null"
	case o.Kind == JSON && cmp.Or(o.lineEnd, "\n") != "\n" && o.lineEnd != "\r\n":
		name = `a line_delimiter other than \n`
	default:
		return nil
	}
	return sqlerr.Unsupported("%s with the format %s", name, format)
}
