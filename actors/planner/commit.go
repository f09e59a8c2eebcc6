package planner

import (
	"errors"
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// committer is a statement's dealings with the publisher.
type committer struct {
	// commit is set while it is with the publisher. Its success goes to afterCommit.
	commit      *publisher.Commit
	afterCommit func(publisher.Outcome)
	// since is a commit number from before it was sent.
	since meta.CommitNumber
	// unedited is the catalog at that commit.
	unedited *catalog.Catalog
	// endWait, unless nil, takes the error that ends a wait after the commit.
	endWait func(error)
	// beforePassage is below the ids of the claims that it has waited with, or 0.
	beforePassage tablet.ClaimID
	// yields counts how often it has given up claims to end a deadlock.
	yields int
	// interruption is a cancel that came while a commit was under way.
	interruption error
	// question numbers the Asks.
	question int
}

// finish makes the statement's steps its transaction's, and answers the client. If the statement is alone, it commits first.
func (s *statement) finish(steps []publisher.Step) {
	if s.sleeper.isAsleep() { // A constraint has slept in a loader's job.
		s.pause(0, func() { s.finish(steps) })
		return
	}
	join := func(steps []publisher.Step) {
		switch err := s.txn.add(steps, s.claimed); {
		case err != nil:
			s.abort(err)
		case s.alone():
			s.commitTransaction(s.committed)
		default:
			s.keepRowIDs(steps)
			s.done = true
			s.acknowledge()
		}
	}
	if s.alone() {
		join(steps)
	} else {
		s.tryKeys(steps, func() { s.fixEdits(steps, join) })
	}
}

// keepRowIDs holds the statement's snapshot if its steps mark rows by id, so that tablets can follow those through swaps.
func (s *statement) keepRowIDs(steps []publisher.Step) {
	if s.txn.snapshot == nil && slices.ContainsFunc(steps, func(step publisher.Step) bool { return len(step.Deletes) > 0 }) {
		s.txn.snapshot = s.snapshot.Retain()
	}
}

// tryKeys finds a duplicate key now, and not only at commit. A load of files into a table that was untouched has done so itself.
func (s *statement) tryKeys(steps []publisher.Step, then func()) {
	var tries []tablet.Try
	for _, step := range steps {
		if step.MustBeNew && step.Table.Base == 0 && (meta.IsSmall(step.Segments) || s.txn.hasWritten(step.Table)) {
			own := s.own(step.Tablet)
			own.Writes, own.Claimed = append(own.Writes, step.Write.Write), own.Claimed && s.claimed
			tries = append(tries, tablet.Try{Address: step.Address, Snapshot: s.snapshot.Commit, Own: own, ReplyTo: s.self.PID()})
		}
	}
	askEach(s, len(tries), func(i int, id uint64) tabletRequest {
		try := tries[i]
		try.ID = id
		return tabletRequest{try.Tablet, try}
	}, checked, then)
}

func (s *statement) commitTransaction(then func(publisher.Outcome)) {
	t := s.txn
	s.sealAll(func() {
		if t.label == nil && t.advance == nil && len(t.steps) == 0 {
			then(publisher.Outcome{})
			return
		}
		commit := &publisher.Commit{Txn: t.txnID(), Steps: t.steps, Label: t.label, Act: t.act, Advance: t.advance, NeedsColumns: s.replaces}
		if s.alone() && s.rerun != nil && s.builder == nil {
			commit.BoundIn = s.catalog
		}
		s.commitWithMoves(commit, then)
	})
}

func (s *statement) startCommit(commit *publisher.Commit, then func(publisher.Outcome)) {
	// The statement's own snapshot may be a long transaction's, and older than all that the publisher remembers.
	current := s.env.Snapshots.Acquire()
	defer current.Release()
	commit.ReplyTo, s.afterCommit, s.since, s.unedited = s.self.PID(), then, current.Commit, current.Catalog
	s.sendCommit(commit)
}

func (s *statement) sendCommit(commit *publisher.Commit) {
	s.commit, commit.Sending = commit, s.self.Unique()
	if s.activity != nil {
		s.activity.ShowCommit()
	}
	s.self.Pass(s.env.Publisher, *commit)
}

// askOutcome does not simply repeat the Commit: a refusal may be on its way,
// and the repeat could then commit what the client was told had failed.
func (s *statement) askOutcome() {
	s.question++
	s.self.Send(s.env.Publisher, publisher.Ask{Txn: s.commit.Txn, Since: s.since, Sending: s.commit.Sending, Question: s.question, ReplyTo: s.self.PID()})
}

func (s *statement) lost(m publisher.Lost) {
	if m.Question != s.question {
		return
	}
	if s.restarts++; s.restarts > maxRestarts {
		s.end(Ended{Err: sqlerr.New(sqlerr.InternalError, "the publisher keeps failing; the server's log has the cause")})
		return
	}
	s.sendCommit(s.commit)
}

func (s *statement) settled(m publisher.Outcome) {
	commit := s.commit
	// An Ask that is under way is about the sending that has just ended.
	s.commit = nil
	s.question++
	_, isStale := m.Err.(publisher.Stale)
	switch {
	case (isStale || errors.Is(m.Err, tablet.ErrClaimed)) && s.interruption != nil:
		s.abort(s.interruption)
	case s.builder != nil && s.interruption == nil && s.builder.overcomes(m.Err):
	case errors.Is(m.Err, tablet.ErrClaimed):
		s.awaitPassage(commit.Steps, func() { s.sendCommit(commit) })
	case sqlerr.Is(m.Err, sqlerr.UndefinedTable) && s.rerun != nil && s.interruption == nil: // Another table may have the name by now.
		s.startOver()
	case m.Err != nil:
		s.abort(m.Err)
	default:
		s.afterCommit(m)
	}
}

// committed frees what others may be waiting for, and then answers the client.
func (s *statement) committed(m publisher.Outcome) {
	s.done = true
	s.txn.end()
	s.releaseSnapshot()
	if m.Edited != nil && s.alone() {
		s.result.Notices = append(s.result.Notices, m.Edited.Notices...)
	}
	switch tables := s.newlyIndexed(m.Edited); {
	case len(tables) > 0:
		s.awaitStructures(tables)
	case m.Delay > 0:
		s.pause(m.Delay, s.acknowledge)
	default:
		s.acknowledge()
	}
}

func (s *statement) acknowledge() {
	switch {
	case s.analysis != nil:
		s.report()
	case s.returning != nil:
		s.tellBegun(Begun{Columns: s.returning.columns, Committed: s.alone()})
		s.sendReturned()
	default:
		s.end(Ended{})
	}
}
