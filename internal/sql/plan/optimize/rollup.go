package optimize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// Rollup is one that a statement might read in place of its table. The expressions read the table's columns by position.
type Rollup struct {
	*catalog.Rollup
	// Values are its Sources, and Condition, unless nil, its Where.
	Values    []expr.Expr
	Condition expr.Expr
	// Obstacle, unless empty, is a sentence on why this statement cannot read it.
	Obstacle string
}

// stem is a scan with the Filters and Computes directly above it, of which none is volatile.
type stem struct {
	top  logical.Node
	scan *logical.Scan
	// computes come top first, and conjuncts bottom first. Those read only the scan.
	computes  []*logical.Compute
	conjuncts []expr.Expr
}

// stemAt returns nil unless a node is the top of one whose table has rollups.
func stemAt(node logical.Node) *stem {
	s := &stem{top: node}
	for s.scan == nil {
		switch n := node.(type) {
		case *logical.Filter:
			s.conjuncts, node = append(conjunctsOf(n.Condition), s.conjuncts...), n.Input
		case *logical.Compute:
			for i, e := range s.conjuncts {
				if s.conjuncts[i], _ = inlined(e, n); s.conjuncts[i] == nil {
					return nil
				}
			}
			if s.computes, node = append(s.computes, n), n.Input; slices.ContainsFunc(n.Exprs, expr.IsVolatile) {
				return nil
			}
		case *logical.Scan:
			s.scan = n
		default:
			return nil
		}
	}
	if len(s.scan.Table.Rollups) == 0 || s.scan.ShowDeleted || slices.ContainsFunc(s.conjuncts, expr.IsVolatile) {
		return nil
	}
	return s
}

// inline restates e over the scan's columns in place of the computed ones.
func (s *stem) inline(e expr.Expr) (_ expr.Expr, ok bool) {
	for _, compute := range s.computes {
		if e, ok = inlined(e, compute); !ok {
			return nil, false
		}
	}
	return e, true
}

// offer is a node that yields what another does, and reads a rollup in place of a stem's table.
type offer struct {
	node logical.Node
	stem *stem
	reading
}

// findOffers notes the offers for each node of a tree, of which the needed columns are read.
func (o *optimizer) findOffers(node logical.Node, needed set) {
	needed = needed.intersection(o.outputs(node))
	if s := stemAt(node); s != nil {
		o.eachRollup(s, node, func(m *match) (logical.Node, string) {
			if m.grouped {
				return nil, "It holds groups, and the query reads single rows."
			}
			return m.replacement(needed, nil)
		})
		return
	}
	for _, input := range inputs(node) {
		o.findOffers(input, needed.union(reads(node)))
	}
	// This comes last, since its obstacles say more.
	if n, ok := node.(*logical.Aggregate); ok && !hasVolatile(n) {
		o.offerGroups(n, n.Input, setOf(n.Keys...))
	}
}

// offerGroups looks beneath an Aggregate for stems whose rows it could take ready grouped. It passes the nodes that
// treat alike all the rows that agree in the needed columns, and add no row of NULLs for them.
func (o *optimizer) offerGroups(n *logical.Aggregate, node logical.Node, needed set) {
	if s := stemAt(node); s != nil {
		o.eachRollup(s, n, func(m *match) (logical.Node, string) {
			if len(m.partials) == 0 && !m.grouped {
				return nil, ""
			}
			return m.regrouped(n, needed.intersection(o.outputs(node)))
		})
		return
	}
	if hasVolatile(node) {
		return
	}
	switch needed = needed.union(reads(node)); node := node.(type) {
	case *logical.Filter, *logical.Compute:
		o.offerGroups(n, inputs(node)[0], needed)
	case *logical.Join:
		if node.Kind != logical.Full {
			o.offerGroups(n, node.Left, needed)
		}
		if node.Kind == logical.Inner {
			o.offerGroups(n, node.Right, needed)
		}
	}
}

// eachRollup tries those of a stem's table as offers for a node. A try returns the offer's node, or else perhaps an obstacle.
func (o *optimizer) eachRollup(s *stem, node logical.Node, try func(*match) (logical.Node, string)) {
	for _, rollup := range o.Rollups(s.scan.Table) {
		demand := o.Hints.Demand(rollup.ID)
		if demand == nil && slices.Contains(o.Hints.Excluded, s.scan.Table.ID) {
			continue
		}
		var offered logical.Node
		m, obstacle := o.match(s, rollup)
		if m != nil {
			offered, obstacle = try(m)
		}
		if offered != nil {
			o.offers[node] = append(o.offers[node], offer{offered, s, m.reading})
			obstacle = "Another rollup that USE_MV names is read in its place."
		}
		if demand != nil && obstacle != "" {
			demand.Obstacle = obstacle
		}
	}
}

// match is a rollup that has all the rows of a stem, and can pick them out.
type match struct {
	*holdings
	stem *stem
	reading
	// pruned is as in logical.Scan.
	pruned *catalog.Table
}

func (o *optimizer) match(s *stem, rollup Rollup) (_ *match, obstacle string) {
	if rollup.Obstacle != "" {
		return nil, rollup.Obstacle
	}
	o.spend(nodeWork)
	m := &match{holdings: &holdings{optimizer: o, replaced: setOf(s.scan.Columns...)}, stem: s}
	m.table = s.scan.Table.Index(rollup.Rollup)
	m.hold(rollup)
	if !m.contains(s.conjuncts) {
		return nil, "Its WHERE may leave out rows that the query needs."
	}
	restated, unstated := m.residual(s.conjuncts)
	m.conjunctsLeft = restated
	if !m.narrow(unstated) {
		return nil, m.lacking(unstated...)
	}
	return m, ""
}

