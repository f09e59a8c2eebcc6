package optimize

import (
	"fmt"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// lowering turns a logical tree that is not correlated into a plan.
type lowering struct {
	*optimizer
	shared map[*logical.CTE]*plan.Shared
	tables map[*logical.WorkTable]*plan.WorkTable
	// scanned has the column of the logical tree that each of a Scan's is.
	scanned   map[*plan.Scan][]ID
	orderSeen map[logical.Node]bool
}

func (o *optimizer) lower(r logical.Relation) plan.Node {
	l := &lowering{o, map[*logical.CTE]*plan.Shared{}, map[*logical.WorkTable]*plan.WorkTable{}, map[*plan.Scan][]ID{}, map[logical.Node]bool{}}
	for _, cte := range o.sharedBy(r.Node) {
		l.noteSeenOrder(cte.Node, true)
	}
	l.noteSeenOrder(r.Node, true)
	return l.relation(r)
}

// lowered is a plan, and what each of its columns is.
type lowered struct {
	node    plan.Node
	columns []ID
}

// places says where a plan has each column.
type places map[ID]int

func positions(columns []ID) places {
	p := make(places, len(columns))
	for i, column := range columns {
		p[column] = i
	}
	return p
}

func (p places) of(column ID) int {
	position, ok := p[column]
	if !ok {
		panic(fmt.Sprintf("optimize: column %d is read where no input yields it", column))
	}
	return position
}

// expr restates e as a plan's expressions read their input: by position.
func (p places) expr(e expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok {
			return &expr.Column{Index: p.of(column.Index), T: column.T}
		}
		return e
	})
}

func (l *lowering) relation(r logical.Relation) plan.Node {
	return l.pick(l.lower(r.Node, setOf(r.Columns...)), r.Columns).node
}

// pick yields just the given columns.
func (l *lowering) pick(in lowered, columns []ID) lowered {
	if slices.Equal(in.columns, columns) {
		return in
	}
	places := positions(in.columns)
	project := &plan.Project{Input: in.node}
	below, merges := in.node.(*plan.Project)
	if merges = merges && len(distinct(columns)) == len(columns); merges {
		project.Input = below.Input
	}
	for _, column := range columns {
		if merges {
			project.Exprs = append(project.Exprs, below.Exprs[places.of(column)])
		} else {
			project.Exprs = append(project.Exprs, places.expr(l.read(column)))
		}
	}
	return lowered{project, columns}
}

// exactly lowers a node for an operator that copies all that it is given.
func (l *lowering) exactly(node logical.Node, needed set) lowered {
	in := l.lower(node, needed)
	return l.pick(in, at(in.columns, positionsIn(in.columns, needed)))
}

