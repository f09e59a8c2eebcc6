package settings

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Zones work on a machine that has none installed.
)

// maxOffsetHours is PostgreSQL's limit.
const maxOffsetHours = 167

func setTimeZone(a assignment) (string, error) {
	for _, read := range []func(string) *time.Location{hoursEast, posixZone, namedZone} {
		if location := read(a.value); location != nil {
			a.settings.location = location
			return location.String(), nil
		}
	}
	return "", a.invalid()
}

// hoursEast reads a plain number, as in SET TIME ZONE -7, and names the zone as PostgreSQL does.
func hoursEast(value string) *time.Location {
	hours, err := strconv.ParseFloat(value, 64)
	if err != nil || !(math.Abs(hours) <= maxOffsetHours) {
		return nil
	}
	minutes := int(math.Round(hours * 60))
	east, west, size := "+", "-", minutes
	if minutes < 0 {
		east, west, size = "-", "+", -minutes
	}
	offset := fmt.Sprintf("%02d", size/60)
	if size%60 != 0 {
		offset += fmt.Sprintf(":%02d", size%60)
	}
	return time.FixedZone("<"+east+offset+">"+west+offset, minutes*60)
}

var posixPattern = regexp.MustCompile(`^(?:[A-Za-z]*|<[^<>]*>)([+-]?)(\d{1,3})(?::([0-5]\d))?$`)

// posixZone reads an offset in POSIX's form, which counts westwards: GMT-09:00 is Korea's time.
func posixZone(value string) *time.Location {
	match := posixPattern.FindStringSubmatch(value)
	if match == nil {
		return nil
	}
	// The pattern lets only digits through, and no minutes read as 0.
	hours, _ := strconv.Atoi(match[2])
	minutes, _ := strconv.Atoi(match[3])
	if hours > maxOffsetHours {
		return nil
	}
	seconds := (hours*60 + minutes) * 60
	if match[1] != "-" {
		seconds = -seconds
	}
	return time.FixedZone(strings.ToUpper(value), seconds)
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

// namedZone reads a name such as Asia/Seoul. Go neither ignores case nor lists
// its zones, so a name that is not found as written is tried as zones are spelled.
func namedZone(value string) *time.Location {
	spelled := zoneWord.ReplaceAllStringFunc(strings.ToLower(value), func(word string) string {
		switch word {
		case "of", "es", "au":
			return word
		case "us", "gmt", "utc", "uct":
			return strings.ToUpper(word)
		default:
			return strings.ToUpper(word[:1]) + word[1:]
		}
	})
	// These would be Go's default or the server's own zone.
	if spelled == "" || spelled == "Local" || spelled == "Localtime" {
		return nil
	}
	for _, name := range []string{spelled, value, strings.ToUpper(value)} {
		if location, err := time.LoadLocation(name); err == nil {
			return location
		}
	}
	return nil
}
