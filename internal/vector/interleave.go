package vector

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// Pick names one row of one of several vectors.
type Pick struct{ Source, Row int32 }

// AppendPicks adds the picked rows, in order. A source that no pick names may be nil.
func (v *Vector) AppendPicks(sources []*Vector, picks []Pick) {
	var nulls, wide bool
	for _, src := range sources {
		if src != nil {
			nulls, wide = nulls || src.HasNulls(), wide || src.IsWide()
		}
	}
	before := v.Len()
	switch v.Type.Class() {
	case types.Floating:
		v.Floats = interleave(v.Floats, sources, picks, func(src *Vector) []float64 { return src.Floats })
	case types.Textual:
		v.appendTextPicks(sources, picks)
	default:
		v.appendIntPicks(sources, picks, wide)
	}
	if nulls {
		var added []bool
		v.Nulls, added = extended(padded(v.Nulls, before), len(picks))
		for i, pick := range picks {
			added[i] = sources[pick.Source].IsNull(int(pick.Row))
		}
	}
	v.completeOptional()
}

// interleave is a function of its own so that its loop stays in registers.
//
//go:noinline
func interleave[T int64 | float64](dst []T, sources []*Vector, picks []Pick, values func(*Vector) []T) []T {
	var few [16][]T
	columns := slices.Grow(few[:0], len(sources))[:len(sources)]
	for i, src := range sources {
		if src != nil {
			columns[i] = values(src)
		}
	}
	dst, added := extended(dst, len(picks))
	added = added[:len(picks)]
	for i, pick := range picks {
		added[i] = columns[pick.Source][pick.Row]
	}
	return dst
}

func (v *Vector) appendIntPicks(sources []*Vector, picks []Pick, wide bool) {
	if wide {
		v.Widen()
		for _, pick := range picks {
			v.High = append(v.High, sources[pick.Source].Int128(int(pick.Row)).High)
		}
	}
	v.Ints = interleave(v.Ints, sources, picks, func(src *Vector) []int64 { return src.Ints })
	if v.Type.Kind == types.Numeric {
		for _, pick := range picks {
			v.Scales = append(v.Scales, sources[pick.Source].Scales[pick.Row])
		}
	}
}

// shortTextBytes is the length up to which text is copied as one whole word, with no call.
const shortTextBytes = 16

func (v *Vector) appendTextPicks(sources []*Vector, picks []Pick) {
	v.startOffsets()
	offsets, ends := extended(v.Offsets, len(picks))
	bytes := v.Bytes
	for i, pick := range picks {
		text, at := sources[pick.Source].Text(int(pick.Row)), len(bytes)
		if len(text) <= shortTextBytes && cap(text) >= shortTextBytes && cap(bytes)-at >= shortTextBytes {
			word := [shortTextBytes]byte(text[:shortTextBytes])
			*(*[shortTextBytes]byte)(bytes[at : at+shortTextBytes]) = word
			bytes = bytes[:at+len(text)]
		} else {
			bytes = append(bytes, text...)
		}
		ends[i] = uint32(len(bytes))
	}
	v.Offsets, v.Bytes = offsets, bytes
}
