package optimize

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// maxViewWork is what a statement may spend on matching views. Beyond it, the tables are read.
const maxViewWork = maxWork / 16

// View is an asynchronous one that a query may read in place of its tables. Its Table holds the rows of its Relation.
type View struct {
	Table *catalog.Table
	logical.Relation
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
}

func (o *optimizer) newCandidate(view View) *candidate {
	r := o.prune(o.expand(view.Relation))
	c := &candidate{table: view.Table, top: o.blockAt(withoutOrder(r.Node))}
	for _, column := range r.Columns {
		c.outputs = append(c.outputs, c.top.resolve(o.read(column)))
	}
	if groups, ok := c.top.leaves[0].(*logical.Aggregate); ok && len(c.top.leaves) == 1 && len(c.top.conjuncts) == 0 {
		c.groups, c.beneath = groups, o.blockAt(groups.Input)
	}
	return c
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

// compare puts first the view that is likely to leave less to do.
func (c *candidate) compare(other *candidate) int {
	if c.groups != nil && other.groups != nil {
		return cmp.Or(len(c.groups.Keys)-len(other.groups.Keys), len(other.beneath.conjuncts)-len(c.beneath.conjuncts))
	}
	return cmp.Or(len(other.top.leaves)-len(c.top.leaves), len(other.top.conjuncts)-len(c.top.conjuncts))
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
		v.candidates = append(v.candidates, v.newCandidate(view))
	}
	slices.SortStableFunc(v.candidates, (*candidate).compare)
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
	if groups != nil {
		beneath = v.blockAt(groups.Input)
	}
	for _, c := range v.candidates {
		var replacement logical.Node
		if whole != nil {
			replacement = v.cover(c, whole, c.top, func(m *cover) logical.Node { return m.rows(needed) })
		}
		if replacement == nil && groups != nil && c.groups != nil {
			replacement = v.cover(c, beneath, c.beneath, func(m *cover) logical.Node { return m.groups(groups) })
		}
		if replacement != nil {
			v.used = append(v.used, c.table.ID)
			return replacement
		}
	}
	return nil
}

// cover is a block of a view that has all the rows which one of the query needs of some of its leaves.
type cover struct {
	*holdings
	view  *candidate
	query *block
	// rest are the query's other leaves, and wanted the conjuncts that it has.
	rest   []logical.Node
	wanted []expr.Expr
	names  renaming
	twins  twins
	scan   *logical.Scan
}

// cover returns the first node that finish makes of a way in which a view's block covers the query's, or nil.
func (v *viewReader) cover(c *candidate, query, stored *block, finish func(*cover) logical.Node) (node logical.Node) {
	if len(stored.leaves) > len(query.leaves) || v.Hints.Demand(c.table.ID) == nil && (isCopy(c.top) || v.findsByKey(query)) {
		return nil
	}
	l := &likeness{v.optimizer, renaming{}, map[*logical.WorkTable]*logical.WorkTable{}}
	l.pairLeaves(query.leaves, stored.leaves, func(rest []logical.Node) bool {
		m := &cover{view: c, query: query, rest: rest, names: l.names}
		if m.holdings, m.twins, m.wanted = l.narrowing(query.conjuncts, stored.conjuncts); m.holdings == nil {
			return false
		}
		for _, leaf := range query.leaves {
			if !slices.Contains(rest, leaf) {
				m.replaced = m.replaced.union(v.outputs(leaf))
			}
		}
		gone := m.replaced.union(setOf(query.computed...))
		if slices.ContainsFunc(rest, func(leaf logical.Node) bool { return v.free(leaf).meets(gone) }) {
			return false
		}
		m.scan = &logical.Scan{Table: c.table}
		for position, output := range c.outputs {
			m.scan.Positions, m.scan.Columns = append(m.scan.Positions, position), append(m.scan.Columns, v.columns.New(output.Type()))
		}
		node = finish(m)
		return node != nil
	})
	return node
}

// isCopy is true of a view that has every row of one table, and so saves nothing.
func isCopy(top *block) bool {
	_, scans := top.leaves[0].(*logical.Scan)
	return scans && len(top.leaves) == 1 && len(top.conjuncts) == 0
}

// findsByKey reports whether a block names rows of a table by their unique key, which is quicker than a scan of any view.
func (o *optimizer) findsByKey(b *block) bool {
	return slices.ContainsFunc(b.leaves, func(leaf logical.Node) bool {
		scan, ok := leaf.(*logical.Scan)
		if !ok || scan.Table.Model != catalog.Unique {
			return false
		}
		fixed := o.keyConditions((&stem{scan: scan, conjuncts: b.conjuncts}).reading())
		if len(fixed) < len(scan.Table.Key) {
			return false
		}
		last := fixed[len(fixed)-1]
		return last.Test == filter.In || last.Low.Set && last.Low == last.High
	})
}

