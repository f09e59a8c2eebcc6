package format

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// A column may take so many times its block's size, and some more. Only numbers such as 1e99999 in jsonb come near that.
const (
	maxColumnGrowth  = 16
	spareColumnBytes = 16 << 20
)

// builder converts the fields of one block, a column of a tile at a time.
// Until finish, its vectors have an entry for each row that the block may have.
type builder struct {
	columns  []catalog.Column
	vectors  []*vector.Vector
	rows     int
	capacity int
	// The block's size and how much of it was read foretell the size of a column's text.
	sizeBytes, readBytes int
	// validText says that fields which were not rewritten need no check of their encoding.
	validText bool
	offsets   types.Offsets
	// bad are the rows of the last tile that have a bad field, once for each such field.
	bad []int
}

func newBuilder(columns []catalog.Column, capacity, sizeBytes int) *builder {
	b := &builder{columns: columns, vectors: make([]*vector.Vector, len(columns)), capacity: capacity, sizeBytes: sizeBytes}
	for i := range columns {
		v := vector.New(columns[i].Type)
		switch v.Type.Class() {
		case types.Integral:
			v.Ints = make([]int64, capacity)
		case types.Floating:
			v.Floats = make([]float64, capacity)
		case types.Textual:
			v.Offsets = make([]uint32, capacity+1)
		}
		if v.Type.Kind == types.Numeric {
			v.Scales = make([]uint8, capacity)
		}
		b.vectors[i] = v
	}
	return b
}

// cells are one column's fields in a tile: every stride-th of them.
type cells struct {
	data   []byte
	fields []field
	stride int
}

// addTile converts the scanner's rows. The bad ones keep their place, with values that mean nothing.
// An error is about one of the tile's rows, and ends the block.
func (b *builder) addTile(s *scanner, rows int) (row int, err *sqlerr.Error) {
	b.bad = b.bad[:0]
	b.readBytes += int(s.rowStarts[rows] - s.rowStarts[0])
	for column, v := range b.vectors {
		c := cells{data: s.data, fields: s.fields[column:], stride: s.width}
		if v.Type.Class() == types.Textual {
			b.reserveText(v, c, rows)
		}
		for i := b.addPlain(v, c, 0, rows); i < rows; i = b.addPlain(v, c, i+1, rows) {
			if b.isSwollen(v) {
				return i, grewTooLarge(b.columns[column].Name)
			}
			if !b.addField(s, column, b.rows+i, c.fields[i*c.stride]) {
				b.bad = append(b.bad, i)
			}
		}
	}
	b.rows += rows
	return 0, nil
}

func (b *builder) isSwollen(v *vector.Vector) bool {
	return len(v.Bytes) > maxColumnGrowth*b.sizeBytes+spareColumnBytes
}

// addPlain converts the tile's rows from one on, as long as they have their
// type's usual form. It returns the first that does not, or rows.
func (b *builder) addPlain(v *vector.Vector, c cells, from, rows int) int {
	switch t := v.Type; {
	case t.IsInteger():
		return c.integers(t, v.Ints[b.rows:][:rows], from)
	case t.Kind == types.Decimal:
		return c.decimals(t, v.Ints[b.rows:][:rows], from)
	case t.Kind == types.Date:
		return c.dates(v.Ints[b.rows:][:rows], from)
	case t.Kind == types.Timestamp || t.Kind == types.TimestampTZ:
		return c.timestamps(t, &b.offsets, v.Ints[b.rows:][:rows], from)
	case t.Kind == types.Bool:
		return c.booleans(v.Ints[b.rows:][:rows], from)
	case t.Class() == types.Floating:
		return c.floats(t, v.Floats[b.rows:][:rows], from)
	case isVerbatim(t) && b.validText:
		return c.texts(v, v.Offsets[b.rows+1:][:rows], from)
	default:
		return from
	}
}

// addField converts a field of any form, and reports whether it is good.
func (b *builder) addField(s *scanner, column, row int, f field) bool {
	v := b.vectors[column]
	switch {
	case s.isNull(f, v.Type):
		b.setNull(v, row)
		return !b.columns[column].NotNull
	case isVerbatim(v.Type):
		return b.setText(v, row, s.options.cutToFit(v.Type, s.text(f))) == nil
	}
	value, err := s.options.parseField(&b.columns[column], s.text(f))
	if value.Null {
		b.setNull(v, row)
	} else {
		b.setValue(v, row, value)
	}
	return err == nil
}

