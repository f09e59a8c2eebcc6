package spread

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
)

func (p *pass) aggregate(n *plan.Aggregate) stream {
	in := p.place(n.Input)
	s := p.group(in, n)
	if s.whole = nil; in.whole != nil && s.travels && !slices.ContainsFunc(n.Aggregates, mayDiffer) {
		s.whole = n
	}
	return s
}

// mayDiffer reports whether two runs over the same rows may give a call different values.
func mayDiffer(call expr.Aggregate) bool {
	switch call.Func {
	case expr.Count, expr.Min, expr.Max, expr.BoolAnd, expr.BoolOr:
		return false
	case expr.Sum, expr.Avg:
		return call.Result.Class() == types.Floating
	default:
		return true
	}
}

func (p *pass) group(in stream, n *plan.Aggregate) stream {
	exprs := slices.Clone(n.Keys)
	for _, call := range n.Aggregates {
		call.Map(func(e expr.Expr) expr.Expr {
			exprs = append(exprs, e)
			return e
		})
	}
	if !plan.CanTravel(n) {
		in = p.atHome(in, columnsOf(nil, exprs...))
	}
	rowCost := groupCost + copyCost*widthOf(expr.Types(n.Keys)) + costOf(exprs...)
	if n.Rows > manyGroups {
		rowCost += groupCost
	}
	if slices.ContainsFunc(n.Aggregates, func(call expr.Aggregate) bool { return call.Distinct || call.OrderBy != nil }) {
		rowCost *= 2 // Rows are grouped twice, or sorted.
	}
	if in.isSpread && in.split.among(n.Keys, nil) == nil {
		if states, canSplit := aggregate.States(n); canSplit {
			return p.inPhases(in, n, states, rowCost)
		} else if values, counting := overDistinct(n); values != nil {
			return p.group(p.group(in, values), counting)
		}
	}
	return p.grouped(p.together(in, n.Keys, columnsOf(nil, exprs...)), n, rowCost)
}

// grouped returns the stream of an aggregate that runs where its input is.
func (p *pass) grouped(in stream, n *plan.Aggregate, rowCost float64) stream {
	s := p.above(in, n, rowCost)
	if s.split, s.rows = s.split.through(columnsIn(n.Keys)), cmp.Or(n.Rows, s.rows*narrowShare); len(n.Keys) == 0 {
		s.rows = 1
	}
	return s
}

// inPhases has each node aggregate its own rows, and merges the states.
func (p *pass) inPhases(in stream, n *plan.Aggregate, states []types.Type, rowCost float64) stream {
	s := p.grouped(in, changed(n, func(n *plan.Aggregate) { n.Phase, n.States = plan.Partial, states }), rowCost)
	groups, wholeCost := s.rows, s.wholeCost
	s.whole, s.rows = nil, min(groups*float64(len(p.members)), in.rows)
	var keys []expr.Expr
	for i, key := range n.Keys {
		keys = append(keys, &expr.Column{Index: i, T: key.Type()})
	}
	s = p.above(p.together(s, keys, nil), changed(n, func(n *plan.Aggregate) { n.Phase = plan.Final }), groupCost)
	s.rows, s.wholeCost = groups, wholeCost
	return s
}

// overDistinct parts an aggregate without keys, whose calls all take the different values of
// one argument, into finding those and the rest. So the nodes share the first. It returns nil for any other.
func overDistinct(n *plan.Aggregate) (values, rest *plan.Aggregate) {
	if len(n.Keys) > 0 || len(n.Aggregates[0].Args) != 1 {
		return nil, nil
	}
	arg := n.Aggregates[0].Args[0]
	values = &plan.Aggregate{Input: n.Input, Keys: []expr.Expr{arg}}
	rest = &plan.Aggregate{Input: values}
	for _, call := range n.Aggregates {
		if !call.Distinct || call.Filter != nil || len(call.OrderBy) > 0 || len(call.Args) != 1 || !expr.Equal(call.Args[0], arg) || !arg.Type().IsPlain() || mayDiffer(call) {
			return nil, nil
		}
		call.Distinct, call.Args = false, []expr.Expr{&expr.Column{T: arg.Type()}}
		rest.Aggregates = append(rest.Aggregates, call)
	}
	return values, rest
}
