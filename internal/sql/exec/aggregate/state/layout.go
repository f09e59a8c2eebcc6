package state

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

// Inputs returns the columns that a call's state reads of each row: its arguments,
// with the key by which it compares one that is not plain, and last what its FILTER says.
func Inputs(call expr.Aggregate) []expr.Expr {
	inputs := expr.MapAll(call.Args, func(arg expr.Expr) expr.Expr { return Guarded(arg, call.Filter) })
	switch last := len(inputs) - 1; call.Func {
	case expr.Min, expr.Max:
		if !inputs[0].Type().IsPlain() {
			inputs = append(inputs, expr.OrderKey(inputs[0]))
		}
	case expr.MinBy, expr.MaxBy:
		inputs[last] = expr.OrderKey(inputs[last])
	case expr.ApproxCountDistinct:
		inputs[0] = expr.DistinctHash(inputs[0])
	}
	if call.Filter != nil {
		inputs = append(inputs, Where(expr.Bool(true), call.Filter))
	}
	return inputs
}

// Guarded returns an expression that is e where a filter, which may be nil, holds, and raises no error elsewhere.
func Guarded(e, filter expr.Expr) expr.Expr {
	if _, computed := e.(*expr.Call); !computed || filter == nil {
		return e
	}
	return Where(e, filter)
}

// Where returns an expression that is e where a filter holds, and NULL elsewhere.
func Where(e, filter expr.Expr) expr.Expr {
	return expr.Case([]expr.Expr{filter}, []expr.Expr{e}, expr.Null(e.Type()))
}

// strictArgs returns those of a function's arguments in which a NULL makes it ignore the row.
func strictArgs(f expr.AggregateFunc, args []int) []int {
	switch f {
	case expr.ArrayAgg, expr.JSONAgg, expr.JSONBAgg, expr.JSONObjectAgg, expr.JSONBObjectAgg:
		return nil
	case expr.StringAgg:
		return args[:1]
	case expr.MinBy, expr.MaxBy:
		return args[1:]
	default:
		return args
	}
}

// Layout says which states some calls need. Calls share them where they can,
// as sum and avg of one column do. The zero Layout has no calls.
type Layout struct {
	measures []measureLayout
	outputs  []output
	// measureOf finds a measure by its gates.
	measureOf map[string]int
}

// measureLayout is the states that see the same rows: those in which no gate is NULL.
type measureLayout struct {
	gates  []int
	states []stateLayout
}

type stateLayout struct {
	kind    kind
	columns []int
	types   []types.Type
}

// output says where a call finds its state. A count has none.
type output struct {
	call           expr.Aggregate
	ofNoRows       types.Value
	measure, state int
}

const noState = -1

// Add adds a call, whose Inputs will be in the given columns, and returns its number. DISTINCT and ORDER BY are the caller's job.
func (l *Layout) Add(call expr.Aggregate, columns []int) int {
	args := columns[:len(columns)-asInt(call.Filter != nil)]
	gates := slices.Concat(strictArgs(call.Func, args), columns[len(args):])
	return l.add(call, gates, stateLayout{kindOf(call.Func), args, expr.Types(Inputs(call))[:len(args)]})
}

// AddComputed adds a call whose result will be in a column, once for each slot that has rows, and returns its number.
func (l *Layout) AddComputed(call expr.Aggregate, column int) int {
	return l.add(call, []int{column}, stateLayout{expr.AnyValue, []int{column}, []types.Type{call.Result}})
}

func (l *Layout) add(call expr.Aggregate, gates []int, s stateLayout) int {
	if l.measureOf == nil {
		l.measureOf = map[string]int{}
	}
	name := fmt.Sprint(gates)
	if _, ok := l.measureOf[name]; !ok {
		l.measureOf[name], l.measures = len(l.measures), append(l.measures, measureLayout{gates: gates})
	}
	out := output{call: call, ofNoRows: call.OfNoRows().(*expr.Const).Value, measure: l.measureOf[name], state: noState}
	if m := &l.measures[out.measure]; s.kind != expr.Count {
		out.state = slices.IndexFunc(m.states, func(other stateLayout) bool {
			return other.kind == s.kind && slices.Equal(other.columns, s.columns)
		})
		if out.state < 0 {
			out.state, m.states = len(m.states), append(m.states, s)
		}
	}
	l.outputs = append(l.outputs, out)
	return len(l.outputs) - 1
}

// New returns a tally of one call, number 0, that is fed the call's Inputs.
func New(call expr.Aggregate) *Tally {
	columns := make([]int, len(Inputs(call)))
	for i := range columns {
		columns[i] = i
	}
	var l Layout
	l.Add(call, columns)
	return l.NewTally()
}
