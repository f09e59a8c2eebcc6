package expr

import "github.com/troupe-db/troupe/internal/types"

// unsteady marks functions whose values depend on more than their arguments and the time zone.
func unsteady(all []function) []function {
	for i := range all {
		all[i].unsteady = true
	}
	return all
}

func (b Builder) noteUnsteady() {
	if b.Unsteady != nil {
		*b.Unsteady = true
	}
}

// Coarsened returns what e truncates or converts, if e keeps the order of dates and times, and the unit that it rounds to at most.
func Coarsened(e Expr) (arg Expr, unit types.Unit) {
	isDated := func(e Expr) bool { return e.Type().Kind >= types.Date && e.Type().Kind <= types.TimestampTZ }
	call, ok := e.(*Call)
	switch {
	case !ok || !isDated(e) || len(call.args) == 0 || !isDated(call.args[len(call.args)-1]):
	case len(call.args) == 1 && call.fn.name == castName:
		return call.args[0], types.Day
	case len(call.args) == 2 && call.fn.name == "date_trunc" && isConst(call.args[0]):
		if unit := types.UnitNamed([]byte(call.args[0].(*Const).Value.Text)); unit.IsLength() {
			return call.args[1], unit
		}
	}
	return nil, types.NoUnit
}
