package expr

import "slices"

var (
	conjunction = &function{name: "AND", syntax: infix, body: connectiveBody(0), conditional: true, total: true}
	disjunction = &function{name: "OR", syntax: infix, body: connectiveBody(1), conditional: true, total: true}
	negation    = &function{name: "NOT", syntax: prefix, body: notBody, total: true}
)

// And joins booleans. Each is evaluated only for the rows that those before it leave undecided.
func And(conjuncts []Expr) Expr { return connect(conjunction, conjuncts, false) }

// Or joins booleans. Each is evaluated only for the rows that those before it leave undecided.
func Or(disjuncts []Expr) Expr { return connect(disjunction, disjuncts, true) }

func connect(fn *function, operands []Expr, decisive bool) Expr {
	open := make([]Expr, 0, len(operands))
	for _, e := range operands {
		if c, ok := e.(*Const); !ok || c.Value.Null {
			open = append(open, e)
		} else if (c.Value.Int.Low != 0) == decisive {
			return Bool(decisive)
		}
	}
	switch len(open) {
	case 0:
		return Bool(!decisive)
	case 1:
		return open[0]
	default:
		return newCall(fn, boolType, open...)
	}
}

// Conjuncts returns the expressions that e joins by AND, or e alone.
func Conjuncts(e Expr) []Expr { return appendOperands(nil, conjunction, e) }

func appendOperands(dst []Expr, connective *function, e Expr) []Expr {
	call, ok := e.(*Call)
	if !ok || call.fn != connective {
		return append(dst, e)
	}
	dst = slices.Grow(dst, len(call.args))
	for _, arg := range call.args {
		dst = appendOperands(dst, connective, arg)
	}
	return dst
}

// connectiveBody is AND if the value that decides a row is 0, and OR if it is 1.
func connectiveBody(decisive int64) func(*step) error {
	return func(s *step) error {
		out, undecided := s.outInts(), append(s.takeRows(), s.rows...)
		for _, b := range s.branches {
			before := s.taken
			if err := run(b.steps, undecided); err != nil {
				return err
			}
			kept := 0
			for _, row := range undecided {
				value := b.result.intAt(row)
				if b.result.isNull(row) {
					value = 1 - decisive
					s.setNull(row)
				} else if s.out.HasNulls() && value == decisive {
					s.out.Nulls[row] = false
				}
				out[row], undecided[kept] = value, row
				kept += oneIf(value != decisive)
			}
			if s.taken, undecided = before, undecided[:kept]; kept == 0 {
				break
			}
		}
		return nil
	}
}

// Not negates a boolean.
func Not(e Expr) Expr {
	if inner := Negated(e); inner != nil {
		return inner
	}
	return newCall(negation, boolType, e)
}

func notBody(s *step) error {
	arg, out := s.args[0], s.outInts()
	for _, row := range s.rows {
		out[row] = arg.intAt(row) ^ 1
	}
	return nil
}

// Test is what follows IS.
type Test uint8

// The tests. All but IsNull take a boolean.
const (
	IsNull Test = iota
	IsTrue
	IsFalse
)

var tests = [...]*function{
	IsNull:  {name: "IS NULL", syntax: postfix, body: isNullBody, seesNulls: true, total: true},
	IsTrue:  {name: "IS TRUE", syntax: postfix, body: isBody(1), seesNulls: true, total: true},
	IsFalse: {name: "IS FALSE", syntax: postfix, body: isBody(0), seesNulls: true, total: true},
}

// Is builds a test, whose result is never NULL.
func Is(e Expr, test Test) Expr { return newCall(tests[test], boolType, e) }

func isNullBody(s *step) error {
	arg, out := s.args[0], s.outInts()
	for _, row := range s.rows {
		out[row] = int64(oneIf(arg.isNull(row)))
	}
	return nil
}

func isBody(wanted int64) func(*step) error {
	return func(s *step) error {
		arg, out := s.args[0], s.outInts()
		for _, row := range s.rows {
			out[row] = int64(oneIf(arg.intAt(row) == wanted && !arg.isNull(row)))
		}
		return nil
	}
}
