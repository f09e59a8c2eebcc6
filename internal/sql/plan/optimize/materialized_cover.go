package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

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
	m.holdGroups(ofView)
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

// holdGroups notes what each column of a view that stores groups holds.
func (m *cover) holdGroups(ofView func(expr.Expr) expr.Expr) {
	stored := m.view.groups
	exact := slices.DeleteFunc(slices.Clone(stored.Keys), func(key ID) bool { return !m.columns.Type(key).EqualIsIdentical() })
	m.grouped = true
	for i, output := range m.view.outputs {
		switch column, isColumn := output.(*expr.Column); {
		case readsOnly(output, setOf(exact...)):
			m.holdValue(ofView(output), m.scan.Columns[i])
		case !isColumn:
		case slices.Contains(stored.Keys, column.Index):
			m.holdValue(ofView(output), m.scan.Columns[i])
			m.blurred = m.blurred.union(setOf(m.scan.Columns[i]))
		default:
			m.holdPartial(stored.Calls[slices.Index(stored.Columns, column.Index)].Map(ofView), m.scan.Columns[i])
		}
	}
}

// asStored is for an Aggregate whose groups are the view's. It is nil unless all its calls are stored.
func (m *cover) asStored(n *logical.Aggregate, rows logical.Node) logical.Node {
	finish := &logical.Compute{Input: rows, Columns: n.Columns}
	for _, call := range n.Calls {
		at := slices.IndexFunc(m.partials, func(held expr.Aggregate) bool { return sameAggregate(call.Map(m.ofQuery), held) })
		if at < 0 {
			return nil
		}
		finish.Exprs = append(finish.Exprs, m.read(m.partialColumns[at]))
	}
	return finish
}
