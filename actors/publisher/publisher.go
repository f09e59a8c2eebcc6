// Package publisher has the actor that orders commits and DDL, writes them to
// meta, and advances the snapshot that readers see.
//
// It is a part of the engine and may change.
package publisher

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Env is what the publisher works with.
type Env struct {
	Meta      *meta.Store
	Rowsets   *rowset.Store
	Snapshots *Snapshots
	Tablets   *actor.PID
	Refresher *actor.PID
	// Seat is nil on one node.
	Seat *cluster.Seat
	// MaxLabels is how many labels of committed loads are kept, however young.
	MaxLabels int
	Meters    Meters
}

const (
	// retryAfter spaces the attempts at work that failed.
	retryAfter = time.Second
	// rememberedOutcomes is how many later commits an Ask may trail by and still get an answer.
	rememberedOutcomes = 1 << 16
)

type publisher struct {
	self *host.Self
	env  *Env

	// hasTakenOver is set once the predecessor's last write has ended. Until then requests wait in early.
	hasTakenOver bool
	early        []host.Message
	// writer is for one node, and replication for a cluster.
	writer *meta.Writer
	replication

	catalog   *catalog.Catalog
	positions map[catalog.ID]catalog.Position
	last      meta.CommitNumber
	// recent has every transaction that committed from recentFrom on.
	recent     []meta.Outcome
	recentFrom meta.CommitNumber

	// queue waits for the next round.
	queue []*txn
	round *round
	// swaps wait for the next sync.
	swaps []tablet.Offer
	sync  *syncBatch
	// afterSync are the requests that wait for the sync to settle.
	afterSync []host.Message

	checkpoints checkpoints
	waits       waitGraph
	// tables is room for the news of a round.
	tables []tableNews
	// builds go by their builders.
	builds map[uint64]*build
	// labelsSwept is the second in which stale labels were last looked for.
	labelsSwept int64
}

type takeOver struct{}

type tookOver struct {
	writer *meta.Writer
	head   meta.Head
	err    error
}

// Produce returns the producer of the publisher, or in a cluster of the actor that stands for it on this node.
func Produce(env *Env) host.Producer {
	if env.Seat != nil {
		return func(self *host.Self) host.Actor { return &proxy{self: self, env: env} }
	}
	return produce(env, nil)
}

func produce(env *Env, roster *replica.Roster) host.Producer {
	return func(self *host.Self) host.Actor {
		return &publisher{self: self, env: env, replication: replication{roster: roster}, waits: waitGraph{}, builds: map[uint64]*build{}}
	}
}

func (p *publisher) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started, takeOver:
		p.takeOver()
	case cluster.Agreed:
		p.agreed(m)
	case prepared:
		p.prepared(m)
	case planned:
		p.planned(m)
	case tookOver:
		p.tookOver(m)
	case Commit, Ask, tablet.Proposal, tablet.Offer, tablet.Recall, tablet.AskSnapshots, Reclaim, Barrier, host.Restarted:
		p.handle(m)
	case tablet.Waits:
		p.breakCycles(m)
	case synced:
		p.settle(m.err)
	case tablet.State:
		m.Held = p.held()
		p.self.Send(p.env.Tablets, m)
		p.askAgain(m.Tablet)
	case checkpointed:
		p.checkpointed(m.err)
	case checkpointDue:
		p.checkpoints.busy = false
		p.checkpointIfDue()
	case answer:
		p.self.Send(m.to, m.message)
	case host.Ending:
		return // A panic may have left a round half changed.
	}
	if p.hasTakenOver {
		p.proceed()
	}
}

func (p *publisher) takeOver() {
	if p.roster != nil {
		p.fence = p.self.Unique()
		p.propose(nil, nil)
		return
	}
	// The fence is set here and not in the job, which may run after a successor's.
	writer := p.env.Meta.Fence()
	p.self.IO(func() host.Message {
		head, err := writer.Head()
		return tookOver{writer, head, err}
	})
}

// held returns the commits of the snapshots that are held on any node.
func (p *publisher) held() meta.Held {
	if p.roster != nil {
		return p.env.Seat.Held()
	}
	return p.env.Snapshots.Held(p.env.Rowsets)
}

