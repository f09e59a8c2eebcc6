package stats

import (
	"fmt"
	"math"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func TestSketchCountsWithinFivePercent(t *testing.T) {
	shapes := map[types.Kind][]func(n int64) types.Value{
		types.BigInt: {
			types.IntValue,
			func(n int64) types.Value { return types.IntValue(n/8*32 + n%8) },
			func(n int64) types.Value { return types.IntValue(-100 * n) },
			func(n int64) types.Value { return types.IntValue(n * 86_400_000_000) },
			func(n int64) types.Value { return types.IntValue(n << 40) },
		},
		types.LargeInt: {func(n int64) types.Value { return types.Value{Int: types.Int128{High: n}} }},
		types.Double:   {func(n int64) types.Value { return types.FloatValue(float64(n) / 4) }},
		types.Text:     {func(n int64) types.Value { return types.TextValue(fmt.Sprint("Customer#", n)) }},
	}
	for kind, values := range shapes {
		for shape, value := range values {
			var halves [2]Sketch
			v, next := vector.New(types.Of(kind)), int64(0)
			for _, count := range []int64{0, 1, 5, 100, 2500, 10_000, 20_000, 200_000} {
				for v.Reset(); next < count; next++ {
					v.Append(value(next))
				}
				v.AppendNull()
				halves[0].Add(v.Slice(0, v.Len()*2/3))
				halves[1].Add(v.Slice(v.Len()/3, v.Len()))
				whole := halves[0]
				if whole.Merge(&halves[1]); math.Abs(whole.Count()-float64(count)) > 0.05*float64(count) {
					t.Errorf("%v, shape %d: counted %v of %d", v.Type, shape, whole.Count(), count)
				}
			}
		}
	}
}

func TestSketchIgnoresWidthAndRepeats(t *testing.T) {
	v := vector.New(types.Of(types.LargeInt))
	for n := range int64(4000) {
		v.Append(types.IntValue(n%300 - 150))
	}
	var narrow, wide Sketch
	narrow.Add(v.Slice(0, 100))
	narrow.Add(v)
	v.Widen()
	if wide.Add(v); narrow != wide {
		t.Errorf("counted %v narrow values and %v wide ones", narrow.Count(), wide.Count())
	}
}

func TestCacheKeepsFiguresUntilEnoughHasChanged(t *testing.T) {
	var c Cache
	table, commit := &catalog.Table{ID: 1}, uint64(0)
	write := func(added, removed int64) {
		commit++
		c.Note(table.ID, Change{commit, added, removed})
	}
	expect := func(when string, fresh bool) {
		t.Helper()
		if got := c.Lookup(table) != nil; got != fresh {
			t.Errorf("%s: fresh is %v", when, got)
		}
	}
	write(100, 0)
	write(100, 0)
	c.Store(table, commit-1, &Figures{Rows: 100})
	expect("after a load that the measurement missed", false)
	c.Store(table, commit, &Figures{200, map[int]Column{0: {}}})
	c.Store(table, commit, &Figures{200, map[int]Column{1: {}}})
	if got := len(c.Lookup(table).Columns); got != 2 {
		t.Errorf("kept %d columns of 2", got)
	}
	for range 1000 {
		write(1, 1)
	}
	expect("after some upserts", true)
	write(10_000, 10_000)
	expect("after many", false)
	c.Store(table, commit, &Figures{Rows: 200})
	write(0, 50)
	expect("after deletes", false)
	c.Store(table, commit, &Figures{Rows: 150})
	if c.Lookup(&catalog.Table{ID: 1}) != nil {
		t.Error("another definition has the figures")
	}
	c.Retain(func(catalog.ID) bool { return false })
	expect("after a drop", false)
}
