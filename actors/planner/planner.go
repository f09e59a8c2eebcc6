// Package planner has the actor behind one connection. It binds statements,
// scatters their fragments to tablets, schedules their pipelines, and takes
// their writes to the publisher.
//
// It is a part of the engine and may change.
package planner

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/clerk"
	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/internal/sql/spread"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/meta"
)

// Env is what a node's planners share.
type Env struct {
	// Node is this node's name in the system views.
	Node string
	// Seat is nil on one node.
	Seat       *cluster.Seat
	Publisher  *actor.PID
	Tablets    *actor.PID
	Compactor  *actor.PID
	Compaction compactor.Limits
	Snapshots  *publisher.Snapshots
	Pipelines  *exec.Registry
	Memory     *memory.Budget
	Loads      *loader.Env
	Labels     Labels
	Meta       *meta.Store
	Backups    *backup.Env
	// Written is that of meta.Store.
	Written   func() []catalog.TabletID
	Sequences sequence.Keeper
	// SpillBytes is that of operator.Env.
	SpillBytes int64
	// Worker runs the queries that Spread shares out in a cluster.
	Worker *actor.PID
	Spread spread.Limits
}

// maxRestarts ends a statement whose request makes another actor panic every time.
const maxRestarts = 16

type planner struct {
	self        *host.Self
	env         *Env
	client      *actor.PID
	connection  catalog.Connection
	incarnation uint64
	sequences   *sequence.Client
	// statements are few: one, and any suspended portals. One that has ended stays until its jobs have.
	statements []*statement
	// open is the transaction that the next statement joins, or nil. era is that of Standing.
	open *transaction
	era  uint64
	// loads are those that have not had their last word, by writer.
	loads map[uint64]*load
	// sharers is the fewest large loads that the node has had since those were last told to shed.
	sharers int64
	kept    keptPlans
}

// Produce returns the producer of a client's planner. Stopping that actor abandons its statements.
func Produce(env *Env, client *actor.PID, connection catalog.Connection) host.Producer {
	return func(self *host.Self) host.Actor {
		return &planner{self: self, env: env, client: client, connection: connection, loads: map[uint64]*load{}, sequences: sequence.NewClient(env.Sequences)}
	}
}

func (p *planner) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started:
		p.incarnation = p.self.Unique()
		p.self.Send(p.client, Ready{p.self.PID(), p.incarnation})
	case Describe:
		p.describe(m)
	case Inspect:
		p.inspect(m)
	case Execute:
		p.execute(m, attempt{began: p.self.Now()})
	case Fail:
		p.fail(m)
	case Credit, Suspend, Resume, Input, EndInput, Abandon:
		p.fromClient(m)
	case Cancel:
		for _, s := range slices.Clone(p.statements) {
			if !s.suspended && (m.Build == 0 || s.builder != nil && s.builder.writer == m.Build) {
				s.abort(ErrCanceled)
			}
		}
	case timeUp:
		m.statement.timeUp(m)
	case *awoken:
		m.statement.awoken(m)
	case jobEvent:
		m.statement.jobEnded(m.event)
	case tablet.Served:
		if s := p.find(func(s *statement) bool { return s.query != nil && s.query.pipelineID == m.Pipeline }); s != nil {
			s.served(m)
		}
	case worker.Wave:
		p.gathered(m)
	case tablet.Claimed:
		p.answered(uint64(m.ID), m)
	case tablet.Queued:
		p.answered(uint64(m.ID), m)
	case publisher.Deadlocked:
		p.answered(uint64(m.Claim), m)
	case lockTimeUp:
		p.answered(uint64(m.claim), m)
	case tablet.Checked:
		p.answered(m.ID, m)
	case tablet.Measured:
		p.answered(m.ID, m)
	case tablet.Got:
		p.answered(m.ID, message)
	case tablet.Found:
		p.answered(m.ID, m)
	case compactor.Compacted:
		p.answered(m.ID, m)
	case compactor.Listed:
		p.answered(m.ID, m)
	case cluster.Answer:
		p.answered(m.ID, m)
	case clerk.Told:
		p.answered(m.ID, m)
	case loader.Credit:
		p.loaderCredited(m)
	case loader.Lacks:
		p.loaderLacks(m)
	case loader.Loaded:
		p.loaderEnded(m)
	case publisher.Outcome:
		if s := p.committing(m.Txn); s != nil && (m.Err == nil || m.Sending == s.commit.Sending) {
			s.settled(m)
		}
	case publisher.Lost:
		if s := p.committing(m.Txn); s != nil {
			s.lost(m)
		}
	case host.Restarted:
		for _, s := range slices.Clone(p.statements) {
			s.askAgain(m)
		}
	case cluster.CutOff:
		for _, s := range slices.Clone(p.statements) {
			s.cutOff(m.Err)
		}
	case host.Ending:
		p.giveUp()
	}
}

// giveUp rolls back whatever has not committed.
func (p *planner) giveUp() {
	for _, s := range p.statements {
		s.letGo()
		p.self.Afterwards(s.release)
	}
	if p.open != nil {
		p.open.end()
	}
}

func (r Ref) ref() Ref { return r }

func (p *planner) fromClient(message host.Message) {
	ref := message.(interface{ ref() Ref }).ref()
	s := p.find(func(s *statement) bool { return s.Ref == ref })
	if s == nil {
		return
	}
	switch m := message.(type) {
	case Credit:
		s.clientCredited()
	case Suspend:
		s.suspended = true
		s.stopTimeout()
	case Resume:
		s.suspended = false
		s.startTimeout(0)
	case Input:
		if m.Block != nil {
			p.self.Send(s.loader.pid, loader.Block{Block: *m.Block})
		} else {
			p.self.Send(s.loader.pid, loader.Text{Data: m.Data})
		}
	case EndInput:
		p.self.Send(s.loader.pid, loader.End{})
	case Abandon:
		if s.done {
			s.end(Ended{})
		}
		s.abort(sqlerr.New(sqlerr.QueryCanceled, "the statement was abandoned"))
	}
}

func (p *planner) committing(txn meta.TxnID) *statement {
	return p.find(func(s *statement) bool { return s.commit != nil && s.commit.Txn == txn })
}

// find returns a statement that has not ended, or nil.
func (p *planner) find(matches func(*statement) bool) *statement {
	for _, s := range p.statements {
		if !s.ended && matches(s) {
			return s
		}
	}
	return nil
}
