package simtests

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/world"
)

var errNotNow = errors.New("it cannot happen now")

// verbs are the actions other than a plain event. Each is given the rest of its line.
var verbs = map[string]func(s *simulation, rest string) error{
	"wait": func(s *simulation, rest string) error {
		duration, err := time.ParseDuration(rest)
		return doIf(err == nil && duration > 0, func() { s.world.Advance(duration) })
	},
	"start": func(s *simulation, rest string) error { return doIf(rest == "" && s.node == nil, s.start) },
	"stop":  func(s *simulation, rest string) error { return doIf(rest == "" && s.mayStop(), s.stop) },
	"crash": func(s *simulation, rest string) error { return doIf(rest == "" && s.node != nil, s.goDown) },
	// "die-in N" is a crash within the Nth call to the disk from now.
	"die-in":     withNumber(func(s *simulation, calls int) { s.disk.DieIn(calls) }),
	"lose-power": func(s *simulation, rest string) error { return doIf(rest == "" && s.node == nil, s.disk.LosePower) },
	"fill":       withNumber(func(s *simulation, level int) { s.disk.Fullness = disk.Fullness(level) }),
	"fail": func(s *simulation, op string) error {
		return doIf(slices.Contains(disk.Ops, disk.Op(op)), func() { s.disk.FailNext(disk.Op(op)) })
	},
	"flip": func(s *simulation, what string) error {
		flip := map[string]func(){"file": s.disk.FlipBit, "metadata": s.disk.FlipNextScan}[what]
		return doIf(flip != nil, flip)
	},
	// "squeeze N" leaves the node N KiB of memory, or all of it again for 0.
	"squeeze": func(s *simulation, rest string) error {
		kibibytes, err := strconv.ParseUint(rest, 10, 16)
		return doIf(err == nil && s.node != nil, func() { s.squeeze(int64(kibibytes) << 10) })
	},
	// "panic N EVENT" delivers a message whose receiver panics at its Nth send, or at once for 0.
	"panic": func(s *simulation, rest string) error {
		number, line, _ := strings.Cut(rest, " ")
		send, err := strconv.Atoi(number)
		e := s.find(line)
		return doIf(err == nil && send >= 0 && e != nil && e.CanPanic(), func() { s.panicAt(e, send) })
	},
	"cancel": func(s *simulation, name string) error {
		i := slices.IndexFunc(s.clients, func(c *client) bool { return c.name == name && c.session != nil })
		return doIf(i >= 0, func() { s.clients[i].session.Cancel() })
	},
	"heal": func(s *simulation, rest string) error { return doIf(rest == "" && s.phase == faulty, s.heal) },
}

func doIf(possible bool, action func()) error {
	if !possible {
		return errNotNow
	}
	action()
	return nil
}

func withNumber(action func(*simulation, int)) func(*simulation, string) error {
	return func(s *simulation, rest string) error {
		n, err := strconv.Atoi(rest)
		return doIf(err == nil && n >= 0, func() { action(s, n) })
	}
}

// do performs the action that a line of a trace names.
func (s *simulation) do(line string) error {
	verb, rest, _ := strings.Cut(line, " ")
	if action := verbs[verb]; action != nil {
		s.trace.add(line)
		s.happened[verb] = true
		return action(s, rest)
	}
	e := s.find(line)
	return doIf(e != nil, func() { s.happen(e) })
}

// must performs an action that its caller knows to be possible.
func (s *simulation) must(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if err := s.do(line); err != nil {
		panic(fmt.Sprintf("%s: %v", line, err))
	}
}

func (s *simulation) find(line string) *world.Event {
	if i := slices.IndexFunc(s.ready, func(e *world.Event) bool { return e.String() == line }); i >= 0 {
		return s.ready[i]
	}
	return nil
}

func (s *simulation) happen(e *world.Event) {
	if !s.trace.off {
		s.trace.add(e.String())
	}
	s.watch(e)
	s.world.Run(e)
}

// wait is the action of that name, without the detour through its line, as it is so frequent.
func (s *simulation) wait(duration time.Duration) {
	if !s.trace.off {
		s.trace.add("wait " + duration.String())
	}
	s.happened["wait"] = true
	s.world.Advance(duration)
}

func (s *simulation) panicAt(e *world.Event, send int) {
	for _, c := range s.clients {
		if c.txn != nil {
			c.txn.model.MayLoseLocks = true
		}
	}
	if send > 0 {
		s.watch(e)
	}
	s.world.RunAndPanic(e, send)
}

// mayStop avoids a client that is connecting, as the stop would wait for it on a lock, and so block the one thread.
func (s *simulation) mayStop() bool {
	return s.node != nil && !s.stopping && s.phase == faulty && !slices.ContainsFunc(s.clients, func(c *client) bool { return c.connecting })
}

func (s *simulation) squeeze(leftBytes int64) {
	if s.hog.Release(s.hog.Held()); leftBytes > 0 {
		s.hog.Charge(memoryBytes - leftBytes)
	}
}

func (s *simulation) heal() {
	s.disk.Heal()
	s.squeeze(0)
	s.phase, s.healedAt = healed, s.world.Now()
}
