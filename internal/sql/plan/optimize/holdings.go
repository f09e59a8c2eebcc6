package optimize

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// holdings say what a rollup or a materialized view stores, in terms of the columns of the tables that it would replace.
type holdings struct {
	*optimizer
	// replaced are those columns. A restated expression may still read any other.
	replaced set
	// conjuncts picked the rows that are stored.
	conjuncts []expr.Expr
	// grouped says that a stored row may stand for many. A group may also be spread over many stored rows.
	grouped bool

	// values are the same for all the rows that a stored one stands for, and partials aggregate those rows. Each has a stored column.
	values                       expr.List
	partials                     []expr.Aggregate
	valueColumns, partialColumns []ID
	// blurred are stored columns whose values only equal those of the rows, as 1.0 does 1.00.
	blurred set
}

func (h *holdings) holdValue(e expr.Expr, column ID) {
	h.values.Append(e)
	h.valueColumns = append(h.valueColumns, column)
}

func (h *holdings) holdPartial(call expr.Aggregate, column ID) {
	h.partials, h.partialColumns = append(h.partials, call), append(h.partialColumns, column)
}

// restate returns e over the stored columns, if they decide it.
func (h *holdings) restate(e expr.Expr) (_ expr.Expr, ok bool) {
	h.spend(expr.Size(e))
	var over func(expr.Expr) expr.Expr
	over = func(e expr.Expr) expr.Expr {
		if expr.FirstColumn(e) == nil {
			return e
		}
		if at, found := h.values.Find(e); found {
			return h.read(h.valueColumns[at])
		}
		if column, isColumn := e.(*expr.Column); isColumn && h.replaced.has(column.Index) {
			ok = false
		}
		return expr.MapArgs(e, over)
	}
	ok = true
	e = over(e)
	return e, ok && (h.blurred == nil || !expr.TellsApart(e, h.blurred.has))
}

// contains reports whether every row that passes some conjuncts is stored.
func (h *holdings) contains(conjuncts []expr.Expr) bool {
	return !slices.ContainsFunc(h.conjuncts, func(e expr.Expr) bool { return !h.implies(conjuncts, e) })
}

// residual returns, over the stored columns and in their order, the conjuncts that a stored row may fail. The unstated ones cannot be put so.
func (h *holdings) residual(conjuncts []expr.Expr) (restated, unstated []expr.Expr) {
	for _, e := range conjuncts {
		if h.implies(h.conjuncts, e) {
			continue
		}
		if over, ok := h.restate(e); ok {
			restated = append(restated, over)
		} else {
			unstated = append(unstated, e)
		}
	}
	return restated, unstated
}

// implies reports whether e is sure to be true where all the conjuncts are.
func (o *optimizer) implies(conjuncts []expr.Expr, e expr.Expr) bool {
	if conjuncts = studied(conjuncts); len(conjuncts) == 0 {
		return false
	}
	o.spend(conjunctWork * len(conjuncts))
	if slices.ContainsFunc(conjuncts, func(known expr.Expr) bool { return expr.Equal(known, e) }) {
		return true
	}
	known, _ := asConditions(conjuncts, o.columns.Type)
	wanted, isCondition := asCondition(e, o.columns.Type)
	excluded, isExclusion := expr.AsExclusion(e)
	for _, c := range known {
		t := o.columns.Type(c.Column)
		if isCondition && c.Column == wanted.Column && isNarrower(t, c, wanted) || isExclusion && c.Column == excluded.Column && avoids(t, c, excluded) {
			return true
		}
	}
	branches := expr.Disjuncts(e)
	return len(branches) > 1 && slices.ContainsFunc(branches, func(branch expr.Expr) bool {
		return !slices.ContainsFunc(expr.Conjuncts(branch), func(part expr.Expr) bool { return !o.implies(conjuncts, part) })
	})
}

