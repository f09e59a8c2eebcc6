package planner

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/rowset"
)

// maxReruns bounds how often a statement starts again because its table or a tablet changed beneath it.
const maxReruns = 16

// statement is one run of a statement, from its request until its last job has returned.
type statement struct {
	*planner
	Ref
	attempt
	txn *transaction
	// serial orders it among savepoints, and sees counts the transaction's steps that it reads.
	serial uint64
	sees   int
	// snapshot is what it reads. Under REPEATABLE READ, latest is one that was taken under its claims.
	// marked is the transaction's, which a cursor needs beyond the commit.
	snapshot, latest, marked *publisher.Snapshot
	// bound is the one that it was bound on. It keeps the tablets that its plans name, even if a refresh replaces them while it waits.
	bound *publisher.Snapshot
	// catalog is the snapshot's, with the transaction's edits.
	catalog *catalog.Catalog
	// later, unless nil, is that of the snapshot that it took under its claims.
	later *catalog.Catalog
	// changed, unless nil, replaces the client's settings.
	settings, changed *settings.Settings
	account           *memory.Account
	activity          activity.Connection
	// rerun, unless nil, starts the statement again. It is dropped once this run has had an effect.
	rerun func(attempt)

	arguments []expr.Const
	// skipped are the names of the files that its scans leave out.
	skipped []string
	// sizes are those that it shows.
	sizes stats.Sizes

	query   *query
	loader  *load
	request *request
	committer
	saver
	returning *returning
	finder    *finder
	builder   *builder
	backup    *backup.Run
	// unfinished are writes of its own that it reads, to bring the table's indexes in line with them, or to test them.
	unfinished map[catalog.TabletID]rowset.Write
	// analysis is set for EXPLAIN ANALYZE.
	analysis *analysis
	timeout  timeout
	sleeper  sleeper
	result   Result
	// hintNotices come before those of result.
	hintNotices []sqlerr.Notice

	jobs int
	// restarts counts how often the statement has had to ask again.
	restarts int
	// losses counts how often a query of it has started again.
	losses int
	// claimed says that it writes rows which it has claimed, and concludes that it is a COMMIT or a ROLLBACK.
	claimed, concludes bool
	// replaces says that it carries out an ON CONFLICT without reading the stored rows.
	replaces bool
	// midway is set once it claims rows while its plan runs.
	midway bool
	// waits is set while another transaction holds up its claim.
	waits bool
	// noWait makes its claims fail where they would wait.
	noWait bool
	// patience, unless 0, is how long they wait before they yield.
	patience time.Duration
	// streams is set once it only yields rows, and suspended while its client wants none.
	streams, suspended bool
	// done is set once only the answer to the client is left.
	done, ended bool
	// stopped is ended for the job that plans the statement.
	stopped atomic.Bool
}

// attempt is what a statement's earlier runs leave to the next.
type attempt struct {
	began time.Time
	// reruns counts them, and conflicts those that ended because rows or tables had changed.
	reruns, conflicts int
	// scans is set once a lookup or a kept plan has given up.
	scans bool
	// hearsay is nil on one node.
	hearsay *hearsay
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

// alone reports whether the statement is a transaction of its own.
func (s *statement) alone() bool { return s.txn.status == Idle }

// progress returns where the statement says how far it is. A refresh, which has no client, has nil.
func (s *statement) progress() *meter.Progress {
	if s.activity == nil {
		return nil
	}
	return s.activity.Progress()
}

// own returns the transaction's writes to a tablet that the statement reads.
func (s *statement) own(id catalog.TabletID) tablet.Own {
	own := s.txn.own(id, s.sees)
	if write, isUnfinished := s.unfinished[id]; isUnfinished {
		own.Writes = append(own.Writes, write)
	}
	return own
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

// pause calls next after a while, unless the statement has ended by then.
func (s *statement) pause(delay time.Duration, next func()) {
	s.jobs++
	s.self.After(delay, jobEvent{s, offloaded{next: next}})
}

func (s *statement) jobEnded(event host.Message) {
	s.jobs--
	if s.ended {
		s.retireIfQuiet()
	} else {
		s.takeUp(event)
	}
}

func (s *statement) takeUp(event host.Message) {
	if s.sleeper.isAsleep() {
		s.sleepOn(event)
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

func (s *statement) tellBegun(m Begun) {
	m.Ref, m.Standing, s.rerun = s.Ref, s.standing(), nil
	s.self.Send(s.client, m)
}

// abort fails the statement, unless it has committed or that is up to the publisher.
// Unless it is bound to its snapshot, it runs again in place of reporting a serialization failure.
func (s *statement) abort(err error) {
	switch {
	case s.endWait != nil && !s.ended:
		s.endWait(err)
	case s.ended || s.done:
	case s.commit != nil:
		s.interruption = err
	case s.rerun != nil && !s.txn.repeatable && sqlerr.Is(err, sqlerr.SerializationFailure):
		s.conflicts++
		s.startOver()
	default:
		s.end(Ended{Err: err})
	}
}

func (s *statement) startOver() {
	s.reruns++
	s.stop()
	s.rerun(s.attempt)
}

func (s *statement) end(last Ended) {
	if last.Err == nil {
		last.Result, last.Settings = s.result, s.changed
		last.Result.Notices = append(s.hintNotices, s.result.Notices...)
	} else if !s.streams {
		last.Settings = s.failTransaction()
	}
	s.quit(last)
}

// quit ends the statement with no effect on a longer transaction.
func (s *statement) quit(last Ended) {
	if b := s.builder; b != nil && b.isOnline && last.Err != nil {
		b.abandon(last)
		return
	} else if b != nil {
		b.conclude(last.Err)
	}
	s.stop()
	last.Ref, last.Standing, last.Err = s.Ref, s.standing(), s.txn.withoutValues(last.Err)
	if s.loader != nil {
		last.Tally = s.loader.tally
	}
	s.self.Send(s.client, last)
}

func (s *statement) stop() {
	s.ended = true
	s.stopped.Store(true)
	s.stopTimeout()
	s.sleeper.stop()
	if s.query != nil {
		s.query.run.Stop()
	}
	if s.loader != nil {
		s.stopLoad(s.loader)
	}
	s.letGo()
	s.retireIfQuiet()
}

// letGo gives up what other actors hold or do for the statement.
func (s *statement) letGo() {
	s.dropRequest()
	s.stopGathering()
	s.stopSaving()
	if s.builder != nil {
		s.builder.conclude(errBuildStopped)
	}
	if s.alone() {
		s.txn.end()
	}
}

// retireIfQuiet lets go of an ended statement's snapshot and memory once no job can be using them.
func (s *statement) retireIfQuiet() {
	if s.jobs > 0 {
		return
	}
	s.statements = slices.DeleteFunc(s.statements, func(other *statement) bool { return other == s })
	if q := s.query; q != nil && q.run.HasSpilled() {
		s.query = nil
		s.closeLater(q)
	}
	s.dropBackup()
	s.release()
}

func (s *statement) release() {
	if s.backup != nil {
		s.backup.Close()
	}
	s.account.Close()
	s.releaseSnapshot()
	if s.query != nil {
		s.env.Pipelines.Remove(s.query.pipelineID)
		s.query.close()
	}
}

func (s *statement) releaseSnapshot() {
	for _, held := range []**publisher.Snapshot{&s.snapshot, &s.latest, &s.marked, &s.bound} {
		replaceSnapshot(held, nil)
	}
}

func replaceSnapshot(held **publisher.Snapshot, by *publisher.Snapshot) {
	if *held != nil {
		(*held).Release()
	}
	*held = by
}
