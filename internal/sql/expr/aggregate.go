package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// IsAggregate reports whether a function's name is an aggregate's.
func IsAggregate(name string) bool {
	return slices.Contains([]AggregateFunc{Count, Sum, Avg, Min, Max}, AggregateFunc(name))
}

// NewAggregate types a call of an aggregate. count(*) has no arguments.
func NewAggregate(fn AggregateFunc, args []Expr, distinct bool) (Aggregate, error) {
	name := callName{name: string(fn)}
	if fn == Count && len(args) == 0 {
		return Aggregate{Func: Count, Result: types.Of(types.BigInt)}, nil
	}
	if len(args) != 1 {
		return Aggregate{}, undefined(name, args)
	}
	arg := args[0]
	switch kind := arg.Type().Kind; {
	case kind == types.Unknown && (fn == Sum || fn == Avg):
		return Aggregate{}, ambiguous(name, args)
	case kind == types.Unknown, kind == types.Varchar && (fn == Min || fn == Max):
		var err error
		if arg, err = Cast(arg, types.Of(types.Text), Implicit); err != nil {
			return Aggregate{}, err
		}
	}
	result, ok := aggregateResult(fn, arg.Type())
	if !ok {
		return Aggregate{}, undefined(name, args)
	}
	return Aggregate{Func: fn, Arg: arg, Distinct: distinct, Result: result}, nil
}

func aggregateResult(fn AggregateFunc, arg types.Type) (types.Type, bool) {
	switch {
	case fn == Count:
		return types.Of(types.BigInt), true
	case fn == Min || fn == Max:
		return arg, arg.Kind != types.Bool
	case !arg.IsNumber():
		return arg, false
	case fn == Avg && arg.Class() == types.Floating:
		return types.Of(types.Double), true
	case fn == Avg:
		return types.Of(types.Numeric), true
	case arg.Kind <= types.Int:
		return types.Of(types.BigInt), true
	case hasFixedScale(arg):
		return types.DecimalOf(types.MaxDigits, int(arg.Scale)), true
	default:
		return arg, true
	}
}
