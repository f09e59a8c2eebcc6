package logical

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

var (
	errDeadline = errors.New("the deadline has passed")
	errSilent   = errors.New("the source is silent")
)

// leastWait lets a read take what has already arrived, which it would not try once its deadline has passed.
const leastWait = time.Millisecond

// patientReader tells the caller's deadline from the source's silence. It sets a deadline only when it goes to the socket.
type patientReader struct {
	conn     net.Conn
	patience time.Duration
	deadline time.Time
	// waitingSince is when the first read began that has had no data since.
	waitingSince time.Time
	reads        atomic.Int64
}

func (r *patientReader) Read(p []byte) (int, error) {
	socketOf(r.conn).gather()
	for {
		now := time.Now()
		if r.waitingSince.IsZero() {
			r.waitingSince = now
		}
		wait := r.patience - now.Sub(r.waitingSince)
		isLastChance := wait <= 0
		if isLastChance {
			// It may be the caller that has been away.
			wait = r.patience / 50
		} else if !r.deadline.IsZero() {
			wait = min(wait, max(r.deadline.Sub(now), leastWait))
		}
		r.conn.SetReadDeadline(now.Add(wait))
		switch n, err := r.conn.Read(p); {
		case n > 0:
			r.waitingSince = time.Time{}
			r.reads.Add(1)
			return n, nil
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return 0, err
		case isLastChance:
			return 0, errSilent
		case !r.deadline.IsZero() && !time.Now().Before(r.deadline):
			return 0, errDeadline
		}
	}
}