// lower returns a plan that yields at least those of the needed columns that the node does.
func (l *lowering) lower(node logical.Node, needed set) lowered {
	needed = needed.intersection(l.outputs(node))
	below := needed.union(reads(node))
	switch n := node.(type) {
	case *logical.Scan:
		return l.scan(n, needed, nil)
	case *logical.SystemScan:
		if n.View == plan.SysFunctions {
			return lowered{plan.Functions(), n.Columns}
		}
		return lowered{&plan.SystemScan{View: n.View, Table: n.Table}, n.Columns}
	case *logical.VirtualScan:
		kept := positionsIn(n.Columns, needed)
		scan := n.Table.Scan(at(n.Positions, kept))
		scan.Ordered = l.orderSeen[n]
		return lowered{scan, at(n.Columns, kept)}
	case *logical.Values:
		return lowered{&plan.Values{Rows: n.Rows}, n.Columns}
	case *logical.Filter:
		return l.filter(n, needed)
	case *logical.Compute:
		return l.compute(l.lower(n.Input, below), needed, n.Exprs, n.Columns)
	case *logical.Join:
		return l.join(n, needed)
	case *logical.Aggregate:
		return l.aggregate(n)
	case *logical.Window:
		return l.window(n, l.exactly(n.Input, below))
	case *logical.Expand:
		in := l.lower(n.Input, below)
		kept := positionsIn(in.columns, needed)
		calls := mapExprs(n, positions(in.columns).expr).(*logical.Expand).Calls
		return lowered{&plan.Expand{Input: in.node, Calls: calls, Columns: kept, Ordinality: n.Ordinality}, append(at(in.columns, kept), n.Columns...)}
	case *logical.Sort:
		return l.sort(n, needed, 0)
	case *logical.Limit:
		return l.limit(n, needed)
	case *logical.SetOp:
		union := &plan.Union{}
		for _, input := range n.Inputs {
			union.Inputs = append(union.Inputs, l.relation(input))
		}
		return lowered{union, n.Columns}
	case *logical.CTEScan:
		if l.shared[n.CTE] == nil {
			l.shared[n.CTE] = &plan.Shared{Name: n.CTE.Name, Input: l.relation(n.CTE.Relation)}
		}
		kept := positionsIn(n.Columns, needed)
		return lowered{&plan.SharedScan{Shared: l.shared[n.CTE], Columns: kept}, at(n.Columns, kept)}
	case *logical.Recursive:
		return l.recursive(n)
	case *logical.WorkScan:
		return lowered{&plan.WorkScan{Table: l.tables[n.Table]}, n.Columns}
	default:
		panic(fmt.Sprintf("optimize: unhandled node %T", node))
	}
}

func (l *lowering) scan(n *logical.Scan, needed set, conditions []filter.Condition) lowered {
	kept := positionsIn(n.Columns, needed)
	for i, c := range conditions {
		conditions[i] = c.Moved(func(column ID) int { return n.Positions[slices.Index(n.Columns, column)] })
	}
	scan := &plan.Scan{Table: n.Table, Pruned: n.Pruned, Alias: n.Alias, Columns: at(n.Positions, kept), Conditions: conditions, ShowDeleted: n.ShowDeleted}
	scan.Unpruned, scan.Unindexed, l.scanned[scan] = l.Unpruned, l.Unindexed, at(n.Columns, kept)
	scan.TableRows = l.estimated(n)
	scan.Rows = scan.TableRows
	return lowered{scan, l.scanned[scan]}
}

// estimated returns 0 unless the plan is to have estimates.
func (l *lowering) estimated(node logical.Node) float64 {
	if !l.estimatesAll {
		return 0
	}
	return l.rows(node)
}

// filter leaves to a scan what that can test. Such a test raises no error, and so may overtake the others.
func (l *lowering) filter(n *logical.Filter, needed set) lowered {
	var in lowered
	conjuncts := conjunctsOf(n.Condition)
	if scan, ok := n.Input.(*logical.Scan); ok && !l.Literal {
		var conditions []filter.Condition
		conditions, conjuncts = asConditions(conjuncts, l.columns.Type)
		spans := partitionSpans(scan, conjuncts)
		conditions, conjuncts = l.addSearches(scan, conditions, conjuncts)
		conditions, conjuncts = l.castConditions(scan, conditions, conjuncts)
		conditions, conjuncts = l.addLeaves(scan, conditions, conjuncts)
		in = l.scan(scan, needed.union(columnsOf(conjuncts...)), conditions)
		if in.node.(*plan.Scan).Spans = spans; len(conjuncts) == 0 {
			in.node.(*plan.Scan).Rows = l.estimated(n)
		}
	} else {
		in = l.lower(n.Input, needed.union(reads(n)))
	}
	if len(conjuncts) > 0 {
		in.node = &plan.Filter{Input: in.node, Condition: positions(in.columns).expr(expr.And(conjuncts)), Rows: l.estimated(n)}
	}
	return in
}

