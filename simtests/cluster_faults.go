package simtests

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/world"
)

var clusterFaults = []fault{
	{"lose", 400, onAnyFrame(func(*randomDirector, *simulation) string { return "lose %s" })},
	{"delay", 400, onAnyFrame(func(d *randomDirector, s *simulation) string { return "delay %s " + d.span(s).String() })},
	{"repeat", 200, onAnyFrame(func(d *randomDirector, s *simulation) string { return "repeat %s " + d.span(s).String() })},
	{"partition", 2000, splits("cut")},
	{"clog", 1500, splits("clog")},
	{"pause", 1500, (*randomDirector).pause},
	{"drift", 500, acts(func(d dice) string { return fmt.Sprint("drift ", d.between(slowestRate, fastestRate)) })},
	{"store", 300, (*randomDirector).failStore},
	{"outage", 3000, (*randomDirector).outage},
	{"join", 1500, (*randomDirector).join},
	{"wipe", 3000, (*randomDirector).wipe},
	{"drain", 3000, (*randomDirector).drain},
}

// The rates between which clocks drift, in thousandths.
const (
	slowestRate = 900
	fastestRate = 1100
)

// appointment is an action that is due at a time, if it can happen then.
type appointment struct {
	line     string
	at       time.Time
	possible func() bool
}

// span returns how long a fault lasts: too short to notice, or about as long as one of the cluster's waits.
func (d *randomDirector) span(s *simulation) time.Duration {
	t := s.timing
	return oneOf(d.dice, 2*ms, t.Tick, t.Election, t.Absence, 2*t.Absence, 2*t.Absence, t.Lease+t.Absence) * time.Duration(d.between(2, 6)) / 4
}

func (d *randomDirector) later(s *simulation, line string, possible func() bool) {
	d.agenda = append(d.agenda, appointment{line, s.world.Now().Add(d.span(s)), possible})
}

func (d *randomDirector) followAgenda(s *simulation) bool {
	i := slices.IndexFunc(d.agenda, func(a appointment) bool { return !a.at.After(s.world.Now()) })
	if i < 0 {
		return false
	}
	due := d.agenda[i]
	d.agenda = slices.Delete(d.agenda, i, i+1)
	return doIf(due.possible == nil || due.possible(), func() { s.must("%s", due.line) }) == nil
}

// isDueBack reports whether a machine that is down should start now. One of a cluster may stay away for a while.
func (d *randomDirector) isDueBack(s *simulation, m *machine) bool {
	switch {
	case s.cluster == nil:
		return true
	case !m.belongs || s.phase == rested:
		return false
	case s.phase != faulty:
		return true
	}
	if _, isSet := d.backAt[m]; !isSet {
		d.backAt[m] = s.world.Now().Add(oneOf(d.dice, 0, d.span(s), d.span(s)))
	}
	return !d.backAt[m].After(s.world.Now())
}

func onAnyFrame(format func(*randomDirector, *simulation) string) func(*randomDirector, *simulation) bool {
	return func(d *randomDirector, s *simulation) bool {
		busy := slices.DeleteFunc(slices.Clone(s.cluster.wires), func(w *wire) bool { return w.IsEmpty() || w.from == w.to })
		return doIf(len(busy) > 0, func() { s.must(format(d, s), oneOf(d.dice, busy...).name) }) == nil
	}
}

// splits parts one machine from all others or from one, both ways or one way, or two machines from the rest.
func splits(verb string) func(*randomDirector, *simulation) bool {
	return func(d *randomDirector, s *simulation) bool {
		m := d.victim(s)
		if m == nil {
			return false
		}
		others := s.machinesThat(func(other *machine) bool { return other != m })
		peer := oneOf(d.dice, others...)
		shapes := []string{"A>*,*>A", "A>*,*>A", "A>*", "*>A", "A>B,B>A", "A>B", "B>A"}
		if len(others) > 2 {
			var across []string
			for _, other := range others {
				across = append(across, when(other != peer, strings.ReplaceAll("A>C,C>A,B>C,C>B", "C", other.name))...)
			}
			shapes = append(shapes, strings.Join(across, ","))
		}
		wires := strings.NewReplacer("A", m.name, "B", peer.name).Replace(oneOf(d.dice, shapes...))
		s.must("%s %s", verb, wires)
		d.later(s, "mend "+wires, nil)
		return true
	}
}

func (d *randomDirector) pause(s *simulation) bool {
	m := d.victim(s)
	return doIf(m != nil && !m.isPaused(), func() {
		s.befall(m, "pause")
		d.later(s, m.name+" resume", m.isPaused)
	}) == nil
}

