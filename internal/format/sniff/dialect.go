package sniff

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// headRows are enough to tell a dialect and a header.
const headRows = 256

// line is a row at the head of a file that is not blank.
type line struct {
	fields []string
	// start and end are offsets into the head.
	start, end int
	number     int64
	afterBlank bool
	err        *sqlerr.Error
}

// extent counts the fields that are not blank, and returns the position after the last of them.
func (l line) extent() (filled, reach int) {
	for i, field := range l.fields {
		if len(trim([]byte(field))) > 0 {
			filled, reach = filled+1, i+1
		}
	}
	return filled, reach
}

// head is the start of a file, below the lines that are skipped in any case.
type head struct {
	format.Block
	lineEnd string
	isWhole bool
}

// reading is a head under one dialect.
type reading struct {
	delimiter string
	options   format.Options
	lines     []line
	faults    int
	// width is the commonest number of fields above 1, and agreeing counts the lines that have it.
	width, agreeing int
}

func (h head) read(delimiter string, quote, escape byte) reading {
	r := reading{delimiter: delimiter, options: format.Dialect(delimiter, h.lineEnd, quote, escape), width: 1}
	counts, afterBlank := map[int]int{}, false
	for row := format.NewFieldReader(h.Block, r.options, 1); len(r.lines) < headRows && row.Next() && (row.End < len(h.Data) || h.isWhole); {
		if isBlank(row) {
			afterBlank = true
			continue
		}
		l := line{start: row.Start, end: row.End, number: row.Line(), afterBlank: afterBlank, err: row.Err}
		for i := range row.Len() {
			l.fields = append(l.fields, string(row.Field(i)))
		}
		if r.lines, afterBlank = append(r.lines, l), false; l.err != nil && l.err.State != sqlerr.CharacterNotInRepertoire {
			r.faults++
		} else if width := row.Len(); width > 1 {
			if counts[width]++; counts[width] > r.agreeing {
				r.width, r.agreeing = width, counts[width]
			}
		}
	}
	// A few values that hold the delimiter make no table.
	first := slices.IndexFunc(r.lines, func(l line) bool { return len(l.fields) > 1 })
	if first > 0 && (r.agreeing < 2 || 2*r.agreeing <= len(r.lines)-first) {
		r.width, r.agreeing = 1, 0
	}
	return r
}

func isBlank(row *format.FieldReader) bool {
	for i := range row.Len() {
		if len(trim(row.Field(i))) > 0 {
			return false
		}
	}
	return row.Err == nil
}

// bestReading takes the delimiter under which most lines agree. A comma loses a tie, as it is the likeliest to be part of a value.
func (c *CSV) bestReading(h head) reading {
	if c.Delimiter != "" {
		return c.bestEscape(h, c.Delimiter)
	}
	best := c.bestEscape(h, ",")
	for _, delimiter := range []string{", ", "|", "| ", " | ", ";", "; ", "\t"} {
		if !bytes.Contains(h.Data, []byte(delimiter)) || c.Quote != nil && strings.IndexByte(delimiter, *c.Quote) >= 0 {
			continue
		}
		r := c.bestEscape(h, delimiter)
		// Spaces belong to a delimiter only if it always has them.
		winsTie := len(delimiter) == 1 || r.width == best.width && strings.Contains(delimiter, best.delimiter)
		if r.agreeing > best.agreeing || r.agreeing == best.agreeing && r.agreeing > 0 && winsTie {
			best = r
		}
	}
	return best
}

func (c *CSV) bestEscape(h head, delimiter string) reading {
	quote := byte('"')
	if c.Quote != nil {
		quote = *c.Quote
	}
	best := h.read(delimiter, quote, cmp.Or(c.Escape, quote))
	if best.faults > 0 && c.Escape == 0 {
		if r := h.read(delimiter, quote, '\\'); r.faults < best.faults {
			return r
		}
	}
	return best
}
