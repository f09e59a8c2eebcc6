package pg

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// zonedTimestamp captures a local time, then its offset's sign, hours, minutes and seconds.
var zonedTimestamp = regexp.MustCompile(
	`^(-?infinity|\d{4,}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|([+-])(0\d|1[0-5])(?::?([0-5]\d)(?::?([0-5]\d))?)?)?$`)

// decodeTimestampTZ reads an instant, which some drivers send for any time that knows
// its zone. In a session on UTC it is exactly one timestamp. In other zones two
// instants can share a timestamp, and comparisons would differ from PostgreSQL's.
func (c *conn) decodeTimestampTZ(t types.Type, data []byte, format int16) (types.Value, error) {
	if !slices.ContainsFunc(c.session.Reported(), isUTC) {
		return types.Null, sqlerr.Unsupported("a timestamp with time zone in a session whose TimeZone is not UTC").
			WithHint("Send a timestamp without time zone, or SET TimeZone TO 'UTC'.")
	}
	if format == binaryFormat {
		return decodeBinary(t, data)
	}
	parts := zonedTimestamp.FindSubmatch(data)
	if parts == nil {
		return types.Null, sqlerr.New(sqlerr.InvalidDatetimeFormat,
			`invalid input syntax for type timestamp with time zone: "%s"`, data).
			WithHint("Write it as in 2031-05-01 10:00:00+02:00.")
	}
	local, err := types.ParseText(t, parts[1])
	if micros := local.Int.Int64(); err != nil || micros == types.Infinity || micros == types.NegInfinity {
		return local, err
	}
	var seconds int64
	for _, part := range parts[3:] {
		n, _ := strconv.ParseInt(string(part), 10, 64) // An absent part is 0.
		seconds = seconds*60 + n
	}
	if string(parts[2]) == "-" {
		seconds = -seconds
	}
	return timestampValue(t, local.Int.Int64()-seconds*1e6)
}

func isUTC(s settings.Setting) bool {
	return s.Name == "TimeZone" && (s.Value == "UTC" || s.Value == "Etc/UTC" || s.Value == "GMT")
}
