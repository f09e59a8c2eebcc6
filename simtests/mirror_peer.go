package simtests

import (
	"log/slog"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/simtests/source"
	"github.com/troupe-db/troupe/simtests/world"
	"github.com/troupe-db/troupe/supervision/mirror"
)

// The actions on a source.
const (
	breaks       = "break"
	sourceCrash  = "crash-source"
	losesTheSlot = "lose-slot"
)

var sourceFaults = []fault{
	{"break", 300, onSource(func(d dice) string { return breaks + " " + oneOf(d, "1", "1", "2", "3", "5", "8", "13") })},
	{"source-crash", 1200, onSource(func(dice) string { return sourceCrash })},
	{"slot", 4000, onSource(func(dice) string { return losesTheSlot })},
}

func onSource(line func(dice) string) func(*randomDirector, *simulation) bool {
	return func(d *randomDirector, s *simulation) bool {
		s.must("%s", line(d.dice))
		return true
	}
}

var sourceVerbs = map[string]func(s *source.Server, rest string) error{
	// "source TEXT" commits a transaction.
	"source": (*source.Server).Commit,
	// "break N" breaks the connection of the Nth call from now.
	breaks: func(s *source.Server, rest string) error {
		calls, err := strconv.Atoi(rest)
		return doIf(err == nil && calls > 0, func() { s.BreakIn(calls) })
	},
	sourceCrash:  func(s *source.Server, rest string) error { return doIf(rest == "", s.Crash) },
	losesTheSlot: func(s *source.Server, rest string) error { return doIf(rest == "", s.LoseSlots) },
}

// peer is one start of a machine, as the source sees it.
type peer struct {
	simulation *simulation
	machine    *machine
	host       *world.Host
}

func (p peer) Now() time.Time { return p.host.Now() }
func (p peer) IsFrozen() bool { return p.host.Paused }

func (p peer) Await(deadline time.Time, holds func() bool) {
	isDue := false
	cancel := p.host.After(deadline.Sub(p.Now()), func() { isDue = true })
	p.simulation.world.WaitUntil(func() bool { return isDue || holds() })
	cancel()
}

func (p peer) Confirms(place replication.LSN, state int) {
	p.simulation.checkConfirmed(p.machine, place, state)
}

// mirrorer is a node's real one, whose attempts are watched.
type mirrorer struct {
	*mirror.Service
	peer
	dialer *source.Dialer
	// working counts the processes that it has started and that have not ended. isEnded says that the program has.
	working int
	isEnded bool
}

// startMirrorer leaves a restored node without one, or that would take its original's slot.
func (s *simulation) startMirrorer(m *machine) {
	if s.source == nil || s.phase == restored {
		return
	}
	r := &mirrorer{peer: peer{s, m, m.host}}
	r.dialer = s.source.Dialer(r.peer)
	r.Service = mirror.New(m.node, r.dialer, slog.New(logWatcher{s, m}), s.mirror.timing, func(work func()) {
		r.working++
		s.world.Go(r.host, r.host.Qualify("attempt"), func() {
			work()
			r.working--
		})
	})
	m.mirrorer = r
	m.node.MirrorBy(r)
}

func (r *mirrorer) Attempt(s *catalog.Subscription, tell func(activity.Attempt), ended func(error)) (stop func()) {
	isStopped := false
	stopAttempt := r.Service.Attempt(s, func(a activity.Attempt) {
		r.simulation.watchAttempt(a)
		tell(a)
	}, func(err error) {
		if !r.isEnded {
			r.simulation.judgeAttempt(r.machine, err, isStopped)
			ended(err)
		}
	})
	return func() {
		isStopped = true
		stopAttempt()
	}
}

// close is the first step of an orderly stop.
func (r *mirrorer) close() {
	if r != nil {
		r.Close()
		r.simulation.world.WaitUntil(func() bool { return r.working == 0 })
	}
}

// end comes before its processes are unwound, so that nothing which they have deferred reaches the source.
func (r *mirrorer) end() {
	if r != nil {
		r.isEnded = true
		r.dialer.End()
	}
}
