package settings

import "time"

// Timeouts are the times after which a connection is ended. Of each, 0 is no limit.
type Timeouts struct {
	Idle, IdleInTransaction, Transaction time.Duration
}

// Timeouts returns idle_session_timeout, idle_in_transaction_session_timeout and transaction_timeout.
func (s *Settings) Timeouts() Timeouts { return s.timeouts }

func setTimeout(field func(*Timeouts) *time.Duration) func(assignment) (string, error) {
	return func(a assignment) (string, error) {
		timeout, err := a.duration()
		*field(&a.settings.timeouts) = timeout
		return showDuration(timeout), err
	}
}

var (
	setIdleTimeout              = setTimeout(func(t *Timeouts) *time.Duration { return &t.Idle })
	setIdleInTransactionTimeout = setTimeout(func(t *Timeouts) *time.Duration { return &t.IdleInTransaction })
	setTransactionTimeout       = setTimeout(func(t *Timeouts) *time.Duration { return &t.Transaction })
)
