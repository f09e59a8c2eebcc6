package types

import "github.com/troupe-db/troupe/internal/sqlerr"

const (
	firstTimestamp = firstDay * MicrosPerDay
	endTimestamp   = (lastTimestampDay + 1) * MicrosPerDay
)

var errDateRange, errTimestampRange = Of(Date).RangeError(), Of(Timestamp).RangeError()

// IsInfinite reports whether a Date or a timestamp is one of the infinities.
func IsInfinite(n int64) bool { return n == Infinity || n == NegInfinity }

// infiniteSign is to a timestamp what Span.Infinite is to a span.
func infiniteSign(n int64) int {
	if !IsInfinite(n) {
		return 0
	}
	return int(n>>63 | 1)
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// FloorMod returns what FloorDiv leaves over.
func FloorMod(a, b int64) int64 { return a%b + b&(a%b>>63) }

// CheckDate refuses days that are not a finite Date.
func CheckDate(days int64) (int64, error) {
	if days < firstDay || days > lastDay {
		return 0, errDateRange
	}
	return days, nil
}

// CheckTimestamp refuses microseconds that are not a finite timestamp.
func CheckTimestamp(n int64) (int64, error) {
	if n < firstTimestamp || n >= endTimestamp {
		return 0, errTimestampRange
	}
	return n, nil
}

// TimestampAt returns the timestamp of a day and a time on it.
func TimestampAt(day, micros int64) (int64, error) {
	// An int64 has room for a week beyond the last timestamp, and a sum that wraps round is far before the first.
	if day < firstDay-7 || day > lastTimestampDay+7 {
		return 0, errTimestampRange
	}
	return CheckTimestamp(day*MicrosPerDay + micros)
}

// Instant returns the TimestampTZ at which the zone's clocks show a time on a day.
func (o *Offsets) Instant(day, micros int64) (int64, error) {
	if day < firstDay-1 || day > lastTimestampDay+1 {
		return 0, errTimestampRange
	}
	return TimestampAt(day, micros-o.AtLocal(day*secondsPerDay+FloorDiv(micros, MicrosPerSecond))*MicrosPerSecond)
}

// AddMonths moves a finite Date to the same day of another month, or to that month's last.
func AddMonths(date int64, months int32) (int64, error) {
	year, month, day := CivilDate(date)
	count := int64(year)*12 + int64(month-1) + int64(months)
	if year, month = int(FloorDiv(count, 12)), int(FloorMod(count, 12))+1; year <= originYear {
		return 0, errTimestampRange
	}
	return DateOf(year, month, min(day, DaysInMonth(year, month))), nil
}

// Shift adds a span to a TimestampTZ: its months and then its days on the zone's
// calendar, and then its microseconds. A Timestamp shifts as it would in UTC.
func (o *Offsets) Shift(n int64, s Span) (_ int64, err error) {
	switch from, by := infiniteSign(n), s.Infinite(); {
	case from*by < 0:
		return 0, errTimestampRange
	case from != 0:
		return n, nil
	case by != 0:
		return s.Micros, nil
	}
	if s.Months != 0 {
		local := o.Local(n)
		day, err := AddMonths(FloorDiv(local, MicrosPerDay), s.Months)
		if err != nil {
			return 0, err
		}
		if n, err = o.Instant(day, FloorMod(local, MicrosPerDay)); err != nil {
			return 0, err
		}
	}
	if s.Days != 0 {
		local := o.Local(n)
		if n, err = o.Instant(FloorDiv(local, MicrosPerDay)+int64(s.Days), FloorMod(local, MicrosPerDay)); err != nil {
			return 0, err
		}
	}
	if sum := n + s.Micros; sum < n == (s.Micros < 0) {
		return CheckTimestamp(sum)
	}
	return 0, errTimestampRange
}

// AddSpan returns n + s for a Timestamp, a TimestampTZ or a Time, which wraps round at midnight.
func (c Clock) AddSpan(kind Kind, n int64, s Span) (int64, error) {
	switch {
	case kind == Time && s.Infinite() != 0:
		return 0, sqlerr.New(sqlerr.DatetimeOutOfRange, "cannot add infinite interval to time")
	case kind == Time:
		return FloorMod(n+s.Micros, MicrosPerDay), nil
	case kind == Timestamp:
		c.Zone = nil
	}
	offsets := c.Offsets()
	return offsets.Shift(n, s)
}

// Elapsed returns a - b for timestamps, in days of 24 hours and the rest.
func Elapsed(a, b int64) (Span, error) {
	switch left, right := infiniteSign(a), -infiniteSign(b); {
	case left*right < 0:
		return Span{}, errIntervalRange
	case left+right != 0:
		return InfiniteSpan(left + right), nil
	case a-b < a != (b > 0):
		return Span{}, errIntervalRange
	}
	return Span{Days: int32((a - b) / MicrosPerDay), Micros: (a - b) % MicrosPerDay}, nil
}

// RoundTemporal rounds the seconds of a value to t's precision, halves away from zero.
func RoundTemporal(t Type, n Int128) (Int128, error) {
	if t.Precision == MaxTimestampPrecision || t.Kind == Date {
		return n, nil
	}
	round := func(micros int64) Int128 {
		rounded, _ := Rescale(Int128Of(micros), MaxTimestampPrecision, int(t.Precision))
		rounded, _ = Rescale(rounded, int(t.Precision), MaxTimestampPrecision)
		return rounded
	}
	switch s := SpanOf(n); {
	case t.Kind == Interval && s.Infinite() == 0:
		s, err := FiniteSpan(int64(s.Months), int64(s.Days), round(s.Micros))
		return s.Int128(), err
	case t.Kind == Interval || IsInfinite(n.Int64()):
		return n, nil
	default:
		return round(n.Int64()), nil
	}
}
