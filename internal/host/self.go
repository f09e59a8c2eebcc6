package host

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Self is an incarnation's handle on the world. The results of its jobs and
// timers come back as messages, and never reach a successor.
type Self struct {
	*Tree
	ctx   actor.Context
	ended atomic.Bool
	// relay is set while Receive has a message that came by one.
	relay *relay

	// busy counts the unfinished jobs, and the incarnation itself until it ends.
	busy     atomic.Int64
	cleanups []func()
	timers   map[uint64]func()
}

func newSelf(tree *Tree, ctx actor.Context) *Self {
	s := &Self{Tree: tree, ctx: ctx}
	s.busy.Store(1)
	return s
}

// ownMessage is from an incarnation's job or timer to that incarnation.
type ownMessage struct {
	self    *Self
	message Message
}

// Contents returns what an actor will receive for a message in its mailbox.
func Contents(posted Message) Message {
	own, isOwn := Unrelayed(posted).(ownMessage)
	if !isOwn {
		return Unrelayed(posted)
	}
	if fired, isTimer := own.message.(timerFired); isTimer {
		return fired.message
	}
	return own.message
}

// jobPanic carries a job's panic to its actor, which then panics in turn.
type jobPanic string

// PID returns the actor's address.
func (s *Self) PID() *actor.PID { return s.ctx.Self() }

// Parent returns the address of the actor's parent.
func (s *Self) Parent() *actor.PID { return s.ctx.Parent() }

// Children returns the children that have not yet stopped.
func (s *Self) Children() []*actor.PID { return s.ctx.Children() }

// Spawn starts a child whose name begins with prefix.
func (s *Self) Spawn(prefix string, child Producer) *actor.PID {
	return s.ctx.SpawnPrefix(s.props(prefix, child), prefix)
}

// SpawnNamed starts a child that others find by Tree.Child.
func (s *Self) SpawnNamed(name string, child Producer) {
	if _, err := s.ctx.SpawnNamed(s.props(name, child), name); err != nil {
		panic(err)
	}
}

// Job is work for the CPU pool. Each call does about a millisecond of it,
// waits only by Await, and returns nil until it returns the message that ends the job.
type Job func() Message

// Compute runs a job, and drops it if the incarnation ends first.
func (s *Self) Compute(job Job) { s.Host.Compute(s.steps(job)) }

// Background is Compute for a job that yields to the others.
func (s *Self) Background(job Job) { s.Host.Background(s.steps(job)) }

func (s *Self) steps(job Job) func() (more bool) {
	s.busy.Add(1)
	return func() bool {
		if !s.ended.Load() {
			result := attempt(job)
			if result == nil {
				return true
			}
			s.post(result)
		}
		s.release()
		return false
	}
}

// IO runs a job that may wait, and posts its result unless that is nil. It
// runs even if the incarnation ends first.
func (s *Self) IO(job func() Message) {
	s.busy.Add(1)
	s.Host.IO(func() {
		if result := attempt(job); result != nil {
			s.post(result)
		}
		s.release()
	})
}

// After posts a message once the delay has passed. It may still arrive if cancel comes late.
func (s *Self) After(delay time.Duration, message Message) (cancel func()) {
	if s.timers == nil {
		s.timers = map[uint64]func(){}
	}
	id := s.Unique()
	s.timers[id] = s.Host.After(delay, func() { s.post(timerFired{id, message}) })
	return func() {
		if stop, isSet := s.timers[id]; isSet {
			stop()
			delete(s.timers, id)
		}
	}
}

type timerFired struct {
	id      uint64
	message Message
}

// Afterwards runs cleanup on the I/O pool once the incarnation and all its
// jobs have ended. It is how an actor frees what a job may still be using.
func (s *Self) Afterwards(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *Self) post(message Message) {
	if !s.ended.Load() {
		s.Send(s.PID(), ownMessage{s, message})
	}
}

func (s *Self) finish() {
	for _, cancel := range s.timers {
		cancel()
	}
	s.release()
}

func (s *Self) release() {
	if s.busy.Add(-1) > 0 || len(s.cleanups) == 0 {
		return
	}
	s.Host.IO(func() {
		defer s.logPanic("clean-up failed")
		for _, cleanup := range s.cleanups {
			cleanup()
		}
	})
}

func attempt(job func() Message) (result Message) {
	defer func() {
		if reason := recover(); reason != nil {
			result = jobPanic(fmt.Sprintf("%v\n%s", reason, debug.Stack()))
		}
	}()
	return job()
}
