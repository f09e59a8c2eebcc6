package planner

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
)

// transaction is the writes of one statement.
type transaction struct {
	txn meta.TxnID
	// loader is set until it has had its last word.
	loader *actor.PID
	// commit is set once it has been sent.
	commit *publisher.Commit
	// question numbers the Asks.
	question int
}

func (s *statement) beginTransaction() { s.txn = meta.TxnID(s.env.Loads.Rowsets.NewWriter()) }

func (s *statement) define(b *bind.Define) {
	s.beginTransaction()
	var steps []publisher.Step
	for _, edit := range b.Edits {
		steps = append(steps, publisher.Step{Edit: edit})
	}
	s.startCommit(steps)
}

func (s *statement) startLoader(table *catalog.Table, copying *bind.CopyFrom) {
	s.beginTransaction()
	s.loader = s.self.Spawn("loader", loader.Produce(s.env.Loads, loader.Load{Txn: s.txn, Table: table, Copy: copying}))
}

func (s *statement) insert(b *bind.Insert) {
	s.startLoader(b.Table, nil)
	// A few constant rows need no pipeline.
	if values, isValues := b.Plan.(*plan.Values); isValues && values.Rows.Len <= vector.BatchRows {
		s.self.Send(s.loader, loader.Rows{Batch: values.Rows})
		s.self.Send(s.loader, loader.End{})
		return
	}
	s.startQuery(b.Plan)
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
	s.result.Rows = m.Rows
	s.startCommit(m.Steps)
}

func (s *statement) startCommit(steps []publisher.Step) {
	if len(steps) == 0 {
		s.end(Ended{})
		return
	}
	s.commit = &publisher.Commit{Txn: s.txn, Steps: steps, ReplyTo: s.self.PID()}
	s.self.Send(s.env.Publisher, *s.commit)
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
		loader.Abandon(s.self, s.env.Loads, loader.Loaded{Txn: s.txn, Steps: s.commit.Steps})
		s.end(Ended{Err: sqlerr.New(sqlerr.InternalError, "the publisher keeps failing; the server's log has the cause")})
		return
	}
	s.self.Send(s.env.Publisher, *s.commit)
}
