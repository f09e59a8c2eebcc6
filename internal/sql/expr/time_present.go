package expr

import (
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func presentFunctions() []function {
	refuse := func(Builder, []Expr) (Expr, error) {
		return nil, sqlerr.Unsupported("current_time, a time with time zone,").WithHint("Use localtime or now().")
	}
	all := []function{
		{name: "clock_timestamp", result: types.TimestampTZ, body: clockTimestamp, volatile: true},
		defineBuilt("statement_timestamp", types.TimestampTZ, func(b Builder, _ []Expr) (Expr, error) {
			b.noteUnsteady()
			return &Const{Value: instantValue(b.StatementBegan), T: types.Of(types.TimestampTZ)}, nil
		}),
		defineBuilt("current_time", types.Time, refuse),
		defineBuilt("current_time", types.Time, refuse, types.Int),
	}
	add := func(kind types.Kind, params []types.Kind, names ...string) {
		for _, name := range names {
			all = append(all, defineBuilt(name, kind, func(b Builder, args []Expr) (Expr, error) { return b.present(kind, args...) }, params...))
		}
	}
	add(types.TimestampTZ, nil, "now", "transaction_timestamp")
	add(types.Date, nil, "current_date", "curdate")
	for _, params := range [][]types.Kind{nil, {types.Int}} {
		add(types.TimestampTZ, params, "current_timestamp")
		add(types.Timestamp, params, "localtimestamp")
		add(types.Time, params, "localtime")
	}
	return all
}

func instantValue(t time.Time) types.Value { return types.IntValue(types.TimestampOf(t.UTC())) }

// present returns the start of the transaction as a value of a kind, perhaps with a precision.
func (b Builder) present(kind types.Kind, precision ...Expr) (Expr, error) {
	b.noteUnsteady()
	t := types.Of(kind)
	for _, arg := range precision {
		digits, ok := arg.(*Const)
		if !ok || digits.Value.Null || digits.Value.Int.Sign() < 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the precision of a time must be a constant that is not negative")
		}
		t.Precision = uint8(min(digits.Value.Int.Int64(), types.MaxTimestampPrecision))
	}
	return b.Cast(&Const{Value: instantValue(b.Clock.Now), T: types.Of(types.TimestampTZ)}, t, Explicit)
}

func clockTimestamp(s *step) error {
	if s.call.session == nil {
		return sqlerr.Unsupported("clock_timestamp() in this place")
	}
	fill(s.outInts(), instantValue(s.call.session.Now()).Int.Int64())
	return nil
}
