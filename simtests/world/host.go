package world

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Host implements host.Host, for one start of one node.
type Host struct {
	world *World
	// prefix begins the names of its actors.
	prefix  string
	threads int
	clock   *Clock
	// Paused keeps all its events waiting, while its clock goes on.
	Paused bool
}

// NewHost returns one that has no actors yet. The only one of a world needs no name.
func (w *World) NewHost(name string, threads int, clock *Clock) *Host {
	if name != "" {
		name += "."
	}
	return &Host{world: w, prefix: name, threads: threads, clock: clock}
}

// Qualify returns a name as its actors have theirs.
func (h *Host) Qualify(name string) string { return h.prefix + name }

// End ends its actors, jobs, timers and processes without a word to any, as the death of the program would.
func (h *Host) End() {
	w := h.world
	w.processes = slices.DeleteFunc(w.processes, func(p *process) bool {
		if p.host == h {
			p.kill()
		}
		return p.host == h
	})
	w.workers = slices.DeleteFunc(w.workers, func(k *worker) bool {
		isEnded := k.awaited != nil && k.host == h
		if isEnded {
			k.stop()
		}
		return isEnded
	})
	w.events = slices.DeleteFunc(w.events, func(e *Event) bool { return e.Host() == h })
	w.mailboxes = slices.DeleteFunc(w.mailboxes, func(m *mailbox) bool { return m.host == h })
	maps.DeleteFunc(w.uses, func(name string, _ int) bool { return strings.HasPrefix(name, h.prefix) })
}

// Now implements host.Host.
func (h *Host) Now() time.Time { return h.clock.Now() }

// After implements host.Host.
func (h *Host) After(delay time.Duration, fire func()) (cancel func()) {
	e := h.world.add(h, "timer", "fires", once(fire))
	e.clock, e.due = h.clock, h.clock.elapsed+min(delay, never)
	return func() { h.world.remove(e) }
}

// Random implements host.Host.
func (h *Host) Random() uint64 { return h.world.Random() }

// Threads implements host.Host.
func (h *Host) Threads() int { return h.threads }
