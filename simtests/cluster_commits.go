package simtests

import (
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/storage/meta"
)

// ledger follows the commits of a cluster. Each takes effect when the first node applies it, as every later read index is past it.
type ledger struct {
	last    meta.CommitNumber
	moments map[meta.TxnID]int64
	// skipped is the last moment at which a node was found to have commits that none was seen to apply, as after a restart.
	skipped int64
}

func (s *simulation) watchCommits(m *machine) {
	c, store := &s.cluster.commits, m.meta()
	if records := store.Records(); records != m.records {
		m.records = records
		s.watchBuilds()
		recent, from := store.Recent()
		if from > c.last+1 {
			c.last, c.skipped = from-1, s.world.Tick()
		}
		for _, outcome := range recent {
			if outcome.Number > c.last {
				c.last, c.moments[outcome.Txn] = outcome.Number, s.world.Tick()
			}
		}
	}
}

// momentsOf returns when those of a statement's transactions took effect that have, unless some may have done so unseen.
func (c *ledger) momentsOf(d *doubt) (moments []int64, areKnown bool) {
	for _, txn := range d.txns {
		if moment := c.moments[txn]; moment > d.Begin {
			moments = append(moments, moment)
		}
	}
	return moments, c.skipped < d.Begin
}

// cannotCommit reports whether a statement that its client has given up is sure to commit before any that begins now, or never.
// Unlike a lone node, a leader may take its commit until it has heard that its writer has ended.
func (s *simulation) cannotCommit(d *doubt) bool {
	isUnsent := s.world.Awaits(func(e *world.Event) bool {
		_, isCommit := e.Message.(publisher.Commit)
		return isCommit && e.Sender() == d.planner
	})
	return !isUnsent && !slices.ContainsFunc(s.upMachines(), func(m *machine) bool {
		_, writers := m.node.Stores()
		return slices.ContainsFunc(d.txns, func(txn meta.TxnID) bool { return writers.Writing(uint64(txn)) })
	})
}
