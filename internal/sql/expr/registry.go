package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// function is one overload of an operator or a function, or a form that has syntax of its own.
type function struct {
	name   string
	syntax syntax
	class  class
	// params is the signature. Numeric also takes a Decimal, Text a Varchar, and SmallInt a TinyInt.
	params []types.Kind
	// variadic lets the last parameter repeat.
	variadic bool
	result   types.Kind
	// specialize, if set, sees the arguments before they are cast to params,
	// and may return a call that suits their own types better, or nil.
	specialize func(fn *function, args []Expr) Expr
	// build, if set, makes the call itself. It sees the arguments as specialize would.
	build func(b Builder, fn *function, args []Expr) (Expr, error)

	// body fills the step's output for its rows.
	body func(s *step) error
	// seesNulls is for a body that does not simply yield NULL where an argument is NULL.
	seesNulls bool
	// conditional is for a body that itself evaluates all arguments but the first, on the rows that need them.
	conditional bool
	// volatile is for a body that may yield another value each time.
	volatile bool
	// total is for a body that raises no error, whatever its arguments.
	total bool
}

func (fn *function) isStrict() bool { return !fn.seesNulls && !fn.conditional }

// class is where a function may be called. All overloads of a name have the same.
type class uint8

const (
	scalarClass class = iota
	aggregateClass
	windowClass
	setClass
)

func classOf(name string) class {
	if overloads := registry[callName{name: name}]; len(overloads) > 0 {
		return overloads[0].class
	}
	return scalarClass
}

// syntax is how a call is written.
type syntax uint8

const (
	functional syntax = iota
	infix
	prefix
	postfix
)

const (
	// anyAsText is a parameter that takes any type, cast to text.
	anyAsText types.Kind = math.MaxUint8 - iota
	// anyAsIs is a parameter that takes any type.
	anyAsIs
)

type callName struct {
	name     string
	operator bool
}

var registry = map[callName][]*function{}

// The registry is filled here because bodies and folding refer back to it.
func init() {
	for _, family := range [][]function{
		arithmeticOperators(), comparisonOperators(), likeOperators(),
		mathFunctions(), textFunctions(), timeFunctions(), nestedFunctions(), otherFunctions(),
		aggregateFunctions(), windowFunctions(),
	} {
		for i := range family {
			fn := &family[i]
			name := callName{fn.name, fn.syntax != functional}
			registry[name] = append(registry[name], fn)
		}
	}
}

func define(name string, result types.Kind, body func(*step) error, params ...types.Kind) function {
	return function{name: name, params: params, result: result, body: body}
}

func defineOperator(name string, result types.Kind, body func(*step) error, params ...types.Kind) function {
	fn := define(name, result, body, params...)
	fn.syntax = infix
	if len(params) == 1 {
		fn.syntax = prefix
	}
	return fn
}

// Operator applies a prefix operator to one argument, or an infix one to two.
func (b Builder) Operator(name string, args ...Expr) (Expr, error) {
	return b.apply(callName{name, true}, args)
}

// Function calls a scalar function.
func (b Builder) Function(name string, args ...Expr) (Expr, error) {
	return b.apply(callName{name, false}, args)
}

func (b Builder) apply(name callName, args []Expr) (Expr, error) {
	fn, err := resolve(name, args)
	if err != nil {
		return nil, err
	}
	args = slices.Clone(args)
	if err := fn.coerce(b, args, true); err != nil {
		return nil, err
	}
	if fn.build != nil {
		return fn.build(b, fn, args)
	}
	if fn.specialize != nil {
		if special := fn.specialize(fn, args); special != nil {
			return special, nil
		}
	}
	if err := fn.coerce(b, args, false); err != nil {
		return nil, err
	}
	return b.call(fn, types.Of(fn.result), args...), nil
}

// coerce casts arguments, in place, to the types of their parameters.
func (fn *function) coerce(b Builder, args []Expr, onlyUnknown bool) (err error) {
	for i, arg := range args {
		from, to := arg.Type().Kind, fn.param(i)
		if to == anyAsText || to == anyAsIs && from == types.Unknown {
			to = types.Text
		}
		if from == to || to == anyAsIs || onlyUnknown && from != types.Unknown {
			continue
		}
		if args[i], err = b.Cast(arg, types.Of(to), Explicit); err != nil {
			return err
		}
	}
	return nil
}

func (fn *function) param(i int) types.Kind { return fn.params[min(i, len(fn.params)-1)] }

// signatureKind returns the kind under which signatures list a type.
func signatureKind(t types.Type) types.Kind {
	switch t.Kind {
	case types.TinyInt:
		return types.SmallInt
	case types.Decimal:
		return types.Numeric
	case types.Varchar:
		return types.Text
	default:
		return t.Kind
	}
}

// resolve picks an overload by the rules of PostgreSQL's chapter on type conversion.
func resolve(name callName, args []Expr) (*function, error) {
	var best *function
	var bestFit fit
	tied := false
	for _, fn := range registry[name] {
		fit, ok := fn.fit(args)
		if !ok {
			continue
		}
		switch order := slices.Compare(fit[:], bestFit[:]); {
		case best == nil || order > 0:
			best, bestFit, tied = fn, fit, false
		case order == 0:
			tied = true
		}
	}
	if best == nil {
		return nil, undefined(name, args)
	}
	untyped := !slices.ContainsFunc(args, func(arg Expr) bool { return arg.Type().Kind != types.Unknown })
	if tied || name.operator && untyped && best.params[0] != types.Text {
		return nil, ambiguous(name, args)
	}
	return best, nil
}

// fit ranks an overload. Its elements count, most telling first, the arguments
// that match exactly, those that become their category's preferred type, the
// Unknown ones that become text, and those that become another preferred type.
type fit [4]int

func (fn *function) fit(args []Expr) (f fit, ok bool) {
	if len(args) != len(fn.params) && !(fn.variadic && len(args) > len(fn.params)) {
		return f, false
	}
	for i, arg := range args {
		from, to := signatureKind(arg.Type()), fn.param(i)
		preferred := to == types.Double || to == types.Timestamp
		switch {
		case to == anyAsText || to == anyAsIs:
		case from == to, from == types.Unknown && fn.syntax == infix && len(args) == 2 && to == signatureKind(args[1-i].Type()):
			f[0]++
		case from == types.Unknown && to == types.Text:
			f[2]++
		case from == types.Unknown:
			f[3] += oneIf(preferred)
		case castContext(from, to) == Implicit:
			f[1] += oneIf(preferred)
		default:
			return f, false
		}
	}
	return f, true
}

func undefined(name callName, args []Expr) error {
	what, message := "function", "function %s does not exist"
	if name.operator {
		what, message = "operator", "operator does not exist: %s"
	}
	return sqlerr.New(sqlerr.UndefinedFunction, message, name.describe(args)).
		WithHint("No %s has this name and these argument types. A cast may help.", what)
}

func ambiguous(name callName, args []Expr) error {
	message := "function %s is not unique"
	if name.operator {
		message = "operator is not unique: %s"
	}
	return sqlerr.New(sqlerr.AmbiguousFunction, message, name.describe(args)).
		WithHint("Cast the arguments to say which is meant.")
}

func (n callName) describe(args []Expr) string {
	kinds := make([]string, len(args))
	for i, arg := range args {
		kinds[i] = arg.Type().Kind.String()
	}
	switch {
	case !n.operator:
		return n.name + "(" + strings.Join(kinds, ", ") + ")"
	case len(args) == 1:
		return n.name + " " + kinds[0]
	default:
		return kinds[0] + " " + n.name + " " + kinds[1]
	}
}
