package filter

import (
	"math"
	"slices"
	"sort"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Select returns the rows of v that meet c, among sel or, if that is nil, among
// all. It uses out's buffer, which may be sel's, if that is large enough. It never returns nil.
func (c *Condition) Select(v *vector.Vector, sel, out []int32) []int32 {
	room := len(sel)
	if sel == nil {
		room = v.Len() + kernel.Slack
	}
	if out == nil || cap(out) < room {
		out = make([]int32, room)
	}
	if c.Test == IsNull && !v.HasNulls() {
		return out[:0]
	}
	if c.Test != IsNull && (c.Test != Between || c.Low.Set || c.High.Set) {
		sel = c.selectValues(v, sel, out)
	} else {
		sel = candidates(v, sel, out)
	}
	if !v.HasNulls() {
		return sel
	}
	nulls, want := v.Nulls, c.Test == IsNull
	return keep(sel, func(row int32) bool { return nulls[row] == want })
}

// candidates copies to out the rows that are to be tested.
func candidates(v *vector.Vector, sel, out []int32) []int32 {
	if sel != nil {
		return append(out[:0], sel...)
	}
	out = out[:v.Len()]
	for i := range out {
		out[i] = int32(i)
	}
	return out
}

// keep filters rows in place. It is small enough to be inlined, along with its test.
func keep(rows []int32, test func(row int32) bool) []int32 {
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		if test(row) {
			kept++
		}
	}
	return rows[:kept]
}

// selectValues is Select for a caller that removes the NULLs afterwards.
func (c *Condition) selectValues(v *vector.Vector, sel, out []int32) []int32 {
	switch class := v.Type.Class(); {
	case c.Test == Member && v.Dict == nil:
		return c.Set.keep(v, candidates(v, sel, out))
	case class == types.Textual:
		return c.keepText(v, candidates(v, sel, out))
	case class == types.Floating && c.Test == Between:
		return c.keepFloatRange(v.Floats, candidates(v, sel, out))
	case v.Type.Kind == types.Numeric && c.Test == Between && !v.IsWide():
		return c.keepNumericRange(v, candidates(v, sel, out))
	case class == types.Floating || v.IsWide() || v.Type.Kind == types.Numeric:
		return keep(candidates(v, sel, out), func(row int32) bool {
			return !v.IsNull(int(row)) && c.holds(v.Type, v.Value(int(row)))
		})
	}
	switch low, high, isRange := c.IntRange(); {
	case !isRange:
		return c.keepIntSet(v.Ints, candidates(v, sel, out))
	case sel == nil:
		return kernel.SelectRange(v.Ints, low, high, out)
	default:
		return kernel.RefineRange(v.Ints, sel, low, high, out)
	}
}

// holds is what Between and In mean. The rest of this file is faster ways to the same answer.
func (c *Condition) holds(t types.Type, value types.Value) bool {
	if c.Test == In {
		_, found := c.search(t, value)
		return found
	}
	return c.meetsLow(t, value) && c.meetsHigh(t, value)
}

func (c *Condition) search(t types.Type, value types.Value) (position int, found bool) {
	return sort.Find(len(c.Values), func(i int) int { return types.Compare(t, value, c.Values[i]) })
}

func (c *Condition) meetsLow(t types.Type, value types.Value) bool {
	return !c.Low.Set || c.Low.admits(types.Compare(t, value, c.Low.Value))
}

func (c *Condition) meetsHigh(t types.Type, value types.Value) bool {
	return !c.High.Set || c.High.admits(types.Compare(t, c.High.Value, value))
}

// admits is told whether a value lies inside the bound (above 0), on it or outside it.
func (b *Bound) admits(side int) bool { return side > 0 || side == 0 && b.Inclusive }

// IntRange returns the 64-bit integers that meet c, if they form one range; it
// is empty if low > high. The column must be integral, and not a Numeric.
func (c *Condition) IntRange() (low, high int64, ok bool) {
	switch c.Test {
	case IsNull, Member:
		return 0, 0, false
	case In:
		set := c.narrowValues()
		if len(set) == 0 {
			return 1, 0, true
		}
		low, high = set[0].Int.Int64(), set[len(set)-1].Int.Int64()
		return low, high, uint64(high-low) == uint64(len(set)-1)
	}
	low, lowOK := c.Low.nearestInt(math.MinInt64, math.MaxInt64, +1)
	high, highOK := c.High.nearestInt(math.MaxInt64, math.MinInt64, -1)
	if !lowOK || !highOK {
		return 1, 0, true
	}
	return low, high, true
}

// nearestInt returns the first integer that b admits on the way from `from` to `to`, if there is one.
func (b *Bound) nearestInt(from, to int64, step int) (int64, bool) {
	n := b.Value.Int
	switch {
	case !b.Set:
		return from, true
	case !n.IsInt64():
		return from, n.Sign() != step
	case b.Inclusive:
		return n.Int64(), true
	default:
		return n.Int64() + int64(step), n.Int64() != to
	}
}

// narrowValues returns the Values that fit in 64 bits.
func (c *Condition) narrowValues() []types.Value {
	set := c.Values
	for len(set) > 0 && !set[0].Int.IsInt64() {
		set = set[1:]
	}
	for len(set) > 0 && !set[len(set)-1].Int.IsInt64() {
		set = set[:len(set)-1]
	}
	return set
}

