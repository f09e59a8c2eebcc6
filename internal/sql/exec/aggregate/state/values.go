package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxHeldBytes bounds the text that one state holds, well below where a vector's offsets would wrap.
const maxHeldBytes = 1 << 30

func holdsTooMuch() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the values that an aggregate holds are too many or too long")
}

// held is rows of arguments that a state keeps as they came.
type held struct{ *vector.Batch }

// take appends some rows of columns.
func (h held) take(columns []*vector.Vector, rows []int32) error {
	for c, v := range h.Columns {
		MakeRoom(v, len(rows))
		v.AppendRows(columns[c], rows)
		if len(v.Bytes) > maxHeldBytes || h.Len > math.MaxInt32/4 {
			return holdsTooMuch()
		}
	}
	h.Len += len(rows)
	return nil
}

// textBytes returns the length of a row's text in all columns.
func textBytes(columns []*vector.Vector, row int32) (size int) {
	for _, v := range columns {
		if v.Type.Class() == types.Textual {
			size += len(v.Text(int(row)))
		}
	}
	return size
}

// saveRow appends a row in the form that loadRow reads.
func (h held) saveRow(dst []byte, row int) []byte {
	for _, v := range h.Columns {
		switch dst = append(dst, byte(asInt(v.IsNull(row)))); {
		case v.IsNull(row):
		case v.Type.Class() == types.Textual:
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Text(row)))), v.Text(row)...)
		case v.Type.Class() == types.Floating:
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
		default:
			x := numberAt(v, int32(row))
			dst = append(binary.AppendVarint(binary.LittleEndian.AppendUint64(dst, x.n.Low), x.n.High), x.scale)
		}
	}
	return dst
}

// loadRow appends a row that was saved, and returns the bytes after it.
func (h held) loadRow(src []byte) []byte {
	for _, v := range h.Columns {
		null := src[0] != 0
		switch src = src[1:]; {
		case null:
			v.AppendNull()
		case v.Type.Class() == types.Textual:
			length, size := binary.Uvarint(src)
			v.AppendText(src[size:][:length])
			src = src[size:][length:]
		case v.Type.Class() == types.Floating:
			v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(src)))
			src = src[8:]
		default:
			high, size := binary.Varint(src[8:])
			v.Append(types.Value{Int: types.Int128{Low: binary.LittleEndian.Uint64(src), High: high}, Scale: src[8+size]})
			src = src[8+size+1:]
		}
	}
	h.Len++
	return src
}

// compareRows is types.Compare of two rows that are not NULL.
func compareRows(a *vector.Vector, i int, b *vector.Vector, j int) int {
	switch {
	case a.Type.Class() == types.Textual:
		return bytes.Compare(a.Text(i), b.Text(j))
	case a.Type.Class() == types.Floating:
		return compareFloats(a.Floats[i], b.Floats[j])
	case a.Type.Kind == types.Numeric:
		return types.Compare(a.Type, a.Value(i), b.Value(j))
	default:
		return a.Int128(i).Cmp(b.Int128(j))
	}
}

// compareFloats puts NaN last, as SQL does.
func compareFloats(a, b float64) int { return cmp.Compare(-b, -a) }

// MakeRoom doubles the buffers of a vector that so many more rows would outgrow. Appending alone would copy a long one far more often.
func MakeRoom(v *vector.Vector, rows int) {
	v.Ints, v.Floats = doubledIfFull(v.Ints, rows), doubledIfFull(v.Floats, rows)
	v.Offsets, v.Bytes = doubledIfFull(v.Offsets, rows), doubledIfFull(v.Bytes, len(v.Bytes)/16)
}

func doubledIfFull[T any](s []T, more int) []T {
	if len(s) == 0 || len(s)+more <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*len(s)+more), s...)
}
