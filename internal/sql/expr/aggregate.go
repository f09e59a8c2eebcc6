package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// AggregateFunc names an aggregate function.
type AggregateFunc string

// The aggregate functions that the optimizer knows.
const (
	Count AggregateFunc = "count"
	Sum   AggregateFunc = "sum"
	Avg   AggregateFunc = "avg"
	Min   AggregateFunc = "min"
	Max   AggregateFunc = "max"
	// AnyValue yields one of the values that are not NULL, of any type.
	AnyValue AggregateFunc = "any_value"
)

// Aggregate is a call of an aggregate function.
type Aggregate struct {
	Func AggregateFunc
	// Args is empty for count(*). With WithinGroup, these are the direct arguments.
	Args     []Expr
	Distinct bool
	// Filter, unless nil, picks the rows to aggregate. Args are evaluated only for those.
	Filter  Expr
	OrderBy []Ordering
	// WithinGroup marks an ordered-set aggregate, which aggregates the values of OrderBy.
	WithinGroup bool
	Result      types.Type
	Clock       types.Clock
}

// Ordering is one key of an ORDER BY.
type Ordering struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Map returns the call with each of its expressions passed through replace.
func (a Aggregate) Map(replace func(Expr) Expr) Aggregate {
	a.Args, a.OrderBy = MapAll(a.Args, replace), slices.Clone(a.OrderBy)
	for i := range a.OrderBy {
		a.OrderBy[i].Expr = replace(a.OrderBy[i].Expr)
	}
	if a.Filter != nil {
		a.Filter = replace(a.Filter)
	}
	return a
}

// OfNoRows returns the call's value for a group that has no rows.
func (a Aggregate) OfNoRows() Expr {
	if a.Func == Count {
		return &Const{T: a.Result}
	}
	return Null(a.Result)
}

// DependsOnOrder reports whether the order of the input shows in the result.
func (a Aggregate) DependsOnOrder() bool { return false }

func aggregateFunctions() []function { return nil }

// IsAggregate reports whether a function's name is an aggregate's.
func IsAggregate(name string) bool {
	return slices.Contains([]AggregateFunc{Count, Sum, Avg, Min, Max}, AggregateFunc(name))
}

// Aggregate resolves a call as it is written: it casts the arguments, and sets Result and Clock.
func (b Builder) Aggregate(call Aggregate) (Aggregate, error) {
	fn, args, distinct := call.Func, call.Args, call.Distinct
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
		if arg, err = b.Cast(arg, types.Of(types.Text), Implicit); err != nil {
			return Aggregate{}, err
		}
	}
	result, ok := aggregateResult(fn, arg.Type())
	if !ok {
		return Aggregate{}, undefined(name, args)
	}
	return Aggregate{Func: fn, Args: []Expr{arg}, Distinct: distinct, Result: result}, nil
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
