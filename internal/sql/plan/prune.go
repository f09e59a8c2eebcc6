package plan

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// columnSet says, for each of a node's columns, whether it is in the set.
type columnSet []bool

func everyColumn(count int) columnSet { return slices.Repeat(columnSet{true}, count) }

func (s columnSet) addColumnsOf(exprs ...expr.Expr) {
	for _, e := range exprs {
		eachColumn(e, func(column int) { s[column] = true })
	}
}

// only returns the items that are in the set.
func only[T any](s columnSet, items []T) []T {
	var kept []T
	for i, item := range items {
		if s[i] {
			kept = append(kept, item)
		}
	}
	return kept
}

// renumbering gives the position of each column of a set once the others are gone.
type renumbering []int

func (s columnSet) renumbering() renumbering {
	positions, next := make(renumbering, len(s)), 0
	for i, kept := range s {
		if positions[i] = next; kept {
			next++
		}
	}
	return positions
}

func (r renumbering) apply(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok && r[column.Index] != column.Index {
			return &expr.Column{Index: r[column.Index], T: column.T}
		}
		return e
	})
}

func (r renumbering) applyToAll(exprs []expr.Expr) []expr.Expr {
	out := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		out[i] = r.apply(e)
	}
	return out
}

// prune returns a node that yields the needed columns of the given one, and as
// few others as it can, in their old order. It returns which those are too.
func prune(node Node, needed columnSet) (Node, columnSet) {
	switch n := node.(type) {
	case *Scan:
		return &Scan{Table: n.Table, Columns: only(needed, n.Columns), Conditions: n.Conditions, ShowDeleted: n.ShowDeleted}, needed
	case *SystemScan:
		return n, everyColumn(len(needed))
	case *Values:
		return &Values{Rows: &vector.Batch{Columns: only(needed, n.Rows.Columns), Len: n.Rows.Len}}, needed
	case *Filter:
		read := slices.Clone(needed)
		read.addColumnsOf(n.Condition)
		input, kept := prune(n.Input, read)
		return &Filter{Input: input, Condition: kept.renumbering().apply(n.Condition)}, kept
	case *Project:
		exprs := only(needed, n.Exprs)
		input, positions := pruneFor(n.Input, exprs)
		return projected(input, positions.applyToAll(exprs)), needed
	case *Aggregate:
		return n.pruned(needed)
	case *Sort:
		return n.pruned(needed)
	case *Limit:
		input, kept := prune(n.Input, needed)
		return &Limit{Input: input, Offset: n.Offset, Count: n.Count}, kept
	default:
		panic(fmt.Sprintf("plan: unhandled node %T", node))
	}
}

// pruneFor prunes a node to what some expressions over it read.
func pruneFor(n Node, exprs []expr.Expr) (Node, renumbering) {
	read := make(columnSet, len(n.Types()))
	read.addColumnsOf(exprs...)
	pruned, kept := prune(n, read)
	return pruned, kept.renumbering()
}

func (n *Aggregate) pruned(needed columnSet) (Node, columnSet) {
	kept := append(everyColumn(len(n.Keys)), needed[len(n.Keys):]...)
	aggregates := only(needed[len(n.Keys):], n.Aggregates)
	read := slices.Clone(n.Keys)
	for _, aggregate := range aggregates {
		if aggregate.Args != nil {
			read = append(read, aggregate.Args[0])
		}
	}
	input, positions := pruneFor(n.Input, read)
	for i, aggregate := range aggregates {
		if aggregate.Args != nil {
			aggregates[i] = aggregate.Map(positions.apply)
		}
	}
	return &Aggregate{Input: input, Keys: positions.applyToAll(n.Keys), Aggregates: aggregates}, kept
}

func (n *Sort) pruned(needed columnSet) (Node, columnSet) {
	kept := slices.Clone(needed)
	for _, key := range n.Keys {
		kept[key.Column] = true
	}
	// A sort copies all that it is given, so a Project drops what only a filter read.
	var columns []expr.Expr
	for i, t := range n.Types() {
		columns = append(columns, &expr.Column{Index: i, T: t})
	}
	input, _ := prune(&Project{Input: n.Input, Exprs: columns}, kept)
	keys, positions := slices.Clone(n.Keys), kept.renumbering()
	for i := range keys {
		keys[i].Column = positions[keys[i].Column]
	}
	return &Sort{Input: input, Keys: keys, Top: n.Top}, kept
}

// projected returns a Project of input. If that only picks columns, it may need no node of its own.
func projected(input Node, exprs []expr.Expr) Node {
	inputTypes := input.Types()
	picks, unchanged := make([]int, len(exprs)), len(exprs) == len(inputTypes)
	for i, e := range exprs {
		column, ok := e.(*expr.Column)
		if !ok || column.T != inputTypes[column.Index] {
			return &Project{Input: input, Exprs: exprs}
		}
		picks[i], unchanged = column.Index, unchanged && column.Index == i
	}
	if unchanged {
		return input
	}
	if below, ok := input.(*Project); ok {
		picked := make([]expr.Expr, len(picks))
		for i, pick := range picks {
			picked[i] = below.Exprs[pick]
		}
		return projected(below.Input, picked)
	}
	return &Project{Input: input, Exprs: exprs}
}
