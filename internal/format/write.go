package format

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// AppendText is AppendTextAt in UTC.
func AppendText(dst []byte, v *vector.Vector, row int) []byte {
	return AppendTextAt(types.Clock{}, dst, v, row)
}

// AppendTextAt appends a value that is not NULL as PostgreSQL prints it.
func AppendTextAt(clock types.Clock, dst []byte, v *vector.Vector, row int) []byte {
	switch {
	case isVerbatim(v.Type):
		return append(dst, v.Text(row)...)
	case v.Type.Class() == types.Textual:
		return clock.AppendText(dst, v.Type, types.Borrowed(v.Text(row)))
	default:
		return clock.AppendText(dst, v.Type, v.Value(row))
	}
}

// isVerbatim reports whether t's values are held as they are written.
func isVerbatim(t types.Type) bool { return t.Kind == types.Text || t.Kind == types.Varchar }

// Writer writes lines, each with its newline. It is for one thread.
type Writer struct {
	names   []string
	options Options
	// special are the bytes that make a field need quotes or escapes.
	special [256]bool
	scratch []byte
	json    *jsonWriter
}

// NewWriter returns a Writer for columns of the given names.
func NewWriter(names []string, o Options) *Writer {
	w := &Writer{names: names, options: o}
	if o.Kind == JSON {
		w.json = newJSONWriter(names, o)
	}
	controls := escapeControls
	if o.Kind == CSV {
		controls = "\r\n"
	}
	for _, c := range append([]byte(controls), o.Delimiter, o.opener()) {
		w.special[c] = true
	}
	return w
}

// AppendHeader appends what comes before the rows, if anything does.
func (w *Writer) AppendHeader(dst []byte) []byte {
	if w.json != nil {
		return w.json.appendBracket(dst, '[')
	}
	if w.options.Kind == Binary {
		return append(append(dst, signature...), make([]byte, binaryHeaderBytes-len(signature))...)
	}
	if w.options.Header == NoHeader {
		return dst
	}
	for i, name := range w.names {
		if i > 0 {
			dst = append(dst, w.options.Delimiter)
		}
		dst = w.protect(append(dst, name...), len(dst), false)
	}
	return append(dst, '\n')
}

// AppendTrailer appends what follows the rows, if anything does.
func (w *Writer) AppendTrailer(dst []byte) []byte {
	if w.json != nil {
		return w.json.appendBracket(dst, ']')
	}
	if w.options.Kind == Binary {
		return append(dst, binaryTrailer...)
	}
	return dst
}

// AppendRow appends a row of batch.
func (w *Writer) AppendRow(dst []byte, batch *vector.Batch, row int) []byte {
	if w.json != nil {
		return w.json.appendRow(dst, batch, row)
	}
	if w.options.Kind == Binary {
		return appendBinaryRow(dst, batch, row)
	}
	for i, v := range batch.Columns {
		if i > 0 {
			dst = append(dst, w.options.Delimiter)
		}
		if v.IsNull(row) {
			dst = append(dst, w.options.Null...)
		} else {
			dst = w.protect(AppendTextAt(w.options.Clock, dst, v, row), len(dst), forced(w.options.ForceQuote, i))
		}
	}
	return append(dst, '\n')
}

// AppendField appends a value that is text already.
func (w *Writer) AppendField(dst, text []byte) []byte {
	return w.protect(append(dst, text...), len(dst), false)
}

// protect quotes or escapes the field dst[start:], if it would be misread as it stands.
func (w *Writer) protect(dst []byte, start int, forceQuote bool) []byte {
	o, text := &w.options, dst[start:]
	ambiguous := o.Kind == CSV && (forceQuote || string(text) == o.Null || len(w.names) == 1 && string(text) == endMarker)
	if !ambiguous && !slices.ContainsFunc(text, func(c byte) bool { return w.special[c] }) {
		return dst
	}
	w.scratch, dst = append(w.scratch[:0], text...), dst[:start]
	if o.Kind == CSV {
		dst = append(dst, o.Quote)
		for _, c := range w.scratch {
			if c == o.Quote || c == o.Escape {
				dst = append(dst, o.Escape)
			}
			dst = append(dst, c)
		}
		return append(dst, o.Quote)
	}
	for _, c := range w.scratch {
		if w.special[c] {
			dst = append(dst, '\\')
			if i := strings.IndexByte(escapeControls, c); i >= 0 {
				c = escapeLetters[i]
			}
		}
		dst = append(dst, c)
	}
	return dst
}
