package plan

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

// Route says where an Exchange sends a row. The home node is that of the planner.
type Route uint8

// The routes.
const (
	// Gather sends every row to the home node.
	Gather Route = iota
	// Broadcast sends every row to every node.
	Broadcast
	// Shuffle sends rows that have equal keys to the same node.
	Shuffle
)

// Exchange yields, in no order, the rows that nodes send to this one. Its Input, down
// to any further exchanges, is a fragment: a plan that each node runs by itself.
type Exchange struct {
	Input Node
	Route Route
	// Nodes counts those that take part in the query. With Lone, only the home node runs Input.
	Nodes int
	Lone  bool
	// Keys are those of a Shuffle, and have plain types.
	Keys []expr.Expr
	// Columns are the positions of those that travel, ascending. The others arrive as NULLs.
	Columns []int
	// Filters are made by joins above, for scans beneath.
	Filters []*RuntimeFilter
	// Unites says that each receiver's filters have only its own share of the keys.
	Unites bool
}

// Types implements Node.
func (n *Exchange) Types() []types.Type { return n.Input.Types() }

// Deal shares a Scan's rows out among nodes.
type Deal struct {
	// Tablets ascend, and are all that can have a row for the scan.
	Tablets []catalog.TabletID
	// Readers has the node that reads each, unless they are read InStripes.
	Readers []int32
	Rule    DealRule
}

// DealRule is how a Deal was made, as EXPLAIN says it.
type DealRule string

// The rules.
const (
	ByOwner DealRule = "by owner"
	// ByBucket is relied on by a join, an aggregate or a window above.
	ByBucket DealRule = "by bucket"
	// InStripes has every node read a share of each tablet.
	InStripes DealRule = "in stripes"
)

// Phase is the part of an Aggregate's work that a node does.
type Phase uint8

// The phases.
const (
	Whole Phase = iota
	// Partial yields each group's keys, and then its States.
	Partial
	// Final reads what its Partial yields, and has the same Keys and Aggregates.
	Final
)

// InputsInTurn is Inputs in the order that they run.
func InputsInTurn(node Node) []Node {
	if n, isJoin := node.(*Join); isJoin {
		return []Node{n.Build, n.Probe}
	}
	return Inputs(node)
}

// Nodes returns all of a plan that shares no rows, each before its InputsInTurn.
func Nodes(root Node) []Node { return appendNodes(nil, root) }

func appendNodes(all []Node, node Node) []Node {
	all = append(all, node)
	for _, input := range InputsInTurn(node) {
		all = appendNodes(all, input)
	}
	return all
}

func describeExchange(d *description, n *Exchange) {
	switch {
	case n.Route == Gather:
		d.Title = fmt.Sprintf("Gather from %d nodes", n.Nodes)
	case n.Route == Broadcast:
		d.Title = fmt.Sprintf("Broadcast to %d nodes", n.Nodes)
	default:
		d.Title = fmt.Sprintf("Shuffle to %d nodes", n.Nodes)
	}
	if n.Lone {
		d.Title += " from one"
	}
	d.List("Shuffle Key", formatAll(n.Keys, d.names), ", ")
}
