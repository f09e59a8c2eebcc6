package settings

import (
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

func setTimeZone(a assignment) (string, error) {
	location := zoneOf(a.value)
	if location == nil {
		return "", a.invalid()
	}
	a.settings.location = location
	return location.String(), nil
}

var intervalLiteral = regexp.MustCompile(`^(?i:interval)\s*'([^']*)'$`)

// zoneOf reads a zone's name, or how far it is east of UTC: in hours, or as INTERVAL '…'.
func zoneOf(value string) *time.Location {
	if match := intervalLiteral.FindStringSubmatch(value); match != nil {
		east, err := types.ParseInterval([]byte(match[1]), types.Second, types.Second)
		if err != nil || east.Months != 0 || east.Days != 0 {
			return nil
		}
		return fixedZone(east.Micros / types.MicrosPerSecond)
	}
	if hours, err := strconv.ParseFloat(value, 64); err == nil && math.Abs(hours) < zone.MaxOffsetHours+1 {
		return fixedZone(int64(hours * 3600))
	}
	return zone.Named(value)
}

// fixedZone names a zone as PostgreSQL does, by a POSIX rule.
func fixedZone(secondsEast int64) *time.Location {
	east := string(types.AppendOffset(nil, secondsEast))
	west := "-" + east[1:]
	if secondsEast < 0 {
		west = "+" + east[1:]
	}
	return zone.Named("<" + east + ">" + west)
}
