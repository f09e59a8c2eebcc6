package planner

import (
	"errors"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/exec/exchange"
	"github.com/troupe-db/troupe/internal/sql/plan"
)

const (
	// maxLosses is how often a query starts again because a node has failed it. The pause before that grows by lossPause each time.
	maxLosses = 8
	lossPause = 10 * time.Millisecond
)

// gathering is a query's reading of one exchange, whose fragments the workers run.
type gathering struct {
	node *plan.Exchange
	// pull is the last. isDue says that it has yet to be sent, and isOwed that it has had no answer.
	pull          worker.Pull
	isDue, isOwed bool
	hasEnded      bool
}

// gather asks for the rows that the pipeline is to have.
func (s *statement) gather(node *plan.Exchange) {
	q := s.query
	if q.gathering == nil && !s.startGathering(node) {
		return
	}
	// Only an analysis waits to hear what the others had done by then.
	if q.pipeline.IsSatisfied() && s.analysis == nil {
		s.stopGathering()
		q.pipeline.End()
		s.startLanes()
		return
	}
	g := q.gathering
	g.pull.Number, g.pull.Enough, g.isDue = g.pull.Number+1, q.pipeline.IsSatisfied(), true
	s.pullIfRoom()
}

// pullIfRoom is how a slow client comes to hold up the workers.
func (s *statement) pullIfRoom() {
	if g := s.query.gathering; g != nil && g.isDue && s.query.hasRoom() {
		g.isDue, g.isOwed = false, true
		s.self.Send(s.env.Worker, g.pull)
	}
}

// startGathering returns false if it has ended the statement.
func (s *statement) startGathering(node *plan.Exchange) bool {
	q := s.query
	run := worker.Run{
		ID: worker.ID{Life: q.layout.life, Serial: s.self.Unique()},
		Work: worker.Work{
			Gather: node, Filters: exchange.Sendable(q.pipeline.Filters(), node.Nodes), Members: q.layout.members, Home: q.layout.home,
			Snapshot: s.snapshot.Commit, Skipped: s.skipped, TempFileBytes: s.settings.TempFileBytes(), Analyzes: s.analysis != nil,
		},
		Own: make([]map[catalog.TabletID]tablet.Own, len(q.layout.members)), Progress: s.progress(),
	}
	for _, scan := range plan.Scans(node) {
		if s.isOutdated(scan) {
			s.abort(changedMeanwhile(scan.Table))
			return false
		}
		s.addOwn(run.Own, scan)
	}
	q.gathering = &gathering{node: node, pull: worker.Pull{ID: run.ID, ReplyTo: s.self.PID()}}
	s.self.Send(s.env.Worker, run)
	return true
}

// addOwn gives each node the transaction's writes to the tablets that it reads of a scan.
func (s *statement) addOwn(own []map[catalog.TabletID]tablet.Own, scan *plan.Scan) {
	layout := s.query.layout
	if len(layout.pinned) == 0 {
		return
	}
	add := func(place int, id catalog.TabletID) {
		if layout.pinned[id] {
			if own[place] == nil {
				own[place] = map[catalog.TabletID]tablet.Own{}
			}
			own[place][id] = s.own(id)
		}
	}
	if scan.Deal == nil {
		for _, id := range scan.Tablets(scan.Conditions) {
			add(layout.home, id)
		}
		return
	}
	for i, reader := range scan.Deal.Readers {
		add(int(reader), scan.Deal.Tablets[i])
	}
}

func (s *statement) stopGathering() {
	if q := s.query; q != nil && q.gathering != nil {
		s.self.Send(s.env.Worker, worker.Stop{ID: q.gathering.pull.ID})
		q.gathering = nil
	}
}

// awaitedWave returns the pull that has had no answer, or nil.
func (s *statement) awaitedWave() *worker.Pull {
	if q := s.query; q != nil && q.gathering != nil && q.gathering.isOwed {
		return &q.gathering.pull
	}
	return nil
}

func (p *planner) gathered(m worker.Wave) {
	if s := p.find(func(s *statement) bool { return s.awaitedWave() != nil && s.awaitedWave().ID == m.ID }); s != nil {
		s.takeWave(m)
	}
}

func (s *statement) takeWave(m worker.Wave) {
	q, g := s.query, s.query.gathering
	switch g.isOwed = false; {
	case errors.Is(m.Err, worker.ErrLost) && !q.hasYielded && s.losses < maxLosses:
		s.startAfresh()
		return
	case m.Err != nil:
		s.abort(m.Err)
		return
	}
	if g.hasEnded = m.IsLast; g.hasEnded {
		q.pipeline.End()
	}
	for node, actual := range m.Profile {
		s.analysis.profiler.Add(node, actual)
	}
	q.pipeline.Feed(0, exchange.NewReader(g.node).Scan(m.Parcels))
	s.startLanes()
}

// startAfresh runs the query again, at the same snapshot, on the nodes that are there by then. No lane is running.
func (s *statement) startAfresh() {
	q := s.query
	s.stopGathering()
	if s.query, s.losses = nil, s.losses+1; s.analysis != nil {
		s.analysis.profiler = exec.NewProfiler(s.self.Host.Now)
	}
	s.closeLater(q)
	s.pause(time.Duration(s.losses)*lossPause, func() { s.startQuery(q.layout.root, q.sink) })
}
