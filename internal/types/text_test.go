package types

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// reads checks that each input is printed as want, or is refused with that state.
func reads(t *testing.T, typ Type, want string, inputs ...string) {
	t.Helper()
	for _, input := range inputs {
		if v, err := ParseText(typ, []byte(input)); outcome(typ, v, err) != want {
			t.Errorf("%s %q: got %s (%v), want %s", typ, input, outcome(typ, v, err), err, want)
		}
	}
}

func TestNumbersAndText(t *testing.T) {
	reads(t, Of(Bool), "t", "t", " TRUE\n", "tr", "y", "on", "1")
	reads(t, Of(Bool), "f", "False", "n", "of", "off", "0")
	reads(t, Of(Bool), "22P02", "", "o", "truee", "2", "01")
	reads(t, Of(Int), "-2147483648", " -2147483648\t", "-00000000000000000000000000000000000000002147483648")
	reads(t, Of(Int), "22003", "2147483648", strings.Repeat("9", 50))
	reads(t, Of(Int), "22P02", "", "+", "1.0", "1e3", "- 1", "1,000", "1__000", "_1", "1_", "0x", "0b2")
	reads(t, Of(Int), "1000", "1_000", "0x3e8", "0O17_50", "+0b_1111101000")
	reads(t, Of(TinyInt), "22003", "128", "-129")
	reads(t, Of(LargeInt), "-170141183460469231731687303715884105727", "-170141183460469231731687303715884105727")
	reads(t, Of(LargeInt), "22003", "-170141183460469231731687303715884105728")

	reads(t, DecimalOf(5, 2), "1.01", "1.005", "+.1005e1", " 100.5E-2 ")
	reads(t, DecimalOf(5, 2), "0.00", "-0.004", "0e99", "1e-99")
	reads(t, DecimalOf(5, 2), "22003", "999.995", "1e3", "1e99999999999")
	reads(t, DecimalOf(5, 2), "22P02", ".", "e1", "1e", "1.2.3", "1 2")
	reads(t, Of(Numeric), "1.50", "1.50", "150e-2")
	reads(t, Of(Numeric), "1500", "1.5e3", "1500.")
	reads(t, Of(Numeric), "10."+strings.Repeat("0", 36), "9."+strings.Repeat("9", 50))
	reads(t, Of(Numeric), "22003", "1e38", strings.Repeat("9", 38)+".5", "1e-39", "1.25e-37")
	reads(t, Of(Numeric), "0A000", "NaN", "-Infinity")

	reads(t, Of(Double), "NaN", "nan", "-NaN")
	reads(t, Of(Double), "-Infinity", "-inf", " -INFINITY ")
	reads(t, Of(Double), "-0", "-0.0e-999")
	reads(t, Of(Double), "16", "0x10", "1.6e1", "16.")
	reads(t, Of(Double), "22003", "1e309", "1e-400")
	reads(t, Of(Double), "22P02", "", "1_0", "1e", "infin")
	reads(t, Of(Double), "9.999999999999999e+22", "1e23")
	reads(t, Of(Real), "22003", "1e39", "1e-46")
	reads(t, Of(Real), "3.0000001e+10", "3e10")
	for _, same := range []string{"0.0001", "1e-05", "999999999999999", "1e+15", "0.1", "5e-324", "1.7976931348623157e+308"} {
		reads(t, Of(Double), same, same)
	}
	for _, same := range []string{"0.0001", "1e-05", "999999", "1e+06", "0.1", "1.234567e+06"} {
		reads(t, Of(Real), same, same)
	}

	three := Type{Kind: Varchar, Length: 3}
	reads(t, three, "éé ", "éé ", "éé    ")
	reads(t, three, "22001", "abcd", "abc\t")
	reads(t, Of(Text), "22021", "a\x00", "\xed\xa0\x80", "\xc3")
}

