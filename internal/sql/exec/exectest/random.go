package exectest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var columnTypes = []types.Type{
	types.Of(types.Bool), types.Of(types.SmallInt), types.Of(types.Int), types.Of(types.BigInt), types.Of(types.LargeInt),
	types.Of(types.Real), types.Of(types.Double), types.DecimalOf(15, 2), types.DecimalOf(38, 3), types.Of(types.Numeric),
	types.Of(types.Text), {Kind: types.Varchar, Length: 40}, types.Of(types.Date),
}

// Domain draws the values of one column.
type Domain struct {
	Type types.Type
	// Size is how many different values there are, beside the extremes.
	Size            int
	Nulls, Extremes bool
}

func (d Domain) draw(r *rand.Rand) types.Value {
	n := int64(r.IntN(d.Size) - d.Size/3)
	extreme := d.Extremes && r.IntN(20) == 0
	switch {
	case d.Type.Class() == types.Textual:
		if n == 0 {
			return types.TextValue("")
		}
		return types.TextValue(strings.Repeat("x", int(n&3)*5) + fmt.Sprint(n))
	case d.Type.Class() == types.Floating && extreme:
		return types.FloatValue([]float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[r.IntN(5)])
	case d.Type.Class() == types.Floating:
		return types.FloatValue(float64(n) / 4) // These add up exactly in any order.
	case d.Type.Kind == types.Bool:
		return types.IntValue(n & 1)
	case d.Type.Kind == types.Numeric:
		scale := r.IntN(3)
		return types.Value{Int: types.Int128Of(n * types.Pow10(scale).Int64()), Scale: uint8(scale + 1)}
	case extreme:
		low, high := d.Type.IntRange()
		if !high.IsInt64() && d.Size > 3 {
			high = types.Int128{Low: r.Uint64N(3) << 62, High: r.Int64N(3) << 30}
			low = high.Neg()
		}
		return types.Value{Int: []types.Int128{low, high}[r.IntN(2)]}
	case d.Type.Kind == types.SmallInt:
		n = int64(int16(n))
	}
	return types.IntValue(n)
}

// vectors returns batches' worth of a column. NULL rows hide values, and text may share a dictionary.
func (d Domain) vectors(r *rand.Rand, lengths []int) (vectors []*vector.Vector) {
	var dict *vector.Vector
	for _, length := range lengths {
		v := vector.New(d.Type)
		if d.Type.Class() == types.Textual && r.IntN(3) == 0 {
			if dict = nil; r.IntN(4) > 0 {
				dict = vector.New(d.Type)
				for range 1 + r.IntN(min(2*d.Size, 6000)) {
					dict.Append(d.draw(r))
				}
			}
		}
		v.Dict = dict
		nulls := d.Nulls && r.IntN(4) > 0
		for range length {
			if dict != nil {
				v.Ints = append(v.Ints, int64(r.IntN(dict.Len())))
			} else {
				v.Append(d.draw(r))
			}
		}
		for i := 0; nulls && i < length; i++ {
			v.Nulls = append(v.Nulls, r.IntN(5) == 0)
		}
		if d.Type.Class() == types.Integral && r.IntN(10) == 0 {
			v.Widen()
		}
		vectors = append(vectors, v)
	}
	return vectors
}

// RandomDomains returns domains of any plain type.
func RandomDomains(r *rand.Rand, count int) (domains []Domain) {
	for range count {
		domains = append(domains, Domain{
			Type: columnTypes[r.IntN(len(columnTypes))], Size: []int{1, 3, 3, 12, 300, 100_000}[r.IntN(6)],
			Nulls: r.IntN(2) == 0, Extremes: r.IntN(3) == 0,
		})
	}
	return domains
}

// RandomBatches returns batches with a column for each domain. Some have a selection, which may be empty.
func RandomBatches(r *rand.Rand, domains []Domain, batches, maxRows int) (all []*vector.Batch, columns []types.Type) {
	lengths := make([]int, batches)
	all = make([]*vector.Batch, batches)
	for i := range all {
		lengths[i] = []int{maxRows, maxRows, r.IntN(maxRows)}[r.IntN(3)]
		all[i] = &vector.Batch{Len: lengths[i]}
		if percent := []int{100, 100, 100, 100, 95, 95, 5, 0}[r.IntN(8)]; percent < 100 {
			all[i].Sel = []int32{}
			for row := range lengths[i] {
				if r.IntN(100) < percent {
					all[i].Sel = append(all[i].Sel, int32(row))
				}
			}
		}
	}
	for _, d := range domains {
		columns = append(columns, d.Type)
		for i, v := range d.vectors(r, lengths) {
			all[i].Columns = append(all[i].Columns, v)
		}
	}
	return all, columns
}

// Generated returns full batches whose values come from a function of the row.
func Generated(batches int, columns []types.Type, value func(row, column int) types.Value) (all []*vector.Batch) {
	for i := range batches {
		b := vector.NewBatch(columns)
		for ; b.Len < vector.BatchRows; b.Len++ {
			for c, v := range b.Columns {
				v.Append(value(i*vector.BatchRows+b.Len, c))
			}
		}
		all = append(all, b)
	}
	return all
}

// EachSeed runs a subtest for each of so many seeds.
func EachSeed(t *testing.T, seeds int, test func(t *testing.T, r *rand.Rand)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 2))) })
	}
}
