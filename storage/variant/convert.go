package variant

import (
	"math"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// memoBits sizes the table in which a run's values are remembered.
const memoBits = 9

// memo notes what a stored number, or a string's code, has become.
type memo struct {
	stored int64
	scale  uint8
	// result counts from 1.
	result uint16
}

// AppendRun is Append for each of at most a batch of rows. It works out a value that repeats only once.
func (r *Reading) AppendRun(out *vector.Vector, path *Branch, rest *vector.Vector, rows int) {
	stored := path.Values
	if stored == nil || len(stored.Ints) == 0 {
		for row := range rows {
			r.Append(out, path, rest, row)
		}
		return
	}
	var memos [1 << memoBits]memo
	// Result 0 is NULL.
	r.results.Reset()
	r.results.Type, r.picks = r.t, r.picks[:0]
	r.results.AppendNull()
	count := int32(1)
	for row, n := range stored.Ints[:rows] {
		if stored.IsNull(row) {
			if rest == nil {
				r.picks = append(r.picks, 0)
			} else {
				r.Append(&r.results, path, rest, row)
				r.picks, count = append(r.picks, count), count+1
			}
			continue
		}
		var scale uint8
		if path.Kind == Decimal {
			scale = stored.Scales[row]
		}
		m := &memos[uint64(n)*0x9e3779b97f4a7c15>>(64-memoBits)]
		if m.result == 0 || m.stored != n || m.scale != scale {
			if value, ok := r.castNumber(path.Kind, n, scale); ok {
				r.results.Append(value)
			} else {
				r.Append(&r.results, path, nil, row)
			}
			*m, count = memo{n, scale, uint16(count)}, count+1
		}
		r.picks = append(r.picks, int32(m.result))
	}
	if r.results.CountNulls() == 1 && !stored.HasNulls() {
		r.results.Nulls = r.results.Nulls[:0]
	}
	out.AppendRows(&r.results, r.picks)
}

// castNumber makes the commonest casts of a stored number without going through its text.
func (r *Reading) castNumber(kind Kind, n int64, scale uint8) (types.Value, bool) {
	// Within these limits both operands are exact as doubles, so their quotient is rounded once, as the text would be.
	const exactDigits, exactScale = 1 << 53, 22
	switch {
	case r.role != asCast || kind != Integer && kind != Decimal:
	case r.t.Kind == types.Numeric:
		return types.Value{Int: types.Int128Of(n), Scale: scale}, true
	case r.t.Kind == types.Double && -exactDigits <= n && n <= exactDigits && scale <= exactScale:
		return types.FloatValue(float64(n) / math.Pow10(int(scale))), true
	case r.t.IsInteger() && scale == 0:
		low, high := r.t.IntRange()
		value := types.IntValue(n)
		return value, low.Cmp(value.Int) <= 0 && value.Int.Cmp(high) <= 0
	}
	return types.Null, false
}
