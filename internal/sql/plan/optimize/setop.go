package optimize

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// setOp makes UNION of UNION ALL and DISTINCT, and the other operators of semi and anti joins.
func (x *expander) setOp(n *logical.SetOp) logical.Node {
	var operands []logical.Relation
	var values *logical.Values
	for i, input := range n.Inputs {
		row, ok := x.constantRow(input)
		switch {
		case !ok || n.Operator == logical.Intersect || n.Operator == logical.Except && i == 0:
			operands, values = append(operands, x.relation(input)), nil
		case values == nil:
			values = &logical.Values{Rows: vector.NewBatch(x.typesOf(n.Columns)), Columns: x.fresh(n.Columns)}
			operands = append(operands, logical.Relation{Node: values, Columns: values.Columns})
			fallthrough
		default:
			values.Rows.AppendValues(row...)
		}
	}
	result := operands[0]
	switch n.Operator {
	case logical.Union:
		result = x.unionAll(operands)
	case logical.Intersect:
		for _, other := range operands[1:] {
			result.Node = x.matched(logical.Semi, result, other, n.All)
		}
	case logical.Except:
		result.Node = x.matched(logical.Anti, result, x.unionAll(operands[1:]), n.All)
	}
	x.alias(n.Columns, result.Columns)
	switch {
	case n.All:
		return result.Node
	case len(n.Columns) == 0:
		return &logical.Limit{Input: result.Node, Count: count(1)}
	default:
		return &logical.Aggregate{Input: result.Node, Keys: distinct(result.Columns)}
	}
}

// maxConstantBytes bounds the text that a plan holds for constantRow, since nothing meters it.
const maxConstantBytes = 64 << 20

// constantRow evaluates a SELECT that reads nothing, unless that fails. Thousands of them then make one node.
func (x *expander) constantRow(r logical.Relation) (row []types.Value, ok bool) {
	compute, ok := r.Node.(*logical.Compute)
	if !ok || !isOneRow(compute.Input) || !slices.Equal(r.Columns, compute.Columns) || len(columnsOf(compute.Exprs...)) > 0 ||
		x.constantBytes > maxConstantBytes {
		return nil, false
	}
	for _, e := range compute.Exprs {
		value, err := expr.Evaluate(e)
		if err != nil {
			return nil, false
		}
		row, x.constantBytes = append(row, value), x.constantBytes+len(value.Text)
	}
	return row, true
}

func (o *optimizer) unionAll(operands []logical.Relation) logical.Relation {
	if len(operands) == 1 {
		return operands[0]
	}
	columns := o.fresh(operands[0].Columns)
	return logical.Relation{Node: &logical.SetOp{All: true, Inputs: operands, Columns: columns}, Columns: columns}
}

// matched joins equal rows. With all, the nth copy of a row matches only the other side's nth.
func (o *optimizer) matched(kind logical.JoinKind, left, right logical.Relation, all bool) logical.Node {
	if all {
		for _, side := range []*logical.Relation{&left, &right} {
			node, number := o.numbered(side.Node, side.Columns, nil)
			*side = logical.Relation{Node: node, Columns: append(slices.Clone(side.Columns), number)}
		}
	}
	joined := join(kind, left.Node, right.Node, o.sameIn(left.Columns, right.Columns)...)
	o.facts(joined)
	return joined
}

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
	if len(n.Sets) > 1 {
		x.refuseUnrepeatable(input, "GROUPING SETS of a query that is")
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
		combining, err := expr.Builder{}.Aggregate(combining)
		if err != nil {
			panic(fmt.Sprintf("optimize: %v", err))
		}
		calls = append(calls, combining)
	}
	return calls
}
