// Package subscriber has the actors that keep subscriptions going: a parent, and beneath it a subscriber for each one that runs.
// A subscriber starts attempts, one at a time, and rests after those that fail. In a cluster only the leader has any.
//
// It is a part of the engine and may change.
package subscriber

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

// Name is that of the root's child.
const Name = "subscribers"

// Attempter does the work of subscriptions, outside the tree.
type Attempter interface {
	// Attempt returns at once, and so does stop. tell and ended come from another goroutine, and ended exactly once, last.
	// A nil error asks for the next attempt at once. An attempt pauses its subscription itself, if it must.
	Attempt(s *catalog.Subscription, tell func(activity.Attempt), ended func(error)) (stop func())
}

// Panic is the error of an attempt that has panicked, with its stack. The subscriber panics in turn, and so is restarted.
type Panic string

func (p Panic) Error() string { return string(p) }

// Env is what the actors need of their node.
type Env struct {
	Seat    *cluster.Seat
	Catalog func() *catalog.Catalog
	// Attempter returns nil while the node has none.
	Attempter func() Attempter
	Reports   *Reports
}

// Changed tells the parent that the catalog or the Attempter is another.
type Changed struct{}

type parent struct {
	self     *host.Self
	env      *Env
	children map[catalog.ID]child
}

type child struct {
	pid        *actor.PID
	generation uint64
}

// Produce returns the producer of a node's one parent.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor { return &parent{self, env, map[catalog.ID]child{}} }
}

func (p *parent) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started, host.Restarted, Changed:
		p.follow()
	case ended:
		p.follow()
		p.passOn(m)
	case cluster.CutOff:
		for _, id := range slices.Sorted(maps.Keys(p.children)) {
			p.self.Send(p.children[id].pid, m)
		}
	}
}

// follow gives a subscriber to the present generation of each subscription that runs, and stops all others.
func (p *parent) follow() {
	c, leads := p.env.Catalog(), p.env.Seat.Leads()
	for _, id := range slices.Sorted(maps.Keys(p.children)) {
		if !leads || c.Generation(id) != p.children[id].generation {
			p.self.Stop(p.children[id].pid)
			delete(p.children, id)
		}
	}
	p.env.Reports.forget(func(id catalog.ID) bool { return !leads || c.SubscriptionByID(id) == nil })
	if !leads {
		return
	}
	attempter := p.env.Attempter()
	for _, s := range c.Subscriptions() {
		record := p.env.Reports.open(s.ID)
		if s.Pause != nil {
			record.notePause(s.Pause)
		}
		if _, has := p.children[s.ID]; !has && s.Runs() && attempter != nil {
			charge := &charge{env: p.env, attempter: attempter, id: s.ID, generation: s.Generation, record: record}
			p.children[s.ID] = child{p.self.Spawn(fmt.Sprint("subscriber", s.ID), produceSubscriber(charge)), s.Generation}
		}
	}
}

// passOn tells a subscription's subscriber that an attempt has ended, which may be a predecessor's that it waits for.
func (p *parent) passOn(m ended) {
	c, has := p.children[m.attempt.id]
	if has {
		p.self.Send(c.pid, m)
	}
	if reason, isPanic := errors.AsType[Panic](m.err); isPanic && (!has || !c.pid.Equal(m.attempt.starter)) {
		p.self.Log.Error("a subscription's attempt panicked as it was stopped", "reason", string(reason))
	}
}
