package simtests

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/simtests/disk"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/supervision"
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
	disk   *disk.Disk
	system *actor.ActorSystem
	trace  trace
	// ready are the events that may happen next.
	ready []*world.Event

	// node is nil while it is down. stopping is set during an orderly stop, and stopped at its end.
	node              *supervision.Node
	stopping, stopped bool
	// hog holds memory as a large query would.
	hog *memory.Account
	// onStart is the process that runs beside each start of the node.
	onStart func()

	phase   phase
	clients []*client
	// begun counts the plan's statements that have been taken up.
	begun int
	// calls are the statements that the model must explain. doubts are those with no result, so far or ever.
	calls      []*model.Call
	doubts     []*doubt
	creations  map[*tableCopy]*creation
	tickets    tickets
	fresh      map[*materialized]freshness
	beginnings []instant
	backups    backups
	// hoursPassed adds up the moves of the clock.
	hoursPassed int64
	// happened has the faults so far, which excuse errors.
	happened map[string]bool
	// damaged says that a bit was flipped, which may have made the compactor give a tablet up.
	damaged bool
	watcher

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
		plan: p, world: world.New(p.threads, chance), disk: disk.New(chance), system: actorSystem(), trace: trace{off: t.untraced},
		creations: map[*tableCopy]*creation{}, happened: map[string]bool{}, watcher: newWatcher(),
		tickets: tickets{given: map[int]bool{}}, fresh: map[*materialized]freshness{},
	}
	s.onStart, s.disk.Note, s.disk.ScratchRead = s.operate, s.diskFault, s.scratchRead
	for _, statement := range p.statements {
		for len(s.clients) <= statement.client {
			s.clients = append(s.clients, &client{simulation: s, name: fmt.Sprint("client", len(s.clients)+1)})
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
	defer s.world.Reset()
	defer func() {
		if reason := recover(); reason != nil {
			s.fail("panic", "outside any actor: %v\n%s", reason, debug.Stack())
		}
	}()
	s.trace.add(t.String())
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

func (s *simulation) step(d director) {
	s.ready = s.world.Ready(s.ready[:0])
	d.act(s)
	if s.disk.Dead() || s.stopped {
		s.goDown()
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

func (s *simulation) start() {
	faultsBefore := s.diskFaults
	node, err := supervision.Start(supervision.Config{
		MemoryBytes: memoryBytes, Limits: s.limits, Host: s.world, System: s.system, Storage: s.disk.Storage(), Logger: slog.New(logWatcher{s}),
		OpenPlace: s.openPlace,
	})
	switch {
	case s.disk.Dead():
		s.reach(deathInRecovery)
	case err != nil && s.diskFaults == faultsBefore:
		s.fail("start", "the node does not start: %v", err)
	case err != nil:
		s.observe("start fails: %v", err)
		s.disk.Recover()
	default:
		budget, _ := node.Memory()
		s.node, s.hog = node, budget.NewAccount()
		s.settleDoubts(s.world.Tick())
		s.tryRestore()
		s.world.Go("operator", s.onStart)
	}
}

// stop begins an orderly stop, which the clients must notice.
func (s *simulation) stop() {
	s.stopping = true
	s.world.Go("stopper", func() {
		if err := s.node.Stop(); err != nil {
			s.excuse("the stop", err)
		}
		s.world.WaitUntil(s.clientsHaveLeft)
		s.stopped = true
	})
}

// goDown ends the program, in whatever state it is.
func (s *simulation) goDown() {
	s.node, s.stopping, s.stopped = nil, false, false
	s.world.Reset()
	s.disk.Recover()
	clear(s.renewed)
	clear(s.lapsed)
	s.requests = nil
	for _, d := range s.doubts {
		d.givenUp = s.world.Tick()
	}
	for _, c := range s.clients {
		c.session, c.prepared, c.txn, c.running, c.connecting = nil, nil, nil, false, false
	}
	if s.phase == rested {
		s.phase = rebooted
	}
}
