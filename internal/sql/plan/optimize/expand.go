package optimize

import (
	"cmp"
	"fmt"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// expander copies a tree under new columns, so that it can do so again for a second use. The
// copy has no subquery, no grouping sets, no SetOp but UNION ALL, and no Limit that is not constant.
type expander struct {
	*optimizer
	// names says what each column was called in its latest copy.
	names  renaming
	tables map[*logical.WorkTable]*logical.WorkTable
	// uses counts the scans of each CTE, and shared has the copies of those that are not inlined.
	uses   map[*logical.CTE]int
	shared map[*logical.CTE]*logical.CTE

	depth, constantBytes int
}

func (o *optimizer) newExpander() *expander {
	return &expander{
		optimizer: o, names: renaming{}, tables: map[*logical.WorkTable]*logical.WorkTable{},
		uses: map[*logical.CTE]int{}, shared: map[*logical.CTE]*logical.CTE{},
	}
}

func (o *optimizer) expand(r logical.Relation) logical.Relation {
	x := o.newExpander()
	x.countUses(r.Node)
	return x.relation(r)
}

func (x *expander) relation(r logical.Relation) logical.Relation {
	node := x.node(r.Node)
	return logical.Relation{Node: node, Columns: x.names.ids(r.Columns)}
}

// define returns the new names of columns.
func (x *expander) define(columns []ID) []ID { return x.alias(columns, x.fresh(columns)) }

func (x *expander) alias(columns, names []ID) []ID {
	for i, column := range columns {
		x.names[column] = names[i]
	}
	return names
}

func (x *expander) descend() (ascend func()) {
	if x.depth++; x.depth > maxHeight {
		tooComplex()
	}
	return func() { x.depth-- }
}

func (x *expander) node(node logical.Node) logical.Node {
	defer x.descend()()
	node = x.copied(node)
	x.facts(node)
	return node
}

func (x *expander) copied(node logical.Node) logical.Node {
	switch n := node.(type) {
	case *logical.Scan:
		x.spend(scanWork)
		return &logical.Scan{Table: n.Table, Alias: n.Alias, Positions: n.Positions, Columns: x.define(n.Columns), ShowDeleted: n.ShowDeleted}
	case *logical.SystemScan:
		return &logical.SystemScan{View: n.View, Table: n.Table, Columns: x.define(n.Columns)}
	case *logical.VirtualScan:
		x.spend(scanWork)
		return &logical.VirtualScan{Table: n.Table, Positions: n.Positions, Columns: x.define(n.Columns)}
	case *logical.Values:
		return &logical.Values{Rows: n.Rows, Columns: x.define(n.Columns)}
	case *logical.WorkScan:
		return &logical.WorkScan{Table: cmp.Or(x.tables[n.Table], n.Table), Columns: x.define(n.Columns)}
	case *logical.CTEScan:
		return x.cteScan(n)
	case *logical.Recursive:
		table := &logical.WorkTable{Name: n.Table.Name}
		x.tables[n.Table] = table
		return &logical.Recursive{Table: table, Seed: x.relation(n.Seed), Step: x.relation(n.Step), Distinct: n.Distinct, Columns: x.define(n.Columns)}
	case *logical.SetOp:
		return x.setOp(n)
	case *logical.Join:
		return x.join(n)
	case *logical.Filter:
		return x.filter(x.node(n.Input), n.Condition)
	case *logical.Sort:
		return &logical.Sort{Input: x.node(n.Input), Keys: x.names.sortKeys(n.Keys)}
	default:
		return x.finish(x.unary(node))
	}
}

// unary returns a copy of a node with its input and its expressions expanded.
func (x *expander) unary(node logical.Node) logical.Node {
	at := &site{node: x.node(inputs(node)[0])}
	node = mapExprs(node, func(e expr.Expr) expr.Expr { return x.scalar(e, at, nil) })
	return over(node, at.node)
}

// finish renames the columns that a node from unary names.
func (x *expander) finish(node logical.Node) logical.Node {
	switch n := node.(type) {
	case *logical.Compute:
		computed, columns := x.computed(n.Input, n.Exprs...)
		x.alias(n.Columns, columns)
		return computed
	case *logical.Window:
		n.Partition, n.Order, n.Columns = distinct(x.names.ids(n.Partition)), x.names.sortKeys(n.Order), x.define(n.Columns)
	case *logical.Expand:
		n.Columns = x.define(n.Columns)
	case *logical.Limit:
		return x.limit(n)
	case *logical.Aggregate:
		if n.Sets != nil {
			return x.groupingSets(n)
		}
		n.Keys, n.Columns = distinct(x.names.ids(n.Keys)), x.define(n.Columns)
	default:
		panic(fmt.Sprintf("optimize: unhandled node %T", node))
	}
	return node
}

func (x *expander) limit(n *logical.Limit) logical.Node {
	constant := true
	checked := func(e expr.Expr, check func(expr.Expr) expr.Expr) expr.Expr {
		if e == nil {
			return nil
		}
		if e = check(e); len(columnsOf(e)) > 0 {
			constant = false
			return e
		}
		value, err := expr.Evaluate(e)
		if err != nil {
			panic(refusal{err})
		}
		if value.Null {
			return nil
		}
		return count(value.Int.Int64())
	}
	n.Offset, n.Count = checked(n.Offset, expr.OffsetCount), checked(n.Count, expr.LimitCount)
	if !constant {
		return x.limitEach(n, nil)
	}
	return n
}

func (x *expander) join(n *logical.Join) logical.Node {
	left := x.node(n.Left)
	right := x.node(n.Right)
	joined := join(n.Kind, left, right)
	if n.Guard != nil {
		joined.Guard = x.names.expr(n.Guard)
	}
	switch {
	case !x.hasSubquery(n.Condition):
		joined.Condition = x.names.expr(n.Condition)
	case n.Kind == logical.Inner:
		return x.filter(joined, n.Condition)
	case n.Kind == logical.Full:
		return x.fullJoin(left, right, n.Condition)
	default:
		joined.Right = x.filter(right, n.Condition)
	}
	if n.Kind == logical.Mark {
		joined.Marker = x.define([]ID{n.Marker})[0]
	}
	return joined
}
