package supervision

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

var (
	errIdle              = sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	errIdleInTransaction = sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
	errLongTransaction   = sqlerr.New(sqlerr.TransactionTimeout, "terminating connection due to transaction timeout")
)

// backend is what other goroutines see of a session, and may do to it.
type backend struct {
	// attended is set from Attend to Rest, and canceled if a Cancel came in that time.
	attended, canceled atomic.Bool

	mu    sync.Mutex
	shown activity.Backend
	// running are the statements that sys.queries lists as such.
	running []*query
	// seen is what shown and the alarms were last worked out from. Only the session's goroutine uses it.
	seen              situation
	idle, transaction alarm
	// cause is why the session was terminated. wake tells its client.
	cause error
	wake  func()
	// interrupt, unless nil, ends a statement that runs without the planner.
	interrupt func(cause error)
}

type situation struct {
	state    activity.State
	era      uint64
	settings *settings.Settings
}

// alarm ends a session unless it is reset first. Its serial tells a timer that fires just then.
type alarm struct {
	cancel func()
	serial uint64
}

func (a *alarm) reset() {
	if a.cancel != nil {
		a.cancel()
		*a = alarm{serial: a.serial + 1}
	}
}

func (b *backend) row() activity.Backend {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shown
}

// register makes a session that has its planner known to the others.
func (s *Session) register() {
	s.held.open(s.node.budget)
	s.backend.shown.Start, s.backend.shown.User, s.backend.shown.Role = s.node.host.Now(), s.settings.User(), s.settings.LoginRole()
	s.observe()
	s.node.connections.add(s)
}

func (s *Session) unregister() {
	s.node.connections.remove(s)
	s.held.close()
	b := &s.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle.reset()
	b.transaction.reset()
}

// PID returns the number by which pg_stat_activity lists the session. Any goroutine may call it.
func (s *Session) PID() int32 { return s.pid }

// Serve says where the session's client is, and how to wake it if the session is terminated. Wake must not wait.
func (s *Session) Serve(client netip.AddrPort, wake func()) {
	b := &s.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown.Client, b.wake = client, wake; b.cause != nil {
		wake()
	}
}

// Attend says that a request of the client's has arrived. Until Rest the session is active, even between
// statements. One that is never told is active while it has an execution that is neither closed nor suspended.
func (s *Session) Attend() {
	s.held.releaseRequest()
	if !s.backend.attended.Load() {
		s.backend.canceled.Store(false)
		s.backend.attended.Store(true)
		s.observe()
	}
}

// Rest says that the client has all its answers.
func (s *Session) Rest() {
	for _, p := range s.held.portals {
		p.rest()
	}
	s.held.shelveUnnamed()
	s.noted = noted{}
	s.backend.attended.Store(false)
	s.observe()
}

// Cancel fails with 57014 the running statements that are neither suspended nor committing. Any goroutine may call it.
func (s *Session) Cancel() {
	s.backend.canceled.Store(true)
	s.send(planner.Cancel{})
	b := &s.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.interrupt != nil {
		b.interrupt(planner.ErrCanceled)
	}
}

// repeatCancel follows the start of a statement, so that a Cancel between two statements of a request is not lost.
func (s *Session) repeatCancel() {
	if s.isCanceled() {
		s.send(planner.Cancel{})
	}
}

func (s *Session) isCanceled() bool { return s.backend.attended.Load() && s.backend.canceled.Load() }

// Terminate rolls back, and fails all further statements with cause. Any goroutine may call it. The session must still be closed.
func (s *Session) Terminate(cause error) {
	s.backend.mu.Lock()
	defer s.backend.mu.Unlock()
	s.terminate(cause)
}

// terminate needs the backend's lock.
func (s *Session) terminate(cause error) {
	b := &s.backend
	if b.cause != nil {
		return
	}
	b.cause = cause
	s.node.connections.remove(s)
	s.node.tree.Stop(s.planner)
	if b.interrupt != nil {
		b.interrupt(cause)
	}
	if b.wake != nil {
		b.wake()
	}
}

// Terminated returns why the session was terminated, or nil.
func (s *Session) Terminated() error {
	s.backend.mu.Lock()
	defer s.backend.mu.Unlock()
	return s.backend.cause
}

func (s *Session) state() activity.State {
	if s.backend.attended.Load() {
		return activity.Active
	}
	for _, e := range s.running {
		if !e.suspended {
			return activity.Active
		}
	}
	switch s.Status() {
	case 'T':
		return activity.IdleInTransaction
	case 'E':
		return activity.IdleInFailedTransaction
	default:
		return activity.Idle
	}
}

// observe follows whatever may change the session's state, and sets its alarms.
func (s *Session) observe() {
	b := &s.backend
	was, is := b.seen, situation{s.state(), s.Era(), s.settings}
	if is == was {
		return
	}
	if b.seen = is; is.state != activity.Active {
		s.held.releaseRequest()
	}
	now, limits := s.node.host.Now(), s.settings.Timeouts()
	application, _ := s.settings.Show("application_name")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shown.Database, b.shown.Application = s.settings.Database(), application.Value
	if is.state != was.state {
		b.shown.State, b.shown.StateChanged = is.state, now
	}
	b.transaction.reset()
	b.idle.reset()
	if is.state == activity.Idle {
		b.shown.TransactionStart = time.Time{}
		s.setAlarm(&b.idle, limits.Idle, 0, errIdle)
		return
	}
	if is.era != was.era || b.shown.TransactionStart.IsZero() {
		b.shown.TransactionStart = now
	}
	s.setAlarm(&b.transaction, limits.Transaction, now.Sub(b.shown.TransactionStart), errLongTransaction)
	if is.state != activity.Active {
		s.setAlarm(&b.idle, limits.IdleInTransaction, 0, errIdleInTransaction)
	}
}

func (s *Session) setAlarm(a *alarm, limit, used time.Duration, cause error) {
	if limit == 0 {
		return
	}
	serial := a.serial
	a.cancel = s.node.host.After(max(limit-used, 0), func() {
		s.backend.mu.Lock()
		defer s.backend.mu.Unlock()
		if a.serial == serial {
			s.terminate(cause)
		}
	})
}