// ambush pauses a node that is about to commit or to remove files, for long enough that another takes its place.
func (d *randomDirector) ambush(s *simulation, e *world.Event) bool {
	odds := 0
	switch e.Message.(type) {
	case tablet.Offer:
		odds = 6
	case tablet.Proposal, publisher.Commit, cluster.Propose, publisher.Passed, publisher.Reclaimed:
		odds = 100
	}
	if odds == 0 || !d.oneIn(odds) {
		return false
	}
	m := s.machineOf(e)
	s.befall(m, "pause")
	back := s.world.Now().Add(s.timing.Absence + s.timing.Election + d.span(s)/2)
	d.ambushes, d.agenda = d.ambushes-1, append(d.agenda, appointment{m.name + " resume", back, m.isPaused})
	if d.oneIn(2) { // It hears of the new epoch before it goes on with that message.
		d.stalls = append(d.stalls, stall{func(other *world.Event) bool { return other == e }, back.Add(10 * ms)})
	}
	return true
}

func (d *randomDirector) failStore(s *simulation) bool {
	mishap := oneOf(d.dice, disk.Mishaps...)
	if s.must("fail-store %s", mishap); mishap == disk.LatePut {
		d.later(s, "land", s.cluster.bucket.HasLate)
	}
	return true
}

func (d *randomDirector) outage(s *simulation) bool {
	s.must("outage begins")
	d.later(s, "outage ends", nil)
	return true
}

func (d *randomDirector) join(s *simulation) bool {
	spare := s.machinesThat(func(m *machine) bool { return !m.belongs && !m.drained })
	return doIf(len(spare) > 0, func() { s.befall(spare[0], "start") }) == nil
}

func (d *randomDirector) wipe(s *simulation) bool {
	m := d.victim(s)
	return doIf(m != nil && s.canSpare(m), func() { s.befall(m, "wipe") }) == nil
}

func (d *randomDirector) drain(s *simulation) bool {
	m := d.victim(s)
	return doIf(m != nil && s.canDrain(m), func() { s.befall(m, "drain") }) == nil
}

// clusterVerbs are the actions on what the machines share. WIRES are as wiresNamed takes them.
var clusterVerbs = map[string]func(s *simulation, rest string) error{
	// "cut WIRES" loses their frames, and "clog WIRES" keeps them waiting, until "mend WIRES".
	"cut":  onWires(func(w *wire) { w.cut = true }),
	"clog": onWires(func(w *wire) { w.Clogged = true }),
	"mend": onWires((*wire).mend),
	// "lose WIRE", "repeat WIRE DURATION" and "delay WIRE DURATION" befall its first frame. The others overtake one that is delayed.
	"lose":   onFrame(func(w *wire, _ time.Duration) { w.Lose() }),
	"repeat": onFrame((*wire).Repeat),
	"delay": onFrame(func(w *wire, by time.Duration) {
		w.Repeat(by)
		w.Lose()
	}),
	"fail-store": func(s *simulation, mishap string) error {
		return doIf(slices.Contains(disk.Mishaps, disk.Mishap(mishap)), func() { s.cluster.bucket.FailNext(disk.Mishap(mishap)) })
	},
	"land": func(s *simulation, rest string) error {
		return doIf(rest == "" && s.cluster.bucket.HasLate(), s.cluster.bucket.Land)
	},
	"outage": func(s *simulation, rest string) error {
		return doIf(rest == "begins" || rest == "ends", func() { s.cluster.bucket.Down = rest == "begins" })
	},
}

func (w *wire) mend() { w.cut, w.Clogged = false, false }

// memberVerbs are machineVerbs that only a cluster has.
var memberVerbs = map[string]func(s *simulation, m *machine, rest string) error{
	"pause": func(_ *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.node != nil, func() { m.host.Paused = true })
	},
	"resume": func(_ *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.isPaused(), func() { m.host.Paused = false })
	},
	"drift": withNumber(func(m *machine, rate int) { m.clock.SetRate(min(max(rate, slowestRate), fastestRate)) }),
	// "wipe" is a crash that leaves an empty disk.
	"wipe": func(s *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.node != nil, func() {
			s.goDown(m)
			m.disk, m.wiped, m.wasAdmitted = s.newDisk(m.disk.Blank()), true, false
		})
	},
	"drain": func(s *simulation, m *machine, rest string) error {
		return doIf(rest == "" && m.belongs && !m.drained, func() { s.drain(m) })
	},
}

func (s *simulation) parseClusterAction(word, rest string) (verb string, action func() error) {
	if act := clusterVerbs[word]; act != nil {
		return word, func() error { return act(s, rest) }
	}
	verb, rest, _ = strings.Cut(rest, " ")
	act := machineVerbs[verb]
	if act == nil {
		act = memberVerbs[verb]
	}
	if m := s.machineNamed(word); m != nil && act != nil {
		return verb, func() error { return act(s, m, rest) }
	}
	return "", nil
}

func (s *simulation) healCluster() {
	for _, w := range s.cluster.wires {
		w.mend()
	}
	for _, m := range s.upMachines() {
		m.host.Paused = false
	}
	for _, m := range s.machines {
		m.clock.SetRate(world.TrueRate)
	}
	s.cluster.bucket.Heal()
}
