package optimize

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// countUses counts the scans of each CTE beneath a node that is not yet expanded.
func (x *expander) countUses(node logical.Node) {
	defer x.descend()()
	x.spend(1)
	if scan, ok := node.(*logical.CTEScan); ok {
		if x.uses[scan.CTE]++; x.uses[scan.CTE] == 1 {
			x.countUses(scan.CTE.Node)
		}
	}
	for _, input := range inputs(node) {
		x.countUses(input)
	}
	x.countUsesIn(exprsOf(node)...)
}

func (x *expander) countUsesIn(exprs ...expr.Expr) {
	for _, column := range columnsOf(exprs...) {
		if s := x.columns.Subquery(column); s != nil {
			x.spend(subqueryWork)
			x.countUses(s.Input)
			if s.Value != nil {
				x.countUsesIn(s.Value)
			}
			x.countUsesIn(s.Operands...)
		}
	}
}

// maxCopiedNodes keeps a chain of NOT MATERIALIZED queries from doubling at each.
const maxCopiedNodes = 64

// cteScan inlines a CTE, unless it is better or only right to compute it once.
func (x *expander) cteScan(n *logical.CTEScan) logical.Node {
	cte := x.shared[n.CTE]
	if x.ours[n.CTE] {
		cte = n.CTE
	}
	if cte == nil {
		r := x.relation(n.CTE.Relation)
		inlines := !n.CTE.Materialized && (x.uses[n.CTE] == 1 || isCheap(r.Node) || n.CTE.NotMaterialized && x.facts(r.Node).size <= maxCopiedNodes)
		if x.uses[n.CTE] > 1 {
			x.refuseUnrepeatable(r.Node, "reading a WITH query twice that is")
		}
		// A correlated one has other rows for each outer row.
		if f := x.facts(r.Node); len(f.free) > 0 || inlines && !f.volatile {
			x.alias(n.Columns, r.Columns)
			return r.Node
		}
		cte = x.share(n.CTE.Name, r)
		x.shared[n.CTE] = cte
	}
	return &logical.CTEScan{CTE: cte, Columns: x.define(n.Columns)}
}

// isUnrepeatable reports whether a node cannot yield the same rows twice. One that is correlated can only be run again.
func (o *optimizer) isUnrepeatable(node logical.Node) bool {
	return len(o.free(node)) > 0 && o.facts(node).volatile
}

func (o *optimizer) refuseUnrepeatable(node logical.Node, use string) {
	if o.isUnrepeatable(node) {
		panic(refusal{sqlerr.Unsupported("%s both correlated and volatile", use)})
	}
}

func (o *optimizer) share(name string, r logical.Relation) *logical.CTE {
	cte := &logical.CTE{Name: name, Relation: r}
	o.ours[cte] = true
	return cte
}

// isCheap reports whether a node is quicker to run again than to keep.
func isCheap(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Scan, *logical.VirtualScan, *logical.Values, *logical.CTEScan, *logical.WorkScan:
		return true
	case *logical.Filter, *logical.Compute:
		return isCheap(inputs(n)[0])
	default:
		return false
	}
}

// fork lets an expanded node's rows be read more than once: by first under their own columns,
// and by each result of again under the columns that it names. A correlated node is run again.
func (o *optimizer) fork(node logical.Node) (first logical.Node, again func() (logical.Node, renaming)) {
	if len(o.free(node)) > 0 {
		return node, o.copies(node)
	}
	return o.forkOnce(node)
}

// forkOnce is fork for a node that reads nothing from around it but work tables.
func (o *optimizer) forkOnce(node logical.Node) (first logical.Node, again func() (logical.Node, renaming)) {
	if f := o.facts(node); f.volatile || !isCheap(node) {
		node = &logical.CTEScan{CTE: o.share("", logical.Relation{Node: node, Columns: f.outputs}), Columns: f.outputs}
	}
	return node, o.copies(node)
}

func (o *optimizer) copies(node logical.Node) func() (logical.Node, renaming) {
	return func() (logical.Node, renaming) {
		x := o.newExpander()
		return x.node(node), x.names
	}
}

// sharedBy returns the CTEs that root reads, each after those that it reads itself.
func (o *optimizer) sharedBy(root logical.Node) (all []*logical.CTE) {
	seen := map[*logical.CTE]bool{}
	var visit func(logical.Node)
	visit = func(node logical.Node) {
		if !o.facts(node).shares {
			return
		}
		if scan, ok := node.(*logical.CTEScan); ok && !seen[scan.CTE] {
			seen[scan.CTE] = true
			visit(scan.CTE.Node)
			all = append(all, scan.CTE)
		}
		for _, input := range inputs(node) {
			visit(input)
		}
	}
	visit(root)
	return all
}
