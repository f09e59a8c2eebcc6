package format

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// jsonWriter writes an object a line.
type jsonWriter struct {
	clock types.Clock
	// keys has each column's name, in quotes and with its colon.
	keys             [][]byte
	inArray, started bool
}

func newJSONWriter(names []string, o Options) *jsonWriter {
	w := &jsonWriter{clock: o.Clock, inArray: o.JSON.ForceArray}
	for _, name := range names {
		w.keys = append(w.keys, append(jsonb.AppendQuoted(nil, []byte(name)), ':'))
	}
	return w
}

// appendBracket appends a line with a bracket, if the rows are in an array.
func (w *jsonWriter) appendBracket(dst []byte, bracket byte) []byte {
	if w.inArray {
		return append(dst, bracket, '\n')
	}
	return dst
}

func (w *jsonWriter) appendRow(dst []byte, batch *vector.Batch, row int) []byte {
	switch {
	case !w.inArray:
	case w.started:
		dst = append(dst, ',')
	default:
		dst, w.started = append(dst, ' '), true
	}
	dst = append(dst, '{')
	for i, v := range batch.Columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendJSONAt(w.clock, append(dst, w.keys[i]...), v, row)
	}
	return append(dst, '}', '\n')
}

// AppendJSONAt appends any value as to_json does, but on one line.
func AppendJSONAt(clock types.Clock, dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) || v.Type.Class() != types.Textual {
		return clock.AppendJSON(dst, v.Type, v.Value(row))
	}
	start := len(dst)
	if dst = clock.AppendJSON(dst, v.Type, types.Borrowed(v.Text(row))); v.Type.IsText() {
		return dst
	}
	// A json value keeps its layout, in which a line end is only space.
	for i, c := range dst[start:] {
		if c == '\n' || c == '\r' {
			dst[start+i] = ' '
		}
	}
	return dst
}
