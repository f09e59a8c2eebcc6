// Package publisher has the actor that orders commits and DDL, writes them to
// meta, and advances the snapshot that readers see.
//
// It is a part of the engine and may change.
package publisher

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Env is what the publisher works with.
type Env struct {
	Meta      *meta.Store
	Rowsets   *rowset.Store
	Snapshots *Snapshots
	Tablets   *actor.PID
	Refresher *actor.PID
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

	// writer is nil until the predecessor's last write has ended. Until then requests wait in early.
	writer *meta.Writer
	early  []host.Message

	catalog   *catalog.Catalog
	positions map[catalog.ID]catalog.Position
	changes   changes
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

// Produce returns the publisher's producer.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &publisher{self: self, env: env, waits: waitGraph{}, builds: map[uint64]*build{}}
	}
}

func (p *publisher) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started, takeOver:
		// The fence is set here and not in the job, which may run after a successor's.
		writer := p.env.Meta.Fence()
		p.self.IO(func() host.Message {
			head, err := writer.Head()
			return tookOver{writer, head, err}
		})
	case tookOver:
		p.tookOver(m)
	case Commit, Ask, tablet.Proposal, tablet.Offer, tablet.Recall, tablet.AskSnapshots, Reclaim, Barrier, host.Restarted:
		p.handle(m)
	case tablet.Waits:
		p.breakCycles(m)
	case synced:
		p.settle(m.err)
	case tablet.State:
		m.Held = p.env.Snapshots.held()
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
		p.forgetBuilds(true)
		return // A panic may have left a round half changed.
	}
	if p.writer != nil {
		p.proceed()
	}
}

func (p *publisher) tookOver(m tookOver) {
	if m.err != nil {
		p.self.Log.Error("cannot read the metadata", "error", m.err)
		p.self.After(retryAfter, takeOver{})
		return
	}
	p.writer, p.catalog, p.last = m.writer, catalog.New(m.head.Catalog), m.head.Last
	p.positions, p.recent, p.recentFrom = m.head.Positions, m.head.Recent, m.head.RecentFrom
	// A predecessor may have made commits that the cache never heard of.
	p.env.Snapshots.Statistics.Retain(func(catalog.ID) bool { return false })
	p.changes = changes{}.following(p.catalog, p.env.Meta)
	p.env.Snapshots.advance(p.catalog, p.positions, p.changes, p.last)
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
	if p.writer == nil {
		p.early = append(p.early, message)
		return
	}
	switch m := message.(type) {
	case Commit:
		p.queue = append(p.queue, &txn{Commit: m, sent: m.Steps})
	case Ask:
		p.answer(m)
	case tablet.Proposal:
		p.collect(m)
	case tablet.Offer:
		p.swaps = append(p.swaps, m)
	case tablet.Recall:
		p.recall(m)
	case tablet.AskSnapshots:
		p.self.Send(p.env.Tablets, tablet.Snapshots{Address: m.Address, Held: p.env.Snapshots.held()})
	case Reclaim:
		p.reclaim(m)
	case Barrier:
		p.barrier(m)
	case host.Restarted:
		clear(p.waits)
		p.askUnanswered()
	}
}

// proceed starts whatever can start. What arrives during one sync shares the next round, with no timer.
func (p *publisher) proceed() {
	if p.forgetBuilds(false); p.sync == nil {
		p.dropAbandoned()
	}
	for p.round == nil && len(p.queue) > 0 {
		p.startRound()
	}
	if p.sync == nil {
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
		p.self.Send(m.ReplyTo, Outcome{Txn: m.Txn, Err: sqlerr.New(sqlerr.CompletionUnknown, "the outcome of the commit is no longer known")})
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
