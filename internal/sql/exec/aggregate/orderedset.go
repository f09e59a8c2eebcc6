package aggregate

import (
	"math"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// orderedSet is a call WITHIN GROUP, whose every expression is a constant or a column.
type orderedSet interface {
	// add takes the group's next rows. Peers is 0 for a row unless it sorts equal to the one before it.
	add(b *vector.Batch, rows []int32, peers []int)
	// finish appends the result of a group that had rows, and starts another.
	finish(out *vector.Vector) error
}

// newOrderedSet returns nil for a call that is not one.
func newOrderedSet(call expr.Aggregate, shared *tapes) orderedSet {
	switch {
	case !call.WithinGroup:
		return nil
	case call.Func.IsHypothetical():
		return &hypothetical{call: call}
	case call.Func == expr.Mode:
		return &mode{value: call.OrderBy[0].Expr}
	default:
		return &percentile{call: call, values: shared.of(call.OrderBy[0].Expr)}
	}
}

// borrowAt returns the value of a constant or a column. It lasts as long as b.
func borrowAt(e expr.Expr, b *vector.Batch, row int32) types.Value {
	if column, ok := e.(*expr.Column); ok {
		return expr.Borrow(b.Columns[column.Index], int(row))
	}
	return e.(*expr.Const).Value
}

// valueAt is borrowAt of a value that lasts.
func valueAt(e expr.Expr, b *vector.Batch, row int32) types.Value {
	if column, ok := e.(*expr.Column); ok {
		return b.Columns[column.Index].Value(int(row))
	}
	return e.(*expr.Const).Value
}

// mode finds the first of the longest stretches of equal values.
type mode struct {
	value                  expr.Expr
	latest, best           types.Value
	latestCount, bestCount int
}

func (m *mode) add(b *vector.Batch, rows []int32, peers []int) {
	for i, row := range rows {
		if borrowAt(m.value, b, row).Null {
			continue
		}
		if peers[i] == 0 {
			m.latest, m.latestCount = valueAt(m.value, b, row), 0
		}
		if m.latestCount++; m.latestCount > m.bestCount {
			m.best, m.bestCount = m.latest, m.latestCount
		}
	}
}

func (m *mode) finish(out *vector.Vector) error {
	if m.bestCount == 0 {
		m.best = types.Null
	}
	out.Append(m.best)
	*m = mode{value: m.value}
	return nil
}

// hypothetical counts the rows that sort before its arguments, the different ones among those, and its peers.
type hypothetical struct {
	call                                 expr.Aggregate
	rows, before, differentBefore, peers int64
}

func (h *hypothetical) add(b *vector.Batch, rows []int32, peers []int) {
	h.rows += int64(len(rows))
	for i, row := range rows {
		switch order := h.compare(b, row); {
		case order > 0:
			return
		case order == 0:
			h.peers++
		default:
			h.before++
			h.differentBefore += int64(asInt(peers[i] == 0))
		}
	}
}

// compare orders a row and the arguments.
func (h *hypothetical) compare(b *vector.Batch, row int32) (order int) {
	for i := 0; i < len(h.call.OrderBy) && order == 0; i++ {
		key := h.call.OrderBy[i]
		x, y, reversed := borrowAt(key.Expr, b, row), borrowAt(h.call.Args[i], b, row), key.Descending
		if x.Null || y.Null {
			order, reversed = int(asInt(x.Null)-asInt(y.Null)), key.NullsFirst
		} else {
			order = types.Compare(key.Expr.Type(), x, y)
		}
		if reversed {
			order = -order
		}
	}
	return order
}

func (h *hypothetical) finish(out *vector.Vector) error {
	switch h.call.Func {
	case expr.HypotheticalRank:
		out.Append(types.IntValue(h.before + 1))
	case expr.HypotheticalDenseRank:
		out.Append(types.IntValue(h.differentBefore + 1))
	case expr.HypotheticalPercentRank:
		out.AppendFloat(float64(h.before) / float64(h.rows))
	default:
		out.AppendFloat(float64(h.before+h.peers+1) / float64(h.rows+1))
	}
	*h = hypothetical{call: h.call}
	return nil
}

// percentile is percentile_cont or percentile_disc, at one fraction or at an array of them.
type percentile struct {
	call      expr.Aggregate
	values    *tape
	fractions types.Value
	array     types.ArrayBuilder
	text      []byte
}

func (p *percentile) add(b *vector.Batch, rows []int32, _ []int) {
	p.fractions = valueAt(p.call.Args[0], b, rows[0])
}

func (p *percentile) finish(out *vector.Vector) (err error) {
	if p.call.Args[0].Type().Kind != types.Array {
		result, err := p.at(p.fractions)
		out.Append(result)
		return err
	}
	if p.fractions.Null || p.values.count == 0 {
		out.AppendNull()
		return nil
	}
	fractions := types.ReadArray(p.fractions.Bytes())
	p.array.Reset()
	for i := range fractions.Len() {
		result, err := p.at(fractions.Value(types.Of(types.Double), i))
		if err != nil {
			return err
		}
		p.array.Add(p.call.Result.Element(), result)
	}
	p.text, err = p.array.AppendShaped(p.text[:0], fractions.Dims())
	out.AppendText(p.text)
	return err
}

func (p *percentile) at(fraction types.Value) (types.Value, error) {
	if fraction.Null {
		return types.Null, nil
	}
	if err := state.CheckFraction(fraction.Float); err != nil || p.values.count == 0 {
		return types.Null, err
	}
	if p.call.Func == expr.PercentileDisc {
		return p.values.at(max(int(math.Ceil(fraction.Float*float64(p.values.count)))-1, 0))
	}
	first, second, share := state.Neighbours(fraction.Float, p.values.count)
	low, err := p.values.at(first)
	if err != nil || first == second {
		return low, err
	}
	high, err := p.values.at(second)
	if err != nil || p.values.value.Type().Kind == types.Double {
		return types.FloatValue(state.Between(low.Float, high.Float, share)), err
	}
	between, err := spanBetween(types.SpanOf(low.Int), types.SpanOf(high.Int), share)
	return between.Value(), err
}

func spanBetween(low, high types.Span, share float64) (types.Span, error) {
	gap, err := high.Sub(low)
	if err == nil {
		gap, err = gap.Mul(share)
	}
	if err != nil {
		return gap, err
	}
	return gap.Add(low)
}