// compute yields the needed columns of in, and then the expressions as the given columns.
func (l *lowering) compute(in lowered, needed set, exprs []expr.Expr, columns []ID) lowered {
	kept := at(in.columns, positionsIn(in.columns, needed))
	var all []expr.Expr
	for _, column := range kept {
		all = append(all, l.read(column))
	}
	all = expr.MapAll(append(all, exprs...), positions(in.columns).expr)
	return lowered{&plan.Project{Input: in.node, Exprs: all}, append(kept, columns...)}
}

// aggregate groups a key that is not plain by its OrderKey, and yields any of its values.
func (l *lowering) aggregate(n *logical.Aggregate) lowered {
	in := l.lower(n.Input, reads(n))
	places := positions(in.columns)
	out := &plan.Aggregate{Input: in.node, Aggregates: mapExprs(n, places.expr).(*logical.Aggregate).Calls, Rows: l.estimated(n)}
	columns := slices.Concat(n.Keys, n.Columns)
	for i, column := range n.Keys {
		key := places.expr(l.read(column))
		out.Keys = append(out.Keys, expr.OrderKey(key))
		if !key.Type().IsPlain() {
			out.Aggregates = append(out.Aggregates, expr.Aggregate{Func: expr.AnyValue, Args: []expr.Expr{key}, Result: key.Type()})
			columns = append(columns, column)
			columns[i] = l.columns.New(out.Keys[i].Type())
		}
	}
	return lowered{out, columns}
}

func sortKeys(keys []logical.SortKey, p places) (all []plan.SortKey) {
	for _, key := range keys {
		all = append(all, plan.SortKey{Column: p.of(key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return all
}

func (l *lowering) window(n *logical.Window, in lowered) lowered {
	places := positions(in.columns)
	calls := mapExprs(n, places.expr).(*logical.Window).Calls
	out := &plan.Window{Input: in.node, Order: sortKeys(n.Order, places), Calls: calls, KeepsOrder: l.orderSeen[n]}
	for _, column := range n.Partition {
		out.Partition = append(out.Partition, places.of(column))
	}
	return lowered{out, slices.Concat(in.columns, n.Columns)}
}

// sort needs to get only the top rows right, if top is positive.
func (l *lowering) sort(n *logical.Sort, needed set, top int64) lowered {
	keys := slices.Clone(n.Keys)
	var exprs []expr.Expr
	for _, key := range keys {
		exprs = append(exprs, expr.OrderKey(l.read(key.Column)))
	}
	input, columns := l.computed(n.Input, exprs...)
	for i, column := range columns {
		keys[i].Column = column
	}
	in := l.exactly(input, needed.union(setOf(columns...)))
	out := &plan.Sort{Input: in.node, Keys: sortKeys(keys, positions(in.columns)), Top: top}
	if top > 0 && len(keys) > 0 {
		l.placeCutoff(out)
	}
	return lowered{out, in.columns}
}

func (l *lowering) limit(n *logical.Limit, needed set) (in lowered) {
	offset, most := limitOf(n)
	if sort, ok := n.Input.(*logical.Sort); ok && most > 0 && most <= math.MaxInt64-offset && !l.Literal {
		in = l.sort(sort, needed, offset+most)
	} else {
		in = l.lower(n.Input, needed)
	}
	if offset > 0 || most >= 0 {
		in.node = &plan.Limit{Input: in.node, Offset: offset, Count: most}
	}
	return in
}

func (l *lowering) recursive(n *logical.Recursive) lowered {
	table := &plan.WorkTable{Name: n.Table.Name, Columns: l.typesOf(n.Columns)}
	l.tables[n.Table] = table
	out := &plan.Recursive{Table: table, Seed: l.relation(n.Seed), Step: l.relation(n.Step), Distinct: n.Distinct}
	if n.Distinct {
		for i, t := range table.Columns {
			out.Keys = append(out.Keys, expr.OrderKey(&expr.Column{Index: i, T: t}))
		}
	}
	return lowered{out, n.Columns}
}
