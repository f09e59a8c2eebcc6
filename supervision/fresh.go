package supervision

import (
	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

var errLeaving = sqlerr.New(sqlerr.CannotConnectNow, "this node is leaving the cluster").WithHint("Use another node.")

// freshen comes before a statement. In a cluster it waits until the node's snapshot has every commit that the statement must see.
func (s *Session) freshen(statement parse.Statement) error {
	seat := s.node.seat
	if seat == nil {
		return nil
	}
	switch statement := statement.(type) {
	case *parse.Transaction, *parse.Show:
		// They read nothing, and a client must be able to roll back whatever the state of the cluster.
		return nil
	case *parse.Set:
		if statement.Name.Text == "max_staleness" {
			return nil
		}
	case *parse.Select, *parse.ShowNodes:
		if seat.IsFresh(s.settings.MaxStaleness()) && !s.hasLapsed() {
			return nil
		}
	}
	if s.node.isLeaving() && s.standing.Status == planner.Idle {
		return errLeaving
	}
	return s.catchUp()
}

// catchUp is the node's CatchUp, for a session whose portals may be sending rows.
func (s *Session) catchUp() error {
	if s.node.seat == nil {
		return nil
	}
	s.caughtUp = cluster.Answer{ID: s.caughtUp.ID + 1}
	s.awaitsAnswer = true
	incarnation, wasOpen := s.last.Incarnation, s.standing.Status != planner.Idle
	s.node.tree.Send(s.node.seat.PID(), cluster.Await{ID: s.caughtUp.ID, What: cluster.CatchUp, ReplyTo: s.inbox.PID()})
	s.await(func() bool { return s.gone != nil || !s.awaitsAnswer && !s.hasLapsed() })
	if s.gone != nil {
		return s.gone
	} else if wasOpen && s.last.Incarnation != incarnation { // The planner has lost the transaction, and no statement was running to say so.
		return errRestarted
	}
	return s.caughtUp.Err
}

// hasLapsed ends a session that was begun in an earlier life of the node. What it reads may have been reclaimed since.
func (s *Session) hasLapsed() bool {
	if s.node.seat == nil || s.node.rowsets.Writing(uint64(s.connection)) {
		return false
	}
	s.Terminate(s.node.endOfLife())
	return true
}

// doubt follows a statement's error. Files seem to be missing to a node that has yet to hear that its life has ended.
func (s *Session) doubt(m *planner.Ended) {
	if s.node.seat == nil || !sqlerr.Is(m.Err, sqlerr.DataCorrupted) {
		return
	}
	if err := s.node.CatchUp(); s.hasLapsed() {
		m.Err = errLapsed
	} else if err != nil {
		m.Err = err
	}
}
