package host

import "github.com/asynkron/protoactor-go/actor"

// maxTurns bounds how many messages, its own or others', a caller delivers before it goes back to its own work.
const maxTurns = 64

// relay is a goroutine outside the tree that runs the actors on a request's way, one after another. Waking a goroutine
// for each would cost more than a brief request does. Each actor still gets its messages one at a time, and in order.
type relay struct {
	// due are the mailboxes that it has taken and not yet run.
	due   []*mailbox
	turns int
	room  [4]*mailbox
	// couriers is set once it has run a mailbox. A simulator's mailboxes leave it nothing to do.
	couriers *couriers

	takes errands
	// errand, unless nil, is a job to run once no mailbox is due.
	errand func()
}

// errands says which of the actors' jobs a relay runs in place of a pool.
type errands int

const (
	noErrands errands = iota
	// untilIO ends with the first job that may wait, after which the caller's own answer is likely in.
	untilIO
	allErrands
)

// baton is a message that a relay may deliver.
type baton struct {
	message Message
	relay   *relay
}

// Unrelayed returns a message in a mailbox as it was given to Relay or Pass.
func Unrelayed(posted Message) Message {
	if b, isBaton := posted.(*baton); isBaton {
		return b.message
	}
	return posted
}

func (r *relay) carries(message Message) bool {
	_, isBaton := message.(*baton)
	return isBaton && r.turns < maxTurns
}

// Relay is Send for a goroutine that would only wait for the answer. Before it returns, the
// receiver may have run on that goroutine, and so may the actors that it passed messages to.
func (t *Tree) Relay(to *actor.PID, message Message) { t.relay(to, message, noErrands) }

// RelayCommit is Relay for a goroutine that would wait for a disk. It may also run the jobs that are passed on the way, and one sync.
func (t *Tree) RelayCommit(to *actor.PID, message Message) { t.relay(to, message, untilIO) }

func (t *Tree) relay(to *actor.PID, message Message, takes errands) {
	r := &relay{takes: takes}
	r.due = r.room[:0]
	t.Send(to, &baton{message, r})
	for {
		for i := 0; i < len(r.due); i++ {
			r.due[i].run(r)
		}
		if r.couriers != nil && takes != allErrands {
			r.couriers.courtesy.ask()
		}
		errand := r.errand
		if r.due, r.errand = r.due[:0], nil; errand == nil {
			return
		}
		errand()
	}
}

// Pass is Send to an actor, from Receive. If the message in hand came by a relay, that takes this one further once Receive has returned.
func (s *Self) Pass(to *actor.PID, message Message) {
	if s.relay != nil {
		message = &baton{message, s.relay}
	}
	s.Send(to, message)
}

// PassJob is Compute for a job that is sure to be brief. The relay in hand may run it, outside any Receive, and take its result further.
func (s *Self) PassJob(job Job) {
	isTaken := s.passErrand(func() (result Message) {
		if s.ended.Load() {
			return nil
		}
		if result = attempt(job); result == nil {
			s.Compute(job)
		}
		return result
	})
	if !isTaken {
		s.Compute(job)
	}
}

// PassIO is IO for a job that many wait for. The relay in hand may run it. If not, the pool's goroutine becomes one with the result.
func (s *Self) PassIO(job func() Message) {
	r := s.relay
	isTaken := s.passErrand(func() Message {
		if r.turns = 0; r.takes == untilIO {
			r.takes = noErrands
		}
		return attempt(job)
	})
	if isTaken {
		return
	}
	s.busy.Add(1)
	s.Host.IO(func() {
		result := attempt(job)
		if s.release(); result != nil && !s.ended.Load() {
			s.Tree.relay(s.PID(), ownMessage{s, result}, allErrands)
		}
	})
}

// passErrand leaves a job to the relay in hand, unless that takes none or has one already.
func (s *Self) passErrand(job func() Message) (isTaken bool) {
	r := s.relay
	if r == nil || r.couriers == nil || r.takes == noErrands || r.errand != nil {
		return false
	}
	s.busy.Add(1)
	r.couriers.errands.Add(1)
	r.errand = func() {
		defer r.couriers.errands.Done()
		if result := job(); result != nil && !s.ended.Load() {
			s.Send(s.PID(), &baton{ownMessage{s, result}, r})
		}
		s.release()
	}
	return true
}
