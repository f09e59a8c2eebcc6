package window

import (
	"cmp"
	"math"
	"math/big"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// ruler measures the offset of one bound of a RANGE along the window's key.
type ruler struct {
	plan.SortKey
	t     types.Type
	clock types.Clock
	// subtracts says that the bound is less than the current row's key.
	subtracts bool
	// isCount says that keys compare with a reach as the integers that they are held as.
	isCount bool
}

// reach is a key plus or minus an offset, which may be more than the key's type holds.
type reach struct {
	types.Value
	// exact, unless nil, is a number that is too long for Value.
	exact *big.Rat
	// everywhere is an infinity less itself, which every key is taken to equal.
	everywhere bool
}

func newRuler(key plan.SortKey, t types.Type, kind expr.BoundKind, clock types.Clock) *ruler {
	return &ruler{
		SortKey: key, t: t, clock: clock, subtracts: (kind == expr.Preceding) != key.Descending,
		isCount: t.IsInteger() || t.IsTemporal() && t.Kind != types.Date && t.Kind != types.Interval,
	}
}

// seek moves an edge forward to the bound of the frame of a row in r.here, and reports whether fuel has sufficed.
func (e *edge) seek(r *reader, row, end int64) (settled bool, err error) {
	u, at := e.ruler, int(row-r.here.from)
	own, offset, to := r.here.batch.Columns[u.Column], r.here.column(e.offset), reach{Value: types.Null}
	if !own.IsNull(at) && !u.measureNarrow(own, offset, at, &to) {
		if to, err = u.measure(own.Value(at), offset.Value(at)); err != nil {
			return false, err
		}
	}
	if e.isFar {
		if err := e.leap(r, &to, end); err != nil {
			return false, err
		}
	}
	for e.row < end {
		page, err := r.at(e.row)
		if err != nil {
			return false, err
		}
		stop := min(end, page.to)
		passed := int64(u.pass(page.batch.Columns[u.Column], int(e.row-page.from), int(stop-page.from), &to, e.isEnd))
		e.row, r.fuel = e.row+passed, r.fuel-passed
		if e.row < stop {
			break
		}
		if r.fuel <= 0 && e.row < end {
			return false, nil
		}
	}
	return true, nil
}

// leap moves an edge to within a page of a reach, by halving.
func (e *edge) leap(r *reader, to *reach, end int64) error {
	for e.isFar = false; end-e.row > 1 && r.pageOf(e.row) < r.pageOf(end-1); {
		middle := (e.row + end) / 2
		page, err := r.at(middle)
		if err != nil {
			return err
		}
		if at := int(middle - page.from); e.ruler.pass(page.batch.Columns[e.ruler.Column], at, at+1, to, e.isEnd) > 0 {
			e.row = middle
		} else {
			end = middle
		}
	}
	return nil
}

// pass counts the keys from a row on that come before a reach, or also at it.
func (u *ruler) pass(keys *vector.Vector, from, end int, to *reach, alsoAt bool) int {
	row := from
	if u.isCount && !keys.HasNulls() && !keys.IsWide() && !to.Null && !to.everywhere && to.exact == nil && to.Int.IsInt64() {
		var flip int64
		if u.Descending {
			flip = -1
		}
		for limit := to.Int.Int64() ^ flip; row < end && (keys.Ints[row]^flip < limit || alsoAt && keys.Ints[row]^flip == limit); {
			row++
		}
		return row - from
	}
	for ; row < end; row++ {
		if order := u.order(keys, row, to); order > 0 || order == 0 && !alsoAt {
			break
		}
	}
	return row - from
}

// measureNarrow is measure for integers that stay within 64 bits. It reports whether they are such.
func (u *ruler) measureNarrow(keys, offsets *vector.Vector, row int, to *reach) bool {
	if !u.t.IsInteger() || keys.IsWide() || offsets.IsWide() || offsets.Ints[row] < 0 {
		return false
	}
	key, offset := keys.Ints[row], offsets.Ints[row]
	if u.subtracts {
		offset = -offset
	}
	to.Int, to.Null = types.Int128Of(key+offset), false
	return key+offset < key == (offset < 0)
}

// order says whether a row comes before, at or after a reach in the window's order.
func (u *ruler) order(keys *vector.Vector, row int, to *reach) int {
	switch isNull := keys.IsNull(row); {
	case isNull && to.Null:
		return 0
	case isNull && u.NullsFirst, to.Null && !u.NullsFirst:
		return -1
	case isNull, to.Null:
		return 1
	case u.Descending:
		return -u.compare(keys, row, to)
	default:
		return u.compare(keys, row, to)
	}
}

func (u *ruler) compare(keys *vector.Vector, row int, to *reach) int {
	switch kind := u.t.Kind; {
	case kind == types.Real || kind == types.Double:
		if to.everywhere && !math.IsNaN(keys.Floats[row]) {
			return 0
		}
		return types.Compare(u.t, types.FloatValue(keys.Floats[row]), to.Value)
	case to.everywhere:
		return 0
	case to.exact != nil:
		return exact(u.number(keys.Value(row))).Cmp(to.exact)
	case kind == types.Numeric, kind == types.Decimal && u.t.Scale != to.Scale:
		return types.Compare(types.Of(types.Numeric), u.number(keys.Value(row)), to.Value)
	case kind == types.Interval:
		return types.SpanOf(keys.Int128(row)).Length().Cmp(to.Int)
	case kind == types.Date:
		return compareDate(keys.Ints[row], to.Int.Int64())
	default:
		return keys.Int128(row).Cmp(to.Int)
	}
}

func compareDate(date, timestamp int64) int {
	if types.IsInfinite(date) || types.IsInfinite(timestamp) {
		return cmp.Compare(date, timestamp)
	}
	return cmp.Or(cmp.Compare(date, types.FloorDiv(timestamp, types.MicrosPerDay)), cmp.Compare(0, types.FloorMod(timestamp, types.MicrosPerDay)))
}

// number gives an exact key the scale that a Numeric would have.
func (u *ruler) number(key types.Value) types.Value {
	if u.t.Kind == types.Decimal {
		key.Scale = u.t.Scale
	}
	return key
}

func errBadOffset() error {
	return sqlerr.New(sqlerr.InvalidFrameOffset, "invalid preceding or following size in window function")
}

func (u *ruler) measure(key, offset types.Value) (reach, error) {
	switch {
	case u.t.Class() == types.Floating:
		return u.measureFloat(key.Float, offset.Float)
	case u.t.IsTemporal():
		return u.measureTemporal(key.Int, types.SpanOf(offset.Int))
	case offset.Int.Sign() < 0:
		return reach{}, errBadOffset()
	}
	if key = u.number(key); u.subtracts {
		offset.Int = offset.Int.Neg()
	}
	a, b, scale, aFits, bFits := key.Int, offset.Int, max(key.Scale, offset.Scale), true, true
	if key.Scale != offset.Scale {
		a, aFits = types.Rescale(a, int(key.Scale), int(scale))
		b, bFits = types.Rescale(b, int(offset.Scale), int(scale))
	}
	if sum, fits := a.Add(b); fits && aFits && bFits {
		return reach{Value: types.Value{Int: sum, Scale: scale}}, nil
	}
	return reach{exact: new(big.Rat).Add(exact(key), exact(offset))}, nil
}

func exact(number types.Value) *big.Rat {
	n := new(big.Int).Lsh(big.NewInt(number.Int.High), 64)
	n.Add(n, new(big.Int).SetUint64(number.Int.Low))
	return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(number.Scale)), nil))
}

