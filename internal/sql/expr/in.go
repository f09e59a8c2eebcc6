package expr

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// inSet tests its argument against the call's set.
var inSet = &function{name: "IN", body: inSetBody, total: true}

// In builds x IN (items). Constant items become one sorted set, and the others comparisons.
func (b Builder) In(x Expr, items []Expr) (Expr, error) {
	common, misfit := commonType(append([]Expr{x}, items...))
	common = withoutModifiers(common)
	var tests []Expr
	var constants []*Const
	for _, item := range items {
		var err error
		if len(items) > 1 && misfit < 0 && common.IsComparable() && FirstColumn(item) == nil {
			if item.Type().Kind == types.Unknown || !isExact(common) {
				if item, err = b.Cast(item, common, Implicit); err != nil {
					return nil, err
				}
			}
			if c, ok := OrderKey(item).(*Const); ok && !c.Value.Null {
				constants = append(constants, c)
				continue
			}
		}
		test, err := b.Operator("=", x, item)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if len(constants) == 0 {
		return Or(tests), nil
	}
	if x.Type().Kind == types.Unknown || !isExact(common) {
		var err error
		if x, err = b.Cast(x, common, Implicit); err != nil {
			return nil, err
		}
	}
	x = OrderKey(x)
	test := Call{fn: inSet, t: boolType, set: setOf(x.Type(), constants)}.with([]Expr{x})
	return Or(append([]Expr{test}, tests...)), nil
}

// setOf returns, held as t holds them, those constants that a value of t could equal.
func setOf(t types.Type, constants []*Const) []types.Value {
	set := make([]types.Value, 0, len(constants))
	for _, c := range constants {
		if value, rounding := nearest(c.Value, c.T, t); rounding == 0 {
			set = append(set, value)
		}
	}
	order := func(a, b types.Value) int { return types.Compare(t, a, b) }
	slices.SortFunc(set, order)
	return slices.CompactFunc(set, func(a, b types.Value) bool { return order(a, b) == 0 })
}

// members is a set in the form that is quickest to search: only one of its lists is filled.
type members struct {
	ints  []int64
	texts [][]byte
}

func newMembers(t types.Type, set []types.Value) *members {
	m := &members{}
	for _, value := range set {
		if t.Class() == types.Textual {
			m.texts = append(m.texts, []byte(value.Text))
		} else if t.Class() == types.Integral && value.Int.IsInt64() {
			m.ints = append(m.ints, value.Int.Int64())
		}
	}
	return m
}

func inSetBody(s *step) error {
	arg, out := s.args[0], s.outInts()
	m := kept[members](s)
	if m.ints == nil && m.texts == nil {
		*m = *newMembers(arg.Type, s.call.set)
	}
	plain, textual := arePlainIntegers(arg, arg), arg.Type.Class() == types.Textual
	order := func(a, b types.Value) int { return types.Compare(arg.Type, a, b) }
	for _, row := range s.live() {
		var found bool
		switch {
		case plain:
			_, found = slices.BinarySearch(m.ints, arg.intAt(row))
		case textual:
			_, found = slices.BinarySearchFunc(m.texts, arg.textAt(row), bytes.Compare)
		default:
			_, found = slices.BinarySearchFunc(s.call.set, arg.valueAt(row), order)
		}
		out[row] = int64(oneIf(found))
	}
	return nil
}
