package files

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/sniff"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Function is one that reads files.
type Function string

const (
	ReadCSV     Function = "read_csv"
	ReadJSON    Function = "read_json"
	ReadParquet Function = "read_parquet"
)

var (
	commonOptions = []string{"columns", "filename", "normalize_names", "union_by_name"}
	textOptions   = []string{"compression", "dateformat", "sample_size", "timestampformat", "types"}
	optionsOf     = map[Function][]string{
		ReadCSV: slices.Concat(commonOptions, textOptions, strings.Fields(
			"all_varchar decimal_separator delim escape header names null_padding nullstr quote skip skip_totals thousands")),
		ReadJSON:    slices.Concat(commonOptions, textOptions, []string{"format", "json_root"}),
		ReadParquet: commonOptions,
	}
	aliases = map[string]string{"sep": "delim", "delimiter": "delim", "column_names": "names", "dtypes": "types", "column_types": "types"}
)

// Argument is the value of an option, as text.
type Argument struct {
	// Values has a map's keys and values in turn.
	Values []string
	// Dimensions is 0 for a single value, 1 for a list and 2 for a map.
	Dimensions int
}

// Options are those of one call.
type Options struct {
	Function Function
	// Defined, unless nil, are all the columns to read.
	Defined []catalog.Column
	// ResolveType finds a type by its name in SQL.
	ResolveType func(name string) (types.Type, error)
	// Stopped, unless nil, reports that nobody waits for Open any longer.
	Stopped func() bool
	Clock   types.Clock

	given []string
	csv   sniff.CSV
	json  format.Options
	style sniff.Style
	// typed has no names if the types go by position.
	typed []catalog.Column
	// codec is nil if each file's extension decides.
	codec *compress.Codec
	// sampleRows is 0 for the usual sample, and negative for all rows.
	sampleRows                  int
	filename                    string
	allText, unites, keepsNames bool
}

// Set takes an option by the name that DuckDB gives it.
func (o *Options) Set(name string, a Argument) error {
	if alias, isAlias := aliases[name]; isAlias && slices.Contains(optionsOf[o.Function], alias) {
		name = alias
	}
	switch known := optionsOf[o.Function]; {
	case !slices.Contains(known, name):
		return sqlerr.Unsupported(`the option "%s" of %s`, name, o.Function).WithHint("Its options are %s.", strings.Join(slices.Sorted(slices.Values(known)), ", "))
	case slices.Contains(o.given, name) || name == "columns" && o.Defined != nil:
		return sqlerr.New(sqlerr.SyntaxError, `the option "%s" is given twice`, name)
	}
	var err error
	switch o.given = append(o.given, name); {
	case name == "columns" && a.Dimensions != 2:
		err = invalid(name, "a map, such as {'id': 'bigint'}")
	case name == "columns":
		o.Defined, err = o.typedColumns(a)
	case name == "types":
		o.typed, err = o.typedColumns(a)
	case name == "names" && a.Dimensions == 1:
		o.csv.Names = a.Values
	case name == "nullstr" && a.Dimensions < 2:
		o.style.Nulls = append([]string{}, a.Values...)
	case name == "names" || name == "nullstr":
		err = invalid(name, "a list, such as ['a', 'b']")
	case a.Dimensions > 0:
		err = invalid(name, "a single value")
	default:
		err = o.setSingle(name, a.Values[0])
	}
	return err
}

