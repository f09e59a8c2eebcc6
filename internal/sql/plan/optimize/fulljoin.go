package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// fullJoin joins each subquery of a condition to the side that it reads.
func (x *expander) fullJoin(left, right logical.Node, condition expr.Expr) logical.Node {
	at := &site{node: right, fallback: &site{node: left}}
	expanded := x.scalar(condition, at, nil)
	if x.free(at.node).meets(x.outputs(at.fallback.node)) {
		return x.fullJoinInHalves(left, right, condition)
	}
	return join(logical.Full, at.fallback.node, at.node, expanded)
}

// fullJoinInHalves is for a subquery that reads both sides: a left join, and then the right rows that have no match.
func (x *expander) fullJoinInHalves(left, right logical.Node, condition expr.Expr) logical.Node {
	for _, side := range []*logical.Node{&left, &right} {
		x.refuseUnrepeatable(*side, "a subquery that reads both sides of a FULL JOIN, one of which is")
		*side, _ = x.fork(*side)
	}
	matching := join(logical.Left, left, x.filter(right, condition))
	if x.facts(matching).volatile {
		// The halves could disagree about which rows match.
		panic(refusal{sqlerr.Unsupported("a subquery that reads both sides of a FULL JOIN whose condition is volatile")})
	}
	columns := slices.Concat(x.outputs(left), x.outputs(right))
	var halves []logical.Relation
	for _, half := range []logical.Node{matching, join(logical.Anti, right, x.filter(left, condition))} {
		row := make([]expr.Expr, len(columns))
		node, names := x.copies(half)()
		for i, column := range columns {
			if row[i] = expr.Null(x.columns.Type(column)); x.outputs(half).has(column) {
				row[i] = x.read(names.id(column))
			}
		}
		node, yielded := x.computed(node, row...)
		halves = append(halves, logical.Relation{Node: node, Columns: yielded})
	}
	both := x.unionAll(halves)
	united := pairing(columns, both.Columns)
	x.spend(len(x.names))
	for column, name := range x.names {
		x.names[column] = united.id(name)
	}
	return both.Node
}
