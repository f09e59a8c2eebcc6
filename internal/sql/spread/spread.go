// Package spread puts exchanges into a plan, so that the nodes of a cluster share its work.
//
// It goes from the scans up, and keeps rows where they are for as long as it can. A large scan
// is dealt out among the nodes. Joins, aggregates and windows run there too, once the rows
// that must meet have been brought together in the cheapest way. All else runs on the
// home node, which is the planner's. Rows that are there keep their order, and leave only as a join's build side.
//
// Any node can read any tablet, but for those that the transaction has written. So no result depends on who owns what.
package spread

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// Placement is the cluster as the pass sees it. Nodes are numbered from 0, alike on every node.
type Placement struct {
	Nodes, Home int
	Owner       func(catalog.TabletID) int
	// Stored returns about how much room a tablet takes, and whether it was ever written.
	Stored func(catalog.TabletID) (sizeBytes int64, isWritten bool)
	// Pinned are the tablets that the transaction has written, which only their owners can read.
	Pinned map[catalog.TabletID]bool
}

// Limits steer the pass. None changes a result.
type Limits struct {
	// LeastBytes is the least that a scan's tablets must store for nodes to share it. With 0 they do even where it does not pay.
	LeastBytes int64
	// Prefer is used wherever it can be.
	Prefer Strategy
}

// Strategy is a way to bring together the rows of a join.
type Strategy uint8

// The strategies. Shuffling also holds for the groups of an aggregate.
const (
	Cheapest Strategy = iota
	// Replicating has each node compute all of the build side.
	Replicating
	// ReplicatingProbe has each node compute all of the probe side, for its own share of the build side.
	ReplicatingProbe
	Broadcasting
	Shuffling
	// gathering joins on the home node.
	gathering
)

// Plan is a plan whose exchanges and deals number only the nodes that take part.
type Plan struct {
	Root plan.Node
	// Nodes ascend, and are those of the Placement. They are nil if Root has no exchange.
	Nodes []int
}

// Over returns a plan that yields the same rows. It changes none of root's nodes, and keeps those that it can.
func Over(root plan.Node, cluster Placement, limits Limits) Plan {
	p := &pass{Limits: limits, cluster: cluster, surveys: map[*plan.Scan]*survey{}, shared: map[*plan.Shared]*plan.Shared{}, passing: map[*plan.RuntimeFilter]float64{}}
	if p.enlist(plan.Scans(root)); len(p.members) < 2 {
		return Plan{Root: root}
	}
	spread := p.atHome(p.place(root), nil).node
	if spread == root {
		return Plan{Root: root}
	}
	for _, d := range p.drafts {
		d.scan.Deal = p.deal(d)
	}
	return Plan{spread, p.members}
}

type pass struct {
	Limits
	cluster Placement
	// members are the nodes that take part.
	members []int
	surveys map[*plan.Scan]*survey
	drafts  []draft
	shared  map[*plan.Shared]*plan.Shared
	// passing estimates, for each join's filter, the share of rows that it lets through.
	passing map[*plan.RuntimeFilter]float64
	// repeats is set within the step of a recursion, where an exchange would cost its messages in every round.
	repeats bool
}

// stream is a node's rows, and what is known of them.
type stream struct {
	node plan.Node
	// isSpread says that each node has a share of them. Otherwise the home node has all.
	isSpread bool
	split    split
	// travels says that a worker can run all of node. It is true of every stream that is spread.
	travels bool
	// whole, unless nil, has no exchange, and gives all the rows, the same ones, on any node.
	whole plan.Node

	// rows is an estimate that leaves out filters: those of joins above, on scans beneath.
	rows    float64
	filters []*plan.RuntimeFilter
	// cost is about how many nanoseconds node takes, and wholeCost whole. Of that, no filter saves searchCost.
	cost, wholeCost, searchCost float64
	// inlets are the exchanges that its fragment reads.
	inlets []*plan.Exchange
}

