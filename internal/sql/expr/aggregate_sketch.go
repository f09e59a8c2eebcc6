package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// The aggregate functions of bitmaps and HLLs.
const (
	BitmapUnion      AggregateFunc = "bitmap_union"
	BitmapUnionCount AggregateFunc = "bitmap_union_count"
	BitmapUnionInt   AggregateFunc = "bitmap_union_int"
	BitmapAgg        AggregateFunc = "bitmap_agg"
	BitmapIntersect  AggregateFunc = "bitmap_intersect"
	GroupBitmapXor   AggregateFunc = "group_bitmap_xor"
	HLLUnion         AggregateFunc = "hll_union"
	HLLUnionAgg      AggregateFunc = "hll_union_agg"
	hllRawAgg        AggregateFunc = "hll_raw_agg"
	// IntersectCount is only listed. The binder writes it as other calls.
	IntersectCount AggregateFunc = "intersect_count"
)

func sketchAggregates() []function {
	var l aggregateList
	for _, f := range []AggregateFunc{BitmapUnion, BitmapIntersect, GroupBitmapXor} {
		l.add(f, types.Bitmap, types.Bitmap)
	}
	l.add(BitmapUnionCount, types.BigInt, types.Bitmap)
	for _, kind := range []types.Kind{types.SmallInt, types.Int, types.BigInt, types.LargeInt} {
		l.add(BitmapAgg, types.Bitmap, kind)
		l.add(BitmapUnionInt, types.BigInt, kind)
	}
	l.add(IntersectCount, types.BigInt, types.Bitmap, anyCompatible, anyCompatible).variadic = true
	l.add(HLLUnion, types.HLL, types.HLL)
	l.add(hllRawAgg, types.HLL, types.HLL)
	l.add(HLLUnionAgg, types.BigInt, types.HLL)
	return l
}

// countMembers reads count(DISTINCT sketch) as Doris does. Sketches have no equality, so it could mean nothing else.
func (a *Aggregate) countMembers() {
	if a.Func != Count || !a.Distinct || len(a.Args) != 1 {
		return
	}
	switch a.Args[0].Type().Kind {
	case types.Bitmap:
		a.Func, a.Distinct = BitmapUnionCount, false
	case types.HLL:
		a.Func, a.Distinct = HLLUnionAgg, false
	}
}

// GrowsWithRows reports whether the call's state is a bitmap or an HLL, or may hold one.
func (a Aggregate) GrowsWithRows() bool {
	return a.Func == ApproxCountDistinct || a.Func == BitmapAgg || a.Func == BitmapUnionInt ||
		len(a.Args) == 1 && a.Args[0].Type().IsSketch()
}

// UnionOf returns the call that unites the values of an expression whose type is a sketch's.
func UnionOf(e Expr) Aggregate {
	call := Aggregate{Func: BitmapUnion, Args: []Expr{e}, Result: e.Type()}
	switch t := e.Type(); t.Kind {
	case types.HLL:
		call.Func = HLLUnion
	case types.AggState:
		call.Func = AggregateFunc(t.Signature.Func.String()) + UnionSuffix
	}
	return call
}

// SketchForm says how a call's value follows from a union of sketches: it is reader(maker(arguments)).
// Maker is empty if the argument is the sketch, and reader if there is no such way.
func (a Aggregate) SketchForm() (reader AggregateFunc, maker string) {
	_, combinator := a.Func.Combined()
	isNotPlain := func(arg Expr) bool { return !arg.Type().IsPlain() }
	switch {
	case len(a.OrderBy) > 0 || len(a.Args) == 0:
		return "", ""
	case a.Func == ApproxCountDistinct:
		return HLLUnionAgg, "hll_hash"
	case a.Func == BitmapAgg:
		return BitmapUnion, "to_bitmap"
	case a.Func == BitmapUnionInt, a.Func == Count && a.Distinct && a.Args[0].Type().IsInteger():
		return BitmapUnionCount, "to_bitmap"
	case a.Func == BitmapUnion, a.Func == BitmapUnionCount, a.Func == HLLUnion, a.Func == HLLUnionAgg, combinator != "":
		return a.Func, ""
	case a.Distinct || a.DependsOnOrder() || slices.ContainsFunc(a.Args, isNotPlain) || types.StateFuncNamed(string(a.Func)) == 0:
		return "", ""
	default:
		return a.Func + MergeSuffix, string(a.Func + stateSuffix)
	}
}

// OverSketches returns the function and the argument that SketchForm stands for, with the call's filter.
func (a Aggregate) OverSketches() (_ Aggregate, ok bool) {
	reader, maker := a.SketchForm()
	over := Aggregate{Func: reader, Args: a.Args, Filter: a.Filter}
	if maker == "" {
		return over, reader != ""
	}
	made, err := Builder{}.Function(maker, a.Args...)
	over.Args = []Expr{made}
	return over, err == nil
}