// isNarrower reports whether b holds for all the values that a does.
func isNarrower(t types.Type, a, b filter.Condition) bool {
	switch {
	case a.Test == filter.IsNull || b.Test == filter.IsNull:
		return a.Test == b.Test
	case a.Test == filter.In:
		return !slices.ContainsFunc(a.Values, func(v types.Value) bool { return !admits(t, b, v) })
	case b.Test == filter.In:
		return a.Low.Inclusive && a.Low == a.High && admits(t, b, a.Low.Value)
	default:
		return tighter(t, a.Low, b.Low, 1) == a.Low && tighter(t, a.High, b.High, -1) == a.High
	}
}

// avoids reports whether a holds only for values, and b for none of them.
func avoids(t types.Type, a, b filter.Condition) bool {
	if a.Test == filter.IsNull || b.Test == filter.IsNull {
		return false
	}
	both := intersection(t, a, b)
	if both.Test == filter.In {
		return len(both.Values) == 0
	}
	return both.Low.Set && both.High.Set && !(within(t, both.Low.Value, both.High, -1) && within(t, both.High.Value, both.Low, 1))
}

// regrouping collects the calls of an Aggregate over the stored rows.
type regrouping struct {
	*holdings
	calls   []expr.Aggregate
	columns []ID
	// neverNull, unless nil, is true of replaced columns that have no NULL.
	neverNull func(ID) bool
}

func (g *regrouping) add(call expr.Aggregate) expr.Expr {
	column := g.optimizer.columns.New(call.Result)
	g.calls, g.columns = append(g.calls, call), append(g.columns, column)
	return g.read(column)
}

// answer returns the value of a call over the replaced rows, as an expression over the columns of the calls that it adds.
func (g *regrouping) answer(call expr.Aggregate) (expr.Expr, bool) {
	restates := true
	restated := call.Map(func(e expr.Expr) expr.Expr {
		e, ok := g.restate(e)
		restates = restates && ok
		return e
	})
	if restates && (!g.grouped || ignoresRepeats(call)) {
		return g.add(restated), true
	}
	if value, ok := g.fromSketches(call); ok {
		return value, true
	}
	switch {
	case call.Distinct && call.Func != expr.Min && call.Func != expr.Max, len(call.OrderBy) > 0:
		return nil, false
	case call.Func == expr.Avg:
		return g.average(call)
	}
	total, ok := g.total(call.Func, call)
	if !ok {
		return nil, false
	}
	return cast(total, call.Result), true
}

func ignoresRepeats(call expr.Aggregate) bool {
	switch call.Func {
	case expr.Min, expr.Max, expr.AnyValue, expr.BoolAnd, expr.BoolOr, expr.BitAnd, expr.BitOr, expr.ApproxCountDistinct,
		expr.BitmapUnion, expr.BitmapUnionCount, expr.BitmapUnionInt, expr.BitmapAgg, expr.BitmapIntersect, expr.HLLUnion, expr.HLLUnionAgg:
		return true
	default:
		return call.Distinct
	}
}

func cast(e expr.Expr, to types.Type) expr.Expr {
	return must(expr.Builder{}.Cast(e, to, expr.Explicit))
}

// fromSketches answers a call from stored unions of bitmaps, HLLs or states.
func (g *regrouping) fromSketches(call expr.Aggregate) (expr.Expr, bool) {
	wanted, ok := call.OverSketches()
	if !ok {
		return nil, false
	}
	unionOf := func(arg expr.Expr) int {
		return slices.IndexFunc(g.partials, func(held expr.Aggregate) bool {
			held, ok := held.OverSketches()
			return ok && held.Func == expr.UnionOf(held.Args[0]).Func && expr.Equal(only(held.Args[0], held.Filter), arg)
		})
	}
	at, combining := unionOf(wanted.Args[0]), expr.Aggregate{Func: wanted.Func}
	if call.Filter != nil {
		if combining.Filter, ok = g.restate(call.Filter); !ok || at < 0 {
			combining.Filter, at = nil, unionOf(only(wanted.Args[0], call.Filter))
		}
	}
	if at < 0 {
		return nil, false
	}
	combining.Args = []expr.Expr{g.read(g.partialColumns[at])}
	return cast(g.add(resolved(combining)), call.Result), true
}

