package timefmt

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

func TestWhatIsWrittenReadsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	clock := types.Clock{Zone: zone.Named("Australia/Lord_Howe")}
	offsets := clock.Offsets()
	for range 2000 {
		n := r.Int64N(100 * 365 * types.MicrosPerDay)
		for _, source := range []string{"YYYYMMDDHH24MISSUSOF", "IYYY IW ID SSSS FF6 TZH:TZM", "Day, DDth Month CC YY HH:MI:SS.US P.M. OF", "J SSSS US OF"} {
			template := Compile(source)
			text := template.AppendInstant(nil, n, &offsets)
			if got, err := template.ReadInstant(text, clock.Zone, &offsets); got != n {
				t.Fatalf("%s as %s: got %d (%v), want %d", text, source, got, err, n)
			}
		}
		for _, format := range []string{"%Y%m%d%H%i%s%f", "%X %V %W %r %f", "%x %v %a %T.%f", "%Y %U %w %T %f", "%Y %j %l %p %i %S %f", "%D %M %Y %T %f"} {
			text := AppendPercent(nil, []byte(format), types.MomentOf(n))
			if got, ok := ReadPercent(text, []byte(format)); !ok || got != types.MomentOf(n) {
				t.Fatalf("%s as %s: got %v, want %v", text, format, got, types.MomentOf(n))
			}
		}
	}
}

// Every reader of times either refuses nonsense as bad data, or yields a value in range.
func TestNonsense(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	random := func(pieces string) (s string) {
		choices := strings.Split(pieces, "|")
		for range r.IntN(8) {
			s += choices[r.IntN(len(choices))]
		}
		return s
	}
	clock := types.Clock{Zone: zone.Named("America/New_York")}
	offsets := clock.Offsets()
	for range 30_000 {
		text := []byte(random("1|07|2024|2024-01-02|99999999|2147483647|9999999999999999999|-|+|:|.|,| | |T|P|D|j|jan|bc|pm|est|ago|days|é|/"))
		source := random(`YYYY|Y,YYY|CC|IW|IDDD|DDD|J|W|MM|Mon|RM|HH|MS|FF3|SSSS|TZ|OF|TZM|BC|FM|FX|TH| |-|"|\|é|%|%Y|%j|%f|%V|%w|%r`)
		check := func(kind types.Kind, v types.Value, err error) {
			low, high := types.Of(kind).IntRange()
			if err != nil && !strings.HasPrefix(string(sqlerr.From(err).State), "22") || err == nil && (v.Int.Cmp(low) < 0 || v.Int.Cmp(high) > 0) {
				t.Fatalf("%q as %s, by %q: got %v, %v", text, kind, source, v.Int, err)
			}
		}
		for kind := types.Date; kind <= types.Interval; kind++ {
			v, err := clock.ParseText(types.Of(kind), text)
			check(kind, v, err)
		}
		n, err := Compile(source).ReadInstant(text, clock.Zone, &offsets)
		check(types.TimestampTZ, types.IntValue(n), err)
		m, _ := ReadPercent(text, []byte(source))
		check(types.Timestamp, types.IntValue(m.Date*types.MicrosPerDay+m.Micros), nil)
	}
}
