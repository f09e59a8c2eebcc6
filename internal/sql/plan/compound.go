package plan

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

// Union yields the rows of each input in turn. The inputs have equal types.
type Union struct{ Inputs []Node }

// Shared is rows that several SharedScans read. They are computed when the first asks for
// them, and again only if Input reads the WorkScan of a Recursive that has since moved on.
type Shared struct {
	Name  string
	Input Node
}

// SharedScan yields some columns of shared rows, in their order if they have one.
type SharedScan struct {
	Shared  *Shared
	Columns []int
}

// WorkTable stands, by its address, for the rows that the last round of a Recursive yielded.
type WorkTable struct {
	Name    string
	Columns []types.Type
}

// Recursive yields the rows of Seed, and then those of Step until it has no more.
type Recursive struct {
	Table      *WorkTable
	Seed, Step Node
	// Distinct, if set, drops each row whose Keys an earlier row has had. They have plain types.
	Distinct bool
	Keys     []expr.Expr
}

// WorkScan reads a WorkTable, within the Step of its Recursive.
type WorkScan struct{ Table *WorkTable }

// Expand yields, for each input row, the rows of its calls side by side: as
// many as the longest has, with NULLs for the calls that have ended.
type Expand struct {
	Input Node
	Calls []expr.SetCall
	// Columns are those of Input to yield. The calls' columns follow.
	Columns []int
	// Ordinality adds a last column, which counts from 1 for each input row.
	Ordinality bool
}

// Window yields each input row with a further column for each call. Its keys may be of any comparable type.
type Window struct {
	Input     Node
	Partition []int
	Order     []SortKey
	Calls     []expr.WindowCall
	// KeepsOrder asks for each partition's rows one after another, on one lane.
	KeepsOrder bool
}

// Types implements Node.
func (n *Union) Types() []types.Type { return n.Inputs[0].Types() }

// Types implements Node.
func (n *SharedScan) Types() []types.Type { return picked(n.Shared.Input.Types(), n.Columns) }

// Types implements Node.
func (n *Recursive) Types() []types.Type { return n.Table.Columns }

// Types implements Node.
func (n *WorkScan) Types() []types.Type { return n.Table.Columns }

// Types implements Node.
func (n *Expand) Types() []types.Type {
	out := picked(n.Input.Types(), n.Columns)
	for _, call := range n.Calls {
		out = append(out, call.Columns...)
	}
	if n.Ordinality {
		out = append(out, types.Of(types.BigInt))
	}
	return out
}

// Types implements Node.
func (n *Window) Types() []types.Type {
	out := slices.Clone(n.Input.Types())
	for _, call := range n.Calls {
		out = append(out, call.Result)
	}
	return out
}

// Inputs returns the nodes that a node reads. A SharedScan's is also that of others.
func Inputs(node Node) []Node {
	switch n := node.(type) {
	case *Scan, *SystemScan, *VirtualScan, *Values, *WorkScan:
		return nil
	case *Filter:
		return []Node{n.Input}
	case *Project:
		return []Node{n.Input}
	case *Aggregate:
		return []Node{n.Input}
	case *Sort:
		return []Node{n.Input}
	case *Match:
		return []Node{n.Input}
	case *Limit:
		return []Node{n.Input}
	case *Expand:
		return []Node{n.Input}
	case *Window:
		return []Node{n.Input}
	case *Exchange:
		return []Node{n.Input}
	case *Join:
		return []Node{n.Probe, n.Build}
	case *Union:
		return n.Inputs
	case *SharedScan:
		return []Node{n.Shared.Input}
	case *Recursive:
		return []Node{n.Seed, n.Step}
	default:
		panic(fmt.Sprintf("plan: unhandled node %T", node))
	}
}