func (g *regrouping) average(call expr.Aggregate) (expr.Expr, bool) {
	sum, hasSum := g.total(expr.Sum, call)
	rows, hasCount := g.total(expr.Count, call)
	// A sum that was rounded to a real has lost what the mean would show.
	if !hasSum || !hasCount || sum.Type().Kind == types.Real || !call.Result.IsNumber() {
		return nil, false
	}
	return must(expr.Builder{}.Operator("/", cast(sum, call.Result), cast(rows, call.Result))), true
}

// total combines the partials of a function of a call's argument and filter. A sum keeps the type that combining gives it.
func (g *regrouping) total(fn expr.AggregateFunc, call expr.Aggregate) (expr.Expr, bool) {
	if !rollsUp(expr.Aggregate{Func: fn}) {
		return nil, false
	}
	arg := argumentOf(call)
	if fn == expr.Count && g.neverNull != nil && expr.NeverNull(arg, g.neverNull) && g.partial(fn, arg) < 0 {
		arg = eachRow
	}
	at, combining := g.partial(fn, arg), expr.Aggregate{Func: fn}
	if call.Filter != nil {
		var ok bool
		if combining.Filter, ok = g.restate(call.Filter); !ok || at < 0 {
			combining.Filter, at = nil, g.partial(fn, only(arg, call.Filter))
		}
	}
	if at < 0 && fn == expr.Count && arg != eachRow && call.Filter == nil && !arg.Type().IsNested() {
		// The rows that have a value are whole groups, if that is a key.
		return g.total(fn, expr.Aggregate{Filter: expr.Not(expr.Is(arg, expr.IsNull))})
	}
	if at < 0 {
		return nil, false
	}
	if combining.Args = []expr.Expr{g.read(g.partialColumns[at])}; fn != expr.Count {
		return g.add(resolved(combining)), true
	}
	combining.Func = expr.Sum
	return expr.Coalesce([]expr.Expr{cast(g.add(resolved(combining)), bigint), count(0)}), true
}

// partial returns the position of the one that is a function of an argument, or -1. A count may be held as a sum of zeros and ones.
func (h *holdings) partial(fn expr.AggregateFunc, arg expr.Expr) int {
	var counted expr.Expr
	if fn == expr.Count {
		counted = presence(arg)
	}
	return slices.IndexFunc(h.partials, func(held expr.Aggregate) bool {
		switch {
		case !rollsUp(held):
			return false
		case held.Func == fn:
			of := only(argumentOf(held), held.Filter)
			return expr.Equal(of, arg) || fn == expr.Count && expr.Equal(presence(of), counted)
		default:
			return fn == expr.Count && held.Func == expr.Sum && expr.Equal(only(held.Args[0], held.Filter), counted)
		}
	})
}

// eachRow is what count(*) counts.
var eachRow expr.Expr = &expr.Const{Value: types.IntValue(1), T: types.Of(types.Int)}

func argumentOf(call expr.Aggregate) expr.Expr { return append(slices.Clip(call.Args), eachRow)[0] }

// only returns what is NULL where a call's filter, which may be nil, leaves its argument out.
func only(arg, filter expr.Expr) expr.Expr {
	if filter == nil {
		return arg
	}
	return expr.Case([]expr.Expr{filter}, []expr.Expr{arg}, expr.Null(arg.Type()))
}

// presence is 1 where count would count e, and else 0.
func presence(e expr.Expr) expr.Expr { return must(expr.Builder{}.Function("num_nonnulls", e)) }

// resolved is for calls that the optimizer makes of types that it knows.
func resolved(call expr.Aggregate) expr.Aggregate {
	call, err := expr.Builder{}.Aggregate(call)
	if err != nil {
		panic(fmt.Sprintf("optimize: %v", err))
	}
	return call
}
