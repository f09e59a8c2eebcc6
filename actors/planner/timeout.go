package planner

import (
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// These end a statement that is cancelled, and one that outlasts statement_timeout.
var (
	ErrCanceled = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")
	ErrTimeout  = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")
)

// commitGrace is how long a timeout waits before it looks again at a statement that
// is committing. If the commit is refused, the statement may go back to waiting.
const commitGrace = 10 * time.Millisecond

// timeout is a statement's timer for statement_timeout.
type timeout struct {
	// cancel is nil unless the timer is set. serial tells its message from those of earlier ones.
	cancel func()
	serial int
}

type timeUp struct {
	statement *statement
	serial    int
}

// startTimeout takes the time that earlier runs of the statement have used.
func (s *statement) startTimeout(used time.Duration) {
	if limit := s.settings.StatementTimeout(); limit > 0 {
		s.setTimer(max(limit-used, 0))
	}
}

func (s *statement) setTimer(delay time.Duration) {
	s.stopTimeout()
	s.timeout.cancel = s.self.After(delay, timeUp{s, s.timeout.serial})
}

func (s *statement) stopTimeout() {
	if s.timeout.cancel != nil {
		s.timeout.cancel()
		s.timeout = timeout{serial: s.timeout.serial + 1}
	}
}

func (s *statement) timeUp(m timeUp) {
	switch {
	case m.serial != s.timeout.serial:
	case s.commit != nil:
		s.setTimer(commitGrace)
	default:
		s.abort(ErrTimeout)
	}
}
