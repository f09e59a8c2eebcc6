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
	"fail-resources": (*simulation).failResources,
	"heal":           func(s *simulation, rest string) error { return doIf(rest == "" && s.phase == faulty, s.heal) },
}

// machineVerbs befall one machine. In a cluster, its name comes before them.
var machineVerbs = map[string]func(s *simulation, m *machine, rest string) error{
	"start": func(s *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.node == nil, func() { s.start(m) })
	},
	"stop": func(s *simulation, m *machine, rest string) error {
		return doIf(rest == "" && s.phase == faulty && s.mayStop(m), func() { s.stop(m) })
	},
	"crash": func(s *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.node != nil, func() { s.goDown(m) })
	},
	// "die-in N" is a crash within the Nth call to the disk from now.
	"die-in": withNumber(func(m *machine, calls int) { m.disk.DieIn(calls) }),
	"lose-power": func(_ *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.node == nil, m.disk.LosePower)
	},
	"fill": withNumber(func(m *machine, level int) { m.disk.Fullness = disk.Fullness(level) }),
	"fail": func(_ *simulation, m *machine, op string) error {
		return doIf(slices.Contains(disk.Ops, disk.Op(op)), func() { m.disk.FailNext(disk.Op(op)) })
	},
	"flip": func(_ *simulation, m *machine, what string) error {
		flip := map[string]func(){"file": m.disk.FlipBit, "metadata": m.disk.FlipNextScan}[what]
		return doIf(flip != nil, flip)
	},
	// "squeeze N" leaves the node N KiB of memory, or all of it again for 0.
	"squeeze": func(_ *simulation, m *machine, rest string) error {
		kibibytes, err := strconv.ParseUint(rest, 10, 16)
		return doIf(err == nil && m.node != nil, func() { m.squeeze(int64(kibibytes) << 10) })
	},
}

func doIf(possible bool, action func()) error {
	if !possible {
		return errNotNow
	}
	action()
	return nil
}

func withNumber(action func(*machine, int)) func(*simulation, *machine, string) error {
	return func(_ *simulation, m *machine, rest string) error {
		n, err := strconv.Atoi(rest)
		return doIf(err == nil && n >= 0, func() { action(m, n) })
	}
}

// do performs the action that a line of a trace names.
func (s *simulation) do(line string) error {
	if verb, action := s.parseAction(line); action != nil {
		s.trace.add(line)
		s.happened[verb] = true
		return action()
	}
	e := s.find(line)
	return doIf(e != nil, func() { s.happen(e) })
}

// parseAction returns no action unless the line has a verb.
func (s *simulation) parseAction(line string) (verb string, action func() error) {
	verb, rest, _ := strings.Cut(line, " ")
	if verbs[verb] != nil {
		return verb, func() error { return verbs[verb](s, rest) }
	} else if s.source != nil && sourceVerbs[verb] != nil {
		return verb, func() error { return sourceVerbs[verb](s.source, rest) }
	} else if s.cluster != nil {
		return s.parseClusterAction(verb, rest)
	} else if machineVerbs[verb] != nil {
		return verb, func() error { return machineVerbs[verb](s, s.machines[0], rest) }
	}
	return "", nil
}

// must performs an action that its caller knows to be possible.
func (s *simulation) must(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if err := s.do(line); err != nil {
		panic(fmt.Sprintf("%s: %v", line, err))
	}
}

// befall is must for an action on a machine.
func (s *simulation) befall(m *machine, format string, args ...any) {
	s.must("%s", strings.TrimSpace(m.name+" "+fmt.Sprintf(format, args...)))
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
	if s.loseLocks(); send > 0 {
		s.watch(e)
	}
	s.world.RunAndPanic(e, send)
}

func (s *simulation) loseLocks() {
	for _, c := range s.clients {
		if c.txn != nil {
			c.txn.model.MayLoseLocks = true
		}
	}
}

func (s *simulation) heal() {
	for _, m := range s.machines {
		if m.disk.Heal(); m.node != nil {
			m.squeeze(0)
		}
	}
	if s.healResources(); s.cluster != nil {
		s.healCluster()
	}
	if s.source != nil {
		s.source.BreakIn(0)
	}
	s.phase, s.healedAt = healed, s.world.Now()
}
