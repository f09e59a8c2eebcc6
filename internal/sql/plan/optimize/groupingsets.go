package optimize

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// groupingSets makes a union of one Aggregate for each set. Its input and calls are expanded already.
func (x *expander) groupingSets(n *logical.Aggregate) logical.Node {
	input, calls := n.Input, n.Calls
	finish := func(_ int, column ID) expr.Expr { return x.read(column) }
	if !x.Literal && len(n.Keys) > 0 && !slices.ContainsFunc(n.Calls, func(call expr.Aggregate) bool { return !rollsUp(call) }) {
		finest := &logical.Aggregate{Input: input, Keys: distinct(x.names.ids(n.Keys)), Calls: calls, Columns: x.fresh(n.Columns)}
		input, calls = finest, x.rolledUp(finest)
		finish = func(i int, column ID) expr.Expr {
			total := must(expr.Builder{}.Cast(x.read(column), n.Calls[i].Result, expr.Explicit))
			if n.Calls[i].Func == expr.Count {
				return expr.Coalesce([]expr.Expr{total, count(0)})
			}
			return total
		}
	}
	if x.isUnrepeatable(input) {
		group := x.allSetsAtOnce(n, input, calls)
		outputs := make([]expr.Expr, len(calls))
		for i, column := range group.Columns {
			outputs[i] = finish(i, column)
		}
		node, columns := x.computed(group, outputs...)
		x.alias(slices.Concat([]ID{n.SetNumber}, n.Keys, n.Columns), slices.Concat(group.Keys, columns))
		return node
	}
	_, again := x.fork(input)
	var operands []logical.Relation
	for number, keys := range n.Sets {
		rows, names := again()
		group := mapExprs(&logical.Aggregate{Input: rows, Calls: calls}, names.expr).(*logical.Aggregate)
		group.Keys = distinct(names.ids(x.names.ids(keys)))
		outputs := []expr.Expr{&expr.Const{Value: types.IntValue(int64(number)), T: x.columns.Type(n.SetNumber)}}
		for _, key := range n.Keys {
			if slices.Contains(keys, key) {
				outputs = append(outputs, x.read(names.id(x.names.id(key))))
			} else {
				outputs = append(outputs, expr.Null(x.columns.Type(key)))
			}
		}
		for i, call := range calls {
			group.Columns = append(group.Columns, x.columns.New(call.Result))
			outputs = append(outputs, finish(i, group.Columns[i]))
		}
		node, columns := x.computed(group, outputs...)
		operands = append(operands, logical.Relation{Node: node, Columns: columns})
	}
	all := x.unionAll(operands)
	x.alias(slices.Concat([]ID{n.SetNumber}, n.Keys, n.Columns), all.Columns)
	return all.Node
}

// allSetsAtOnce reads its input only once, and repeats each row for each set. Its keys are the set's number and then n's.
func (x *expander) allSetsAtOnce(n *logical.Aggregate, input logical.Node, calls []expr.Aggregate) *logical.Aggregate {
	// A row for each set has its number, whether it is empty, and whether it has each key.
	columns := []ID{x.columns.New(x.columns.Type(n.SetNumber))}
	for range 1 + len(n.Keys) {
		columns = append(columns, x.columns.New(boolean))
	}
	sets := &logical.Values{Rows: vector.NewBatch(x.typesOf(columns)), Columns: columns}
	for number, keys := range n.Sets {
		row := []types.Value{types.IntValue(int64(number)), types.BoolValue(len(keys) == 0)}
		for _, key := range n.Keys {
			row = append(row, types.BoolValue(slices.Contains(keys, key)))
		}
		sets.Rows.AppendValues(row...)
	}
	number, isEmpty, hasKey := x.read(columns[0]), x.read(columns[1]), columns[2:]
	keys := []expr.Expr{number}
	for i, key := range x.names.ids(n.Keys) {
		keys = append(keys, expr.Case([]expr.Expr{x.read(hasKey[i])}, []expr.Expr{x.read(key)}, expr.Null(x.columns.Type(key))))
	}
	// An empty set has a group even if there are no rows.
	input, marks := x.computed(input, expr.Bool(true))
	isRow, group := x.read(marks[0]), &logical.Aggregate{}
	group.Input, group.Keys = x.computed(filtered(join(logical.Left, sets, input), expr.Or([]expr.Expr{isRow, isEmpty})), keys...)
	for _, call := range calls {
		call.Filter = expr.And([]expr.Expr{expr.Is(isRow, expr.IsTrue), cmp.Or[expr.Expr](call.Filter, expr.Bool(true))})
		group.Calls, group.Columns = append(group.Calls, call), append(group.Columns, x.columns.New(call.Result))
	}
	return group
}

// rollsUp reports whether a call's value for a group follows from its values for the parts of that group.
func rollsUp(call expr.Aggregate) bool {
	return !call.Distinct && slices.Contains([]expr.AggregateFunc{expr.Count, expr.Sum, expr.Min, expr.Max}, call.Func)
}

// rolledUp returns the calls that combine those of an Aggregate.
func (o *optimizer) rolledUp(n *logical.Aggregate) (calls []expr.Aggregate) {
	for i, call := range n.Calls {
		combining := expr.Aggregate{Func: call.Func, Args: []expr.Expr{o.read(n.Columns[i])}}
		if call.Func == expr.Count {
			combining.Func = expr.Sum
		}
		calls = append(calls, resolved(combining))
	}
	return calls
}
