package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/vector"
)

// pruner drops the columns that nobody reads, and the nodes that only add such.
type pruner struct {
	*optimizer
	// scans has the new scans of each CTE, and wanted the positions that any of them needs.
	scans  map[*logical.CTE][]*logical.CTEScan
	wanted map[*logical.CTE]set
}

func (o *optimizer) prune(r logical.Relation) logical.Relation {
	p := pruner{o, map[*logical.CTE][]*logical.CTEScan{}, map[*logical.CTE]set{}}
	shared := o.sharedBy(r.Node)
	r = p.relation(r)
	// Each CTE comes after all that read it.
	for _, cte := range slices.Backward(shared) {
		if len(p.scans[cte]) == 0 {
			continue
		}
		cte.Relation = p.relation(logical.Relation{Node: cte.Node, Columns: at(cte.Columns, p.wanted[cte])})
		for _, scan := range p.scans[cte] {
			scan.Columns = at(scan.Columns, p.wanted[cte])
		}
	}
	return r
}

// positionsIn returns where in a list the needed columns are.
func positionsIn(columns []ID, needed set) (positions []int) {
	for i, column := range columns {
		if needed.has(column) {
			positions = append(positions, i)
		}
	}
	return positions
}

type item interface {
	int | *vector.Vector | expr.Aggregate | expr.WindowCall
}

func at[T item](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = items[position]
	}
	return picked
}

func (p pruner) relation(r logical.Relation) logical.Relation {
	return logical.Relation{Node: p.node(r.Node, setOf(r.Columns...)), Columns: r.Columns}
}

// node must ask for no facts of what it returns, as the scans of CTEs are not final yet.
func (p pruner) node(node logical.Node, needed set) logical.Node {
	needed = needed.intersection(p.outputs(node))
	kept := positionsIn(defines(node), needed)
	switch n := node.(type) {
	case *logical.Scan:
		return &logical.Scan{Table: n.Table, Pruned: n.Pruned, Alias: n.Alias, Positions: at(n.Positions, kept), Columns: at(n.Columns, kept), ShowDeleted: n.ShowDeleted}
	case *logical.VirtualScan:
		return &logical.VirtualScan{Table: n.Table, Positions: at(n.Positions, kept), Columns: at(n.Columns, kept)}
	case *logical.Values:
		return &logical.Values{Rows: &vector.Batch{Columns: at(n.Rows.Columns, kept), Len: n.Rows.Len}, Columns: at(n.Columns, kept)}
	case *logical.CTEScan:
		scan := &logical.CTEScan{CTE: n.CTE, Columns: n.Columns}
		p.scans[n.CTE], p.wanted[n.CTE] = append(p.scans[n.CTE], scan), p.wanted[n.CTE].union(kept)
		return scan
	case *logical.SetOp:
		union := &logical.SetOp{All: true, Columns: at(n.Columns, kept)}
		for _, input := range n.Inputs {
			union.Inputs = append(union.Inputs, p.relation(logical.Relation{Node: input.Node, Columns: at(input.Columns, kept)}))
		}
		return union
	case *logical.Join:
		if p.onlyAddsColumns(n) && needed.within(p.outputs(n.Left)) {
			return p.node(n.Left, needed)
		}
		needed = needed.union(p.free(n.Right))
	case *logical.Compute:
		// A volatile call may be there for what it does, as nextval is.
		kept = nil
		for i, e := range n.Exprs {
			if needed.has(n.Columns[i]) || expr.IsVolatile(e) {
				kept = append(kept, i)
			}
		}
		if len(kept) == 0 {
			return p.node(n.Input, needed)
		}
		compute := &logical.Compute{Input: n.Input, Columns: at(n.Columns, kept)}
		for _, i := range kept {
			compute.Exprs = append(compute.Exprs, n.Exprs[i])
		}
		node = compute
	case *logical.Window:
		if len(kept) == 0 {
			return p.node(n.Input, needed)
		}
		node = &logical.Window{Input: n.Input, Partition: n.Partition, Order: n.Order, Calls: at(n.Calls, kept), Columns: at(n.Columns, kept)}
	case *logical.Aggregate:
		if len(kept) == 0 && len(n.Keys) == 0 {
			return logical.OneRow()
		}
		node = &logical.Aggregate{Input: n.Input, Keys: n.Keys, Calls: at(n.Calls, kept), Columns: at(n.Columns, kept)}
	}
	needed = needed.union(reads(node))
	return mapInputs(node, func(input logical.Node) logical.Node { return p.node(input, needed) })
}
