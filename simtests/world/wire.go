package world

import "time"

// Wire carries frames one way. Unless it is told otherwise, each arrives once, and in order.
type Wire struct {
	*party
	world   *World
	latency time.Duration
	deliver func(frame []byte)
	frames  []sentFrame
	// next is the arrival of the first of them.
	next *Event
	// Clogged keeps the frames waiting.
	Clogged bool
}

type sentFrame struct {
	bytes []byte
	due   time.Duration
}

// NewWire returns one whose frames take at least so long.
func (w *World) NewWire(name string, latency time.Duration, deliver func(frame []byte)) *Wire {
	wire := &Wire{party: w.newParty(name, nil), world: w, latency: latency, deliver: deliver}
	wire.next = &Event{from: wire.party, verb: "delivers", clock: w.Clock, ready: func() bool { return !wire.Clogged }}
	wire.next.run = once(func() { deliver(wire.take()) })
	return wire
}

// Send puts a frame behind the others.
func (w *Wire) Send(frame []byte) {
	w.world.countSend()
	if w.frames = append(w.frames, sentFrame{frame, w.world.Clock.elapsed + w.latency}); len(w.frames) == 1 {
		w.awaitNext()
	}
}

func (w *Wire) awaitNext() {
	w.next.Sent, w.next.due = w.world.now, w.frames[0].due
	w.world.events = append(w.world.events, w.next)
}

// take follows the removal of the first frame's event.
func (w *Wire) take() []byte {
	frame := w.frames[0].bytes
	if w.frames = w.frames[1:]; len(w.frames) > 0 {
		w.awaitNext()
	}
	return frame
}

// IsEmpty reports whether no frame is on its way, other than those that have strayed.
func (w *Wire) IsEmpty() bool { return len(w.frames) == 0 }

// Lose drops the first frame.
func (w *Wire) Lose() {
	w.world.remove(w.next)
	w.take()
}

// Repeat makes a copy of the first frame arrive after a delay, whatever has arrived by then.
func (w *Wire) Repeat(delay time.Duration) {
	frame, outside := append([]byte(nil), w.frames[0].bytes...), w.world.running
	w.world.running = w.party
	e := w.world.add(nil, "stray", "arrives", once(func() { w.deliver(frame) }))
	e.clock, e.due, w.world.running = w.world.Clock, w.world.Clock.elapsed+delay, outside
}

// IsFrame reports whether the event is the arrival of the first frame on the wire that Sender names.
func (e *Event) IsFrame() bool { return e.verb == "delivers" }
