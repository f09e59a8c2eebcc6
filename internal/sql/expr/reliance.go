package expr

import (
	"slices"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/types"
)

// Reliance is what the value of an expression may depend on, beside its columns.
type Reliance uint8

// Each takes in those before it.
const (
	OnNothing Reliance = iota
	OnZone
	// OnSession is also the time, the catalog, or chance.
	OnSession
)

// askingSession are the names of those that can ask the session. One whose arguments are constants has become a constant itself.
var askingSession = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{"current_setting": true, "current_schemas": true, "pg_input_is_valid": true}
	for _, fn := range slices.Concat(systemFunctions(), sequenceFunctions(), catalogFunctions()) {
		names[fn.name] = true
	}
	return names
})

// RelianceOf errs towards more.
func RelianceOf(e Expr) (most Reliance) {
	Walk(e, func(e Expr) {
		if call, ok := e.(*Call); ok {
			most = max(most, call.reliance())
		}
	})
	return most
}

func (e *Call) reliance() Reliance {
	all := append(Types(e.args), e.t)
	has := func(kinds ...types.Kind) bool {
		return slices.ContainsFunc(all, func(t types.Type) bool { return slices.Contains(kinds, t.Kind) || slices.Contains(kinds, t.Of) })
	}
	namesObject := slices.ContainsFunc(all, func(t types.Type) bool { return t.IsReference() })
	// A text such as 'today' is read by the clock.
	readsTime := len(e.args) == 1 && (all[0].IsText() || all[0].Kind == types.Array && all[0].Element().IsText()) && has(types.Date, types.Time, types.Timestamp, types.TimestampTZ)
	switch name := e.fn.name; {
	case e.fn.volatile || askingSession()[name] || namesObject || readsTime:
		return OnSession
	case name == "from_unixtime" || name == "to_date" || has(types.Record):
		return OnZone
	case !has(types.TimestampTZ), e.fn.conditional, e.fn == inSet, name == "num_nonnulls", slices.Contains(tests[:], e.fn):
		return OnNothing
	case comparisons[name] != 0 && all[0].Kind == all[1].Kind, name == "timezone" && isFullZoneName(e.args[0]):
		return OnNothing
	default:
		return OnZone
	}
}

// isFullZoneName is false of an abbreviation, which means what it does in the session's zone.
func isFullZoneName(e Expr) bool {
	c, ok := e.(*Const)
	return ok && (strings.EqualFold(c.Value.Text, "UTC") || strings.Contains(c.Value.Text, "/"))
}

// TellsApart reports whether e may differ for equal values of some columns: it does more with one than to yield it or compare it.
func TellsApart(e Expr, among func(index int) bool) (tells bool) {
	Walk(e, func(e Expr) {
		call, isCall := e.(*Call)
		if _, compares := AsComparison(e); !isCall || compares || call.fn == inSet || call.fn == tests[IsNull] {
			return
		}
		tells = tells || slices.ContainsFunc(call.args, func(arg Expr) bool {
			column, ok := arg.(*Column)
			return ok && among(column.Index) && !Equal(OrderKey(column), call)
		})
	})
	return tells
}
