package planner

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
)

// transaction is the writes of one statement.
type transaction struct {
	txn meta.TxnID
	// loader is set until it has had its last word, which goes to afterLoad.
	loader    *actor.PID
	afterLoad func(loader.Loaded)
	// claims are for rows or for passage, and loading is a COPY's against rewrites.
	claims, loading *claims
	// counters are those that the statement takes values from.
	counters  []catalog.ID
	returning *returning

	// commit is set while it is with the publisher. Its success goes to afterCommit.
	commit      *publisher.Commit
	afterCommit func(publisher.Outcome)
	// interruption is a cancel that came while a commit was under way.
	interruption error
	// question numbers the Asks.
	question int
	// durable is set once only the answer to the client is left.
	durable bool
}

func (s *statement) beginTransaction() {
	s.endTransaction()
	s.txn = meta.TxnID(s.env.Loads.Rowsets.NewWriter())
}

// endTransaction leaves to the janitor any file that has not committed.
func (s *statement) endTransaction() {
	if s.txn != 0 {
		s.env.Loads.Rowsets.EndWriter(uint64(s.txn))
		s.txn = 0
	}
}

func (s *statement) define(edits []catalog.Edit) {
	s.beginTransaction()
	var steps []publisher.Step
	for _, edit := range edits {
		steps = append(steps, publisher.Step{Edit: edit})
	}
	s.startCommit(steps, s.committed)
}

// load starts a loader whose rows are the statement's whole effect.
func (s *statement) load(order loader.Order) {
	s.useCounters(order.Table, order.Generate)
	s.startLoader(order, func(m loader.Loaded) {
		s.result.Rows = m.Rows
		s.startCommit(m.Steps, s.committed)
	})
}

func (s *statement) useCounters(table *catalog.Table, columns []int) {
	for _, position := range columns {
		s.counters = append(s.counters, table.Columns[position].Counter.ID)
	}
}

func (s *statement) startLoader(order loader.Order, then func(loader.Loaded)) {
	s.beginTransaction()
	order.Txn, s.afterLoad = s.txn, then
	s.loader = s.self.Spawn("loader", loader.Produce(s.env.Loads, order))
}

func (s *statement) toLoader() sink {
	return sink{
		take: func(batch *vector.Batch) { s.self.Send(s.loader, loader.Rows{Batch: batch}) },
		end:  func() { s.self.Send(s.loader, loader.End{}) },
	}
}

func (s *statement) loaderCredited() {
	if s.query != nil {
		s.credited()
	} else if s.result.Command == "COPY" {
		s.self.Send(s.client, InputCredit{s.Ref})
	}
}

func (s *statement) loaded(m loader.Loaded) {
	if s.loader == nil {
		return
	}
	s.loader = nil
	if m.Err != nil {
		s.abort(m.Err)
		return
	}
	s.afterLoad(m)
}

func (s *statement) startCommit(steps []publisher.Step, then func(publisher.Outcome)) {
	if len(steps) == 0 {
		then(publisher.Outcome{})
		return
	}
	commit := &publisher.Commit{Txn: s.txn, Steps: steps, ReplyTo: s.self.PID()}
	for i := range steps {
		steps[i].Txn, steps[i].Grant = s.txn, s.claims.grant(steps[i].Tablet)
	}
	for _, id := range s.counters {
		commit.Counters = append(commit.Counters, meta.Counter{ID: id, Used: s.env.Loads.Counters.Used(id)})
	}
	s.afterCommit = then
	s.sendCommit(commit)
}

func (s *statement) sendCommit(commit *publisher.Commit) {
	s.commit = commit
	s.self.Send(s.env.Publisher, *commit)
}

// askOutcome does not simply repeat the Commit: a refusal may be on its way,
// and the repeat could then commit what the client was told had failed.
func (s *statement) askOutcome() {
	s.question++
	s.self.Send(s.env.Publisher, publisher.Ask{Txn: s.txn, Since: s.snapshot.Commit, Question: s.question, ReplyTo: s.self.PID()})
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
	if commit == nil {
		return
	}
	// An Ask that is under way is about the sending that has just ended.
	s.commit = nil
	s.question++
	switch {
	case errors.Is(m.Err, tablet.ErrClaimed):
		s.awaitPassage(commit.Steps, func() { s.sendCommit(commit) })
	case m.Err != nil:
		s.abort(m.Err)
	default:
		s.afterCommit(m)
	}
}

// committed frees what others may be waiting for, and then answers the client.
func (s *statement) committed(m publisher.Outcome) {
	s.durable = true
	s.letGo()
	s.releaseSnapshot()
	if m.Edited != nil {
		s.result.Notices = append(s.result.Notices, m.Edited.Notices...)
	}
	if m.Delay == 0 {
		s.acknowledge()
		return
	}
	s.jobs++
	s.self.After(m.Delay, jobEvent{s, offloaded{next: s.acknowledge}})
}

func (s *statement) acknowledge() {
	switch {
	case s.analysis != nil:
		s.report()
	case s.returning != nil:
		s.tellBegun(Begun{Columns: s.returning.columns, Committed: true})
		s.sendReturned()
	default:
		s.end(Ended{})
	}
}
