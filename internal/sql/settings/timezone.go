package settings

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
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

// LoadZone returns the zone that a load names, or nil.
func LoadZone(name string) *time.Location { return zoneOf(DorisZone(name)) }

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

var dorisOffset = regexp.MustCompile(`^(?i:UTC|GMT)?([+-]\d\d?)(?::?(\d\d))?$`)

// DorisZone returns the value of TimeZone for a zone as Doris names it. There +08:00 is east of UTC, and CST is China's.
func DorisZone(name string) string {
	if offset := dorisOffset.FindStringSubmatch(name); offset != nil {
		return "INTERVAL '" + offset[1] + ":" + cmp.Or(offset[2], "00") + "'"
	}
	if name == "CST" {
		return "Asia/Shanghai"
	}
	return name
}

// SpellZone returns a zone's name as LoadZone takes it. That of a POSIX rule such as GMT+9 would be read as Doris's, which counts the other way.
func SpellZone(name string) string {
	if !dorisOffset.MatchString(name) {
		return name
	}
	sign := strings.IndexAny(name, "+-")
	return "<" + name[:sign] + ">" + name[sign:]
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
