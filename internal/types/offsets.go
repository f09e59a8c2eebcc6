package types

import (
	"math"
	"time"
)

// Offsets converts between UTC and the clocks of one zone. It remembers the stretches of
// time without a change of offset that it met last, since finding one is slow. It is for one thread.
type Offsets struct {
	zone *time.Location
	stretch
	// earlier is a ring, with room for some years of summers and winters, that was written loads times.
	earlier [8]stretch
	loads   uint
}

// stretch says that from the second start to before end, counted as a Timestamp is, a zone is seconds east of UTC.
type stretch struct{ start, end, seconds int64 }

func (s stretch) has(second int64) bool { return second >= s.start && second < s.end }

const (
	secondsPerDay   = MicrosPerDay / MicrosPerSecond
	unixEpochSecond = UnixEpochDay * secondsPerDay
)

// Offsets returns those of the clock's zone.
func (c Clock) Offsets() Offsets {
	if c.Zone == nil || c.Zone == time.UTC {
		return Offsets{zone: time.UTC, stretch: stretch{math.MinInt64, math.MaxInt64, 0}}
	}
	return Offsets{zone: c.Zone}
}

func (o *Offsets) instant(second int64) time.Time {
	return time.Unix(second-unixEpochSecond, 0).In(o.zone)
}

func (o *Offsets) seek(second int64) {
	if !o.has(second) {
		o.load(second)
	}
}

func (o *Offsets) load(second int64) {
	for _, o.stretch = range o.earlier[:] {
		if o.has(second) {
			return
		}
	}
	instant := o.instant(second)
	_, east := instant.Zone()
	start, end := instant.ZoneBounds()
	o.start, o.end, o.seconds = math.MinInt64, math.MaxInt64, int64(east)
	if !start.IsZero() {
		o.start = start.Unix() + unixEpochSecond
	}
	if !end.IsZero() {
		// Under a yearly rule, Go ends the last stretch of a leap year a day early.
		o.end = max(end.Unix()+unixEpochSecond, second+1)
	}
	o.earlier[o.loads%uint(len(o.earlier))] = o.stretch
	o.loads++
}

// At returns the seconds that the zone is east of UTC at a finite TimestampTZ.
func (o *Offsets) At(utc int64) int64 {
	o.seek(FloorDiv(utc, MicrosPerSecond))
	return o.seconds
}

// NameAt returns the zone's abbreviation at a finite TimestampTZ.
func (o *Offsets) NameAt(utc int64) string {
	name, _ := o.instant(FloorDiv(utc, MicrosPerSecond)).Zone()
	return name
}

// AtLocal returns the seconds that the zone is east of UTC when its clocks show a second. A time
// that is skipped has the offset from before the change, and one that is repeated has that from after.
func (o *Offsets) AtLocal(second int64) int64 {
	o.seek(second - secondsPerDay)
	before, change := o.seconds, o.end
	if second+secondsPerDay < change {
		return before
	}
	if o.seek(change); second-o.seconds < change {
		return before
	}
	return o.seconds
}

// Local returns what the zone's clocks show at a finite TimestampTZ, which may be just out of a Timestamp's range.
func (o *Offsets) Local(utc int64) int64 { return utc + o.At(utc)*MicrosPerSecond }

// UTC undoes Local.
func (o *Offsets) UTC(local int64) int64 {
	return local - o.AtLocal(FloorDiv(local, MicrosPerSecond))*MicrosPerSecond
}