func (o *Options) setSingle(name, value string) (err error) {
	switch name {
	case "header":
		o.csv.Header = new(bool)
		*o.csv.Header, err = boolean(name, value)
	case "skip_totals":
		o.csv.SkipsTotals = new(bool)
		*o.csv.SkipsTotals, err = boolean(name, value)
	case "null_padding":
		o.csv.PadsRows, err = boolean(name, value)
	case "all_varchar":
		o.allText, err = boolean(name, value)
	case "union_by_name":
		o.unites, err = boolean(name, value)
	case "normalize_names":
		o.keepsNames, err = boolean(name, value)
		o.keepsNames = !o.keepsNames
	case "filename":
		// Any other word is what to call the column.
		if o.filename = value; value == "true" {
			o.filename = name
		} else if value == "false" {
			o.filename = ""
		}
	case "skip":
		o.csv.Skip = new(int)
		if *o.csv.Skip, err = strconv.Atoi(value); err != nil || *o.csv.Skip < 0 {
			err = invalid(name, "a number of lines")
		}
	case "sample_size":
		if o.sampleRows, err = strconv.Atoi(value); err != nil || o.sampleRows == 0 || o.sampleRows < -1 {
			err = invalid(name, "a number of rows, or -1 for all")
		}
	case "compression":
		if value != "auto" {
			o.codec = new(compress.Codec)
			*o.codec, err = compress.Named(value)
		}
	case "dateformat", "timestampformat":
		var pattern sniff.Pattern
		pattern, err = sniff.ParsePattern(value)
		o.style.Dates = append(o.style.Dates, pattern)
	case "format":
		// One reader takes them all.
		if !slices.Contains([]string{"auto", "array", "newline_delimited", "nd", "unstructured"}, value) {
			err = invalid(name, "auto, array, newline_delimited or unstructured")
		}
	case "json_root":
		_, err = o.json.Set(name, value)
	default:
		err = o.setPunctuation(name, strings.ReplaceAll(value, `\t`, "\t"))
	}
	return err
}

func (o *Options) setPunctuation(name, value string) error {
	const maxDelimiterBytes = 8
	var character byte
	if len(value) == 1 {
		character = value[0]
	}
	switch {
	case strings.ContainsAny(value, "\r\n"):
		return invalid(name, "free of line ends")
	case name == "delim" && (value == "" || len(value) > maxDelimiterBytes):
		return invalid(name, "from 1 to 8 bytes")
	case name == "delim":
		o.csv.Delimiter = value
	case name == "decimal_separator" && value != "." && value != ",":
		return invalid(name, "'.' or ','")
	case name == "decimal_separator":
		o.style.Point = character
	case name == "thousands" && (utf8.RuneCountInString(value) != 1 || strings.ContainsAny(value, "0123456789+-eE")):
		return invalid(name, "one character that is no part of a number")
	case name == "thousands":
		o.style.Thousands = value
	case len(value) > 1:
		return invalid(name, "one ASCII character, or '' for none")
	case name == "quote":
		o.csv.Quote = &character
	case name == "escape":
		o.csv.Escape = character
	}
	return nil
}

func (o *Options) typedColumns(a Argument) ([]catalog.Column, error) {
	if a.Dimensions == 0 {
		return nil, invalid("types", "a map, such as {'zip': 'text'}, or a list")
	}
	var columns []catalog.Column
	for entry := range slices.Chunk(a.Values, a.Dimensions) {
		t, err := o.ResolveType(entry[len(entry)-1])
		if err != nil {
			return nil, err
		}
		if columns = append(columns, catalog.Column{Type: t}); len(entry) > 1 {
			columns[len(columns)-1].Name = o.folded(entry[0])
		}
	}
	return columns, nil
}

func (o *Options) folded(name string) string { return sniff.Names([]string{name}, !o.keepsNames)[0] }

// validate holds the options against each other.
func (o *Options) validate() error {
	quote := byte('"')
	if o.csv.Quote != nil {
		quote = *o.csv.Quote
	}
	switch {
	case o.Defined != nil && (o.csv.Names != nil || o.typed != nil || o.allText):
		return sqlerr.New(sqlerr.InvalidParameterValue, "names, types and all_varchar cannot be used where the columns are defined")
	case strings.IndexByte(o.csv.Delimiter, quote) >= 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "delim and quote must differ")
	case o.csv.Escape != 0 && quote == 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "escape applies within quotes, and so needs a quote")
	case o.style.Thousands == string(o.style.Point):
		return sqlerr.New(sqlerr.InvalidParameterValue, "decimal_separator and thousands must differ")
	}
	return nil
}

func boolean(name, value string) (bool, error) {
	on, err := types.ParseText(types.Of(types.Bool), []byte(value))
	if err != nil {
		return false, invalid(name, "true or false")
	}
	return on.Int.Sign() != 0, nil
}

func invalid(name, wanted string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s must be %s", name, wanted)
}
