package vector

import "github.com/troupe-db/troupe/internal/pack"

// trimmed is a Vector that has only its own rows' bytes.
type trimmed Vector

func init() {
	pack.As(trim, func(v trimmed) (Vector, error) { return Vector(v), nil })
}

// trim keeps each of the views of a long vector from carrying all its text.
func trim(v Vector) trimmed {
	if v.Dict != nil || len(v.Offsets) == 0 {
		v.Offsets, v.Bytes = nil, nil
		return trimmed(v)
	}
	offsets, first := v.Offsets, v.Offsets[0]
	if v.Bytes = v.Bytes[first:offsets[len(offsets)-1]]; first > 0 {
		v.Offsets = make([]uint32, len(offsets))
		for i, offset := range offsets {
			v.Offsets[i] = offset - first
		}
	}
	return trimmed(v)
}