// hold gives the rollup's columns ids, and notes what they hold. One that copies a column of the scan takes its id.
func (m *match) hold(rollup Rollup) {
	base, ids := m.stem.scan.Table, map[int]ID{}
	for i, position := range m.stem.scan.Positions {
		ids[position] = m.stem.scan.Columns[i]
	}
	overScan := func(e expr.Expr) expr.Expr {
		return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
			column, ok := e.(*expr.Column)
			if !ok {
				return e
			}
			if _, scanned := ids[column.Index]; !scanned {
				ids[column.Index] = m.optimizer.columns.New(column.T)
			}
			return m.read(ids[column.Index])
		})
	}
	if rollup.Condition != nil {
		m.conjuncts = factored(conjunctsOf(overScan(rollup.Condition)))
	}
	m.grouped = base.Groups(rollup.Rollup)
	for i, value := range expr.MapAll(rollup.Values, overScan) {
		stored := &rollup.Columns[i]
		isValue := stored.Type == value.Type() && (stored.Aggregation == "" || !m.grouped && base.Combines(rollup.Rollup, i))
		column, isColumn := value.(*expr.Column)
		if isValue && isColumn && !slices.Contains(m.ids, column.Index) {
			m.ids = append(m.ids, column.Index)
		} else {
			m.ids = append(m.ids, m.optimizer.columns.New(stored.Type))
		}
		if isValue {
			m.holdValue(value, m.ids[i])
		}
		if stored.Aggregation.United() != types.Unknown {
			m.holdPartial(expr.UnionOf(value), m.ids[i])
		} else if call := (expr.Aggregate{Func: expr.AggregateFunc(strings.ToLower(string(stored.Aggregation))), Args: []expr.Expr{value}}); rollsUp(call) {
			// SQL has no MIN of some types that a table can take one of.
			if call, err := (expr.Builder{}).Aggregate(call); err == nil {
				m.holdPartial(call, m.ids[i])
			}
		}
	}
}

// lacking names a column that keeps one of some expressions from being restated.
func (m *match) lacking(exprs ...expr.Expr) string {
	for _, column := range columnsOf(exprs...).intersection(m.replaced) {
		if _, ok := m.restate(m.read(column)); !ok {
			scan := m.stem.scan
			return fmt.Sprintf(`It lacks the column "%s".`, scan.Table.Column(scan.Positions[slices.Index(scan.Columns, column)]).Name)
		}
	}
	return "The query's expressions are too large to compare with its own."
}

// replacement returns a node that yields the needed columns of the stem, and also those of the rollup that are read above.
func (m *match) replacement(needed, readAbove set) (_ logical.Node, obstacle string) {
	compute := &logical.Compute{}
	for _, column := range needed {
		inlined, ok := m.stem.inline(m.read(column))
		if !ok {
			return nil, m.lacking()
		}
		restated, ok := m.restate(inlined)
		if !ok {
			return nil, m.lacking(inlined)
		}
		if !slices.Contains(m.ids, column) {
			compute.Exprs, compute.Columns = append(compute.Exprs, restated), append(compute.Columns, column)
		}
	}
	positions := positionsIn(m.ids, columnsOf(slices.Concat(compute.Exprs, m.conjunctsLeft)...).union(needed).union(readAbove))
	scan := &logical.Scan{Table: m.table, Pruned: m.pruned, Alias: m.stem.scan.Alias, Positions: positions, Columns: at(m.ids, positions)}
	if compute.Input = filtered(scan, m.conjunctsLeft...); len(compute.Exprs) == 0 {
		return compute.Input, ""
	}
	return compute, ""
}

// regrouped returns a node that yields what an Aggregate above the stem does. What lies between reads the needed columns.
func (m *match) regrouped(n *logical.Aggregate, needed set) (_ logical.Node, obstacle string) {
	scan := m.stem.scan
	g := regrouping{holdings: m.holdings, neverNull: func(column ID) bool {
		at := slices.Index(scan.Columns, column)
		return at >= 0 && scan.Table.Column(scan.Positions[at]).NotNull
	}}
	finish := &logical.Compute{Columns: n.Columns}
	for _, call := range n.Calls {
		inlines := true
		call = call.Map(func(e expr.Expr) expr.Expr {
			if inlined, ok := m.stem.inline(e); ok {
				return inlined
			}
			inlines = false
			return e
		})
		value, ok := g.answer(call)
		if !ok || !inlines {
			return nil, fmt.Sprintf("The query has a call of %s that does not follow from its columns.", call.Func)
		}
		finish.Exprs = append(finish.Exprs, value)
	}
	group := &logical.Aggregate{Keys: n.Keys, Calls: g.calls, Columns: g.columns}
	rows, obstacle := m.replacement(needed, reads(group))
	if rows == nil {
		return nil, obstacle
	}
	if group.Input, finish.Input = swapped(n.Input, m.stem.top, rows), group; len(finish.Exprs) == 0 {
		return group, ""
	}
	return finish, ""
}

// swapped returns a tree with another node in place of one of its own.
func swapped(root, old, replacement logical.Node) logical.Node {
	if root == old {
		return replacement
	}
	return mapInputs(root, func(input logical.Node) logical.Node { return swapped(input, old, replacement) })
}
