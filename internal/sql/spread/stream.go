package spread

import (
	"cmp"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

// inputOf places the input of a node that can work on any share of its rows.
func (p *pass) inputOf(node plan.Node) stream {
	in := p.place(plan.Inputs(node)[0])
	if !plan.CanTravel(node) {
		return p.atHome(in, nil)
	}
	return in
}

func (p *pass) filter(n *plan.Filter) stream {
	s := p.above(p.inputOf(n), n, costOf(n.Condition))
	s.rows = cmp.Or(n.Rows, s.rows*narrowShare)
	return s
}

func (p *pass) project(n *plan.Project) stream {
	s := p.above(p.inputOf(n), n, costOf(n.Exprs...))
	s.split = s.split.through(columnsIn(n.Exprs))
	return s
}

// rowsPerCall is what a set-returning function is taken to yield.
const rowsPerCall = 10

func (p *pass) expand(n *plan.Expand) stream {
	s := p.above(p.inputOf(n), n, rowsPerCall*groupCost)
	s.split, s.rows = s.split.through(n.Columns), s.rows*rowsPerCall
	return s
}

// sort has each node send only its own top rows. Rows are not merged as they come, which would have one sender wait for another.
func (p *pass) sort(n *plan.Sort) stream {
	in, last := p.place(n.Input), n
	if in.isSpread && n.Top > 0 {
		in, last = p.firstRows(p.above(in, n, probeCost), n.Top), changed(n, func(n *plan.Sort) { n.Cutoff = nil })
	}
	s := p.above(p.atHome(in, nil), last, sortCost)
	s.whole = nil // Equal keys may come in any order, which a limit would show.
	return s
}

func (p *pass) limit(n *plan.Limit) stream {
	in := p.place(n.Input)
	if in.isSpread && n.Count >= 0 && n.Count <= math.MaxInt64-n.Offset {
		in = p.firstRows(in, n.Offset+n.Count)
	}
	s := p.above(p.atHome(in, nil), n, 0)
	if s.whole = nil; n.Count >= 0 {
		s.rows = min(s.rows, float64(n.Count))
	}
	return s
}

// firstRows keeps so many of each node's.
func (p *pass) firstRows(s stream, count int64) stream {
	s.node, s.whole, s.rows = &plan.Limit{Input: s.node, Count: count}, nil, min(s.rows, float64(count)*float64(len(p.members)))
	return s
}

func (p *pass) window(n *plan.Window) stream {
	in, all := p.inputOf(n), n.Input.Types()
	var keys []expr.Expr
	for _, column := range n.Partition {
		keys = append(keys, expr.OrderKey(&expr.Column{Index: column, T: all[column]}))
	}
	if n.KeepsOrder {
		keys = nil
	}
	s := p.above(p.together(in, keys, nil), n, sortCost)
	s.whole = nil
	return s
}

// together brings the rows that have equal keys to one node.
func (p *pass) together(s stream, keys []expr.Expr, read []int) stream {
	switch {
	case !s.isSpread:
		return s
	case s.split.among(keys, nil) != nil:
		s.split.rely()
		return s
	case len(keys) > 0 && p.isWorthShuffling(p.rowsOf(s)):
		return p.move(s, plan.Shuffle, keys, read)
	default:
		return p.atHome(s, read)
	}
}

// isWorthShuffling reports whether so many rows would take the home node longer than a further exchange does.
func (p *pass) isWorthShuffling(rows float64) bool {
	return p.Prefer == Shuffling || rows*(groupCost+sendCost) > hopCost
}

// union stays spread if all its inputs are.
func (p *pass) union(n *plan.Union) stream {
	var inputs []stream
	s := stream{node: n, whole: n, travels: true, isSpread: true}
	for _, input := range n.Inputs {
		inputs = append(inputs, p.place(input))
		s.isSpread = s.isSpread && inputs[len(inputs)-1].isSpread
	}
	var nodes []plan.Node
	for _, in := range inputs {
		if !s.isSpread {
			in = p.atHome(in, nil)
		}
		if s, nodes = s.merged(in), append(nodes, in.node); in.whole == nil {
			s.whole = nil
		}
		s.rows += in.rows
	}
	if !slices.Equal(nodes, n.Inputs) {
		s.node = &plan.Union{Inputs: nodes}
	}
	return s
}

// sharedScan leaves shared rows with the planner, since their readers may be in different fragments.
func (p *pass) sharedScan(n *plan.SharedScan) stream {
	if p.shared[n.Shared] == nil {
		p.shared[n.Shared] = n.Shared
		if input := p.atHome(p.place(n.Shared.Input), nil).node; input != n.Shared.Input {
			p.shared[n.Shared] = &plan.Shared{Name: n.Shared.Name, Input: input}
		}
	}
	if p.shared[n.Shared] != n.Shared {
		n = &plan.SharedScan{Shared: p.shared[n.Shared], Columns: n.Columns}
	}
	return stream{node: n, rows: unknownRows}
}

func (p *pass) recursive(n *plan.Recursive) stream {
	seed, repeated := p.atHome(p.place(n.Seed), nil).node, p.repeats
	p.repeats = true
	step := p.atHome(p.place(n.Step), nil).node
	if p.repeats = repeated; seed != n.Seed || step != n.Step {
		n = changed(n, func(n *plan.Recursive) { n.Seed, n.Step = seed, step })
	}
	return stream{node: n, rows: unknownRows}
}
