package publisher

import (
	"encoding/json"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
)

// replication is how a cluster's publisher makes records durable: one at a time, through Raft. It never hears that one
// has failed. It is stopped by the next epoch, and those who waited ask its successor, which has applied all that was agreed.
type replication struct {
	// roster is that of its epoch, or nil on one node.
	roster *replica.Roster
	fence  uint64
	// proposedAt is when the record in flight was begun.
	proposedAt time.Time
	// chores wait their turn between rounds. reclaiming is the Reclaim that is being planned, or is among them.
	chores     []*chore
	reclaiming *Reclaim
}

// chore is the janitor's record: that of a plan, or else an empty one for a barrier.
type chore struct {
	plan     *meta.Reclamation
	unlisted []blob.ID
	barrier  Barrier
}

type (
	prepared struct {
		record, news []byte
		err          error
	}
	planned struct {
		plan *meta.Reclamation
		err  error
	}
)

func (r *replication) epoch() uint64 {
	if r.roster == nil {
		return 0
	}
	return r.roster.Epoch
}

// isOwner refuses a tablet's actor that was started for an earlier placement, as on a node that has woken from a pause.
func (r *replication) isOwner(id catalog.TabletID, epoch uint64) bool {
	return r.roster == nil || r.roster.Group(id).Epoch == epoch
}

func (p *publisher) replicate(b *syncBatch) {
	p.prepare(b.news, func(store *meta.Store) ([]byte, error) { return store.Prepare(b.commits) })
}

func (p *publisher) prepare(n news, build func(*meta.Store) ([]byte, error)) {
	p.proposedAt = p.self.Now()
	store := p.env.Meta
	p.self.IO(func() host.Message {
		var m prepared
		if m.record, m.err = build(store); m.err == nil {
			m.news, m.err = json.Marshal(n)
		}
		return m
	})
}

func (p *publisher) prepared(m prepared) {
	if m.err != nil {
		p.settle(m.err)
	} else {
		p.propose(m.record, m.news)
	}
}

func (p *publisher) propose(record, news []byte) {
	p.self.Send(p.env.Seat.PID(), cluster.Propose{Epoch: p.epoch(), Fence: p.fence, Record: record, News: news, ReplyTo: p.self.PID()})
}

func (p *publisher) agreed(m cluster.Agreed) {
	switch {
	case m.Fence != p.fence:
	case !p.hasTakenOver:
		p.recent, p.recentFrom = p.env.Meta.Recent()
		p.begin()
	case p.sync.chore != nil:
		p.sync.chore.unlisted = m.Unlisted
		p.settle(nil)
	default:
		p.env.Meters.Syncs.Observe(max(p.self.Now().Sub(p.proposedAt), 0))
		p.settle(nil)
	}
}

// planReclaim makes one plan at a time, as a second would remove the same entries.
func (p *publisher) planReclaim(m Reclaim) {
	isUnderWay := p.reclaiming != nil
	if p.reclaiming = &m; isUnderWay {
		return
	}
	store, held := p.env.Meta, p.held()
	p.self.IO(func() host.Message {
		plan, err := store.PlanReclaim(held)
		return planned{plan, err}
	})
}

func (p *publisher) planned(m planned) {
	if m.plan == nil {
		p.reclaimed(nil, m.err)
	} else {
		p.chores = append(p.chores, &chore{plan: m.plan})
	}
}

func (p *publisher) reclaimed(unlisted []blob.ID, err error) {
	p.self.Send(p.reclaiming.ReplyTo, Reclaimed{unlisted, err})
	p.reclaiming = nil
}

func (p *publisher) startChore() {
	c := p.chores[0]
	if p.sync, p.chores = (&syncBatch{chore: c}), p.chores[1:]; c.plan == nil {
		p.propose(nil, nil)
	} else {
		p.prepare(news{}, func(store *meta.Store) ([]byte, error) { return store.PrepareReclaim(c.plan) })
	}
}

func (p *publisher) endChore(c *chore, err error) {
	if c.plan == nil {
		p.self.Send(c.barrier.ReplyTo, Passed{c.barrier.ID, err})
	} else {
		p.reclaimed(c.unlisted, err)
	}
}
