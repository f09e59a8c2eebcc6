package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
	"github.com/troupe-db/troupe/internal/vector"
)

var inNewYork = Builder{Clock: types.Clock{Zone: zone.Named("America/New_York")}}

func timeConst(kind types.Kind, text string) Expr {
	return must(inNewYork.Cast(&Const{Value: types.TextValue(text)}, types.Of(kind), Explicit))
}

func TestComparisonsAcrossTimesReachTheScan(t *testing.T) {
	for name, wanted := range comparisons {
		for _, column := range datedKinds {
			for _, constant := range datedKinds {
				e := must(inNewYork.Operator(name, &Column{T: types.Of(column)}, timeConst(constant, "2024-03-10 12:00")))
				if _, ok := AsCondition(e); !ok && wanted != less|greater {
					t.Errorf("%s %s %s is no condition", column, name, constant)
				}
			}
		}
	}
}

// Restating a constant must not change an answer, even in the hours around a change of offset.
func TestComparisonsAcrossTimesEqualThoseOfCasts(t *testing.T) {
	const step = 30 * types.MicrosPerMinute
	instant := types.Of(types.TimestampTZ)
	for _, day := range []string{"2024-03-10", "2024-11-03"} {
		midnight := timeConst(types.TimestampTZ, day).(*Const).Value.Int.Int64()
		for i := range int64(100) {
			right := &Const{Value: types.IntValue(midnight + (i/10-1)*step), T: instant}
			for _, kind := range []types.Kind{types.Date, types.Timestamp} {
				local := timeConst(types.Timestamp, day).(*Const).Value.Int.Int64() + (i%10-1)*step
				left := inNewYork.convert(&Const{Value: types.IntValue(local), T: types.Of(types.Timestamp)}, types.Of(kind))
				for name := range comparisons {
					got, want := must(inNewYork.Operator(name, left, right)), must(inNewYork.Operator(name, inNewYork.convert(left, instant), right))
					if !Equal(got, want) {
						t.Errorf("%s %s %s is %s", Format(left, nil), name, Format(right, nil), Format(got, nil))
					}
				}
			}
		}
	}
}

func BenchmarkTimes(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	batch := vector.NewBatch([]types.Type{types.Of(types.Date), types.Of(types.Timestamp), types.Of(types.TimestampTZ)})
	for range vector.BatchRows {
		n := types.DateOf(2024, 1, 1)*types.MicrosPerDay + r.Int64N(1000*types.MicrosPerDay)
		batch.AppendValues(types.IntValue(n/types.MicrosPerDay), types.IntValue(n), types.IntValue(n))
	}
	for i, t := range batch.Types() {
		column, text := &Column{Index: i, T: t}, func(s string) Expr { return timeConst(types.Text, s) }
		for name, e := range map[string]Expr{
			"extract":    must(inNewYork.Function("extract", text("year"), column)),
			"date_trunc": must(inNewYork.Function("date_trunc", text("hour"), column)),
			"to_char":    must(inNewYork.Function("to_char", column, text("YYYY-MM-DD"))),
			"plus":       must(inNewYork.Operator("+", column, timeConst(types.Interval, "1 day"))),
		} {
			b.Run(name+"/"+t.Name(), func(b *testing.B) {
				program := Compile([]Expr{e})
				for b.Loop() {
					must(program.Eval(batch))
				}
			})
		}
	}
}
