package world

import (
	"iter"
	"slices"

	"github.com/troupe-db/troupe/internal/host"
)

const jobVerb = "runs"

// worker is a coroutine that runs the steps of CPU jobs. One serves them all until a step waits.
type worker struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()

	host  *Host
	step  func() bool
	again bool
	// awaited is the queue that its step is blocked on, if any.
	awaited *mailbox
}

func (w *World) idleWorker() *worker {
	if i := slices.IndexFunc(w.workers, func(k *worker) bool { return k.awaited == nil }); i >= 0 {
		return w.workers[i]
	}
	k := new(worker)
	k.resume, k.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer surviveKill()
		for k.yield = yield; ; {
			if k.again = k.step(); !yield(struct{}{}) {
				return
			}
		}
	})
	w.workers = append(w.workers, k)
	return k
}

// Compute implements host.Host.
func (h *Host) Compute(step func() bool) {
	w := h.world
	var k *worker
	var e *Event
	e = w.add(h, "cpu", jobVerb, func() bool {
		if e.ready == nil {
			k = w.idleWorker()
			k.host, k.step = h, step
		}
		w.working = k
		k.resume()
		if w.working, e.ready = nil, nil; k.awaited != nil {
			e.ready = func() bool { return len(k.awaited.arrived) > 0 }
		}
		return k.awaited != nil || k.again
	})
}

// Background implements host.Host.
func (h *Host) Background(step func() bool) { h.Compute(step) }

// Await implements host.Host.
func (h *Host) Await(q host.Queue) host.Message {
	if k, queue := h.world.working, q.(*mailbox); k != nil && len(queue.arrived) == 0 {
		if k.awaited = queue; !k.yield(struct{}{}) {
			panic(killed{})
		}
		k.awaited = nil
	}
	return q.Take()
}

// IO implements host.Host.
func (h *Host) IO(job func()) { h.world.add(h, "io", jobVerb, once(job)).isIO = true }

// Close implements host.Host. Only a process may call it.
func (h *Host) Close() {
	h.world.WaitUntil(func() bool {
		return !h.world.Awaits(func(e *Event) bool { return e.verb == jobVerb && e.from.host == h })
	})
}
