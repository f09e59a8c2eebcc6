package simtests

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/source"
	"github.com/troupe-db/troupe/simtests/world"
)

const (
	// mostActions ends a run in which actors keep each other busy for ever.
	mostActions = 1_000_000
	// deadline is how long a healed node has to finish its statements and come to rest.
	deadline = 2 * time.Minute
)

// simulation is one run of a plan.
type simulation struct {
	*plan
	world  *world.World
	system *actor.ActorSystem
	trace  trace
	// ready are the events that may happen next.
	ready []*world.Event

	machines []*machine
	// cluster is nil if there is one, which runs alone.
	cluster *commons
	// archive has the place of backups. successor, once restored from there, takes the place of all machines after the step.
	archive, successor *disk.Disk
	// onStart is the process that runs beside each start of a lone node.
	onStart func()

	phase   phase
	clients []*client
	// begun counts the plan's statements that have been taken up.
	begun int
	// calls are the statements that the model must explain. doubts are those with no result, so far or ever.
	calls     []*model.Call
	doubts    []*doubt
	creations map[*tableCopy]*creation
	tickets   tickets
	fresh     map[*materialized]freshness
	// instants are also the ends of calls.
	beginnings, instants []instant
	backups              backups
	coldPlaces           map[string]*coldPlace
	// hoursPassed adds up the moves of the clock.
	hoursPassed int64
	// happened has the faults so far, which excuse errors.
	happened map[string]bool
	// damaged says that a bit was flipped, which may have made the compactor give a tablet up.
	damaged bool
	// hasRested says that it has been found at rest since the faults.
	hasRested bool
	watcher
	mirroring
	// awaited, unless empty, says what the operator is waiting for.
	awaited string

	violation *violation
}

// phase is how far a run has come.
type phase int

const (
	settingUp phase = iota
	// faulty is the only phase with faults, and healed follows it until the node has been checked at rest.
	faulty
	healed
	// rested waits for a last loss of power, after which rebooted reads the tables again.
	rested
	rebooted
	// restored is a node on a disk that was filled from a backup.
	restored
	finished
)

// director chooses what happens next.
type director interface {
	// act performs at most one action on the simulation.
	act(*simulation)
}

// violation is a broken promise. Two of the same kind count as the same failure when shrinking.
type violation struct{ kind, detail string }

func (v *violation) Error() string { return v.kind + ": " + v.detail }

func newSimulation(t trial, p *plan) *simulation {
	chance := t.stream(chanceStream).Rand
	s := &simulation{
		plan: p, world: world.New(chance), system: actorSystem(), trace: trace{off: t.untraced},
		creations: map[*tableCopy]*creation{}, happened: map[string]bool{}, watcher: newWatcher(),
		tickets: tickets{given: map[int]bool{}}, fresh: map[*materialized]freshness{},
	}
	if p.mirror != nil {
		s.mirroring = mirroring{source: source.New(p.mirror.Config, s.world.Now, t.stream(sourceStream).Rand), floor: -1}
	}
	if s.onStart = s.operate; p.nodes == nil {
		s.runAlone(s.newDisk(disk.New(chance)))
	} else {
		s.archive = disk.New(chance)
		s.formCluster(chance)
	}
	for _, statement := range p.statements {
		for len(s.clients) <= statement.client {
			s.clients = append(s.clients, s.newClient(fmt.Sprint("client", len(s.clients)+1)))
		}
		s.clients[statement.client].todo = append(s.clients[statement.client].todo, statement)
	}
	return s
}

// simulate runs a trial in the order that its seed gives.
func simulate(t trial) *simulation {
	s := newSimulation(t, t.plan())
	s.run(t, newRandomDirector(t, s.plan))
	return s
}

func (s *simulation) run(t trial, d director) {
	defer s.end()
	defer func() {
		if reason := recover(); reason != nil {
			s.fail("panic", "outside any actor: %v\n%s", reason, debug.Stack())
		}
	}()
	if s.trace.add(t.String()); s.cluster != nil {
		s.world.Go(nil, "operator", s.operateCluster)
	}
	for actions := 0; s.phase != finished && s.violation == nil; actions++ {
		switch {
		case actions == mostActions:
			s.fail("livelock", "the run has not ended after %d actions", actions)
		case s.phase > faulty && s.world.Now().Sub(s.healedAt) > deadline:
			s.fail("hang", "%s", s.unfinished())
		default:
			s.step(d)
		}
	}
	if s.violation == nil {
		s.checkCalls()
	}
}

// end unwinds all processes.
func (s *simulation) end() {
	for _, m := range s.machines {
		m.mirrorer.end()
	}
	s.world.Reset()
}

func (s *simulation) step(d director) {
	s.ready = s.world.Ready(s.ready[:0])
	d.act(s)
	for _, m := range s.machines {
		if m.disk.Dead() || m.stopped {
			s.goDown(m)
		}
	}
	if s.cluster != nil {
		s.watchRosters()
	}
	if s.source != nil {
		s.watchSubscription()
	}
	if s.successor != nil {
		s.runAlone(s.successor)
		s.successor = nil
	}
}

// fail keeps only the first violation, as the rest may follow from it.
func (s *simulation) fail(kind, format string, args ...any) {
	if s.violation == nil {
		s.violation = &violation{kind, fmt.Sprintf(format, args...)}
	}
}

// observe adds to the trace what came of an action.
func (s *simulation) observe(format string, args ...any) {
	if !s.trace.off {
		s.trace.add(observationPrefix + fmt.Sprintf(format, args...))
	}
}
