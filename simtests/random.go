package simtests

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/world"
)

// fault is something that goes wrong at a random moment.
type fault struct {
	name string
	// every is about how many actions pass between two.
	every int
	// strike performs at most one action, and reports whether it did.
	strike func(*randomDirector, *simulation) bool
}

var faults = []fault{
	{"panic", 250, (*randomDirector).panic},
	{"crash", 1500, acts(func(d dice) string { return "crash" })},
	{"death", 1000, acts(func(d dice) string { return "die-in " + oneOf(d, "1", "2", "3", "5", "8") })},
	{"stop", 3000, (*randomDirector).stop},
	{"io", 200, acts(func(d dice) string { return "fail " + string(oneOf(d, disk.Ops...)) })},
	{"full", 800, acts(func(d dice) string { return "fill " + oneOf(d, "1", "1", "2", "3") })},
	{"memory", 500, acts(func(d dice) string { return "squeeze " + oneOf(d, "0", "1", "16", "100") })},
	{"flip", 600, acts(func(d dice) string { return "flip " + oneOf(d, "file", "file", "metadata") })},
	{"resources", 100, (*randomDirector).failResources},
	{"cancel", 200, (*randomDirector).cancel},
	{"stall", 60, (*randomDirector).stall},
	{"leap", 500, (*randomDirector).leap},
}

// acts makes a fault of an action on any machine that is up.
func acts(line func(dice) string) func(*randomDirector, *simulation) bool {
	return func(d *randomDirector, s *simulation) bool {
		m := d.victim(s)
		return doIf(m != nil, func() { s.befall(m, "%s", line(d.dice)) }) == nil
	}
}

// victim returns nil if all are down.
func (d *randomDirector) victim(s *simulation) *machine {
	switch up := s.upMachines(); {
	case len(up) == 0:
		return nil
	case s.cluster == nil:
		return up[0]
	case d.oneIn(3):
		return cmp.Or(s.leader(), up[0])
	default:
		return oneOf(d.dice, up...)
	}
}

// randomFaults picks a few, so that none hides what another would show. Stalls, which excuse no error, are nearly always among them.
func randomFaults(d dice, among []fault) []string {
	names, odds := []string{}, oneOf(d, 2, 3, 6, 1000)
	for _, f := range among {
		if d.oneIn(odds) || f.name == "stall" && !d.oneIn(8) {
			names = append(names, f.name)
		}
	}
	return names
}

// patience is how long faults may keep every client from beginning a statement.
const patience = 3 * time.Second

// randomDirector acts as a seed says.
type randomDirector struct {
	dice
	faults []fault
	// inOrder is how often in a hundred the oldest event is next, as it mostly is on a real machine.
	inOrder int
	// ioTime is the least that a job on the disk takes. Commits that arrive meanwhile share a round.
	ioTime time.Duration
	// healAfter is how many statements begin before the faults end.
	healAfter int
	stalls    []stall
	free      []*world.Event
	luck      map[reflect.Type]int
	// killsHolders makes tablets panic while they have claims, mostly just as another asks.
	killsHolders bool

	begun   int
	begunAt time.Time
	// poweredOff says that the chance to lose power has been had since the node went down.
	poweredOff bool

	// agenda has the ends of a cluster's faults, and backAt says when each machine that is down starts again.
	agenda []appointment
	backAt map[*machine]time.Time
	// ambushes is how many more pauses are to come at the worst of moments.
	ambushes int
}

// stall holds up an event, or all of an actor's, or all of an actor's jobs.
type stall struct {
	holds func(*world.Event) bool
	until time.Time
}

func newRandomDirector(t trial, p *plan) *randomDirector {
	d := &randomDirector{dice: t.stream(orderStream + t.order), luck: map[reflect.Type]int{}, backAt: map[*machine]time.Time{}}
	d.inOrder, d.healAfter = oneOf(d.dice, 0, 50, 90), d.between(len(p.statements)*3/4, len(p.statements))
	d.ioTime = oneOf(d.dice, 0, ms/2, 3*ms)
	d.killsHolders = d.oneIn(2) && slices.Contains(p.faults, "panic")
	for _, f := range slices.Concat(faults, when(p.nodes != nil, clusterFaults...), when(p.mirror != nil, sourceFaults...)) {
		if f.every = f.every * oneOf(d.dice, 1, 2, 4) / 2; slices.Contains(p.faults, f.name) {
			d.faults = append(d.faults, f)
		}
	}
	if p.nodes != nil && slices.Contains(p.faults, "pause") {
		d.ambushes = d.IntN(4)
	}
	return d
}

func (d *randomDirector) act(s *simulation) {
	if s.begun != d.begun || s.phase == settingUp {
		d.begun, d.begunAt = s.begun, s.world.Now()
	}
	switch {
	case d.tend(s):
	case s.phase == faulty && (s.begun >= d.healAfter || s.world.Now().Sub(d.begunAt) > patience):
		d.stalls, d.agenda = nil, nil
		s.must("heal")
	case s.phase == faulty && (d.followAgenda(s) || d.misbehave(s)):
	default:
		d.proceed(s)
	}
}

// tend starts a machine that is down or crashes one that must start again, and reports whether it has acted.
func (d *randomDirector) tend(s *simulation) bool {
	for _, m := range s.machines {
		switch {
		case m.node == nil && d.isDueBack(s, m):
			d.restart(s, m)
		case m.node != nil && (s.phase == rested || m.needsRestart() && (s.phase != faulty || d.oneIn(100))):
			s.befall(m, "crash")
		default:
			continue
		}
		return true
	}
	return false
}

