package world

import "time"

// never is longer than any run, and can be added to its time.
const never = 100 * 365 * 24 * time.Hour

// TrueRate is that of a clock that does not drift.
const TrueRate = 1000

// Dawn is the time at which every world begins.
var Dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Clock is a machine's, across its starts.
type Clock struct {
	// elapsed is its time after Dawn.
	elapsed time.Duration
	rate    time.Duration
}

// NewClock returns one that is so far ahead of the true time.
func (w *World) NewClock(ahead time.Duration) *Clock {
	c := &Clock{elapsed: w.Clock.elapsed + ahead, rate: TrueRate}
	w.others = append(w.others, c)
	return c
}

// SetRate makes it count that many thousandths of a second in each true one.
func (c *Clock) SetRate(rate int) { c.rate = time.Duration(rate) }

// Now returns what it shows.
func (c *Clock) Now() time.Time { return Dawn.Add(c.elapsed) }

// Now returns the true time.
func (w *World) Now() time.Time { return w.now }

// Advance lets time pass.
func (w *World) Advance(by time.Duration) {
	w.now, w.Clock.elapsed = w.now.Add(by), w.Clock.elapsed+by
	for _, c := range w.others {
		c.elapsed += by * c.rate / TrueRate
	}
}

// Skip is Advance with no drift, for hours that would take the clocks too far apart.
func (w *World) Skip(by time.Duration) {
	w.now, w.Clock.elapsed = w.now.Add(by), w.Clock.elapsed+by
	for _, c := range w.others {
		c.elapsed += by
	}
}

// Skew returns by how much any two hosts' clocks differ at most.
func (w *World) Skew() (skew time.Duration) {
	for _, a := range w.others {
		for _, b := range w.others {
			skew = max(skew, a.elapsed-b.elapsed)
		}
	}
	return skew
}

// Lateness returns how long ago an event could first have happened.
func (w *World) Lateness(e *Event) time.Duration {
	if e.clock != nil {
		return e.clock.elapsed - e.due
	}
	return w.now.Sub(e.Sent)
}

// UntilNextTimer returns how long it is until a timer comes due that is not due yet, if there is one.
func (w *World) UntilNextTimer() (wait time.Duration, exists bool) {
	for _, e := range w.events {
		if e.clock == nil || e.due <= e.clock.elapsed {
			continue
		}
		left := e.due - e.clock.elapsed
		if rate := e.clock.rate; rate != TrueRate {
			left = (min(left, never/TrueRate)*TrueRate + rate - 1) / rate
		}
		if !exists || left < wait {
			wait, exists = left, true
		}
	}
	return wait, exists
}
