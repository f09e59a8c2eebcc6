package planner

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxReruns bounds how often a statement starts again because its table or a tablet changed beneath it.
const maxReruns = 16

// statement is one run of a statement, from its request until its last job has returned.
type statement struct {
	*planner
	Ref
	snapshot *publisher.Snapshot
	settings *settings.Settings
	account  *memory.Account
	// rerun, unless nil, starts the statement again. It is dropped once the client has heard of this run.
	rerun   func()
	isRerun bool

	// query is set if the statement reads, and transaction if it writes.
	query *query
	transaction
	request *request
	// analysis is set for EXPLAIN ANALYZE.
	analysis *analysis
	timeout  timeout
	result   Result

	jobs int
	// restarts counts how often the statement has had to ask again.
	restarts int
	ended    bool
	// stopped is ended for the job that plans the statement.
	stopped atomic.Bool
}

// jobEvent is the end of one of a statement's jobs.
type jobEvent struct {
	statement *statement
	event     host.Message
}

// offloaded is the end of work that the statement goes on from.
type offloaded struct {
	next func()
	err  error
}

func (p *planner) begin(ref Ref, current *settings.Settings) (*statement, bind.Env) {
	s := &statement{planner: p, Ref: ref, snapshot: p.env.Snapshots.Acquire(), settings: current, account: p.env.Memory.NewAccount()}
	p.statements = append(p.statements, s)
	return s, bind.Env{Catalog: s.snapshot.Catalog, Settings: current, Connection: p.connection, Now: p.self.Now(), Host: p.self.Host}
}

func (p *planner) describe(m Describe) {
	if m.Incarnation != p.incarnation {
		return
	}
	s, env := p.begin(m.Ref, m.Settings)
	s.startTimeout(0)
	var description bind.Description
	s.offload(func() (err error) {
		description, err = bind.Describe(m.Statement, env, m.Declared)
		return err
	}, func() { s.end(Ended{Description: description}) })
}

func (p *planner) execute(m Execute, reruns int, began time.Time) {
	if m.Incarnation != p.incarnation {
		return
	}
	s, env := p.begin(m.Ref, m.Settings)
	if s.isRerun = reruns > 0; reruns < maxReruns {
		s.rerun = func() { p.execute(m, reruns+1, began) }
	}
	s.startTimeout(env.Now.Sub(began))
	var bound bind.Statement
	s.bindInformed(env, func(env bind.Env) (err error) {
		bound, err = bind.Bind(m.Statement, env, m.Params)
		return err
	}, func() { s.run(bound) })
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

// offload runs work on the pool, and then next in the actor. An error fails the statement.
func (s *statement) offload(work func() error, next func()) {
	s.compute(func() host.Message { return offloaded{next, work()} })
}

func (s *statement) jobEnded(event host.Message) {
	s.jobs--
	if s.ended {
		s.retireIfQuiet()
		return
	}
	switch m := event.(type) {
	case offloaded:
		if m.err != nil {
			s.abort(m.err)
		} else {
			m.next()
		}
	case laneYielded:
		s.laneYielded(m)
	}
}

func (s *statement) run(bound bind.Statement) {
	switch b := bound.(type) {
	case *bind.Query:
		s.result = Result{Command: b.Tag, Counted: b.Tag == "SELECT"}
		s.tellBegun(Begun{Columns: append([]bind.Column{}, b.Columns...)})
		s.stream(b.Plan)
	case *bind.CopyTo:
		s.result = Result{Command: "COPY", Counted: true}
		s.tellBegun(Begun{Columns: append([]bind.Column{}, b.Query.Columns...), CopyOut: &b.Options})
		s.stream(b.Query.Plan)
	case *bind.Insert:
		s.result = Result{Command: "INSERT 0", Counted: true}
		s.insert(b)
	case *bind.CopyFrom:
		s.result = Result{Command: "COPY", Counted: true}
		s.copyFrom(b)
	case *bind.Modify:
		s.result = Result{Command: b.Tag, Counted: true}
		s.modify(b)
	case *bind.Rewrite:
		s.result = Result{Command: b.Tag, Notices: b.Notices}
		s.rewrite(b)
	case *bind.Fill:
		s.result = Result{Command: "SELECT", Counted: true, Notices: b.Notices}
		s.fill(b)
	case *bind.Compact:
		s.result = Result{Command: "ADMIN COMPACT"}
		s.compact(b)
	case *bind.Define:
		s.result = Result{Command: b.Tag, Notices: b.Notices}
		s.define(b.Edits)
	case *bind.Analyze:
		s.analyze(b)
	case *bind.Set:
		s.result = Result{Command: b.Tag}
		s.end(Ended{Settings: b.Settings})
	default:
		panic(fmt.Sprintf("planner: unhandled statement %T", b))
	}
}

func (s *statement) tellBegun(m Begun) {
	m.Ref, s.rerun = s.Ref, nil
	s.self.Send(s.client, m)
}

// abort fails the statement, unless it has committed or that is up to the publisher. As it is
// a transaction of its own, it runs again in place of reporting a serialization failure.
func (s *statement) abort(err error) {
	switch {
	case s.ended || s.durable:
	case s.commit != nil:
		s.interruption = err
	case s.rerun != nil && sqlerr.Is(err, sqlerr.SerializationFailure):
		s.stop()
		s.rerun()
	default:
		s.end(Ended{Err: err})
	}
}

func (s *statement) end(last Ended) {
	if last.Ref = s.Ref; last.Err == nil {
		last.Result = s.result
	}
	s.stop()
	s.self.Send(s.client, last)
}

func (s *statement) stop() {
	s.ended = true
	s.stopped.Store(true)
	s.stopTimeout()
	if s.query != nil {
		s.query.run.Stop()
	}
	if s.loader != nil {
		s.self.Stop(s.loader)
	}
	s.letGo()
	s.retireIfQuiet()
}

// letGo gives up what other actors hold or do for the statement.
func (s *statement) letGo() {
	if s.request != nil && s.request.withdraw != nil {
		s.request.withdraw()
	}
	s.request = nil
	s.releaseClaims(s.claims)
	s.releaseClaims(s.loading)
	s.claims, s.loading = nil, nil
	s.endTransaction()
}

// retireIfQuiet lets go of an ended statement's snapshot and memory once no job can be using them.
func (s *statement) retireIfQuiet() {
	if s.jobs > 0 {
		return
	}
	s.statements = slices.DeleteFunc(s.statements, func(other *statement) bool { return other == s })
	if q := s.query; q != nil && q.run.HasSpilled() {
		s.query = nil
		s.env.Pipelines.Remove(q.pipelineID)
		s.self.IO(func() host.Message {
			q.close()
			return nil
		})
	}
	s.release()
}

func (s *statement) release() {
	s.account.Close()
	s.releaseSnapshot()
	if s.query != nil {
		s.env.Pipelines.Remove(s.query.pipelineID)
		s.query.close()
	}
}

func (s *statement) releaseSnapshot() {
	if s.snapshot != nil {
		s.snapshot.Release()
		s.snapshot = nil
	}
}
