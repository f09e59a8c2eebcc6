// Package world is a host in which nothing happens by itself. Every delivery,
// step of a job and timer is an Event that waits until it is chosen, and all run on the chooser's thread.
package world

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/host"
)

// stepTime is what any event takes, so that the clock moves while actors are busy.
const stepTime = 20 * time.Microsecond

// never is longer than any run, and can be added to its time.
const never = 100 * 365 * 24 * time.Hour

// Dawn is the time at which every world begins.
var Dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// World implements host.Host.
type World struct {
	threads int
	chance  *rand.Rand
	// now is elapsed after Dawn. Timers go by the latter, which is quicker to compare.
	now     time.Time
	elapsed time.Duration

	// events are those still to happen, oldest first.
	events []*Event
	// running is the party whose code is on the stack.
	running   *party
	mailboxes []*mailbox
	processes []*process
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
	to     *mailbox
	link   *link
	posted host.Message
	system bool
	// The others have these. The event is over unless run returns true.
	verb  string
	isIO  bool
	run   func() (again bool)
	due   time.Duration
	ready func() bool
}

// New returns a world whose actors draw their random numbers from chance.
func New(threads int, chance *rand.Rand) *World {
	w := &World{threads: threads, chance: chance, now: Dawn, uses: map[string]int{}}
	w.running = w.newParty("outside")
	return w
}

func (w *World) newParty(name string) *party {
	if w.uses[name]++; w.uses[name] > 1 {
		name += "#" + strconv.Itoa(w.uses[name])
	}
	p := &party{name: name}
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

// IsIO reports whether the event is a job that would wait for the disk.
func (e *Event) IsIO() bool { return e.isIO }

// Ready appends the events that may happen now, oldest first.
func (w *World) Ready(ready []*Event) []*Event {
	w.pass++
	for _, e := range w.events {
		if e.to != nil && e.to.admits(e, w.pass) || e.to == nil && e.due <= w.elapsed && (e.ready == nil || e.ready()) {
			ready = append(ready, e)
		}
	}
	return ready
}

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

// Advance moves the clock.
func (w *World) Advance(by time.Duration) { w.now, w.elapsed = w.now.Add(by), w.elapsed+by }

// UntilNextTimer returns how long it is until a timer comes due that is not due yet, if there is one.
func (w *World) UntilNextTimer() (wait time.Duration, exists bool) {
	for _, e := range w.events {
		if left := e.due - w.elapsed; left > 0 && (!exists || left < wait) {
			wait, exists = left, true
		}
	}
	return wait, exists
}

// Reset ends every actor, job, timer and process without a word to any, as the death of the program would.
func (w *World) Reset() {
	for _, p := range w.processes {
		p.stop()
	}
	w.events, w.mailboxes, w.processes = nil, nil, nil
	clear(w.uses)
}

// add schedules work of the running party.
func (w *World) add(kind, verb string, run func() (again bool)) *Event {
	owner := w.running.owner
	owner.started++
	e := &Event{from: &party{name: owner.name + "/" + kind + strconv.Itoa(owner.started), owner: owner}, verb: verb, run: run, Sent: w.now}
	w.events = append(w.events, e)
	return e
}

func once(work func()) func() bool {
	return func() bool {
		work()
		return false
	}
}

const jobVerb = "runs"

// Now implements host.Host.
func (w *World) Now() time.Time { return w.now }

// After implements host.Host.
func (w *World) After(delay time.Duration, fire func()) (cancel func()) {
	e := w.add("timer", "fires", once(fire))
	e.due = w.elapsed + min(delay, never)
	return func() { w.remove(e) }
}

// Random implements host.Host.
func (w *World) Random() uint64 { return w.chance.Uint64() }

// Threads implements host.Host.
func (w *World) Threads() int { return w.threads }

// Compute implements host.Host.
func (w *World) Compute(step func() bool) { w.add("cpu", jobVerb, step) }

// Background implements host.Host.
func (w *World) Background(step func() bool) { w.add("cpu", jobVerb, step) }

// IO implements host.Host.
func (w *World) IO(job func()) { w.add("io", jobVerb, once(job)).isIO = true }

// Close implements host.Host. Only a process may call it.
func (w *World) Close() {
	w.WaitUntil(func() bool { return !slices.ContainsFunc(w.events, func(e *Event) bool { return e.verb == jobVerb }) })
}

// Await implements host.Host.
func (w *World) Await(q host.Queue) host.Message { return q.Take() }
