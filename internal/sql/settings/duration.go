package settings

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

type timeUnit struct {
	name   string
	length time.Duration
}

// timeUnits descend.
var timeUnits = []timeUnit{
	{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond},
}

var quantityPattern = regexp.MustCompile(`^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*$`)

// duration reads a number with a unit, or of milliseconds, and rounds it to those.
func (a assignment) duration() (time.Duration, error) {
	match := quantityPattern.FindStringSubmatch(a.value)
	if match == nil {
		return 0, a.invalid()
	}
	// The pattern admits only numbers, and one that is too large is read as infinite.
	millis, _ := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		i := slices.IndexFunc(timeUnits, func(u timeUnit) bool { return u.name == match[2] })
		if i < 0 {
			return 0, a.invalid().WithHint(`Valid units for this parameter are "us", "ms", "s", "min", "h", and "d".`)
		}
		// A fraction counts in whole units of the next size.
		smaller := timeUnits[min(i+1, len(timeUnits)-1)].length
		millis = math.RoundToEven(millis*float64(timeUnits[i].length/smaller)) * float64(smaller) / float64(time.Millisecond)
	}
	least := 0.0
	if a.variable.initial == never {
		least = -1
	}
	switch millis = math.RoundToEven(millis); {
	case millis > math.MaxInt32 || millis < math.MinInt32:
		return 0, a.invalid().WithHint("Value exceeds integer range.")
	case millis < least:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `%.0f ms is outside the valid range for parameter "%s" (%.0f ms .. %d ms)`, millis, a.variable.name, least, math.MaxInt32)
	}
	return time.Duration(millis) * time.Millisecond, nil
}

// showDuration uses the largest unit that leaves no fraction.
func showDuration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	unit := timeUnits[slices.IndexFunc(timeUnits, func(u timeUnit) bool { return d%u.length == 0 })]
	return strconv.FormatInt(int64(d/unit.length), 10) + unit.name
}

func setStatementTimeout(a assignment) (string, error) {
	timeout, err := a.duration()
	a.settings.statementTimeout = timeout
	return showDuration(timeout), err
}
