package optimize

import (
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
