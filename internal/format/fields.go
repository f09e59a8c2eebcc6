package format

import (
	"iter"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxFields bounds the room that a FieldReader takes for a row. It is more than a table has columns.
const maxFields = 1 << 14

// Dialect returns the options for a file of delimited fields that read_csv reads. A quote of 0 is none.
func Dialect(separator, lineEnd string, quote, escape byte) Options {
	o := Options{Kind: Delimited, Origin: ByFunction, Quote: quote, Escape: escape}
	o.separator, o.lineEnd = separator, lineEnd
	return o
}

// FieldReader finds the fields of a block of a Dialect, and leaves them as text. Its rows may have any number of them.
type FieldReader struct {
	// The row takes the block's data from Start up to End. That holds for a block that no Splitter has cut.
	Start, End int
	// Err says why the row is malformed, and has no Where.
	Err *sqlerr.Error

	scanner
	rest      []byte
	validText bool
	row       []field
	// The rows of the scanner's tile from next up to rows are yet to be read.
	next, rows int
	// line is that of the offset counted.
	line    int64
	counted int
}

// NewFieldReader stands before the first row. It is quickest for rows of the given width.
func NewFieldReader(b Block, o Options, width int) *FieldReader {
	r := &FieldReader{scanner: newScanner(o, max(width, 1)), line: b.FirstLine, rest: b.Data}
	r.start(b.head)
	return r
}

// Next goes on to the next row, and reports whether there is one.
func (r *FieldReader) Next() bool {
	if r.End >= len(r.data) {
		if len(r.rest) == 0 {
			return false
		}
		r.Start = len(r.data)
		r.Line()
		r.start(r.rest)
		r.rest = nil
	}
	if r.Start, r.Err = r.End, nil; r.next == r.rows {
		r.next, r.rows = 0, r.scanTile(r.Start)
	}
	if r.next < r.rows {
		r.row, r.End = r.fields[r.next*r.width:][:r.width], int(r.rowStarts[r.next+1])
		r.next++
	} else {
		r.readMisshapen()
	}
	if !r.validText {
		if err := types.CheckEncoding(r.data[r.Start:r.End]); err != nil {
			r.Err = sqlerr.From(err).WithHint("Save the file as UTF-8. If it is compressed, name the codec in the option compression.")
		}
	}
	return true
}

func (r *FieldReader) start(data []byte) {
	r.data, r.End, r.counted, r.validText = data, 0, 0, types.CheckEncoding(data) == nil
}

func (r *FieldReader) readMisshapen() {
	width := r.width
	r.width = maxFields
	row := r.readRow(r.Start)
	r.width, r.row, r.End = width, row.fields, row.next
	switch {
	case row.flaw != flawless:
		r.Err = row.flaw.describe(&r.options)
		r.Err.Hint += " The options quote and escape name other rules, and quote => '' makes quotes plain data."
	case row.count > maxFields:
		r.Err = sqlerr.New(sqlerr.TooManyColumns, "row has more than %d fields", maxFields)
	}
}

// Len returns the row's number of fields, which is at least 1.
func (r *FieldReader) Len() int { return len(r.row) }

// Field returns the text of one, which is valid until Next.
func (r *FieldReader) Field(i int) []byte {
	if r.row[i] == nullField {
		return nil
	}
	return r.text(r.row[i])
}

// Line returns the line on which the row starts.
func (r *FieldReader) Line() int64 {
	r.line, r.counted = r.line+r.options.lineEnds(r.data[r.counted:r.Start]), r.Start
	return r.line
}

// Members yields the keys, in their quotes, and the values of a JSON object that a Parser has found
// well formed. For an array, it yields the elements with no key.
func Members(container []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		s := jsonScanner{data: container}
		for i := s.space(1); i < len(container)-1; {
			var key []byte
			end := s.skip(i, 0)
			if container[0] == '{' {
				key, i = container[i:end], s.space(s.space(end)+1)
				end = s.skip(i, 0)
			}
			if !yield(key, container[i:end]) {
				return
			}
			i = s.space(s.space(end) + 1)
		}
	}
}