func (c *Condition) keepIntSet(ints []int64, rows []int32) []int32 {
	const bitmapBits = 1 << 14
	set := c.narrowValues()
	low, high := set[0].Int.Int64(), set[len(set)-1].Int.Int64()
	rows = kernel.RefineRange(ints, rows, low, high, rows)
	if uint64(high-low) < bitmapBits && len(set) <= 4*len(rows) {
		var bitmap [bitmapBits / 64]uint64
		for i := range set {
			bit := uint64(set[i].Int.Int64() - low)
			bitmap[bit/64] |= 1 << (bit % 64)
		}
		return keep(rows, func(row int32) bool {
			bit := uint64(ints[row] - low)
			return bitmap[bit/64]>>(bit%64)&1 != 0
		})
	}
	return keep(rows, func(row int32) bool { return containsInt(set, ints[row]) })
}

// containsInt is a binary search whose steps take no branch that depends on n.
func containsInt(set []types.Value, n int64) bool {
	at := 0
	for size := len(set); size > 1; size -= size / 2 {
		var further int
		if set[at+size/2].Int.Int64() <= n {
			further = 1
		}
		at += size / 2 & -further
	}
	return set[at].Int.Int64() == n
}

// keepNumericRange compares digits as integers, with the range restated once for each scale that it meets.
func (c *Condition) keepNumericRange(v *vector.Vector, rows []int32) []int32 {
	var ranges [types.MaxDigits + 1]struct {
		low, high int64
		isKnown   bool
	}
	return keep(rows, func(row int32) bool {
		scale := v.Scales[row]
		if int(scale) >= len(ranges) {
			return !v.IsNull(int(row)) && c.holds(v.Type, v.Value(int(row)))
		}
		r := &ranges[scale]
		if !r.isKnown {
			scaled := Condition{Test: Between, Low: c.Low.atScale(scale, +1), High: c.High.atScale(scale, -1)}
			r.low, r.high, r.isKnown = scaled.IntRange()
		}
		return r.low <= v.Ints[row] && v.Ints[row] <= r.high
	})
}

// atScale returns a bound that admits the same numbers of a scale, of those whose digits fit 64 bits. inward is the sign of a step into the range.
func (b Bound) atScale(scale uint8, inward int) Bound {
	n := &b.Value.Int
	for s := b.Value.Scale; s < scale && n.IsInt64(); s++ {
		*n, _ = n.Mul(types.Int128Of(10))
	}
	for s := b.Value.Scale; s > scale; s-- {
		var dropped types.Int128
		if *n, dropped = n.QuoRem(types.Int128Of(10)); dropped.Sign() != 0 {
			b.Inclusive = dropped.Sign() != inward
		}
	}
	return b
}

func (c *Condition) keepFloatRange(floats []float64, rows []int32) []int32 {
	t := types.Of(types.Double)
	low, high := c.Low.nearestFloat(math.Inf(-1)), c.High.nearestFloat(math.Inf(1))
	if math.IsNaN(c.High.Value.Float) {
		high = math.Inf(1)
	}
	if c.holds(t, types.FloatValue(math.NaN())) {
		// NaN is the greatest float, so the range has no upper end.
		return keep(rows, func(row int32) bool { return floats[row] >= low || math.IsNaN(floats[row]) })
	}
	rows = keep(rows, func(row int32) bool { return floats[row] >= low })
	return keep(rows, func(row int32) bool { return floats[row] <= high })
}

// nearestFloat returns the first float that b admits on the way from one
// infinity to the other. If there is none it returns NaN, which fails every comparison.
func (b *Bound) nearestFloat(from float64) float64 {
	switch {
	case !b.Set:
		return from
	case b.Inclusive:
		return b.Value.Float
	case b.Value.Float == -from:
		return math.NaN()
	default:
		return math.Nextafter(b.Value.Float, -from)
	}
}

func (c *Condition) keepText(v *vector.Vector, rows []int32) []int32 {
	const unknown, fails, meets = 0, 1, 2
	var verdicts [4096]uint8
	if v.Dict == nil || v.Dict.Len() > len(verdicts) {
		return keep(rows, func(row int32) bool { return c.holdsText(v.Text(int(row))) })
	}
	return keep(rows, func(row int32) bool {
		verdict := &verdicts[v.Ints[row]]
		if *verdict == unknown {
			if *verdict = fails; c.holdsText(v.Text(int(row))) {
				*verdict = meets
			}
		}
		return *verdict == meets
	})
}

func (c *Condition) holdsText(text []byte) bool {
	// The compiler compares a converted string without copying it.
	const fewValues = 8
	switch {
	case c.Test == Member:
		return c.Set.holdsHash(vector.HashText(text))
	case c.Test == In && len(c.Values) <= fewValues:
		return slices.ContainsFunc(c.Values, func(v types.Value) bool { return v.Text == string(text) })
	case c.Test == In:
		at := sort.Search(len(c.Values), func(i int) bool { return c.Values[i].Text >= string(text) })
		return at < len(c.Values) && c.Values[at].Text == string(text)
	}
	low, high := c.Low.Value.Text, c.High.Value.Text
	return (!c.Low.Set || string(text) > low || c.Low.Inclusive && string(text) == low) &&
		(!c.High.Set || string(text) < high || c.High.Inclusive && string(text) == high)
}
