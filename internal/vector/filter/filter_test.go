package filter_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

func withDict(r *rand.Rand, plain *vector.Vector) *vector.Vector {
	dict := *plain
	dict.Nulls = nil
	v := &vector.Vector{Type: plain.Type, Dict: &dict, Nulls: plain.Nulls}
	for range plain.Len() {
		v.Ints = append(v.Ints, r.Int64N(int64(plain.Len())))
	}
	return v
}

func TestSelectAgreesWithAPlainFilter(t *testing.T) {
	for seed := range uint64(6000) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], r.IntN(200))
		if v.Type.Class() == types.Textual && r.IntN(2) == 0 {
			v = withDict(r, v)
		}
		c := filtertest.Condition(r, v)
		sel, all, some := []int32{}, []int32{}, []int32{}
		for row := range v.Len() {
			picked := r.IntN(2) == 0
			if picked {
				sel = append(sel, int32(row))
			}
			if filtertest.Meets(&c, v, row) {
				if all = append(all, int32(row)); picked {
					some = append(some, int32(row))
				}
			}
		}
		check := func(how string, got, want []int32) {
			if got == nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, %v, %s: %+v keeps %v, want %v", seed, v.Type, how, c, got, want)
			}
		}
		check("every row", c.Select(v, nil, nil), all)
		check("some rows", c.Select(v, sel, nil), some)
		check("in place", c.Select(v, sel, sel), some)
	}
}

func TestJudgeIsNeverWrong(t *testing.T) {
	var seen [3]int
	for seed := range uint64(6000) {
		r := rand.New(rand.NewPCG(seed, 0))
		whole := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], 20)
		c, v := filtertest.Condition(r, whole), whole.Slice(8, 9+r.IntN(4))
		var zone filter.Zone
		for row := range v.Len() {
			value := v.Value(row)
			if value.Null {
				zone.HasNull = true
				continue
			}
			if !zone.HasValue || types.Compare(v.Type, value, zone.Min) < 0 {
				zone.Min = value
			}
			if !zone.HasValue || types.Compare(v.Type, value, zone.Max) > 0 {
				zone.Max = value
			}
			zone.HasValue = true
		}
		verdict := c.Judge(v.Type, &zone)
		seen[verdict]++
		for row := range v.Len() {
			if verdict == filter.SomeRows && v.Len() > 1 {
				break
			}
			if verdict == filter.SomeRows || filtertest.Meets(&c, v, row) != (verdict == filter.EveryRow) {
				t.Fatalf("seed %d: verdict %d on %+v for %+v", seed, verdict, zone, c)
			}
		}
	}
	if slices.Contains(seen[:], 0) {
		t.Errorf("verdicts seen: %v", seen)
	}
}

func TestSelectAllocatesNothing(t *testing.T) {
	r, out := rand.New(rand.NewPCG(1, 0)), make([]int32, 200)
	for _, typ := range slices.Repeat(filtertest.Types, 20) {
		v := filtertest.Column(r, typ, 100)
		c := filtertest.Condition(r, v)
		if n := testing.AllocsPerRun(1, func() { c.Select(v, nil, out) }); n > 0 {
			t.Fatalf("%v: %+v allocates %v times", typ, c, n)
		}
	}
}
