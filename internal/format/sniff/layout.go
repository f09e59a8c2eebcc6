package sniff

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// CSV is what a user has said of a file's layout. A zero value leaves a thing to be found out.
type CSV struct {
	Delimiter string
	// Quote points at 0 for none.
	Quote  *byte
	Escape byte
	Header *bool
	// Skip counts the lines above the table.
	Skip *int
	// PadsRows takes the fields that a short row lacks to be NULL.
	PadsRows bool
	// SkipsTotals leaves out the rows that start with the word Total.
	SkipsTotals *bool
	// Names are those that the user gives the columns.
	Names []string
}

// Layout says where a file's rows are, and how to cut them. It never changes.
type Layout struct {
	// Options skip all lines above the first row.
	Options   format.Options
	Delimiter string
	// Header is nil if there is none, and Width is 0 if the file is blank.
	Header []string
	Width  int

	file string
	told *CSV
	// written is how many fields a row usually has, with the empty ones at its end.
	written int
	// isSpaced says that spaces follow the delimiter as a rule, though not always.
	isSpaced bool
}

// Layout reads the start of a file, which may be the whole. It returns nil if it needs more.
func (c *CSV) Layout(file string, start []byte, isWhole bool, style *Style) (*Layout, error) {
	const fewestLines = 8
	told := *c
	h := told.headOf(start, isWhole)
	r := told.bestReading(h)
	if len(r.lines) < fewestLines && !isWhole {
		return nil, nil
	}
	l, above := &Layout{Options: r.options, Delimiter: r.delimiter, file: file, told: c}, h.Data
	if len(r.lines) > 0 {
		l.measure(r)
		top, hasHeader, err := table{Layout: l, lines: r.lines, style: style}.findTop()
		if err != nil {
			return nil, err
		}
		first := r.lines[top]
		l.isSpaced = isSpaced(r.lines[top:])
		if above = h.Data[:first.start]; hasHeader {
			l.Header, above = append(first.fields, make([]string, l.Width)...)[:l.Width], h.Data[:first.end]
		}
	}
	l.Options.SkipLines = int(h.FirstLine) - 1 + bytes.Count(above, []byte(h.lineEnd))
	if len(above) > 0 && !bytes.HasSuffix(above, []byte(h.lineEnd)) {
		l.Options.SkipLines++
	}
	return l, nil
}

// headOf passes a byte order mark, the lines that the user skips, and Excel's line that names the delimiter, which it takes.
func (c *CSV) headOf(start []byte, isWhole bool) head {
	h := head{Block: format.Block{Data: bytes.TrimPrefix(start, []byte("\uFEFF")), FirstLine: 1}, lineEnd: "\n", isWhole: isWhole}
	// An LF may stand in a quoted field of a file whose lines end in CR.
	if first := bytes.IndexAny(start, "\r\n"); first >= 0 && start[first] == '\r' && !bytes.Contains(start, []byte("\r\n")) && bytes.Count(start[:first], []byte(`"`))%2 == 0 {
		h.lineEnd = "\r"
	}
	for ; c.Skip != nil && h.FirstLine <= int64(*c.Skip) && len(h.Data) > 0; h.FirstLine++ {
		_, h.Data, _ = bytes.Cut(h.Data, []byte(h.lineEnd))
	}
	first, rest, _ := bytes.Cut(h.Data, []byte(h.lineEnd))
	if hint := bytes.Trim(first, "\"\r"); len(hint) == len("sep=;") && isWord(hint[:4], "sep=") && hint[4] < 0x80 {
		h.Data, h.FirstLine, c.Delimiter = rest, h.FirstLine+1, cmp.Or(c.Delimiter, string(hint[4:]))
	}
	return h
}

// measure leaves out the last columns if they have neither names nor values: such rows end in a delimiter.
func (l *Layout) measure(r reading) {
	l.written, l.Width = r.width, 1
	for _, line := range r.lines {
		if _, reach := line.extent(); len(line.fields) == r.width || l.told.PadsRows {
			l.Width = max(l.Width, reach)
		}
	}
	if given := len(l.told.Names); given <= l.written || l.told.PadsRows {
		l.Width = max(l.Width, given)
	}
}

func isSpaced(lines []line) bool {
	balance := 0
	for i, l := range lines {
		for _, field := range l.fields[1:] {
			if strings.HasPrefix(field, " ") {
				balance++
			} else if field != "" && i == 0 {
				return false
			} else if field != "" {
				balance--
			}
		}
	}
	return balance > 0
}

func (l *Layout) fault(line int64, err *sqlerr.Error) error {
	err.Where = Sighting{File: l.file, Line: line}.Place("")
	return err
}

// Rows stands before the first row of a block.
func (l *Layout) Rows(b format.Block) *format.FieldReader {
	return format.NewFieldReader(b, l.Options, l.written)
}

// Next goes on to a row that counts, if there is one. That has all its fields, unless rows are padded.
func (l *Layout) Next(row *format.FieldReader) (found bool, err error) {
	for row.Next() {
		if row.Err != nil {
			return false, l.fault(row.Line(), row.Err)
		} else if isBlank(row) || l.told.SkipsTotals != nil && *l.told.SkipsTotals && IsTotal(row) {
			continue
		}
		fits := row.Len() >= l.Width || l.told.PadsRows
		for i := l.Width; i < row.Len(); i++ {
			fits = fits && len(trim(row.Field(i))) == 0
		}
		if !fits {
			return false, l.wrongWidth(row.Line(), row.Len(), row.Field(0))
		}
		return true, nil
	}
	return false, nil
}

// Field returns one of a row's.
func (l *Layout) Field(row *format.FieldReader, i int) []byte {
	if l.isSpaced {
		return bytes.TrimLeft(row.Field(i), " ")
	}
	return row.Field(i)
}

// IsTotal reports whether a row starts as a spreadsheet's totals do.
func IsTotal(row *format.FieldReader) bool {
	first := bytes.TrimSuffix(trim(row.Field(0)), []byte(":"))
	return isWord(first, "total") || isWord(first, "totals") || isWord(first, "grand total")
}

func (l *Layout) wrongWidth(line int64, fields int, first []byte) error {
	const others = "The option skip passes lines above the table, and delim names another delimiter."
	err := sqlerr.New(sqlerr.BadCopyFormat, "wrong number of fields: got %d, expected %d", fields, l.Width).
		WithDetail("The row starts with %.40q, and the delimiter was taken to be %q.", first, l.Delimiter)
	if fields < l.Width {
		return l.fault(line, err.WithHint("If rows may be short, add null_padding => true. "+others))
	}
	return l.fault(line, err.WithHint("A value that holds the delimiter must be in quotes. "+others))
}
