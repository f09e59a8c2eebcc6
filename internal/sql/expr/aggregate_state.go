package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// The combinators follow the name of an aggregate function. The first makes the state of
// one row, the second unites states, and the third gives the function's value for their rows.
const (
	stateSuffix AggregateFunc = "_state"
	UnionSuffix AggregateFunc = "_union"
	MergeSuffix AggregateFunc = "_merge"
)

func (f AggregateFunc) stateFunc() types.StateFunc {
	return types.StateFuncNamed(string(cmp.Or(aggregateAliases[f], f)))
}

// Combined parts a function of states into its base and its combinator. Any other has no combinator.
func (f AggregateFunc) Combined() (base, combinator AggregateFunc) {
	for _, suffix := range [...]AggregateFunc{UnionSuffix, MergeSuffix} {
		if name, found := strings.CutSuffix(string(f), string(suffix)); found && AggregateFunc(name).stateFunc() != 0 {
			return AggregateFunc(name), suffix
		}
	}
	return f, ""
}

// MakesState reports whether f is the f_state of the function whose states have a type.
func (f AggregateFunc) MakesState(t types.Type) bool {
	base, found := strings.CutSuffix(string(f), string(stateSuffix))
	return found && AggregateFunc(base).stateFunc() == t.Signature.Func
}

func stateFunctions() []function {
	var l aggregateList
	seen := map[AggregateFunc]bool{}
	for _, fn := range slices.Concat(aggregateFunctions(), sketchAggregates()) {
		base := AggregateFunc(fn.name)
		if seen[base] || base.stateFunc() == 0 {
			continue
		}
		seen[base] = true
		l.add(base+UnionSuffix, types.AggState, types.AggState)
		l.add(base+MergeSuffix, anyElement, types.AggState)
		ofRow := define(string(base+stateSuffix), types.AggState, rowState, anyAsIs).repeatingLast().takingNulls().neverFailing()
		// Calls under different names of one function are equal.
		ofRow.twin = new(ofRow.named(base.stateFunc().String() + string(stateSuffix)))
		ofRow.build = func(b Builder, fn *function, args []Expr) (Expr, error) { return b.rowState(fn.twin, base, args) }
		l = append(l, ofRow)
	}
	return l
}

func unkeptState(name string) error {
	return sqlerr.Unsupported("a state of %s", name).
		WithHint("sys.functions lists the functions whose states can be kept, with the suffix _state.")
}

// refuseCombinator is for a function that does not exist.
func refuseCombinator(name string) error {
	for _, suffix := range []AggregateFunc{stateSuffix, UnionSuffix, MergeSuffix} {
		base, found := strings.CutSuffix(name, string(suffix))
		if found && hasClass(base, aggregateClass) && AggregateFunc(base).stateFunc() == 0 {
			return unkeptState(base)
		}
	}
	return nil
}

// StateType returns that of the states of a function of some arguments, and those as the state takes them.
func (b Builder) StateType(name AggregateFunc, args []Expr) (types.Type, []Expr, error) {
	signature := types.Signature{Func: name.stateFunc()}
	if signature.Func == 0 && hasClass(string(name), aggregateClass) {
		return types.Type{}, nil, unkeptState(string(name))
	}
	call, err := b.Aggregate(Aggregate{Func: name, Args: args})
	if err != nil {
		return types.Type{}, nil, err
	}
	for i, arg := range call.Args {
		kind := arg.Type().Kind
		if arg.Type().IsText() {
			kind = types.Text
		} else if kind == types.Decimal {
			kind = types.Numeric
		}
		if signature.Args[i] = kind; !signature.IsKept() {
			return types.Type{}, nil, sqlerr.Unsupported("a state of %s over the type %s", name, arg.Type().Name())
		}
		call.Args[i] = b.convert(arg, types.Of(kind))
	}
	return types.Type{Kind: types.AggState, Signature: signature}, call.Args, nil
}

func (b Builder) rowState(fn *function, base AggregateFunc, args []Expr) (Expr, error) {
	t, args, err := b.StateType(base, args)
	if err == nil && base.stateFunc() == ApproxCountDistinct.stateFunc() {
		args[0], err = b.Function("hll_hash", args[0])
	}
	if err != nil {
		return nil, err
	}
	return newCall(fn, t, args...), nil
}

func rowState(s *step) error {
	values := make([]types.Value, len(s.args))
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		for i, arg := range s.args {
			values[i] = arg.borrow(row)
		}
		return s.call.t.Signature.AppendState(dst, values), nil
	})
}

// settleCombinator gives a call of f_union or f_merge its usual name and its result.
func (b Builder) settleCombinator(call *Aggregate) error {
	base, combinator := call.Func.Combined()
	if combinator == "" {
		return nil
	}
	t := call.Args[0].Type()
	if t.Signature.Func != base.stateFunc() {
		return sqlerr.New(sqlerr.DatatypeMismatch, "%s takes a state of %s, and not the type %s", call.Func, base, t).
			WithHint("A literal or a parameter needs a cast, such as to AGG_STATE<sum(int)>.")
	}
	ofRows := Aggregate{Func: AggregateFunc(t.Signature.Func.String())}
	if call.Func, call.Result = ofRows.Func+combinator, t; combinator == UnionSuffix {
		return nil
	}
	for _, arg := range t.Signature.Types() {
		ofRows.Args = append(ofRows.Args, &Column{T: arg})
	}
	ofRows, err := b.Aggregate(ofRows)
	call.Result = ofRows.Result
	return err
}

// stateCast is between states of one function whose arguments can be assigned to each other, or one without a signature.
func stateCast(from, to types.Signature) conversion {
	assigns := func(from, to types.Type) bool { return CanCast(from, to, Assignment) }
	switch {
	case to.Func == 0:
		return conversion{Implicit, relabelBody}
	case from.Func == 0 || from.IsHeldAs(to):
		return conversion{Assignment, admitStates}
	case from.Func == to.Func && slices.EqualFunc(from.Types(), to.Types(), assigns):
		return conversion{Assignment, convertStates}
	default:
		return conversion{context: never}
	}
}

func admitStates(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		held := s.args[0].textAt(row)
		switch {
		case s.call.t.Admits(held):
			return append(dst, held...), nil
		case s.args[0].Type.Signature.Func == 0:
			return nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the value is not of type %s", s.call.t)
		default:
			return nil, sqlerr.New(sqlerr.NumericOutOfRange, "the state has an integer that is out of range for type %s", s.call.t)
		}
	})
}

// convertStates casts the arguments of a state of one row. Those of more rows are no longer all there.
func convertStates(s *step) error {
	from, to := s.args[0].Type, s.call.t
	fromArgs, toArgs := from.Signature.Types(), to.Signature.Types()
	var state types.State
	values := make([]types.Value, len(toArgs))
	return s.eachText(func(dst []byte, row int32) (_ []byte, err error) {
		state.Reset()
		if state.Add(s.args[0].textAt(row)); state.Rows == 0 {
			return to.Signature.AppendEmptyState(dst), nil
		}
		if state.Rows > 1 {
			return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast a state of several rows from type %s to %s", from, to)
		}
		for i, value := range state.Values {
			if values[i], err = (Builder{Clock: s.call.clock}).CastValue(value, fromArgs[i], toArgs[i]); err != nil {
				return nil, err
			}
		}
		return to.Signature.AppendState(dst, values), nil
	})
}
