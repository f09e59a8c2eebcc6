package planner

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/spread"
	"github.com/troupe-db/troupe/storage/replica"
)

// layout is a plan as the nodes of a cluster share it.
type layout struct {
	// root is the plan as it was bound, and spread has its exchanges, if it has any.
	root, spread plan.Node
	// members take part. home is the place of this node, and life its life.
	members []replica.Member
	home    int
	life    replica.Life
	// pinned are the tablets that the transaction has written.
	pinned map[catalog.TabletID]bool
}

// spreader returns a function, for the pool, that lays plans out on the nodes that are there now.
func (s *statement) spreader() func(plan.Node) *layout {
	view, env, pinned := s.env.Seat.View(), s.env, map[catalog.TabletID]bool{}
	for id := range s.txn.written {
		if len(s.txn.own(id, s.sees).Writes) > 0 {
			pinned[id] = true
		}
	}
	for id := range s.unfinished {
		pinned[id] = true
	}
	return func(root plan.Node) *layout {
		l := &layout{root: root, spread: root, life: view.Life, pinned: pinned}
		nodes := slices.DeleteFunc(view.Present(), func(m *replica.Member) bool { return m.Life == 0 || m.Leaving && m.ID != view.Self })
		places := make(map[replica.NodeID]int, len(nodes))
		for place, m := range nodes {
			places[m.ID] = place
		}
		home, isPresent := places[view.Self]
		if !isPresent || view.Life == 0 {
			return l
		}
		owner := func(id catalog.TabletID) int {
			if place, isThere := places[view.Group(id).Owner]; isThere {
				return place
			}
			return home
		}
		laid := spread.Over(root, spread.Placement{Nodes: len(nodes), Home: home, Owner: owner, Stored: env.Meta.Stored, Pinned: pinned}, env.Spread)
		for _, place := range laid.Nodes {
			l.members = append(l.members, *nodes[place])
		}
		l.spread, l.home = laid.Root, slices.Index(laid.Nodes, home)
		return l
	}
}

// spreadQuery starts a query of tables in a cluster.
func (s *statement) spreadQuery(root plan.Node, to sink) {
	var l *layout
	layOut := s.spreader()
	s.offload(func() error {
		l = layOut(root)
		return nil
	}, func() {
		if s.analysis != nil {
			s.analysis.spread[root] = l.spread
		}
		s.runQuery(l.spread, to, l)
	})
}

// isLarge reports whether nodes may share a scan of a table.
func (e *Env) isLarge(table *catalog.Table) bool {
	return e.Meta.StoredBytes(table.Partitions) >= e.Spread.LeastBytes
}

// explainer returns the Spread of a bind.Env. An analysis shows the plan that has run.
func (s *statement) explainer(parsed parse.Statement) func(plan.Node) plan.Node {
	if _, explains := parsed.(*parse.Explain); !explains || s.env.Seat == nil {
		return nil
	}
	layOut := s.spreader()
	return func(root plan.Node) plan.Node {
		if s.analysis != nil && s.analysis.spread[root] != nil {
			return s.analysis.spread[root]
		}
		return layOut(root).spread
	}
}
