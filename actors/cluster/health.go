package cluster

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

var (
	errAdrift = sqlerr.New(sqlerr.CannotConnectNow, "this node cannot reach a majority of the cluster's followers").
			WithHint("Use another node, or start those that are down.")
	errBehind = sqlerr.New(sqlerr.CannotConnectNow, "this node could not catch up with the cluster's leader in time").
			WithHint("Try again, or use another node.")
)

// fault returns why the node is out of the cluster until it starts again, or nil.
func (m *member) fault() error {
	if m.env.refusal != nil {
		return m.env.refusal
	}
	return m.env.Replica.Broken()
}

func (m *member) isAdrift() bool { return m.election.quiet >= m.ticksIn(m.env.Timing.Patience) }

// tickPulse has the node catch up though no client asks. That keeps it fresh, and finds out one which hears a leader but cannot follow it.
func (m *member) tickPulse() {
	if w := &m.env.waiters; w.pulse == nil && m.ticks >= m.reads.pulseDue {
		m.enlist(Await{What: pulse})
		w.pulse = w.awaits[len(w.awaits)-1]
	}
}

func (m *member) endPulse() {
	if m.reads.wasBehind = m.isBehind(); !m.reads.wasBehind {
		m.reads.pulseDue = m.ticks + m.ticksIn(m.env.Timing.Election)
	}
	m.env.waiters.pulse = nil
	m.diagnose()
}

func (m *member) isBehind() bool {
	w := m.env.waiters.pulse
	return w != nil && w.ticks > m.ticksIn(m.env.Timing.Patience)
}

// diagnose says whether the node can serve.
func (m *member) diagnose() {
	trouble := m.fault()
	switch {
	case trouble != nil:
	case m.isAdrift():
		trouble = cmp.Or[error](m.disk.failure, errAdrift)
	case m.isBehind():
		trouble = errBehind
	}
	m.seat.trouble.Store(&trouble)
}

// judge ends the waits for nodes that this one cannot reach.
func (m *member) judge() {
	m.diagnose()
	cause := m.seat.Trouble()
	for _, listed := range m.seat.View().Present() {
		if _, silence := m.lastOf(listed.ID); cause == nil && silence > m.ticksIn(m.env.Timing.Patience) {
			cause = sqlerr.New(sqlerr.CannotConnectNow, "this node cannot reach the node at %s", listed.Address).WithHint("Use another node.")
		}
	}
	if cause != nil && m.ticks%ticksPerReport == 0 {
		m.self.Send(m.self.Root(), CutOff{cause})
	}
}
