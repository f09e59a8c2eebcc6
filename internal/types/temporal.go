package types

import "github.com/troupe-db/troupe/internal/sqlerr"

// maxDatetimeBytes is more than any date needs. Longer text is refused unread.
const maxDatetimeBytes = 128

func (c Clock) parseTemporal(t Type, text []byte) (Value, error) {
	var n Int128
	if t.Kind == Interval {
		s, err := ParseInterval(text, Second, Second)
		if err != nil {
			return Value{}, err
		}
		n = s.Int128()
	} else {
		micros, err := c.parseDatetime(t.Kind, text)
		if err != nil {
			return Value{}, err
		}
		n = Int128Of(micros)
	}
	n, err := RoundTemporal(t, n)
	return Value{Int: n}, err
}

func (c Clock) parseDatetime(kind Kind, text []byte) (n int64, err error) {
	var buffer [maxDatetimeBytes + 1]byte
	s := lowerInto(buffer[:], trimSpace(text))
	switch word := string(s); {
	case len(s) > maxDatetimeBytes:
		return 0, badSyntax.error(kind, text)
	case kind == Time:
	case word == "infinity" || word == "+infinity":
		return Infinity, nil
	case word == "-infinity":
		return NegInfinity, nil
	case word == "epoch":
		s = append(s[:0], "1970-01-01 +0"...)
	}
	d := datetime{statement: c, timeOnly: kind == Time}
	for len(s) > 0 && d.fault == noFault {
		s = d.readField(s)
	}
	days, micros := d.resolve()
	switch {
	case d.fault == badZone:
		return 0, d.zoneError
	case d.fault != noFault:
		return 0, d.fault.error(kind, text)
	case kind == Time:
		return micros, nil
	case kind == Date:
		n, err = CheckDate(days)
	case kind == Timestamp:
		n, err = TimestampAt(days, micros)
	case d.hasAll(zonePart) && d.zone == nil:
		n, err = TimestampAt(days, micros-d.east*MicrosPerSecond)
	default:
		if d.zone != nil {
			c.Zone = d.zone
		}
		offsets := c.Offsets()
		n, err = offsets.Instant(days, micros)
	}
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeOutOfRange, `%v: "%s"`, err, text)
	}
	return n, nil
}

// fault is what is wrong with the text of a time.
type fault uint8

const (
	noFault fault = iota
	badSyntax
	badField
	badMonthOrDay // perhaps they are in the other order
	badOffset
	badZone
	noPresent // the text speaks of now, and the Clock has no time
)

func (f fault) error(kind Kind, text []byte) error {
	switch f {
	case badSyntax:
		name := kind.String()
		if kind == Timestamp || kind == Time {
			name = name[:len(name)-len(" without time zone")]
		}
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, name, text)
	case badOffset:
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	case noPresent:
		return sqlerr.Unsupported(`date/time value "%s" in this place`, text).WithHint("Use now() or current_date.")
	}
	err := sqlerr.New(sqlerr.DatetimeOutOfRange, `date/time field value out of range: "%s"`, text)
	if f == badMonthOrDay {
		return err.WithHint("Dates are read as year-month-day or as month/day/year.")
	}
	return err
}
