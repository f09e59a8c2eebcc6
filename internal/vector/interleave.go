package vector

import "github.com/troupe-db/troupe/internal/types"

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
		var added []float64
		v.Floats, added = extended(v.Floats, len(picks))
		pickFloats(added, sources, picks)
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

// pickInts and pickFloats are functions of their own so that their loops stay in registers.
//
//go:noinline
func pickInts(dst []int64, sources []*Vector, picks []Pick) {
	dst = dst[:len(picks)]
	for i, pick := range picks {
		dst[i] = sources[pick.Source].Ints[pick.Row]
	}
}

//go:noinline
func pickFloats(dst []float64, sources []*Vector, picks []Pick) {
	dst = dst[:len(picks)]
	for i, pick := range picks {
		dst[i] = sources[pick.Source].Floats[pick.Row]
	}
}

func (v *Vector) appendIntPicks(sources []*Vector, picks []Pick, wide bool) {
	if wide {
		v.Widen()
		for _, pick := range picks {
			v.High = append(v.High, sources[pick.Source].Int128(int(pick.Row)).High)
		}
	}
	var added []int64
	v.Ints, added = extended(v.Ints, len(picks))
	pickInts(added, sources, picks)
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
