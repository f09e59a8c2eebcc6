package expr

import "github.com/troupe-db/troupe/internal/types"

func (fn function) named(name string) function {
	fn.name, fn.syntax = name, functional
	return fn
}

// asOperator returns the function as an operator of one or two operands.
func (fn function) asOperator(name string) function {
	fn.name, fn.syntax = name, defineOperator(name, fn.result, nil, fn.params...).syntax
	return fn
}

func (fn function) repeatingLast() function {
	fn.variadic = true
	return fn
}

func (fn function) neverFailing() function {
	fn.total = true
	return fn
}

func (fn function) takingNulls() function {
	fn.seesNulls = true
	return fn
}

func (fn function) withParams(names []string, defaults ...Expr) function {
	fn.paramNames, fn.defaults = names, defaults
	return fn
}

// totalIf makes those calls total whose last argument is a constant that isSafe.
func (fn function) totalIf(isSafe func(last types.Value) bool) function {
	fn.twin = new(fn.neverFailing())
	fn.build = func(b Builder, fn *function, args []Expr) (Expr, error) {
		if err := fn.coerce(b, args, false); err != nil {
			return nil, err
		}
		if last, ok := args[len(args)-1].(*Const); ok && isSafe(last.Value) {
			fn = fn.twin
		}
		return b.call(fn, declaredType(fn.result), args...), nil
	}
	return fn
}

// defineForm is for a function that only stands for another expression.
func defineForm(name string, result types.Kind, build func(b Builder, args []Expr) (Expr, error), params ...types.Kind) function {
	fn := define(name, result, nil, params...)
	fn.build = func(b Builder, _ *function, args []Expr) (Expr, error) { return build(b, args) }
	return fn
}

func constantBody(v types.Value) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(int32) (types.Value, error) { return v, nil })
	}
}

func unary(compute func(types.Value) types.Value) func(*step) error {
	return checkedUnary(func(v types.Value) (types.Value, error) { return compute(v), nil })
}

func checkedUnary(compute func(types.Value) (types.Value, error)) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) { return compute(s.args[0].valueAt(row)) })
	}
}

func binaryBody(compute func(a, b types.Value) (types.Value, error)) func(*step) error {
	return func(s *step) error {
		return s.eachValue(func(row int32) (types.Value, error) {
			return compute(s.args[0].valueAt(row), s.args[1].valueAt(row))
		})
	}
}

// mapText is the body of a function from text or bytes to either.
func mapText(appendResult func(dst, text []byte) []byte) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) { return appendResult(dst, s.args[0].textAt(row)), nil })
	}
}
