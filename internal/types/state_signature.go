package types

import (
	"slices"
	"strings"
)

// StateFunc is an aggregate function whose state can be stored. The numbers are stored, so they never change.
type StateFunc uint8

// stateForm is what a state keeps of its rows, beside their number.
type stateForm uint8

const (
	keepsNothing stateForm = iota
	keepsSum
	// keepsSpread is a sum, and what a variance needs besides.
	keepsSpread
	// These keep one row. Its last argument is what they compare.
	keepsLeast
	keepsGreatest
	keepsFirst
	keepsAnd
	keepsOr
	keepsXor
	keepsAll
	keepsBitmap
	keepsHLL
)

var stateFuncs = [...]struct {
	name string
	form stateForm
	// nullable is the argument, counted from 1, in which a NULL does not make the function ignore the row.
	nullable int
}{
	1: {name: "count"}, 2: {name: "sum", form: keepsSum}, 3: {name: "avg", form: keepsSum},
	4: {name: "var_pop", form: keepsSpread}, 5: {name: "var_samp", form: keepsSpread},
	6: {name: "stddev_pop", form: keepsSpread}, 7: {name: "stddev_samp", form: keepsSpread},
	8: {name: "min", form: keepsLeast}, 9: {name: "max", form: keepsGreatest},
	10: {"min_by", keepsLeast, 1}, 11: {"max_by", keepsGreatest, 1}, 12: {name: "any_value", form: keepsFirst},
	13: {name: "bool_and", form: keepsLeast}, 14: {name: "bool_or", form: keepsGreatest},
	15: {name: "bit_and", form: keepsAnd}, 16: {name: "bit_or", form: keepsOr}, 17: {name: "bit_xor", form: keepsXor},
	18: {"string_agg", keepsAll, 2}, 19: {"array_agg", keepsAll, 1},
	20: {name: "approx_count_distinct", form: keepsHLL}, 21: {name: "hll_union", form: keepsHLL},
	22: {name: "bitmap_union", form: keepsBitmap},
}

// StateFuncNamed returns 0 for a function whose state cannot be stored.
func StateFuncNamed(name string) StateFunc {
	for f := range stateFuncs {
		if stateFuncs[f].name == name {
			return StateFunc(f)
		}
	}
	return 0
}

// String returns the function's name.
func (f StateFunc) String() string { return stateFuncs[f].name }

// Signature is the modifier of an AggState: a function, and the kinds of its one or two arguments.
// No query can read a state whose type has none.
type Signature struct {
	Func StateFunc
	Args [2]Kind
}

// Types returns those of the arguments.
func (s Signature) Types() []Type {
	if s.Args[1] == Unknown {
		return []Type{Of(s.Args[0])}
	}
	return []Type{Of(s.Args[0]), Of(s.Args[1])}
}

// IsKept reports whether a state of the function can keep such arguments, given that the function takes them.
func (s Signature) IsKept() bool {
	if s.Func == 0 || int(s.Func) >= len(stateFuncs) {
		return false
	}
	return !slices.ContainsFunc(s.Types(), func(t Type) bool {
		if t.Kind == Bitmap || t.Kind == HLL {
			return s.form() != keepsBitmap && s.form() != keepsHLL
		}
		return t.Kind == Unknown || t.Kind > Bytea || !t.IsPlain()
	})
}

// String returns it as in "max_by(text, integer)".
func (s Signature) String() string {
	var names []string
	for _, t := range s.Types() {
		names = append(names, t.Name())
	}
	return s.Func.String() + "(" + strings.Join(names, ", ") + ")"
}

func (s Signature) form() stateForm { return stateFuncs[s.Func].form }

// stored returns the signature of what a state holds. Integers of all widths are alike in it.
func (s Signature) stored() Signature {
	switch s.form() {
	case keepsNothing:
		return Signature{Func: s.Func}
	case keepsBitmap:
		return Signature{s.Func, [2]Kind{Bitmap}}
	case keepsHLL:
		return Signature{s.Func, [2]Kind{HLL}}
	}
	for i, kind := range s.Args {
		if Of(kind).IsInteger() {
			s.Args[i] = LargeInt
		}
	}
	return s
}

// IsHeldAs reports whether the states of two signatures have one stored form.
func (s Signature) IsHeldAs(other Signature) bool { return s.stored() == other.stored() }

// width returns how many values a state keeps of one row.
func (s Signature) width() int {
	if s.form() == keepsNothing {
		return 0
	}
	if s.Args[1] == Unknown {
		return 1
	}
	return 2
}
