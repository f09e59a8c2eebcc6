package encoding

import (
	"encoding/binary"
	"math"

	"github.com/troupe-db/troupe/internal/types"
)

// Constant returns a page of some rows, at least one, that all have a value other than NULL. Its size does not depend on their number.
func Constant(t types.Type, v types.Value, rows int) (*Page, error) {
	one := func(dst []byte, n int64) []byte {
		return binary.LittleEndian.AppendUint64(append(dst, byte(plain)), uint64(n))
	}
	run := func(dst []byte, n int64) []byte { return one(one(append(dst, byte(runLength), 1), n), int64(rows)) }
	data := make([]byte, 1, 64+len(v.Text)+Padding)
	switch t.Class() {
	case types.Floating:
		data[0] = byte(doubles)
		data = run(data, int64(math.Float64bits(v.Float)))
	case types.Textual:
		data[0] = byte(codedText)
		data = append(one(run(append(data, 1), 0), int64(len(v.Text))), v.Text...)
	default:
		data[0] = byte(integers)
		if data = run(data, v.Int.Int64()); !v.Int.IsInt64() {
			data[0] |= hasHigh
			data = run(data, v.Int.High)
		}
		if t.Kind == types.Numeric {
			data[0] |= hasScales
			data = run(data, int64(v.Scale))
		}
	}
	return Parse(data, t, rows)
}