// ofQuery and ofView put an expression of either block in the terms that the holdings have.
func (m *cover) ofQuery(e expr.Expr) expr.Expr { return m.twins.expr(m.query.resolve(e)) }

func (m *cover) ofView(e expr.Expr) expr.Expr { return m.twins.expr(m.names.expr(e)) }

// joined returns the view's scan with the other leaves and the conjuncts that are left, and computes the needed columns. It may be nil.
func (m *cover) joined(needed []ID) *logical.Compute {
	conjuncts, unstated := m.residual(m.wanted)
	if unstated != nil {
		return nil
	}
	var node logical.Node = m.scan
	for _, leaf := range m.rest {
		node = join(logical.Inner, node, leaf)
	}
	compute := &logical.Compute{Input: filtered(node, conjuncts...)}
	for _, column := range needed {
		value, ok := m.restate(m.ofQuery(m.read(column)))
		if !ok {
			return nil
		}
		if !m.outputs(node).has(column) {
			compute.Exprs, compute.Columns = append(compute.Exprs, value), append(compute.Columns, column)
		}
	}
	return compute
}

// rows answers the query's block from a view that stores the rows of its own.
func (m *cover) rows(needed set) logical.Node {
	for i, output := range m.view.outputs {
		m.holdValue(m.ofView(output), m.scan.Columns[i])
	}
	var order []logical.SortKey
	if len(m.query.leaves) == 1 {
		order = orderOf(m.query.leaves[0])
	}
	node := m.joined(needed.union(setOf(sortColumns(order)...)))
	switch {
	case node == nil:
		return nil
	case order == nil:
		return node
	default:
		return &logical.Sort{Input: node, Keys: order}
	}
}

// orderOf returns the one in which a node is sure to yield its rows, or nil.
func orderOf(node logical.Node) []logical.SortKey {
	switch n := node.(type) {
	case *logical.Sort:
		return n.Keys
	case *logical.Filter, *logical.Compute, *logical.Limit, *logical.Expand:
		return orderOf(inputs(n)[0])
	default:
		return nil
	}
}

// groups answers an Aggregate of the query's block from a view that stores groups of its own.
func (m *cover) groups(n *logical.Aggregate) logical.Node {
	stored := m.view.groups
	ofView := func(e expr.Expr) expr.Expr { return m.ofView(m.view.beneath.resolve(e)) }
	m.grouped = true
	for i, output := range m.view.outputs {
		if column, ok := output.(*expr.Column); ok && slices.Contains(stored.Columns, column.Index) {
			m.holdPartial(stored.Calls[slices.Index(stored.Columns, column.Index)].Map(ofView), m.scan.Columns[i])
		} else if readsOnly(output, setOf(stored.Keys...)) {
			m.holdValue(ofView(output), m.scan.Columns[i])
		}
	}
	rows := m.joined(distinct(n.Keys))
	if rows == nil {
		return nil
	}
	var keys expr.List
	for _, key := range n.Keys {
		keys.Append(m.ofQuery(m.read(key)))
	}
	isCoarser := slices.ContainsFunc(stored.Keys, func(key ID) bool {
		_, found := keys.Find(ofView(m.read(key)))
		return !found
	})
	// A view with no keys has a row even for no rows, and so can be neither filtered nor grouped again.
	if len(stored.Keys) == 0 && (len(n.Keys) > 0 || rows.Input != logical.Node(m.scan)) {
		return nil
	}
	if !isCoarser && len(m.rest) == 0 && (len(n.Keys) > 0 || len(stored.Keys) == 0) {
		if node := m.asStored(n, rows); node != nil || len(stored.Keys) == 0 {
			return node
		}
	}
	g, finish := regrouping{holdings: m.holdings}, &logical.Compute{Columns: n.Columns}
	for _, call := range n.Calls {
		value, ok := g.answer(call.Map(m.ofQuery))
		if !ok {
			return nil
		}
		finish.Exprs = append(finish.Exprs, value)
	}
	finish.Input = &logical.Aggregate{Input: rows, Keys: n.Keys, Calls: g.calls, Columns: g.columns}
	return finish
}

// asStored is for an Aggregate whose groups are the view's. It is nil unless all its calls are stored.
func (m *cover) asStored(n *logical.Aggregate, rows logical.Node) logical.Node {
	finish := &logical.Compute{Input: rows, Columns: n.Columns}
	for _, call := range n.Calls {
		at := slices.IndexFunc(m.partials, func(held expr.Aggregate) bool { return sameCall(call.Map(m.ofQuery), held) })
		if at < 0 {
			return nil
		}
		finish.Exprs = append(finish.Exprs, m.read(m.partialColumns[at]))
	}
	return finish
}
