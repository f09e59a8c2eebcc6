// Package format reads and writes rows in the text, csv and binary formats of
// COPY and in JSON, and reads Doris's CSV.
//
// Reading has two stages. A Splitter cuts the stream into blocks of whole
// rows, looking at little but quotes and newlines, and Parsers turn the blocks
// into batches side by side.
//
// COPY's formats are PostgreSQL's, with these differences. LF and CRLF may be
// mixed, and a UTF-8 byte order mark is skipped, but a bare CR ends no line.
// The end marker \. must stand alone on its line, and rows after it are an
// error rather than dropped. An error names the line on which its row starts.
package format

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/format/parquet"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Header is what becomes of the first line.
type Header uint8

const (
	NoHeader    Header = iota
	SkipHeader         // It is ignored when read, and has the columns' names when written.
	MatchHeader        // It must have the columns' names.
	TypedHeader        // It is ignored, and so is the second, which has the columns' types.
)

// Origin is what asks for the rows to be read. Errors speak in its terms, and only COPY has an end marker.
type Origin uint8

const (
	ByCopy Origin = iota
	// ByLoad is Stream Load or Routine Load.
	ByLoad
	// ByFunction is read_csv and its kin.
	ByFunction
)

// Kind is a format.
type Kind uint8

const (
	// Text, CSV and Binary are PostgreSQL's.
	Text Kind = iota
	CSV
	Binary
	// Delimited is what Doris calls CSV.
	Delimited
	JSON
	Parquet
)

// IsBinary reports whether the format is other than text.
func (k Kind) IsBinary() bool { return k == Binary || k == Parquet }

// Options say how rows are written.
type Options struct {
	Kind Kind
	// Tolerant sets bad rows aside, and reads on.
	Tolerant bool
	// Lenient turns a value that does not fit into NULL, and cuts a text that is too long.
	Lenient bool
	// Exact refuses a number whose digits an unconstrained numeric would round away.
	Exact bool
	// Quote and Escape apply to CSV, and to Delimited, where 0 is none.
	Delimiter, Quote, Escape byte
	Null                     string
	Header                   Header
	// These have an entry for each field, or are nil.
	ForceQuote, ForceNotNull, ForceNull []bool
	// Clock is the statement's, by which times are read and written.
	Clock types.Clock
	// Fields is how many a row of the binary format has.
	Fields int
	Origin Origin
	// SkipLines is how many lines come before the header or the rows. Quotes mean nothing in them.
	SkipLines int
	// Compression is that of the pages of Parquet that is written.
	Compression parquet.Compression
	delimitedOptions
	JSON JSONOptions
}

// Defaults returns the options of a format.
func Defaults(kind Kind) Options {
	switch kind {
	case CSV:
		return Options{Kind: CSV, Delimiter: ',', Quote: '"', Escape: '"'}
	case Delimited:
		return Options{Kind: Delimited, Origin: ByLoad, Delimiter: '\t', Null: `\N`}
	}
	return Options{Kind: kind, Delimiter: '\t', Null: `\N`}
}

// Validate refuses options under which rows could not be read back.
func (o Options) Validate() error {
	if err := o.JSON.validate(o.Kind, o.Fields); err != nil {
		return err
	}
	if o.Origin == ByLoad {
		return o.validateLoad()
	}
	const invalid, unsupported = sqlerr.InvalidParameterValue, sqlerr.FeatureNotSupported
	for _, option := range []struct {
		name    string
		value   byte
		applies bool
	}{{"delimiter", o.Delimiter, true}, {"quote", o.Quote, o.Kind == CSV}, {"escape", o.Escape, o.Kind == CSV}} {
		switch {
		case !option.applies:
		case option.value == 0 || option.value >= utf8.RuneSelf:
			return sqlerr.New(unsupported, "COPY %s must be a single one-byte character", option.name)
		case option.value == '\n' || option.value == '\r':
			return sqlerr.New(invalid, "COPY %s cannot be newline or carriage return", option.name)
		}
	}
	switch {
	case strings.ContainsAny(o.Null, "\r\n"):
		return sqlerr.New(invalid, "COPY null representation cannot use newline or carriage return")
	case o.Kind != CSV && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.Delimiter) >= 0:
		return sqlerr.New(invalid, `COPY delimiter cannot be "%c"`, o.Delimiter)
	case o.Kind == CSV && o.Delimiter == o.Quote:
		return sqlerr.New(invalid, "COPY delimiter and quote must be different")
	case o.Kind != CSV && slices.Contains(o.ForceQuote, true):
		return sqlerr.New(unsupported, "COPY force quote available only in CSV mode")
	case o.Kind != CSV && slices.Contains(o.ForceNotNull, true):
		return sqlerr.New(unsupported, "COPY force not null available only in CSV mode")
	case o.Kind != CSV && slices.Contains(o.ForceNull, true):
		return sqlerr.New(unsupported, "COPY force null available only in CSV mode")
	case strings.IndexByte(o.Null, o.Delimiter) >= 0:
		return sqlerr.New(unsupported, "COPY delimiter must not appear in the NULL specification")
	case o.Kind == CSV && strings.IndexByte(o.Null, o.Quote) >= 0:
		return sqlerr.New(unsupported, "CSV quote character must not appear in the NULL specification")
	}
	return nil
}

// opener returns the byte from which on a field's text differs from its value.
func (o *Options) opener() byte {
	switch {
	case o.Kind == Text:
		return '\\'
	case o.Quote == 0:
		return o.Delimiter // There is none.
	default:
		return o.Quote
	}
}

func forced(fields []bool, field int) bool { return field < len(fields) && fields[field] }

const (
	endMarker     = `\.`
	byteOrderMark = "\uFEFF"

	// In the text format, a backslash and one of the letters stand for the control character below it.
	escapeLetters  = "bfnrtv"
	escapeControls = "\b\f\n\r\t\v"
)
