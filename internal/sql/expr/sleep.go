package expr

import (
	"math"
	"time"

	"github.com/troupe-db/troupe/internal/types"
)

// maxSleepSeconds is a century, which a time.Duration holds.
const maxSleepSeconds = 100 * 365 * 24 * 3600

func sleepFunctions() []function {
	sleep := func(name string, of types.Kind, seconds func(types.Value, Session) float64) function {
		fn := define(name, types.Void, sessionBody(func(s *step, row int32) (types.Value, error) {
			if n := seconds(s.args[0].valueAt(row), s.call.session); n > 0 {
				s.call.session.Sleep(time.Duration(math.Ceil(min(n, maxSleepSeconds) * float64(time.Second))))
			}
			return types.TextValue(""), nil
		}), of)
		fn.volatile = true
		return fn
	}
	return []function{
		sleep("pg_sleep", types.Double, func(v types.Value, _ Session) float64 { return v.Float }),
		sleep("pg_sleep_for", types.Interval, func(v types.Value, _ Session) float64 {
			span := types.SpanOf(v.Int)
			return (float64(span.Months)*30+float64(span.Days))*24*3600 + float64(span.Micros)/1e6
		}),
		sleep("pg_sleep_until", types.TimestampTZ, func(v types.Value, session Session) float64 {
			return (float64(v.Int.Int64()) - float64(types.TimestampOf(session.Now().UTC()))) / 1e6
		}),
	}
}
