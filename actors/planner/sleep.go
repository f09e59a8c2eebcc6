package planner

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/troupe-db/troupe/internal/host"
)

// sleeper carries out pg_sleep. A job never waits: it moves the statement's clock ahead,
// and the statement takes up the job's result once the host's clock has caught up.
type sleeper struct {
	host.Host
	// wake is when the sleep ends, in nanoseconds since 1970. It is 0 if the statement has never slept.
	wake atomic.Int64
	// timers cancel the waits of the lanes, each of which has one at most.
	timers map[*awoken]func()
}

type awoken struct {
	statement *statement
	event     host.Message
}

// Now is the statement's clock.
func (z *sleeper) Now() time.Time {
	now := z.Host.Now()
	return now.Add(z.leftAt(now))
}

func (z *sleeper) Sleep(d time.Duration) {
	for now := z.Host.Now().UnixNano(); ; {
		was := z.wake.Load()
		from := max(was, now)
		if z.wake.CompareAndSwap(was, from+min(int64(d), math.MaxInt64-from)) {
			return
		}
	}
}

func (z *sleeper) leftAt(now time.Time) time.Duration {
	return time.Duration(max(z.wake.Load()-now.UnixNano(), 0))
}

func (z *sleeper) isAsleep() bool { return z.wake.Load() != 0 && z.leftAt(z.Host.Now()) > 0 }

// sleepOn holds the end of a job back until the sleep is over.
func (s *statement) sleepOn(event host.Message) {
	z, m := &s.sleeper, &awoken{s, event}
	if z.timers == nil {
		z.timers = map[*awoken]func(){}
	}
	z.timers[m] = s.self.After(z.leftAt(s.self.Now()), m)
}

func (s *statement) awoken(m *awoken) {
	if delete(s.sleeper.timers, m); !s.ended {
		s.takeUp(m.event)
	}
}

func (z *sleeper) stop() {
	for _, cancel := range z.timers {
		cancel()
	}
}
