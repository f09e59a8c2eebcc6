package optimize

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// maxViewWork is what a statement may spend on matching views. Beyond it, the tables are read.
const maxViewWork = maxWork / 16

// View is an asynchronous one that a query may read in place of its tables. Its Table holds the rows of its Relation.
type View struct {
	Table *catalog.Table
	logical.Relation
	// OtherZone, unless empty, is the time zone of its rows, which is not the statement's.
	OtherZone string
}

// candidate is a view taken apart.
type candidate struct {
	table *catalog.Table
	top   *block
	// outputs has what each column of the table holds, over the leaves of top.
	outputs []expr.Expr
	// groups is set if top only computes from an Aggregate, whose input is the block beneath.
	groups  *logical.Aggregate
	beneath *block
	// saving is how many fewer rows it has than its tables.
	saving float64
}

// newCandidate returns nil for a view whose rows would be others in the statement's time zone.
func (o *optimizer) newCandidate(view View) *candidate {
	r := o.prune(o.expand(view.Relation))
	c := &candidate{table: view.Table, top: o.blockAt(withoutOrder(r.Node)), saving: -o.tableRows(view.Table)}
	isZoned := false
	o.eachNode(r.Node, func(node logical.Node) {
		isZoned = isZoned || view.OtherZone != "" && reliesOnZone(node)
		if scan, ok := node.(*logical.Scan); ok {
			c.saving += o.tableRows(scan.Table)
		}
	})
	if isZoned {
		if demand := o.Hints.Demand(view.Table.ID); demand != nil {
			demand.Obstacle = "Its rows are those of the time zone " + view.OtherZone + "."
		}
		return nil
	}
	for _, column := range r.Columns {
		c.outputs = append(c.outputs, c.top.resolve(o.read(column)))
	}
	if groups, ok := c.top.leaves[0].(*logical.Aggregate); ok && len(c.top.leaves) == 1 && len(c.top.conjuncts) == 0 {
		c.groups, c.beneath = groups, o.blockAt(groups.Input)
	}
	return c
}

// tableRows is 0 unless there are views to choose among.
func (o *optimizer) tableRows(table *catalog.Table) float64 {
	if len(o.Views) < 2 || o.Statistics == nil {
		return 0
	}
	return o.estimateScan(&logical.Scan{Table: table})
}

// reliesOnZone errs towards true. It knows only those aggregates, window calls and sets that take values as they are.
func reliesOnZone(node logical.Node) bool {
	var printed []expr.Expr
	switch n := node.(type) {
	case *logical.Aggregate:
		for _, call := range n.Calls {
			if !rollsUp(expr.Aggregate{Func: call.Func}) {
				printed = append(printed, call.Args...)
			}
		}
	case *logical.Window:
		return true
	case *logical.Expand:
		printed = exprsOf(n)
	}
	return slices.ContainsFunc(exprsOf(node), func(e expr.Expr) bool { return expr.RelianceOf(e) > expr.OnNothing }) ||
		slices.ContainsFunc(printed, func(e expr.Expr) bool { return e.Type().Kind == types.TimestampTZ || e.Type().IsNested() })
}

// withoutOrder drops a view's ORDER BY, which its table does not keep.
func withoutOrder(node logical.Node) logical.Node {
	switch n := node.(type) {
	case *logical.Sort:
		return n.Input
	case *logical.Compute:
		return over(n, withoutOrder(n.Input))
	default:
		return node
	}
}

// viewReader puts scans of views in place of the largest parts of a query that they can answer.
type viewReader struct {
	*optimizer
	candidates []*candidate
	used       []catalog.ID
}

func (o *optimizer) readViews(r logical.Relation) logical.Relation {
	before, v := o.work, &viewReader{optimizer: o}
	o.work = maxWork - maxViewWork
	node, err := v.attempt(r)
	if o.work = before; err != nil || len(v.used) == 0 {
		return r
	}
	for _, id := range v.used {
		if demand := o.Hints.Demand(id); demand != nil {
			demand.Met = true
		}
	}
	return o.prune(logical.Relation{Node: node, Columns: r.Columns})
}

func (v *viewReader) attempt(r logical.Relation) (_ logical.Node, err error) {
	defer catch(&err)
	for _, view := range v.Views {
		if c := v.newCandidate(view); c != nil {
			v.candidates = append(v.candidates, c)
		}
	}
	slices.SortStableFunc(v.candidates, func(a, b *candidate) int { return cmp.Compare(b.saving, a.saving) })
	shared := v.sharedBy(r.Node)
	node := v.node(r.Node, setOf(r.Columns...), false)
	for _, cte := range shared {
		cte.Node = v.node(cte.Node, setOf(cte.Columns...), false)
	}
	return node, nil
}

// node returns one that yields the needed columns. A node within a block has been tried with the block's top.
func (v *viewReader) node(node logical.Node, needed set, withinBlock bool) logical.Node {
	needed = needed.intersection(v.outputs(node))
	if replacement := v.replace(node, needed, withinBlock); replacement != nil {
		return replacement
	}
	if needed = needed.union(reads(node)); len(inputs(node)) > 1 {
		needed = needed.union(v.free(inputs(node)[1]))
	}
	return mapInputs(node, func(input logical.Node) logical.Node { return v.node(input, needed, isInBlock(node)) })
}

func (v *viewReader) replace(node logical.Node, needed set, withinBlock bool) logical.Node {
	var whole, beneath *block
	if !withinBlock {
		whole = v.blockAt(node)
	}
	groups, _ := node.(*logical.Aggregate)
	if groups != nil && !hasVolatile(groups) {
		beneath = v.blockAt(groups.Input)
	}
	for _, c := range v.candidates {
		var replacement logical.Node
		if whole != nil {
			replacement = v.cover(c, whole, c.top, func(m *cover) logical.Node { return m.rows(needed) })
		}
		if replacement == nil && beneath != nil && c.groups != nil {
			replacement = v.cover(c, beneath, c.beneath, func(m *cover) logical.Node { return m.groups(groups) })
		}
		if replacement != nil {
			v.used = append(v.used, c.table.ID)
			return replacement
		}
	}
	return nil
}
