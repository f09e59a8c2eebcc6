package encoding

import (
	"math"

	"github.com/troupe-db/troupe/internal/types"
)

// Value returns one row. Its text is the page's own.
func (p *Page) Value(row int) types.Value {
	if p.form == allNull || p.nulls.scheme != 0 && p.nulls.at(row) != 0 {
		return types.Null
	}
	if p.form == plainText {
		return types.Borrowed(p.text[p.offsets[row]:p.offsets[row+1]])
	}
	n := p.values.at(row)
	switch p.form {
	case codedText:
		return types.Borrowed(p.dict.Text(int(n)))
	case doubles:
		return types.FloatValue(math.Float64frombits(uint64(n)))
	case singles:
		return types.FloatValue(float64(math.Float32frombits(uint32(n))))
	}
	v := types.IntValue(n)
	if p.high.scheme != 0 {
		v.Int.High = p.high.at(row)
	}
	if p.scales.scheme != 0 {
		v.Scale = uint8(p.scales.at(row))
	}
	return v
}

// at returns the value at a position.
func (s *stream) at(position int) int64 {
	switch s.scheme {
	case dictionary:
		return s.entries[s.inner.at(position)]
	case runLength:
		return s.inner.at(s.runAt(position))
	default:
		var value [1]int64
		s.decodeFrames(value[:], position)
		return value[0]
	}
}
