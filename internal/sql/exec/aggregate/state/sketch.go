package state

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
	"github.com/troupe-db/troupe/internal/vector"
)

// newSketches returns the state of a function of bitmaps, HLLs or stored states.
func newSketches(k kind, arg types.Type) state {
	switch {
	case k == expr.BitmapUnion:
		return &sketches[bitmapUnion, *bitmapUnion]{}
	case k == expr.GroupBitmapXor:
		return &sketches[bitmapXor, *bitmapXor]{}
	case k == expr.BitmapIntersect:
		return &sketches[bitmapIntersection, *bitmapIntersection]{}
	case k == expr.HLLUnion:
		return &sketches[hllUnion, *hllUnion]{}
	case arg.Kind == types.AggState:
		return &sketches[stateUnion, *stateUnion]{}
	default:
		panic("state: no state for " + string(k))
	}
}

type bitmapUnion struct{ sketch.Merger }

func (*bitmapUnion) appendSingle(dst []byte, v *vector.Vector, row int32) ([]byte, error) {
	member, err := expr.MemberAt(v, int(row))
	return sketch.AppendSingle(dst, member), err
}

func (u *bitmapUnion) insert(v *vector.Vector, rows []int32) error {
	for _, row := range rows {
		member, err := expr.MemberAt(v, int(row))
		if err != nil {
			return err
		}
		u.Insert(member)
	}
	return nil
}

func (u *bitmapUnion) absorb(other *bitmapUnion, _ *[]byte) { u.Merge(&other.Merger) }

func (u *bitmapUnion) finish(out *vector.Vector, _ *expr.Aggregate) error {
	out.Append(types.IntValue(u.Count()))
	return nil
}

type bitmapXor struct{ sketch.Set }

func (x *bitmapXor) Add(held []byte) { x.Apply(sketch.Xor, held) }

func (x *bitmapXor) absorb(other *bitmapXor, _ *[]byte) { x.ApplySet(sketch.Xor, &other.Set) }

// bitmapIntersection only shrinks, so it stays in its stored form. It has no bytes before its first row.
type bitmapIntersection struct{ held, spare []byte }

func (x *bitmapIntersection) Add(held []byte) {
	if len(x.held) == 0 {
		x.held = append(x.held, held...)
	} else if len(held) > 0 {
		x.held, x.spare = sketch.And.Append(x.spare[:0], x.held, held), x.held
	}
}

func (x *bitmapIntersection) AppendTo(dst []byte) []byte { return append(dst, x.held...) }

func (x *bitmapIntersection) Reset() { x.held = x.held[:0] }

func (x *bitmapIntersection) SizeBytes() int { return cap(x.held) + cap(x.spare) }

func (x *bitmapIntersection) absorb(other *bitmapIntersection, _ *[]byte) { x.Add(other.held) }

// hllUnion takes for integers the hashes of approx_count_distinct.
type hllUnion struct{ sketch.Counter }

func (*hllUnion) appendSingle(dst []byte, v *vector.Vector, row int32) ([]byte, error) {
	return sketch.AppendHash(dst, uint64(v.Ints[row])), nil
}

func (u *hllUnion) insert(v *vector.Vector, rows []int32) error {
	for _, row := range rows {
		u.Insert(uint64(v.Ints[row]))
	}
	return nil
}

func (u *hllUnion) absorb(other *hllUnion, _ *[]byte) { u.Merge(&other.Counter) }

func (u *hllUnion) finish(out *vector.Vector, _ *expr.Aggregate) error {
	out.Append(types.IntValue(u.Count()))
	return nil
}
