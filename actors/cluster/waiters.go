package cluster

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/replica"
)

// askAgainTicks is how long a request for the read index is waited for, as it may be lost.
const askAgainTicks = 2

// waiters are the requests that have no answer yet, oldest first.
type waiters struct {
	awaits     []*waiter
	dismissals []dismissal
	// requests numbers the node's requests for the read index.
	requests uint64
	// pulse, unless nil, is among awaits.
	pulse *waiter
}

type waiter struct {
	Await
	since time.Time
	ticks int
	// request is the first that was made after it came. The answer to that or any later one gives it its index.
	request, index uint64
}

type dismissal struct {
	Dismiss
	node replica.NodeID
}

// reads is the last request for the read index. All who come while it is open share the next.
type reads struct {
	isOpen  bool
	askedAt int
	// pulseDue is the tick of the next pulse, and wasBehind is set if the last was late.
	pulseDue  int
	wasBehind bool
}

func (m *member) enlist(message host.Message) {
	w := &m.env.waiters
	switch e := message.(type) {
	case Await:
		w.awaits = append(w.awaits, &waiter{Await: e, since: m.self.Now(), request: w.requests + 1})
	case Dismiss:
		if slices.ContainsFunc(w.dismissals, func(d dismissal) bool { return d.ID == e.ID }) {
			return
		}
		if listed := m.seat.View().At(e.Address); listed != nil {
			w.dismissals = append(w.dismissals, dismissal{e, listed.ID})
		} else {
			m.self.Send(e.ReplyTo, Answer{e.ID, sqlerr.New(sqlerr.UndefinedObject, "the cluster has no node at %q", e.Address).WithHint("sys.nodes lists them.")})
		}
	}
}

func (w *waiters) age() {
	for _, waiting := range w.awaits {
		waiting.ticks++
	}
}

func (w *waiters) dismissed() (nodes []replica.NodeID) {
	for _, d := range w.dismissals {
		nodes = append(nodes, d.node)
	}
	return nodes
}

func (w *waiters) dismissing(node replica.NodeID) int {
	return len(slices.DeleteFunc(w.dismissed(), func(other replica.NodeID) bool { return other != node }))
}

func (m *member) askReadIndex() {
	w := &m.env.waiters
	if m.raft == nil || m.reads.isOpen && m.ticks < m.reads.askedAt+askAgainTicks ||
		!slices.ContainsFunc(w.awaits, func(waiting *waiter) bool { return waiting.index == 0 && waiting.What != Removal }) {
		return
	}
	if status := m.raft.BasicStatus(); status.Lead == raft.None || status.GetTerm() != m.state.Roster.Term {
		return
	}
	w.requests++
	m.reads.isOpen, m.reads.askedAt = true, m.ticks
	m.raft.ReadIndex(le.AppendUint64(le.AppendUint64(nil, m.stream), w.requests))
}

func (m *member) confirm(read raft.ReadState) {
	var stream, request uint64
	if numbers(read.RequestCtx, &stream, &request); stream != m.stream {
		return
	}
	m.reads.isOpen = m.reads.isOpen && request < m.env.waiters.requests
	for _, waiting := range m.env.waiters.awaits {
		if waiting.index == 0 && waiting.request <= request {
			waiting.index = read.Index
		}
	}
}

// answerWaiters takes each off its list only once it has been answered, so that a panic loses none.
func (m *member) answerWaiters() {
	w := &m.env.waiters
	for i := 0; i < len(w.awaits); i++ {
		if isOver, err := m.outcome(w.awaits[i]); isOver {
			if waiting := w.awaits[i]; waiting.What == pulse {
				m.endPulse()
			} else {
				m.self.Send(waiting.ReplyTo, Answer{waiting.ID, err})
			}
			w.awaits, i = slices.Delete(w.awaits, i, i+1), i-1
		}
	}
	for i := 0; i < len(w.dismissals); i++ {
		if isOver, err := m.outcomeOfDismissal(w.dismissals[i].node); isOver {
			m.self.Send(w.dismissals[i].ReplyTo, Answer{w.dismissals[i].ID, err})
			w.dismissals, i = slices.Delete(w.dismissals, i, i+1), i-1
		}
	}
}

func (m *member) outcome(w *waiter) (isOver bool, err error) {
	r, view := m.env.Replica, m.seat.View()
	switch {
	case w.What == Removal:
		return m.env.isDismissed, nil
	case m.fault() != nil:
		return true, m.fault()
	case w.index != 0 && m.state != nil && w.index <= m.state.Index && (view.Life != 0 || w.What == pulse):
		if last := m.seat.freshAt.Load(); last == nil || last.Before(w.since) {
			m.seat.freshAt.Store(&w.since)
		}
		return w.What != Admission || !view.Member(r.ID).Absent && (r.Observer || slices.Contains(m.state.Voters, uint64(r.ID))), nil
	case w.What != CatchUp:
		return false, nil
	case m.seat.Trouble() != nil:
		return true, m.seat.Trouble()
	default:
		return w.ticks > m.ticksIn(m.env.Timing.Patience), errBehind
	}
}

func (m *member) outcomeOfDismissal(node replica.NodeID) (isOver bool, err error) {
	roster := m.seat.View().Roster
	listed := roster.Member(node)
	switch {
	case listed == nil || node == m.env.Replica.ID && m.env.isDismissed:
		return true, nil
	case m.seat.Trouble() != nil:
		return true, m.seat.Trouble()
	case !listed.Leaving && !canSpare(roster, node):
		return true, sqlerr.New(sqlerr.ObjectNotInState, "without the node at %q, most of the followers would not be present", listed.Address).
			WithHint("Add a follower first, or remove those that are absent.")
	}
	return false, nil
}
