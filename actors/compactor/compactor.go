// Package compactor has the actor that decides what to merge, leases it from
// its tablet, merges it and hands the result back. What to merge is decided by
// pure functions over the sizes of a tablet's rowsets, in the policy files.
//
// It is a part of the engine and may change.
package compactor

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Name is that of the root's child.
const Name = "compactor"

// Env is what the compactor needs of its node.
type Env struct {
	Seat    *cluster.Seat
	Tablets *actor.PID
	Rowsets *rowset.Store
	Memory  *memory.Budget
	// Catalog returns the current one.
	Catalog func() *catalog.Catalog
	// Written returns the tablets that have a rowset, in ascending order.
	Written func() []catalog.TabletID
	Limits  Limits
	Meters  Meters
}

// mostLongMerges bounds the merges that are not cumulative, on a node with more threads than this.
const mostLongMerges = 8

type compactor struct {
	self *host.Self
	env  *Env
	// view is the placement that it has followed, and nil on one node.
	view *cluster.View

	backlog backlog
	census  census
	// requests are the statements under way, and merges what runs for them and for the backlog. Both are oldest first.
	requests []*request
	merges   []*merge
	history  []entry
	renewing bool
	// pausedUntil holds off automatic merges after a fault that all of them would meet.
	pausedUntil time.Time
}

type tick struct{}

// Produce returns the producer of a node's one compactor.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &compactor{self: self, env: env, backlog: newBacklog()}
	}
}

func (c *compactor) Receive(message host.Message) {
	if _, ends := message.(host.Ending); ends {
		c.abandon()
		return
	}
	c.followPlacement()
	switch m := message.(type) {
	case host.Started:
		c.env.Meters.Score.Store(0)
		c.self.After(c.env.Limits.Every, tick{})
	case tick:
		c.self.After(c.env.Limits.Every, tick{})
		c.watchCatalog()
		c.wake()
		c.surveyDelayed()
	case counted:
		c.counted(m)
	case arrived:
		c.census.waiting = append(c.census.waiting, m.tablets...)
	case tablet.Report:
		c.report(m)
	case tablet.Unreported:
		c.surveyLater(m.Address)
	case Compact:
		c.accept(m)
	case requestCounted:
		c.requestCounted(m)
	case Withdraw:
		c.withdraw(m.ID)
	case List:
		c.self.Send(m.ReplyTo, Listed{m.ID, m.Post, c.list()})
	case tablet.Leased:
		c.leased(m)
	case stepped:
		c.stepped(m)
	case synced:
		c.synced(m)
	case renewalDue:
		c.renew()
	case tablet.LeaseEnded:
		c.leaseEnded(m)
	case host.Restarted:
		c.askAgain(m.Panics())
	}
	c.serveRequests()
	c.serveBacklog()
	c.serveRemote()
	c.survey()
}

// hasRoom reports whether another merge may start. Long ones leave a place, so that cumulative ones never wait for them.
func (c *compactor) hasRoom(long bool) bool {
	places := min(c.self.Threads(), mostLongMerges)
	if len(c.merges)-c.remoteMerges() > places {
		return false
	}
	for _, m := range c.merges {
		if m.takesLongPlace() {
			places--
		}
	}
	return !long || places > 0
}

// mergesOf returns a tablet's merges, oldest first.
func (c *compactor) mergesOf(id catalog.TabletID) []*merge {
	return slices.DeleteFunc(slices.Clone(c.merges), func(m *merge) bool { return m.Tablet != id })
}

// current returns the present definition of a tablet's table, or nil if the tablet is dropped.
func (c *compactor) current(address tablet.Address) *catalog.Table {
	return c.env.Catalog().Holder(address.Table, address.Tablet)
}
