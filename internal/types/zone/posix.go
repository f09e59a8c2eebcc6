package zone

import (
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// MaxOffsetHours is PostgreSQL's limit.
const MaxOffsetHours = 167

const (
	posixName   = `(<[^<>]*>|[^<\d,+-][^\d,+-]*|)`
	posixOffset = `[+-]?\d{1,3}(?::[0-5]?\d){0,2}`
	posixChange = `,(?:M(?:1[0-2]|[1-9])\.[1-5]\.[0-6]|J?\d{1,3})(?:/` + posixOffset + `)?`

	maxPOSIXBytes = 255
)

// posixRule captures the name and offset of standard time, those of summer time, and when summer starts and ends.
var posixRule = regexp.MustCompile(`^` + posixName + `(` + posixOffset + `)(?:` + posixName + `(` + posixOffset + `)?(` + posixChange + posixChange + `)?)$`)

// posix reads a rule such as GMT-09:00 or CET-1CEST,M3.5.0,M10.5.0/3, whose offsets count westwards.
func posix(rule string) *time.Location {
	if len(rule) > maxPOSIXBytes {
		return nil
	}
	match := posixRule.FindStringSubmatch(rule)
	if match == nil {
		return nil
	}
	standard, west, summer, summerWest, dates := strings.Trim(match[1], "<>"), match[2], strings.Trim(match[3], "<>"), match[4], match[5]
	seconds, unit := 0, 3600
	for part := range strings.SplitSeq(strings.TrimLeft(west, "+-"), ":") {
		n, _ := strconv.Atoi(part) // The pattern lets only digits through.
		seconds, unit = seconds+n*unit, unit/60
	}
	if seconds/3600 > MaxOffsetHours || summer == "" && summerWest+dates != "" {
		return nil
	}
	if west[0] != '-' {
		seconds = -seconds
	}
	footer := "<" + standard + ">" + west
	if summer != "" {
		footer += "<" + summer + ">" + summerWest + dates
	}
	return assemble(rule, []change{{east: seconds}}, footer)
}

// change is the Unix time from which on a zone is some seconds east of UTC.
type change struct {
	at   int64
	east int
}

// assemble makes a zone by way of a file in the format of RFC 8536, since Go has no other.
// The first change holds from the beginning of time, and the POSIX rule, if any, after the last.
func assemble(name string, changes []change, rule string) *time.Location {
	header := func(file []byte, times, offsets, nameBytes int) []byte {
		file = append(append(file, "TZif2"...), make([]byte, 15+3*4)...)
		for _, count := range []int{times, offsets, nameBytes} {
			file = binary.BigEndian.AppendUint32(file, uint32(count))
		}
		return file
	}
	file := header(header(nil, 0, 0, 0), len(changes)-1, len(changes), len(name)+1)
	for _, c := range changes[1:] {
		file = binary.BigEndian.AppendUint64(file, uint64(c.at))
	}
	for i := range changes[1:] {
		file = append(file, byte(i+1))
	}
	for _, c := range changes {
		file = append(binary.BigEndian.AppendUint32(file, uint32(c.east)), 0, 0)
	}
	return must(time.LoadLocationFromTZData(name, append(file, name+"\x00\n"+rule+"\n"...)))
}
