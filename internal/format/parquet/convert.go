package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

// conversion turns the stored values in v, none of them NULL, into those of v.Type.
// They are in Ints, in Floats, or in Bytes and Offsets, as their physical type has it.
type conversion func(v *vector.Vector) error

const (
	unixEpochMicros = types.UnixEpochDay * types.MicrosPerDay
	// unixEpochJulianDay is the day of 1970-01-01 in an INT96.
	unixEpochJulianDay = 2440588
)

func nothing(v *vector.Vector) error {
	if len(v.Ints)+len(v.Floats)+len(v.Bytes) > 0 {
		return damaged("a column of the type NULL has values")
	}
	return nil
}

func texts(v *vector.Vector) error {
	if v.IsValidText() {
		return nil
	}
	for row := range v.Len() {
		if err := types.CheckEncoding(v.Text(row)); err != nil {
			return err
		}
	}
	return nil
}

func documents(v *vector.Vector) error {
	err := texts(v)
	for row := 0; err == nil && row < v.Len(); row++ {
		err = jsonb.Validate(v.Text(row))
	}
	return err
}

func inRange(v *vector.Vector) error {
	low, high := v.Type.IntRange()
	fits := func(n types.Int128) bool { return n.Cmp(low) >= 0 && n.Cmp(high) <= 0 }
	if len(v.Ints) == 0 || !v.IsWide() && fits(types.Int128Of(slices.Min(v.Ints))) && fits(types.Int128Of(slices.Max(v.Ints))) {
		return nil
	}
	for row := range v.Ints {
		if n := v.Int128(row); !fits(n) {
			return outOfRange(v.Type, string(n.Append(nil)))
		}
	}
	return nil
}

func outOfRange[Stored int64 | string](t types.Type, stored Stored) error {
	state := sqlerr.NumericOutOfRange
	if t.IsTemporal() {
		state = sqlerr.DatetimeOutOfRange
	}
	return sqlerr.New(state, "stored value %v is out of range for type %s", stored, t)
}

func unsigned(bits int) conversion {
	return func(v *vector.Vector) error {
		if bits == 32 {
			for i, n := range v.Ints {
				v.Ints[i] = int64(uint32(n))
			}
		} else if len(v.Ints) > 0 && slices.Min(v.Ints) < 0 {
			v.High = append(v.High, make([]int64, len(v.Ints))...)
		}
		return inRange(v)
	}
}

// fromBytes replaces each value's bytes by the integer that they stand for.
func fromBytes(v *vector.Vector, read func(stored []byte) (types.Int128, error)) error {
	offsets := v.Offsets
	v.Offsets = v.Offsets[:0]
	for i := 1; i < len(offsets); i++ {
		n, err := read(v.Bytes[offsets[i-1]:offsets[i]])
		if err != nil {
			return err
		}
		if len(v.High) == 0 && n.IsInt64() {
			v.Ints = append(v.Ints, n.Int64())
		} else {
			v.AppendInt128(n)
		}
	}
	v.Bytes = v.Bytes[:0]
	return nil
}

func bigEndianDecimals(v *vector.Vector) error {
	err := fromBytes(v, func(stored []byte) (n types.Int128, err error) {
		if len(stored) == 0 {
			return n, damaged("a decimal has no bytes")
		}
		n = types.Int128Of(int64(int8(stored[0])) >> 7)
		for ; len(stored)%8 != 0; stored = stored[1:] {
			n.Low = n.Low<<8 | uint64(stored[0])
		}
		for ; len(stored) > 0; stored = stored[8:] {
			if !n.IsInt64() {
				return n, damaged("a decimal has more than 128 bits")
			}
			n = types.Int128{High: n.Int64(), Low: binary.BigEndian.Uint64(stored)}
		}
		return n, nil
	})
	if err != nil {
		return err
	}
	return inRange(v)
}

func halfFloats(v *vector.Vector) error {
	for at := 0; at < len(v.Bytes); at += float16Bytes {
		bits := binary.LittleEndian.Uint16(v.Bytes[at:])
		exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
		f := math.Ldexp(1024+fraction, exponent-25)
		switch {
		case exponent == 0:
			f = math.Ldexp(fraction, -24)
		case exponent == 0x1f && fraction == 0:
			f = math.Inf(1)
		case exponent == 0x1f:
			f = math.NaN()
		}
		v.Floats = append(v.Floats, math.Copysign(f, float64(int16(bits))))
	}
	v.Bytes, v.Offsets = v.Bytes[:0], v.Offsets[:0]
	return nil
}

// dates, like timestamps, takes the greatest number and its negation for the infinities, as DuckDB does.
func dates(v *vector.Vector) error {
	first, last := v.Type.IntRange()
	for i, n := range v.Ints {
		switch day := n + types.UnixEpochDay; {
		case n == math.MaxInt32:
			v.Ints[i] = types.Infinity
		case n == -math.MaxInt32:
			v.Ints[i] = types.NegInfinity
		case day < first.Int64() || day > last.Int64():
			return outOfRange(v.Type, n)
		default:
			v.Ints[i] = day
		}
	}
	return nil
}

// toMicros returns a count of units in microseconds, and whether that fits.
func toMicros(n int64, unit time.Duration) (int64, bool) {
	switch unit {
	case time.Millisecond:
		return n * 1000, n*1000/1000 == n
	case time.Nanosecond:
		// Going through a float rounds as PostgreSQL rounds the same time in text.
		fraction := float64(types.FloorMod(n, 1e9)) / 1e9
		return types.FloorDiv(n, 1e9)*types.MicrosPerSecond + int64(math.RoundToEven(fraction*types.MicrosPerSecond)), true
	default:
		return n, true
	}
}

func times(unit time.Duration) conversion {
	return func(v *vector.Vector) error {
		for i, n := range v.Ints {
			sinceMidnight, fits := toMicros(n, unit)
			if v.Ints[i] = sinceMidnight; !fits || n < 0 || sinceMidnight > types.MicrosPerDay {
				return outOfRange(v.Type, n)
			}
		}
		return nil
	}
}

func timestamps(unit time.Duration) conversion {
	return func(v *vector.Vector) error {
		first, _ := v.Type.IntRange()
		for i, n := range v.Ints {
			// In nanoseconds the extremes are ordinary days, which pandas uses.
			switch unix, fits := toMicros(n, unit); {
			case n == math.MaxInt64 && unit != time.Nanosecond:
				v.Ints[i] = types.Infinity
			case n == -math.MaxInt64 && unit != time.Nanosecond:
				v.Ints[i] = types.NegInfinity
			case !fits || unix < first.Int64()-unixEpochMicros:
				return outOfRange(v.Type, n)
			default:
				v.Ints[i] = unix + unixEpochMicros
			}
		}
		return nil
	}
}

func int96Timestamps(v *vector.Vector) error {
	return fromBytes(v, func(stored []byte) (types.Int128, error) {
		sinceMidnight, _ := toMicros(int64(binary.LittleEndian.Uint64(stored)), time.Nanosecond)
		julianDay := int64(int32(binary.LittleEndian.Uint32(stored[8:])))
		n, err := types.TimestampAt(julianDay-unixEpochJulianDay+types.UnixEpochDay, sinceMidnight)
		return types.Int128Of(n), err
	})
}

func intervals(v *vector.Vector) error {
	return fromBytes(v, func(stored []byte) (types.Int128, error) {
		part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(stored[4*i:])) }
		span, err := types.FiniteSpan(part(0), part(1), types.Int128Of(part(2)*1000))
		return span.Int128(), err
	})
}