func TestDatesAndTimestamps(t *testing.T) {
	date, timestamp := Of(Date), Of(Timestamp)
	reads(t, date, "2001-01-02", "2001-01-02", " 2001/1/2 ", "1/2/2001", "01-02-01", "1.2.2001", "20010102", "010102", "2001.002",
		"Jan 2 2001", "January 2, 2001", "2 jan 2001", "02-Jan-01", "2001-Jan-02", "Jan-02-2001", "2001-01-02T23:59:59.9Z", "2001-01-02 +02")
	reads(t, date, "1970-01-01", "epoch", "1/1/70")
	reads(t, date, "4714-11-24 BC", "4714-11-24 BC")
	reads(t, date, "0001-02-29 BC", "0001-02-29 bc")
	reads(t, date, "5874897-12-31", "5874897-12-31")
	reads(t, date, "-infinity", "-Infinity")
	reads(t, date, "22008", "1900-02-29", "13/1/2001", "0000-01-01", "4714-11-23 BC", "5874898-01-01", "99999999999-01-01", "999999999-01-01 BC")
	reads(t, date, "22007", "", "2001", "2001-01", "soon", "2001-01-02 soon", "1 2 3 4", "13:00", strings.Repeat("1", 200))
	reads(t, date, "0A000", "today")

	reads(t, timestamp, "2001-01-02 13:00:00", "2001/01/02 13:00", "1/2/2001 1:00 PM", "2001-01-02T13:00:00-05:30", "20010102T130000Z",
		"2001-01-02 13:00:00 +0530", "2001-01-02 13:00 Europe/Paris", "Tue Jan 2 13:00:00 EST 2001", "Tue, 02 Jan 2001 13:00:00 GMT")
	reads(t, timestamp, "2001-01-02 00:00:00", "2001-01-02", "2001-01-02 12:00am", "2001-01-01 24:00", "2001-01-01 23:59:60", "2001-01-01 23:59:59.9999999")
	reads(t, timestamp, "1999-12-31 23:59:59.00012", "1999-12-31 23:59:59.000120400")
	reads(t, timestamp, "0044-03-15 12:00:00.5 BC", "0044-03-15 12:00:00.5 BC")
	reads(t, timestamp, "294276-12-31 23:59:59.999999", "294276-12-31 23:59:59.999999")
	reads(t, timestamp, "infinity", "infinity")
	reads(t, timestamp, "22008", "294277-01-01", "2001-01-02 24:00:01", "2001-01-02 10:60", "2001-01-02 13:00 PM")
	reads(t, timestamp, "22007", "2001-01-02 13", "2001-01-02T", "2001-01-02 1:00 2:00", "2001-01-02 1:00 Z +01")
	reads(t, timestamp, "22009", "2001-01-02 13:00+16")
	// Halves round away from the year 2000.
	reads(t, Type{Kind: Timestamp}, "2001-01-02 00:00:01", "2001-01-02 00:00:00.5")
	reads(t, Type{Kind: Timestamp}, "1999-01-02 00:00:00", "1999-01-02 00:00:00.5")
}

func TestMessages(t *testing.T) {
	f := func(typ Type, input, want string) {
		t.Helper()
		_, err := ParseText(typ, []byte(input))
		if e := sqlerr.From(err); strings.TrimSpace(e.Message+" "+e.Detail) != want {
			t.Errorf("got %s %s, want %s", e.Message, e.Detail, want)
		}
	}
	f(Of(SmallInt), "40000", `value "40000" is out of range for type smallint`)
	f(Of(Double), `a"b`, `invalid input syntax for type double precision: "a"b"`)
	f(Of(Real), "1e39", `"1e39" is out of range for type real`)
	f(DecimalOf(5, 2), "1000", "numeric field overflow A field with precision 5, scale 2 must round to an absolute value less than 10^3.")
	f(DecimalOf(2, 2), "1", "numeric field overflow A field with precision 2, scale 2 must round to an absolute value less than 1.")
	f(Of(Int), "1\xe9 ab", `invalid byte sequence for encoding "UTF8": 0xe9 0x20 0x61`)
	f(Of(Timestamp), "x", `invalid input syntax for type timestamp: "x"`)
	f(Of(Timestamp), "294277-01-01", `timestamp out of range: "294277-01-01"`)
}

func TestCalendarAgainstGo(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	for i := range int64(300_000) {
		days := i - daysPer400Years
		if i%2 == 0 {
			days = firstDay + r.Int64N(lastDay-firstDay)
		}
		want := time.Date(2000, 1, 1+int(days), 0, 0, 0, 0, time.UTC)
		year, month, day := CivilDate(days)
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || DateOf(year, month, day) != days ||
			DaysInMonth(year, month) != want.AddDate(0, 1, -day).Day() {
			t.Fatalf("day %d is %d-%d-%d, want %v", days, year, month, day, want)
		}
	}
	if got := TimestampOf(time.Date(2000, 1, 2, 0, 0, 1, 2999, time.FixedZone("", 3600))); got != MicrosPerDay+1_000_002 {
		t.Errorf("TimestampOf = %d", got)
	}
}

func TestFloatOrder(t *testing.T) {
	ascending := []float64{math.Inf(-1), -1, 0, 1, math.Inf(1), math.NaN()}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := Compare(Of(Double), FloatValue(a), FloatValue(b)); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%v, %v) = %d", a, b, got)
			}
		}
	}
	if Compare(Of(Double), FloatValue(math.Copysign(0, -1)), FloatValue(0)) != 0 {
		t.Error("-0 differs from 0")
	}
}