func (p *pass) place(node plan.Node) stream {
	switch n := node.(type) {
	case *plan.Scan:
		return p.scan(n)
	case *plan.Values:
		return stream{node: n, whole: n, travels: true, rows: float64(n.Rows.Len)}
	case *plan.Filter:
		return p.filter(n)
	case *plan.Project:
		return p.project(n)
	case *plan.Expand:
		return p.expand(n)
	case *plan.Aggregate:
		return p.aggregate(n)
	case *plan.Window:
		return p.window(n)
	case *plan.Sort:
		return p.sort(n)
	case *plan.Limit:
		return p.limit(n)
	case *plan.Match:
		in := p.atHome(p.place(n.Input), nil)
		in.split = split{}
		return p.above(in, n, 0)
	case *plan.Union:
		return p.union(n)
	case *plan.Join:
		return p.join(n)
	case *plan.SharedScan:
		return p.sharedScan(n)
	case *plan.Recursive:
		return p.recursive(n)
	default:
		return stream{node: n, rows: unknownRows}
	}
}

// above returns the stream of a node that has one input, which is where the node is to run. It keeps the input's split and rows.
func (p *pass) above(in stream, node plan.Node, rowCost float64) stream {
	out := in
	out.node, out.travels, out.whole = withInput(node, in.node), in.travels && plan.CanTravel(node), nil
	if in.whole != nil && out.travels {
		out.whole = node
	}
	p.spend(&out, rowCost*p.rowsOf(in))
	return out
}

// withInput returns node itself if that is its input already.
func withInput(node, input plan.Node) plan.Node {
	if plan.Inputs(node)[0] == input {
		return node
	}
	switch n := node.(type) {
	case *plan.Filter:
		return changed(n, func(n *plan.Filter) { n.Input = input })
	case *plan.Project:
		return changed(n, func(n *plan.Project) { n.Input = input })
	case *plan.Expand:
		return changed(n, func(n *plan.Expand) { n.Input = input })
	case *plan.Aggregate:
		return changed(n, func(n *plan.Aggregate) { n.Input = input })
	case *plan.Window:
		return changed(n, func(n *plan.Window) { n.Input = input })
	case *plan.Match:
		return changed(n, func(n *plan.Match) { n.Input = input })
	case *plan.Sort:
		return changed(n, func(n *plan.Sort) { n.Input = input })
	default:
		return changed(n.(*plan.Limit), func(n *plan.Limit) { n.Input = input })
	}
}

// changed returns a copy with a change.
func changed[T any](original *T, change func(*T)) *T {
	copied := *original
	change(&copied)
	return &copied
}

// atHome brings rows to the home node. Only the columns that are read need come, and nil stands for all.
func (p *pass) atHome(s stream, read []int) stream {
	switch {
	case !s.isSpread:
		return s
	case s.whole != nil && p.LeastBytes > 0 && s.wholeCost < s.cost+p.moveCost(s, plan.Gather, read):
		return s.replicated()
	default:
		return p.move(s, plan.Gather, nil, read)
	}
}

// replicated returns the stream as any node can compute it by itself.
func (s stream) replicated() stream {
	return stream{node: s.whole, whole: s.whole, travels: true, rows: s.rows, filters: s.filters, cost: s.wholeCost, wholeCost: s.wholeCost, searchCost: s.searchCost}
}

// merged adds to s what it inherits from a further input.
func (s stream) merged(other stream) stream {
	s.travels, s.inlets = s.travels && other.travels, slices.Concat(s.inlets, other.inlets)
	s.cost, s.wholeCost, s.searchCost = s.cost+other.cost, s.wholeCost+other.wholeCost, s.searchCost+other.wholeCost
	s.filters = slices.Clip(s.filters)
	for _, f := range other.filters {
		if !slices.Contains(s.filters, f) {
			s.filters = append(s.filters, f)
		}
	}
	return s
}
