package expr

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
)

// Aggregate is a call of an aggregate function.
type Aggregate struct {
	Func AggregateFunc
	// Args is empty for count(*). With WithinGroup, these are the direct arguments, which are the same throughout a group.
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
	switch a.Func {
	case Count, RegrCount, ApproxCountDistinct, HypotheticalPercentRank, BitmapUnionCount, BitmapUnionInt, HLLUnionAgg:
		return &Const{T: a.Result}
	case BitmapUnion, BitmapIntersect, BitmapAgg:
		return &Const{Value: types.TextValue(sketch.EmptyBitmap), T: a.Result}
	case HLLUnion:
		return &Const{Value: types.TextValue(sketch.EmptyHLL), T: a.Result}
	case HypotheticalRank, HypotheticalDenseRank:
		return &Const{Value: types.IntValue(1), T: a.Result}
	case HypotheticalCumeDist:
		return &Const{Value: types.FloatValue(1), T: a.Result}
	}
	if base, combinator := a.Func.Combined(); combinator == MergeSuffix {
		return Aggregate{Func: base, Result: a.Result}.OfNoRows()
	}
	return Null(a.Result)
}

// DependsOnOrder reports whether the order of the input shows in the result, which lists it.
func (a Aggregate) DependsOnOrder() bool {
	switch base, _ := a.Func.Combined(); base {
	case StringAgg, ArrayAgg, JSONAgg, JSONBAgg, JSONObjectAgg, JSONBObjectAgg:
		return true
	default:
		return false
	}
}

// CanFail reports whether aggregating may raise an error. The call's expressions may do so by themselves.
func (a Aggregate) CanFail() bool {
	switch a.Func {
	case Count, Min, Max, AnyValue, MinBy, MaxBy, Mode, BoolAnd, BoolOr, BitAnd, BitOr, BitXor, RegrCount, ApproxCountDistinct:
		return false
	case Sum, Avg:
		return !hasFixedScale(a.Args[0].Type())
	default:
		return !a.Func.IsHypothetical()
	}
}

// IsAggregate reports whether a function's name is an aggregate's even without WITHIN GROUP.
func IsAggregate(name string) bool {
	return hasClass(name, aggregateClass) && !AggregateFunc(name).IsHypothetical()
}

// Aggregate resolves a call as it is written: it casts the arguments, sets Result
// and Clock, and gives a function that has several names the one of its constant.
func (b Builder) Aggregate(call Aggregate) (Aggregate, error) {
	name, args := string(call.Func), slices.Clone(call.Args)
	call.OrderBy, call.Clock = slices.Clone(call.OrderBy), b.Clock
	switch {
	case call.WithinGroup && call.Distinct:
		return call, sqlerr.New(sqlerr.SyntaxError, "cannot use DISTINCT with WITHIN GROUP")
	case call.WithinGroup:
		args = append(args, call.orderExprs()...)
		if _, err := b.resolveCall(scalarClass, name, args); err == nil {
			return call, sqlerr.New(sqlerr.WrongObjectType, "WITHIN GROUP specified, but %s is not an aggregate function", name)
		}
	}
	found, err := b.resolveCall(aggregateClass, name, args)
	if err != nil {
		return call, err
	}
	if len(found.args) == 1 && (call.Func == Min || call.Func == Max) && !hasExtremes(found.args[0].Type()) {
		return call, undefined(callName{name: name}, args)
	}
	if usual, ok := aggregateAliases[call.Func]; ok {
		call.Func = usual
	}
	switch orderedSet := call.Func.isOrderedSet(); {
	case orderedSet && !call.WithinGroup:
		return call, sqlerr.New(sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case !orderedSet && call.WithinGroup:
		return call, sqlerr.New(sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case orderedSet:
		err = b.splitOrderedSet(&call, args, found.args)
	default:
		err = b.settleOrder(&call, found.args)
	}
	if err != nil {
		return call, err
	}
	call.countMembers()
	call.Result = aggregateResult(call, found.result)
	err = cmp.Or(call.checkComparable(), b.settleCombinator(&call))
	return call, err
}

func (a Aggregate) orderExprs() (keys []Expr) {
	for _, key := range a.OrderBy {
		keys = append(keys, key.Expr)
	}
	return keys
}

func hasExtremes(t types.Type) bool {
	return t.Kind != types.Bool && t.Kind != types.JSON && t.Kind != types.JSONB
}

// splitOrderedSet divides the arguments, as written and as cast, into the direct ones and those of WITHIN GROUP.
func (b Builder) splitOrderedSet(call *Aggregate, written, cast []Expr) error {
	direct, keys := len(call.Args), len(call.OrderBy)
	if call.Func.IsHypothetical() && direct != keys || !call.Func.IsHypothetical() && keys != 1 {
		return undefined(callName{name: string(call.Func)}, written)
	}
	for i := 0; call.Func.IsHypothetical() && i < keys; i++ {
		pair := []Expr{written[direct+i], written[i]}
		if _, err := b.Unify("WITHIN GROUP", pair); err != nil {
			return err
		}
		cast[direct+i], cast[i] = pair[0], pair[1]
	}
	call.Args = cast[:direct:direct]
	for i := range call.OrderBy {
		call.OrderBy[i].Expr = cast[direct+i]
	}
	return nil
}

// settleOrder gives a call its arguments as cast. With DISTINCT, its ORDER BY then names those.
func (b Builder) settleOrder(call *Aggregate, cast []Expr) (err error) {
	for i := range call.OrderBy {
		key := &call.OrderBy[i].Expr
		if call.Distinct {
			isKey := func(arg Expr) bool { return Equal(arg, *key) }
			at := max(slices.IndexFunc(call.Args, isKey), slices.IndexFunc(cast, isKey))
			if at < 0 {
				return sqlerr.New(sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
			}
			*key = cast[at]
		} else if *key, err = b.castToParam(*key, anyAsIs); err != nil {
			return err
		}
	}
	call.Args = append([]Expr(nil), cast...)
	return nil
}

func (a Aggregate) checkComparable() error {
	ordered := a.orderExprs()
	switch a.Func {
	case Min, Max, MinBy, MaxBy:
		ordered = append(ordered, a.Args[len(a.Args)-1])
	}
	for _, e := range ordered {
		if !e.Type().IsComparable() {
			return sqlerr.New(sqlerr.UndefinedFunction, "could not identify an ordering operator for type %s", e.Type().Name())
		}
	}
	for _, e := range a.Args {
		if err := checkEquality(e.Type()); err != nil && (a.Distinct || a.Func == ApproxCountDistinct) {
			return err
		}
	}
	return nil
}

func checkEquality(t types.Type) error {
	if t.IsComparable() {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", t.Name())
}

// aggregateResult refines the type that a signature declares by the modifiers of the argument.
func aggregateResult(call Aggregate, declared types.Type) types.Type {
	switch call.Func {
	case Sum:
		if t := call.Args[0].Type(); declared.Kind == types.Numeric && hasFixedScale(t) {
			return types.DecimalOf(types.MaxDigits, int(t.Scale))
		}
	case Min, Max:
		return call.Args[0].Type()
	}
	return declared
}
