package types

import (
	"bytes"
	"strconv"
)

func (c Clock) appendTemporal(dst []byte, t Type, v Value) []byte {
	n := v.Int.Int64()
	switch {
	case t.Kind == Interval:
		return SpanOf(v.Int).append(dst)
	case t.Kind == Time:
		return appendClock(dst, uint64(n))
	case IsInfinite(n):
		return appendInfinity(dst, infiniteSign(n))
	}
	var east int64
	if t.Kind == TimestampTZ {
		offsets := c.Offsets()
		east = offsets.At(n)
		n += east * MicrosPerSecond
	}
	date := n
	if t.Kind != Date {
		date = FloorDiv(n, MicrosPerDay)
	}
	year, month, day := CivilDate(date)
	dst = appendPadded(dst, uint64(max(year, 1-year)), 4)
	dst = appendTwoDigits(append(appendTwoDigits(append(dst, '-'), uint64(month)), '-'), uint64(day))
	if t.Kind != Date {
		dst = appendClock(append(dst, ' '), uint64(FloorMod(n, MicrosPerDay)))
	}
	if t.Kind == TimestampTZ {
		dst = AppendOffset(dst, east)
	}
	if year <= 0 {
		dst = append(dst, " BC"...)
	}
	return dst
}

func appendInfinity(dst []byte, sign int) []byte {
	if sign < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendTwoDigits(dst []byte, n uint64) []byte {
	if n > 99 {
		return strconv.AppendUint(dst, n, 10)
	}
	return append(dst, byte('0'+n/10), byte('0'+n%10))
}

func appendClock(dst []byte, micros uint64) []byte {
	dst = append(appendTwoDigits(dst, micros/MicrosPerHour), ':')
	dst = append(appendTwoDigits(dst, micros/MicrosPerMinute%60), ':')
	dst = appendTwoDigits(dst, micros/MicrosPerSecond%60)
	if micros %= MicrosPerSecond; micros != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), micros, MaxTimestampPrecision), "0")
	}
	return dst
}

// AppendOffset appends seconds east of UTC as in +05:30, without the parts at the end that are zero.
func AppendOffset(dst []byte, east int64) []byte {
	sign, size := byte('+'), uint64(east)
	if east < 0 {
		sign, size = '-', -size
	}
	dst = appendTwoDigits(append(dst, sign), size/3600)
	if size%3600 != 0 {
		dst = appendTwoDigits(append(dst, ':'), size/60%60)
	}
	if size%60 != 0 {
		dst = appendTwoDigits(append(dst, ':'), size%60)
	}
	return dst
}

// append writes the IntervalStyle "postgres", in which a positive part after a negative one has a sign.
func (s Span) append(dst []byte) []byte {
	if sign := s.Infinite(); sign != 0 {
		return appendInfinity(dst, sign)
	}
	start, afterNegative := len(dst), false
	for i, n := range [...]int32{s.Months / 12, s.Months % 12, s.Days} {
		if n == 0 {
			continue
		}
		if afterNegative && n > 0 {
			dst = append(dst, '+')
		}
		dst = append(strconv.AppendInt(dst, int64(n), 10), [...]string{" year", " mon", " day"}[i]...)
		if n != 1 {
			dst = append(dst, 's')
		}
		dst, afterNegative = append(dst, ' '), n < 0
	}
	switch {
	case s.Micros < 0:
		return appendClock(append(dst, '-'), -uint64(s.Micros))
	case s.Micros == 0 && len(dst) > start:
		return dst[:len(dst)-1]
	case afterNegative:
		dst = append(dst, '+')
	}
	return appendClock(dst, uint64(s.Micros))
}
