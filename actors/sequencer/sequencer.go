// Package sequencer has the actor through which a cluster's nodes share their sequences.
// The leader's keeps them in memory for its term, and the others ask it.
//
// It is a part of the engine and may change.
package sequencer

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/sequence"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// Name is that of the root's child on every node.
const Name = "sequencer"

// Env is what a node's sequencer works with.
type Env struct {
	Seat *cluster.Seat
	Meta *meta.Store

	// ledger outlasts a restart of the actor, as a term must never have a second.
	ledger *ledger
}

// request is a job's, to its own node's sequencer.
type request struct {
	op      sequence.Op
	replyTo *actor.PID
}

// ask goes to the leader's sequencer, and may be sent again.
type ask struct {
	ID, Term uint64
	Op       sequence.Op
	// Oldest is the least id that its sender still waits for.
	Oldest  uint64
	ReplyTo *actor.PID
}

// answer has the sequence as the op found it, from which the values follow.
type answer struct {
	ID     uint64
	Before sequence.Move
	Err    error
}

// waiter is a request that the leader has yet to answer.
type waiter struct {
	request
	id uint64
	// term is that in which it was last asked.
	term     uint64
	restarts int
}

// maxRestarts ends a request that makes the leader's sequencer panic every time.
const maxRestarts = 64

var (
	errStopped = sqlerr.New(sqlerr.SerializationFailure, "the leader's sequences could not be reached; the server's log has the cause")
	errUnknown = sqlerr.New(sqlerr.SerializationFailure, "the cluster's leader changed during setval, which may or may not have taken effect")
)

type sequencer struct {
	self *host.Self
	env  *Env
	// waiters ascend by id.
	waiters []*waiter
}

// Produce returns the sequencer's producer.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor { return &sequencer{self: self, env: env} }
}

func (s *sequencer) Receive(message host.Message) {
	switch m := message.(type) {
	case request:
		w := &waiter{request: m, id: s.self.Unique()}
		s.waiters = append(s.waiters, w)
		s.ask(w)
	case ask:
		if answer, leads := s.env.carryOut(m); leads {
			s.self.Send(m.ReplyTo, answer)
		}
	case answer:
		s.settle(m)
	case host.Restarted:
		s.askAgain(m)
	case cluster.CutOff:
		s.failAll(m.Err)
	case host.Ending:
		if lost, wasRequest := m.Lost.(request); wasRequest {
			s.self.Send(lost.replyTo, answer{Err: errStopped})
		}
		s.failAll(errStopped)
	}
}

// ask may reach nobody. The next leader's epoch then brings a Restarted.
func (s *sequencer) ask(w *waiter) {
	view := s.env.Seat.View()
	w.term = view.Term
	s.self.Send(s.env.Seat.Child(view.Member(view.Leader), Name), ask{ID: w.id, Term: w.term, Op: w.op, Oldest: s.waiters[0].id, ReplyTo: s.self.PID()})
}

func (s *sequencer) askAgain(after host.Restarted) {
	for _, w := range slices.Clone(s.waiters) {
		switch w.restarts += after.Panics(); {
		case w.restarts > maxRestarts:
			s.settle(answer{ID: w.id, Err: errStopped})
		case w.op.Sets && w.term != s.env.Seat.View().Term:
			// Others may have taken and saved values since, which a second setval would give again.
			s.settle(answer{ID: w.id, Err: errUnknown})
		default:
			s.ask(w)
		}
	}
}

func (s *sequencer) settle(m answer) {
	if at := slices.IndexFunc(s.waiters, func(w *waiter) bool { return w.id == m.ID }); at >= 0 {
		s.self.Send(s.waiters[at].replyTo, m)
		s.waiters = slices.Delete(s.waiters, at, at+1)
	}
}

func (s *sequencer) failAll(err error) {
	for _, w := range s.waiters {
		s.self.Send(w.replyTo, answer{Err: err})
	}
	s.waiters = nil
}
