package planner

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/settings"
)

// statement is one statement, from its request until its last job has returned.
type statement struct {
	*planner
	Ref
	snapshot *publisher.Snapshot
	settings *settings.Settings

	// query is set if the statement reads, and transaction if it writes.
	query *query
	transaction
	result Result

	jobs int
	// restarts counts how often the statement has had to ask again.
	restarts int
	ended    bool
}

// jobEvent is the end of one of a statement's jobs.
type jobEvent struct {
	statement *statement
	event     host.Message
}

type bound struct {
	statement bind.Statement
	err       error
}

func (p *planner) begin(ref Ref, current *settings.Settings) (*statement, bind.Env) {
	s := &statement{planner: p, Ref: ref, snapshot: p.env.Snapshots.Acquire(), settings: current}
	p.statements = append(p.statements, s)
	return s, bind.Env{Catalog: s.snapshot.Catalog, Settings: current, Now: p.self.Now()}
}

func (p *planner) describe(m Describe) {
	if m.Incarnation != p.incarnation {
		return
	}
	s, env := p.begin(m.Ref, m.Settings)
	s.compute(func() host.Message {
		description, err := bind.Describe(m.Statement, env, m.Declared)
		return Ended{Description: description, Err: err}
	})
}

func (p *planner) execute(m Execute) {
	if m.Incarnation != p.incarnation {
		return
	}
	s, env := p.begin(m.Ref, m.Settings)
	s.compute(func() host.Message {
		statement, err := bind.Bind(m.Statement, env, m.Params)
		return bound{statement, err}
	})
}

func (s *statement) compute(job host.Job) {
	s.jobs++
	s.self.Compute(func() host.Message {
		if event := job(); event != nil {
			return jobEvent{s, event}
		}
		return nil
	})
}

func (s *statement) jobEnded(event host.Message) {
	s.jobs--
	if s.ended {
		s.retireIfQuiet()
		return
	}
	switch m := event.(type) {
	case Ended:
		s.end(m)
	case bound:
		s.run(m)
	case laneYielded:
		s.laneYielded(m)
	}
}

func (s *statement) run(m bound) {
	switch b := m.statement.(type) {
	case nil:
		s.end(Ended{Err: m.err})
	case *bind.Query:
		s.result = Result{Command: b.Tag, Counted: b.Tag == "SELECT"}
		s.self.Send(s.client, Begun{Ref: s.Ref, Columns: append([]bind.Column{}, b.Columns...)})
		s.startQuery(b.Plan)
	case *bind.CopyTo:
		s.result = Result{Command: "COPY", Counted: true}
		s.self.Send(s.client, Begun{Ref: s.Ref, Columns: append([]bind.Column{}, b.Query.Columns...), CopyOut: &b.Options})
		s.startQuery(b.Query.Plan)
	case *bind.Insert:
		s.result = Result{Command: "INSERT 0", Counted: true}
		s.insert(b)
	case *bind.CopyFrom:
		s.result = Result{Command: "COPY", Counted: true}
		s.startLoader(b.Table, b)
		s.self.Send(s.client, Begun{Ref: s.Ref, CopyInFields: len(b.Fields)})
	case *bind.Define:
		s.result = Result{Command: b.Tag, Notices: b.Notices}
		s.define(b)
	case *bind.Set:
		s.result = Result{Command: b.Tag}
		s.end(Ended{Settings: b.Settings})
	default:
		panic(fmt.Sprintf("planner: unhandled statement %T", b))
	}
}

// abort fails the statement, unless its outcome is already up to the publisher.
func (s *statement) abort(err error) {
	if !s.ended && s.commit == nil {
		s.end(Ended{Err: err})
	}
}

func (s *statement) end(last Ended) {
	s.ended = true
	if s.query != nil {
		s.query.stopped.Store(true)
	}
	if s.loader != nil {
		s.self.Stop(s.loader)
	}
	if last.Ref = s.Ref; last.Err == nil {
		last.Result = s.result
	}
	s.retireIfQuiet()
	s.self.Send(s.client, last)
}

// retireIfQuiet lets go of an ended statement's snapshot and memory once no job can be using them.
func (s *statement) retireIfQuiet() {
	if s.jobs == 0 {
		s.statements = slices.DeleteFunc(s.statements, func(other *statement) bool { return other == s })
		s.release()
	}
}

func (s *statement) release() {
	if s.query != nil {
		s.env.Pipelines.Remove(s.query.pipelineID)
		s.query.account.Close()
	}
	s.snapshot.Release()
}

// askAgain repeats the requests that a restart may have lost.
func (s *statement) askAgain() {
	switch {
	case s.ended:
	case s.commit != nil:
		s.askOutcome()
	case s.query != nil:
		s.scatterAgain()
	}
}