func (u *ruler) measureFloat(key, offset float64) (reach, error) {
	if offset < 0 || math.IsNaN(offset) {
		return reach{}, errBadOffset()
	}
	if u.subtracts {
		offset = -offset
	}
	if math.IsInf(key, 0) && key == -offset {
		return reach{everywhere: true}, nil
	}
	return reach{Value: types.FloatValue(key + offset)}, nil
}

func (u *ruler) measureTemporal(key types.Int128, offset types.Span) (to reach, err error) {
	if u.t.Kind == types.Time {
		// A time has no days to move by, and does not wrap round here.
		return u.measureTime(key, offset.Micros)
	}
	if offset.Length().Sign() < 0 {
		return to, errBadOffset()
	}
	if u.subtracts {
		if offset, err = offset.Neg(); err != nil {
			return to, err
		}
	}
	if u.t.Kind == types.Interval {
		span := types.SpanOf(key)
		if to.everywhere = span.Infinite()*offset.Infinite() < 0; !to.everywhere {
			span, err = span.Add(offset)
		}
		to.Int = span.Length()
		return to, err
	}
	kind, n := u.t.Kind, key.Int64()
	if n == types.Infinity && offset.Infinite() < 0 || n == types.NegInfinity && offset.Infinite() > 0 {
		return reach{everywhere: true}, nil
	}
	if kind == types.Date {
		if kind = types.Timestamp; !types.IsInfinite(n) {
			n, err = types.TimestampAt(n, 0)
		}
	}
	if err == nil {
		n, err = u.clock.AddSpan(kind, n, offset)
	}
	return reach{Value: types.IntValue(n)}, err
}

func (u *ruler) measureTime(key types.Int128, micros int64) (reach, error) {
	if micros < 0 {
		return reach{}, errBadOffset()
	}
	if u.subtracts {
		micros = -micros
	}
	sum, _ := key.Add(types.Int128Of(micros))
	return reach{Value: types.Value{Int: sum}}, nil
}
