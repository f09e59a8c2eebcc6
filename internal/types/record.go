package types

import (
	"bytes"
	"encoding/binary"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// A record is never stored. It is laid out as an array that has a label and a value
// for each field, and last a byte that says how deep records and arrays nest in it.
// A label is the field's type in labelTypeBytes, and then its name.

const (
	labelTypeBytes = 8
	// maxRecordDepth counts records and the arrays between them.
	maxRecordDepth = 12
	// maxRecordText bounds what a record could print as: each level of nesting doubles its quotes.
	maxRecordText = 1 << 30
)

// AppendLabel appends what tells a field's name and type to a RecordBuilder.
func AppendLabel(dst []byte, name string, t Type) []byte {
	dst = append(dst, byte(t.Kind), byte(t.Of), t.Precision, t.Scale)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(t.Length)), name...)
}

func labelType(label []byte) Type {
	return Type{
		Kind: Kind(label[0]), Of: Kind(label[1]), Precision: label[2], Scale: label[3],
		Length: int32(binary.LittleEndian.Uint32(label[4:])),
	}
}

// RecordView reads a record in place.
type RecordView struct{ parts ArrayView }

// ReadRecord returns a view of a Record's bytes.
func ReadRecord(held []byte) RecordView { return RecordView{ReadArray(held)} }

// Len returns the number of fields.
func (r *RecordView) Len() int { return r.parts.Len() / 2 }

// Name returns a field's name.
func (r *RecordView) Name(i int) []byte { return r.parts.Text(2 * i)[labelTypeBytes:] }

// Field returns a field's type and value. A textual one is Borrowed.
func (r *RecordView) Field(i int) (Type, Value) {
	t := labelType(r.parts.Text(2 * i))
	return t, r.parts.Value(t, 2*i+1)
}

// quotings returns how many times a value's innermost text is quoted when it prints.
func quotings(t Type, v Value) (n int) {
	if t.Kind != Record && t.Kind != Array || v.Text == "" {
		return 0
	}
	a := ReadArray(v.Bytes())
	if t.Kind == Record {
		return int(a.Text(a.Len() - 1)[0])
	}
	for i := 0; t.Of == Record && i < a.Len(); i++ {
		n = max(n, quotings(t.Element(), Borrowed(a.Text(i))))
	}
	return n + 1
}

// RecordBuilder gathers the fields of a record. The zero RecordBuilder is empty, and so is one that has finished.
type RecordBuilder struct {
	parts    ArrayBuilder
	quotings int
}

// Add adds a copy of a field.
func (b *RecordBuilder) Add(label []byte, v Value) {
	t := labelType(label)
	b.parts.AddText(label)
	b.parts.Add(t, v)
	b.quotings = max(b.quotings, quotings(t, v))
}

// Finish appends the record.
func (b *RecordBuilder) Finish(dst []byte) ([]byte, error) {
	defer func() { b.parts.Reset(); b.quotings = 0 }()
	if b.quotings >= maxRecordDepth {
		return dst, sqlerr.New(sqlerr.StatementTooComplex, "records are nested more than %d levels deep", maxRecordDepth)
	}
	if len(b.parts.elements) > maxRecordText>>(b.quotings+1) {
		return dst, sqlerr.New(sqlerr.ProgramLimitExceeded, "record is too large for how deeply it is nested")
	}
	b.parts.AddText([]byte{byte(b.quotings + 1)})
	return b.parts.AppendTo(dst)
}

func (c Clock) appendRecord(dst []byte, r RecordView) []byte {
	dst = append(dst, '(')
	for i := range r.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if t, v := r.Field(i); !v.Null {
			start := len(dst)
			if dst = c.AppendText(dst, t, v); len(dst) == start || bytes.ContainsAny(dst[start:], "(),\"\\ \t\n\v\f\r") {
				dst = quoteFrom(dst, start, true)
			}
		}
	}
	return append(dst, ')')
}