func (d *randomDirector) restart(s *simulation, m *machine) {
	if !d.poweredOff && s.phase != settingUp {
		if d.poweredOff = true; d.oneIn(2) || s.phase == rebooted {
			s.befall(m, "lose-power")
			return
		}
	}
	if s.phase == faulty && d.oneIn(4) {
		s.befall(m, "die-in %d", d.between(1, 8))
		return
	}
	d.stalls, d.poweredOff = nil, false
	delete(d.backAt, m)
	s.befall(m, "start")
}

func (d *randomDirector) misbehave(s *simulation) bool {
	for _, m := range s.machines {
		if m.disk.Fullness != disk.Roomy && d.oneIn(300) {
			s.befall(m, "fill 0")
			return true
		}
	}
	return slices.ContainsFunc(d.faults, func(f fault) bool { return d.oneIn(f.every) && f.strike(d, s) })
}

// proceed runs an event that is not held up, or else moves the clock on to the next.
func (d *randomDirector) proceed(s *simulation) {
	now := s.world.Now()
	d.stalls = slices.DeleteFunc(d.stalls, func(st stall) bool { return !st.until.After(now) })
	d.free = slices.DeleteFunc(append(d.free[:0], s.ready...), func(e *world.Event) bool {
		return e.IsIO() && now.Sub(e.Sent) < d.ioTime || slices.ContainsFunc(d.stalls, func(st stall) bool { return st.holds(e) })
	})
	if len(d.free) > 0 {
		next := d.free[0]
		if d.IntN(100) >= d.inOrder {
			next = oneOf(d.dice, d.free...)
		}
		if s.phase != faulty || !d.waylay(s, next) {
			s.happen(next)
		}
		return
	}
	wait, exists := s.world.UntilNextTimer()
	if !exists {
		wait = time.Second
	}
	for _, st := range d.stalls {
		wait = min(wait, st.until.Sub(now))
	}
	for _, e := range s.ready {
		if e.IsIO() && now.Sub(e.Sent) < d.ioTime {
			wait = min(wait, d.ioTime-now.Sub(e.Sent))
		}
	}
	s.wait(wait)
}

// longestWaylay is also the age past which a message is spared, or those that a timer sends would pile up behind each other without end.
const longestWaylay = 30 * ms

// waylay picks on a few types of message for the whole run, and reports whether it has stalled this one or made it panic.
// Faults at random moments would seldom hit a type that is rare.
func (d *randomDirector) waylay(s *simulation, e *world.Event) bool {
	if e.Message == nil {
		return false
	}
	messageType := reflect.TypeOf(e.Message)
	luck, known := d.luck[messageType]
	if !known {
		luck = d.IntN(40)
		d.luck[messageType] = luck
	}
	switch {
	case luck < 2 && e.CanPanic() && slices.Contains(s.faults, "panic") && d.oneIn(8):
		s.must("panic %d %v", oneOf(d.dice, 0, 0, 1, 2), e)
	case d.killsHolders && e.CanPanic() && s.hasClaims(e.Actor()) && (d.oneIn(60) || messageType == reflect.TypeFor[tablet.Claim]() && d.oneIn(4)):
		s.must("panic 0 %v", e)
	case messageType == reflect.TypeFor[publisher.Outcome]() && e.CanPanic() && s.isCopying() && slices.Contains(s.faults, "panic") && d.oneIn(4):
		s.must("panic 0 %v", e)
	case d.ambushes > 0 && d.ambush(s, e):
	case luck >= 36 && slices.Contains(s.faults, "stall") && s.world.Now().Sub(e.Sent) < longestWaylay && d.oneIn(3):
		d.hold(s, func(other *world.Event) bool { return other == e }, oneOf(d.dice, 2*ms, 10*ms, longestWaylay))
	default:
		return false
	}
	return true
}

func (d *randomDirector) hold(s *simulation, holds func(*world.Event) bool, duration time.Duration) {
	d.stalls = append(d.stalls, stall{holds, s.world.Now().Add(duration)})
}

func (d *randomDirector) panic(s *simulation) bool {
	if len(s.ready) == 0 {
		return false
	}
	e := oneOf(d.dice, s.ready...)
	if e.CanPanic() {
		s.must("panic %d %v", oneOf(d.dice, 0, 0, 1, 1, 2, 3), e)
	}
	return e.CanPanic()
}

func (d *randomDirector) stop(s *simulation) bool {
	m := d.victim(s)
	return doIf(m != nil && s.mayStop(m), func() { s.befall(m, "stop") }) == nil
}

func (d *randomDirector) leap(s *simulation) bool {
	s.must("wait %s", oneOf(d.dice, "10ms", "100ms", "600ms"))
	return true
}

func (d *randomDirector) cancel(s *simulation) bool {
	if len(s.clients) == 0 {
		return false
	}
	c := oneOf(d.dice, s.clients...)
	return doIf(c.session != nil, func() { s.must("cancel %s", c.name) }) == nil
}

// stall makes a slow disk, a slow merge or reader, or a slow actor. The permanent actors
// hold up everyone, and so stall less often than their share of the events would have it.
func (d *randomDirector) stall(s *simulation) bool {
	if len(s.ready) == 0 {
		return false
	}
	chosen := oneOf(d.dice, s.ready...)
	actor, role := chosen.Actor(), chosen.Role()
	if (role == "tablets" || role == "cluster" || strings.HasPrefix(role, "publisher")) && !d.oneIn(4) {
		return false
	}
	holds := oneOf(d.dice,
		func(e *world.Event) bool { return e == chosen },
		func(e *world.Event) bool { return e.Actor() == actor },
		func(e *world.Event) bool { return e.Actor() == actor && e.Message == nil },
	)
	d.hold(s, holds, oneOf(d.dice, 2*ms, 10*ms, 40*ms, 150*ms))
	return false
}
