package filter_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

func TestKeySetPassesItsKeysAndFewOthers(t *testing.T) {
	var others, passed int
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], r.IntN([]int{30, 300, 2048}[r.IntN(3)]))
		if v.Type.Class() == types.Textual && r.IntN(2) == 0 {
			v = withDict(r, v)
		}
		hints, exact := filtertest.Keys(r, v)
		mask, scratch := kernel.FillMask(make([]uint64, 32), v.Len()), make([]int32, v.Len()+kernel.Slack)
		var sel []int32
		for _, c := range hints {
			c.Match(mask, v, scratch)
			sel = c.Select(v, sel, nil)
		}
		if matched := kernel.AppendMask(nil, mask, 0); !slices.Equal(matched, sel) {
			t.Fatalf("seed %d: Match keeps %v, and Select %v", seed, matched, sel)
		}
		want := exact.Select(v, nil, nil)
		for _, row := range want {
			if _, kept := slices.BinarySearch(sel, row); !kept {
				t.Fatalf("seed %d: the key %v fails", seed, v.Value(int(row)))
			}
			zone := filter.Zone{Min: v.Value(int(row)), Max: v.Value(int(row)), HasValue: true}
			other := v.Value(r.IntN(v.Len()))
			zone.Widen(v.Type, &filter.Zone{Min: other, Max: other, HasValue: !other.Null})
			if slices.ContainsFunc(hints, func(c filter.Condition) bool { return c.Judge(v.Type, &zone) == filter.NoRow }) {
				t.Fatalf("seed %d: %+v has a key, and is ruled out", seed, zone)
			}
		}
		if hints[len(hints)-1].Test == filter.Member {
			others, passed = others+v.Len()-len(want), passed+len(sel)-len(want)
		}
	}
	if others == 0 || passed > others/50 {
		t.Errorf("sets passed %d of %d other values", passed, others)
	}
}

func TestBitmapRulesOutTheZonesBetweenItsKeys(t *testing.T) {
	keys, rows := vector.New(types.Of(types.Int)), []int32{}
	for n := range int32(2000) {
		keys.Ints, rows = append(keys.Ints, 200*int64(n)), append(rows, n)
	}
	set := filter.NewKeySet(keys.Type, len(rows), keys.Value(0), keys.Value(len(rows)-1))
	set.Add(keys, rows)
	member := set.Conditions(0)[1]
	for low := int64(-300); low < 1000; low += 7 {
		for high := low; high < low+300; high++ {
			want := high >= 0 && high/200*200 >= low
			zone := filter.Zone{Min: types.IntValue(low), Max: types.IntValue(high), HasValue: true}
			if got := member.Judge(keys.Type, &zone) != filter.NoRow; got != want {
				t.Fatalf("from %d to %d: %v", low, high, got)
			}
		}
	}
}

func TestUnitedSetsPassTheKeysOfAllAndFewOthers(t *testing.T) {
	var others, passed int
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		v := filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], r.IntN([]int{12, 300, 2048}[r.IntN(3)]))
		shares, exact := make([][]int32, 1+r.IntN(4)), filter.Condition{Test: filter.In}
		for row := range int32(v.Len()) {
			if share := r.IntN(3 * len(shares)); share < len(shares) && !v.IsNull(int(row)) {
				shares[share], exact.Values = append(shares[share], row), append(exact.Values, v.Value(int(row)))
			}
		}
		compare := func(a, b types.Value) int { return types.Compare(v.Type, a, b) }
		slices.SortFunc(exact.Values, compare)
		var parts []*filter.KeySet
		for _, rows := range shares {
			low, high := types.Null, types.Null
			if len(rows) > 0 && r.IntN(4) > 0 {
				low, high = exact.Values[0], exact.Values[len(exact.Values)-1]
			}
			parts = append(parts, filter.NewKeySet(v.Type, len(rows)*len(shares)<<r.IntN(2), low, high))
			parts[len(parts)-1].Add(v, rows)
		}
		exact.Values = slices.CompactFunc(exact.Values, func(a, b types.Value) bool { return compare(a, b) == 0 })
		hints, want := filter.Unite(parts).Conditions(0), exact.Select(v, nil, nil)
		var sel []int32
		for _, c := range hints {
			sel = c.Select(v, sel, nil)
		}
		for _, row := range want {
			if _, kept := slices.BinarySearch(sel, row); !kept {
				t.Fatalf("seed %d: the key %v fails", seed, v.Value(int(row)))
			}
		}
		if hints[len(hints)-1].Test == filter.Member {
			others, passed = others+v.Len()-len(want), passed+len(sel)-len(want)
		}
	}
	if others == 0 || passed > others/10 {
		t.Errorf("sets passed %d of %d other values", passed, others)
	}
}