func (p *publisher) tookOver(m tookOver) {
	if m.err != nil {
		p.self.Log.Error("cannot read the metadata", "error", m.err)
		p.self.After(retryAfter, takeOver{})
		return
	}
	p.writer, p.recent, p.recentFrom = m.writer, m.head.Recent, m.head.RecentFrom
	p.env.Snapshots.reset(catalog.New(m.head.Catalog), m.head.Positions, m.head.Last, p.env.Meta)
	p.begin()
}

// begin goes on from the current snapshot, which has all that any predecessor committed.
func (p *publisher) begin() {
	current := p.env.Snapshots.Acquire()
	defer current.Release()
	p.hasTakenOver, p.catalog, p.positions, p.last = true, current.Catalog, current.Positions, current.Commit
	if len(p.catalog.AsyncViews()) > 0 {
		p.self.Send(p.env.Refresher, Outdated{})
	}
	for _, message := range p.early {
		p.handle(message)
	}
	p.early = nil
	p.checkpointIfDue()
}

func (p *publisher) handle(message host.Message) {
	if !p.hasTakenOver {
		p.early = append(p.early, message)
		return
	}
	switch m := message.(type) {
	case Commit:
		p.queue = append(p.queue, &txn{Commit: m, sent: m.Steps})
	case Ask:
		p.answer(m)
	case tablet.Proposal:
		if p.isOwner(m.Tablet, m.Epoch) {
			p.collect(m)
		}
	case tablet.Offer:
		if p.isOwner(m.Tablet, m.Epoch) {
			p.swaps = append(p.swaps, m)
		}
	case tablet.Recall:
		if p.isOwner(m.Tablet, m.Epoch) {
			p.recall(m)
		}
	case tablet.AskSnapshots:
		p.self.Send(p.env.Tablets, tablet.Snapshots{Address: m.Address, Held: p.held()})
	case Reclaim:
		p.reclaim(m)
	case Barrier:
		p.barrier(m)
	case host.Restarted:
		clear(p.waits)
		p.askUnanswered(m)
	}
}

// proceed starts whatever can start. What arrives during one sync shares the next round, with no timer.
func (p *publisher) proceed() {
	if p.forgetBuilds(); p.sync == nil {
		p.dropAbandoned()
	}
	for p.round == nil && len(p.queue) > 0 {
		p.startRound()
	}
	if p.sync == nil && len(p.chores) > 0 {
		p.startChore()
	} else if p.sync == nil {
		p.startSync()
	}
}

func (p *publisher) answer(m Ask) {
	asked := func(t *txn) bool { return t.Txn == m.Txn }
	switch {
	case slices.ContainsFunc(p.queue, asked), p.round != nil && slices.ContainsFunc(p.round.txns, asked):
	case slices.ContainsFunc(p.recent, func(o meta.Outcome) bool { return o.Txn == m.Txn }):
		p.self.Send(m.ReplyTo, Outcome{Txn: m.Txn})
	case m.Since+1 < p.recentFrom:
		p.self.Send(m.ReplyTo, Outcome{Txn: m.Txn, Sending: m.Sending, Err: sqlerr.New(sqlerr.CompletionUnknown, "the outcome of the commit is no longer known")})
	default:
		p.self.Send(m.ReplyTo, Lost{m.Txn, m.Question})
	}
}

func (p *publisher) remember(outcome meta.Outcome) {
	if p.recent = append(p.recent, outcome); len(p.recent) > rememberedOutcomes {
		p.recent, p.recentFrom = p.recent[1:], p.recent[0].Number+1
	}
}

// recall reads a tablet's state at a moment when no change to it can commit.
func (p *publisher) recall(m tablet.Recall) {
	if p.sync != nil && p.sync.touches(m.Tablet) {
		p.afterSync = append(p.afterSync, m)
		return
	}
	p.withdraw(m.Tablet)
	p.swaps = slices.DeleteFunc(p.swaps, func(swap tablet.Offer) bool { return swap.Tablet == m.Tablet })
	store, defined := p.env.Meta, p.catalog.Holder(m.Table, m.Tablet)
	p.self.IO(func() host.Message {
		stored, err := store.Tablet(m.Tablet)
		return tablet.State{Address: m.Address, Token: m.Token, Stored: stored, Defined: defined, Err: err}
	})
}
