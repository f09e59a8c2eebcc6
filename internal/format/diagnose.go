package format

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const (
	// shownBytes is how much of a value or a line an error shows.
	shownBytes = 100
	// sourceBytes is how much of its row a Reject keeps.
	sourceBytes = 1000
)

// diagnose says what is wrong with a bad row. For COPY, it looks in PostgreSQL's order.
func (p *textParser) diagnose(r row, line int64) *sqlerr.Error {
	if err := p.checkLine(r, line); err != nil {
		return err
	}
	s, whole := &p.scanner, ": "+shown(r.text)
	if r.count != len(p.columns) && s.options.Origin != ByCopy {
		err := sqlerr.New(sqlerr.BadCopyFormat, "wrong number of fields: got %d, expected %d", r.count, len(p.columns))
		if r.count < len(p.columns) {
			err.Message += fmt.Sprintf(`; missing data for column "%s"`, p.columns[r.count].Name)
		}
		return p.locate(p.explain(err, r, line), line, whole)
	}
	if r.count > len(p.columns) {
		err := sqlerr.New(sqlerr.BadCopyFormat, "extra data after last expected column").
			WithDetail("The line has %d fields, where %d are expected.", r.count, len(p.columns))
		return p.locate(p.explain(err, r, line), line, whole)
	}
	for i, f := range r.fields {
		if s.isNull(f, p.columns[i].Type) {
			continue
		}
		if _, err := s.options.parseField(&p.columns[i], s.text(f)); err != nil {
			return p.locate(p.explain(sqlerr.From(err).OfColumn(p.table, p.columns[i].Name), r, line), line, p.shownField(i, f))
		}
	}
	if r.count < len(p.columns) {
		err := sqlerr.New(sqlerr.BadCopyFormat, `missing data for column "%s"`, p.columns[r.count].Name)
		return p.locate(p.explain(err, r, line), line, whole)
	}
	for i, f := range r.fields {
		if s.isNull(f, p.columns[i].Type) && p.columns[i].NotNull {
			return p.locate(p.nullViolation(i), line, whole)
		}
	}
	panic(fmt.Sprintf("format: line %d was refused, but nothing is wrong with it", line))
}

func (p *textParser) nullViolation(column int) *sqlerr.Error {
	return sqlerr.NullIn(p.table, p.columns[column].Name)
}

// checkLine refuses a row that cannot be cut into fields of text.
func (p *textParser) checkLine(r row, line int64) *sqlerr.Error {
	if r.next-r.start > maxRowBytes {
		return p.locate(rowTooLong(r.text, false), line, "")
	}
	if err := types.CheckEncoding(r.text); err != nil && p.scanner.options.delimitersAreText() {
		hint, place := "Save the file as UTF-8.", ""
		if bytes.IndexByte(r.text, 0) >= 0 {
			hint = "Text cannot hold NUL bytes. If the file is UTF-16, or is compressed, save it as plain UTF-8."
		}
		for i, f := range r.fields {
			if place == "" && f != nullField && types.CheckEncoding(p.scanner.text(f)) != nil {
				place = p.shownField(i, f)
			}
		}
		return p.locate(sqlerr.From(err).WithHint("%s", hint), line, place)
	}
	if r.flaw == textAfterQuote && p.scanner.options.endsInBareCR(r.text) {
		r.flaw = bareCR
	}
	if r.flaw != flawless {
		return p.locate(r.flaw.describe(&p.scanner.options), line, ": "+shown(r.text))
	}
	return nil
}

// checkHeader refuses a malformed header even if it is skipped, since it may have swallowed rows.
func (p *textParser) checkHeader(r row) *sqlerr.Error {
	if err := p.checkLine(r, 1); err != nil || p.scanner.options.Header != MatchHeader {
		return err
	}
	whole := ": " + shown(r.text)
	if r.count != len(p.columns) {
		err := sqlerr.New(sqlerr.BadCopyFormat, "wrong number of fields in header line: got %d, expected %d", r.count, len(p.columns))
		return p.locate(p.explain(err, r, 1), 1, whole)
	}
	for i, f := range r.fields {
		got := fmt.Sprintf(`null value ("%s")`, p.scanner.options.Null)
		if f != nullField {
			if string(p.scanner.text(f)) == p.columns[i].Name {
				continue
			}
			got = shown(p.scanner.text(f))
		}
		return p.locate(sqlerr.New(sqlerr.BadCopyFormat, `column name mismatch in header line field %d: got %s, expected "%s"`,
			i+1, got, p.columns[i].Name), 1, whole)
	}
	return nil
}

func (p *textParser) locate(err *sqlerr.Error, line int64, place string) *sqlerr.Error {
	return p.scanner.options.locate(err, p.table, line, place)
}

// locate sets an error's Where. Only COPY's names the table, which may be unknown.
func (o *Options) locate(err *sqlerr.Error, table string, line int64, place string) *sqlerr.Error {
	err.Where = fmt.Sprintf("line %d%s", line, place)
	if o.Origin == ByCopy {
		err.Where = strings.TrimSuffix("COPY "+table, " ") + ", " + err.Where
	}
	return err
}

func (p *textParser) shownField(column int, f field) string {
	return fmt.Sprintf(", column %s: %s", p.columns[column].Name, shown(p.scanner.text(f)))
}

// shown clips and quotes text, and makes it safe to send.
func shown(text []byte) string { return `"` + clipped(text, shownBytes) + `"` }

func clipped(text []byte, limitBytes int) string {
	more := ""
	if len(text) > limitBytes {
		end := limitBytes
		for end > limitBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text, more = text[:end], "..."
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(text), "\uFFFD"), "\x00", "\uFFFD") + more
}

const carriageReturnHint = "If the file's lines end in a bare CR, save it with LF or CRLF."

func (f flaw) describe(o *Options) *sqlerr.Error {
	switch {
	case f == textAfterQuote:
		return sqlerr.New(sqlerr.BadCopyFormat, "text follows the closing quote of a field").WithHint("%s", quotingHint(o))
	case f == unclosed && o.Kind == Text:
		return sqlerr.New(sqlerr.BadCopyFormat, "end-of-copy marker is not alone on its line").
			WithHint(`Write a backslash in a field as "\\".`)
	case f == unclosed:
		return sqlerr.New(sqlerr.BadCopyFormat, "unterminated CSV quoted field").WithHint("%s", quotingHint(o))
	case o.Kind == Text:
		return sqlerr.New(sqlerr.BadCopyFormat, "literal carriage return found in data").
			WithHint(`%s Write a carriage return in a field as "\r".`, carriageReturnHint)
	default:
		return sqlerr.New(sqlerr.BadCopyFormat, "unquoted carriage return found in data").
			WithHint("%s Quote a field that has a carriage return.", carriageReturnHint)
	}
}

func dataAfterMarker() *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFormat, "data follows the end-of-copy marker").
		WithHint(`A line that has only \. ends the data. Remove it, or quote or escape it if it is a value.`)
}

// rowTooLong is given the start of the row, and whether a quote is open in it.
func rowTooLong(text []byte, quoted bool) *sqlerr.Error {
	err := sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than the limit of %d MiB", maxRowBytes>>20)
	switch {
	case bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0:
		return err.WithHint(carriageReturnHint)
	case quoted:
		return err.WithHint("The usual cause is a quote that is never closed.")
	}
	return err
}
