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
		for i, pick := range picks {
			added[i] = sources[pick.Source].Floats[pick.Row]
		}
	case types.Textual:
		v.startOffsets()
		offsets, ends := extended(v.Offsets, len(picks))
		bytes := v.Bytes
		for i, pick := range picks {
			bytes = append(bytes, sources[pick.Source].Text(int(pick.Row))...)
			ends[i] = uint32(len(bytes))
		}
		v.Offsets, v.Bytes = offsets, bytes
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

func (v *Vector) appendIntPicks(sources []*Vector, picks []Pick, wide bool) {
	if wide {
		v.Widen()
		for _, pick := range picks {
			v.High = append(v.High, sources[pick.Source].Int128(int(pick.Row)).High)
		}
	}
	var added []int64
	v.Ints, added = extended(v.Ints, len(picks))
	for i, pick := range picks {
		added[i] = sources[pick.Source].Ints[pick.Row]
	}
	if v.Type.Kind == types.Numeric {
		for _, pick := range picks {
			v.Scales = append(v.Scales, sources[pick.Source].Scales[pick.Row])
		}
	}
}
