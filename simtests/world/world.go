// Package world has hosts, and wires between them, in which nothing happens by itself. Every delivery,
// step of a job and timer is an Event that waits until it is chosen, and all run on the chooser's thread.
package world

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/host"
)

// stepTime is what any event takes, so that the clock moves while actors are busy.
const stepTime = 20 * time.Microsecond

// World is all that the hosts share.
type World struct {
	chance *rand.Rand
	// Clock has the true time, which is also now. The others may drift from it.
	Clock  *Clock
	now    time.Time
	others []*Clock

	// events are those still to happen, oldest first.
	events []*Event
	// running is the party whose code is on the stack.
	running   *party
	mailboxes []*mailbox
	processes []*process
	// working is the one of the workers whose step is on the stack, or nil.
	workers []*worker
	working *worker
	// uses counts how often each name has been given out.
	uses map[string]int

	// sendsToPanic, while positive, counts down to a send that panics.
	sendsToPanic int
	// pass numbers the calls of Ready.
	pass  int
	ticks int64
}

// party is an actor or a process, or one of their jobs or timers. Messages from one party to another keep their order.
type party struct {
	name string
	// owner is the actor or process behind a job or timer, and else the party itself.
	owner *party
	// host is where it runs, or nil if it outlasts them all.
	host *Host
	// started counts an owner's jobs and timers.
	started int
	process *process
	// Most parties send to one mailbox.
	first  link
	others []*link
}

// Event is something that can happen next.
type Event struct {
	// Message is set for a delivery.
	Message host.Message
	// Sent is when it was posted, or when a job was started.
	Sent time.Time
	// Moment is when a message was posted, on the clock of Tick.
	Moment int64

	from *party
	// A delivery has these.
	to          *mailbox
	link        *link
	posted      host.Message
	system      bool
	sentLocally time.Duration
	// The others have these. The event is over unless run returns true.
	verb  string
	isIO  bool
	run   func() (again bool)
	ready func() bool
	// due is a time on the clock, unless that is nil.
	clock *Clock
	due   time.Duration
}

// New returns a world whose actors draw their random numbers from chance.
func New(chance *rand.Rand) *World {
	w := &World{chance: chance, Clock: &Clock{rate: TrueRate}, now: Dawn, uses: map[string]int{}}
	w.running = w.newParty("outside", nil)
	return w
}

func (w *World) newParty(name string, on *Host) *party {
	if w.uses[name]++; w.uses[name] > 1 {
		name += "#" + strconv.Itoa(w.uses[name])
	}
	p := &party{name: name, host: on}
	p.owner = p
	return p
}

// String names an event. No two that are ready at once have the same name.
func (e *Event) String() string {
	if e.to == nil {
		return e.from.name + " " + e.verb
	}
	return e.from.name + " -> " + e.to.name + " " + reflect.TypeOf(e.Message).String()
}

// Sender returns who posted a message.
func (e *Event) Sender() string { return e.from.name }

// Actor returns who would run: the receiver of a message, or the owner of a job or timer.
func (e *Event) Actor() string {
	if e.to != nil {
		return e.to.name
	}
	return e.from.owner.name
}

// Role is Actor without the name of its host.
func (e *Event) Role() string {
	if h := e.Host(); h != nil {
		return strings.TrimPrefix(e.Actor(), h.prefix)
	}
	return e.Actor()
}

// Host returns where the event would happen, or nil.
func (e *Event) Host() *Host {
	if e.to != nil {
		return e.to.host
	}
	return e.from.host
}

// SentLocally returns when a message was posted, on the clock of its receiver's host.
func (e *Event) SentLocally() time.Time { return Dawn.Add(e.sentLocally) }

// IsIO reports whether the event is a job that would wait for the disk.
func (e *Event) IsIO() bool { return e.isIO }

// Ready appends the events that may happen now, oldest first.
func (w *World) Ready(ready []*Event) []*Event {
	w.pass++
	for _, e := range w.events {
		if e.to != nil && e.to.admits(e, w.pass) || e.to == nil && (e.clock == nil || e.due <= e.clock.elapsed) && (e.ready == nil || e.ready()) {
			if h := e.Host(); h == nil || !h.Paused {
				ready = append(ready, e)
			}
		}
	}
	return ready
}

// Awaits reports whether such an event is still to happen, whether or not it is ready.
func (w *World) Awaits(matches func(*Event) bool) bool { return slices.ContainsFunc(w.events, matches) }

// Run makes a ready event happen.
func (w *World) Run(e *Event) {
	w.remove(e)
	w.Advance(stepTime)
	outside := w.running
	defer func() { w.running = outside }()
	if e.to != nil {
		w.running = e.to.party
		e.to.deliver(e)
	} else if w.running = e.from; e.run() {
		w.events = append(w.events, e)
	}
}

func (w *World) remove(e *Event) {
	if i := slices.Index(w.events, e); i >= 0 {
		w.events = slices.Delete(w.events, i, i+1)
	}
}

// Tick returns a greater number at each call.
func (w *World) Tick() int64 {
	w.ticks++
	return w.ticks
}

// Random returns the next of the numbers that the actors draw.
func (w *World) Random() uint64 { return w.chance.Uint64() }

// Reset ends every actor, job, timer and process without a word to any.
func (w *World) Reset() {
	for _, p := range w.processes {
		p.kill()
	}
	for _, k := range w.workers {
		k.stop()
	}
	w.events, w.mailboxes, w.processes, w.workers = nil, nil, nil, nil
	clear(w.uses)
}

// add schedules work of the running party.
func (w *World) add(on *Host, kind, verb string, run func() (again bool)) *Event {
	owner := w.running.owner
	owner.started++
	e := &Event{from: &party{name: owner.name + "/" + kind + strconv.Itoa(owner.started), owner: owner, host: on}, verb: verb, run: run, Sent: w.now}
	w.events = append(w.events, e)
	return e
}

func once(work func()) func() bool {
	return func() bool {
		work()
		return false
	}
}