// parseField reads a column's value. If the options are Lenient, one that does not fit is cut, or
// is NULL where the column allows that. Bytes that are no text are an error even then.
func (o *Options) parseField(column *catalog.Column, text []byte) (types.Value, error) {
	value, err := o.parseText(column.Type, o.cutToFit(column.Type, text))
	if err == nil && o.Exact {
		err = types.CheckExact(column.Type, text)
	}
	if err != nil && o.Lenient && !column.NotNull && !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) {
		return types.Null, nil
	}
	return value, err
}

// parseText also takes an array of a load's in JSON, as Doris and its shippers write one. PostgreSQL's form never ends in a bracket.
func (o *Options) parseText(t types.Type, text []byte) (types.Value, error) {
	if t.Kind != types.Array || o.Origin != ByLoad || !bytes.HasPrefix(text, []byte("[")) || !bytes.HasSuffix(text, []byte("]")) {
		return o.Clock.ParseText(t, text)
	}
	c := jsonConverter{options: o}
	if err := types.CheckEncoding(text); err != nil {
		return types.Value{}, err
	}
	if _, err := c.outline.Read(text); err != nil {
		return types.Value{}, sqlerr.From(err).WithHint(`Write an array as ["a","b"] or as {a,b}.`)
	}
	return c.convertArray(t.Element(), text)
}

// cutToFit drops the characters past a type's length, if the options are Lenient.
func (o *Options) cutToFit(t types.Type, text []byte) []byte {
	if !o.Lenient || !t.IsText() || t.Length <= 0 {
		return text
	}
	end := 0
	for n := int32(0); n < t.Length && end < len(text); n++ {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end]
}

func (b *builder) setNull(v *vector.Vector, row int) {
	if v.Nulls == nil {
		v.Nulls = make([]bool, b.capacity)
	}
	if v.Nulls[row] = true; v.Offsets != nil {
		v.Offsets[row+1] = uint32(len(v.Bytes))
	}
}

func (b *builder) setText(v *vector.Vector, row int, text []byte) error {
	text, err := v.Type.FitText(text)
	v.Bytes = append(v.Bytes, text...)
	v.Offsets[row+1] = uint32(len(v.Bytes))
	if err != nil {
		return err
	}
	return types.CheckEncoding(text)
}

func (b *builder) setValue(v *vector.Vector, row int, value types.Value) {
	switch v.Type.Class() {
	case types.Floating:
		v.Floats[row] = value.Float
		return
	case types.Textual:
		v.Bytes = append(v.Bytes, value.Text...)
		v.Offsets[row+1] = uint32(len(v.Bytes))
		return
	}
	if v.Ints[row] = value.Int.Int64(); !value.Int.IsInt64() {
		if v.High == nil {
			v.High = make([]int64, b.capacity)
		}
		// Until finish, High has the bits that differ from the sign of Ints, so that narrow rows can leave it zero.
		v.High[row] = value.Int.High ^ v.Ints[row]>>63
	}
	if v.Scales != nil {
		v.Scales[row] = value.Scale
	}
}

// reserveText makes room for a tile's text and, when it must grow for that, for the rest of the block's.
func (b *builder) reserveText(v *vector.Vector, c cells, rows int) {
	need := len(v.Bytes)
	for i := range rows {
		length := c.fields[i*c.stride].length()
		need += max(length, -length)
	}
	if need > cap(v.Bytes) {
		foretold := need * b.sizeBytes / b.readBytes
		v.Bytes = slices.Grow(v.Bytes, foretold+foretold/16-len(v.Bytes))
	}
}

func (b *builder) finish() *vector.Batch {
	for _, v := range b.vectors {
		for row := range v.High {
			v.High[row] ^= v.Ints[row] >> 63
		}
		v.Nulls, v.Ints, v.High = fitted(v.Nulls, b.rows), fitted(v.Ints, b.rows), fitted(v.High, b.rows)
		v.Scales, v.Floats = fitted(v.Scales, b.rows), fitted(v.Floats, b.rows)
		v.Offsets, v.Bytes = fitted(v.Offsets, b.rows+1), fitted(v.Bytes, len(v.Bytes))
	}
	return &vector.Batch{Columns: b.vectors, Len: b.rows}
}

// fitted cuts s to n entries, and copies it if much of its room would go unused.
func fitted[T any](s []T, n int) []T {
	switch {
	case s == nil:
		return nil
	case cap(s) > n+n/4+2:
		return append(make([]T, 0, n), s[:n]...)
	default:
		return s[:n]
	}
}
