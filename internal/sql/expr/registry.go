package expr

import (
	"math"
	"slices"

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
	// typedOnly leaves arguments of unknown type to another overload.
	typedOnly bool
	// paramNames, if set, has a name for each of params.
	paramNames []string
	// defaults stand in for the last parameters.
	defaults []Expr
	// result may be polymorphic or an array, as params may.
	result types.Kind
	// specialize, if set, sees the arguments before they are cast to params,
	// and may return a call that suits their own types better, or nil.
	specialize func(fn *function, args []Expr) Expr
	// build, if set, makes the call itself. It sees the arguments as specialize would.
	build func(b Builder, fn *function, args []Expr) (Expr, error)

	// body fills the step's output for its rows.
	body func(s *step) error
	set  setShape
	// seesNulls is for a body that does not simply yield NULL where an argument is NULL.
	seesNulls bool
	// conditional is for a body that itself evaluates all arguments but the first, on the rows that need them.
	conditional bool
	// volatile is for a body that may yield another value each time.
	volatile bool
	// unsteady is for one that reads the connection or the catalog.
	unsteady bool
	// total is for a body that raises no error, whatever its arguments.
	total bool
	// twin, unless nil, is what build or specialize may call in the function's place. One that is known only to them cannot travel.
	twin *function
}

func (fn *function) isStrict() bool { return !fn.seesNulls && !fn.conditional }

// class is where a function may be called.
type class uint8

const (
	scalarClass class = iota
	aggregateClass
	windowClass
	setClass
)

// hasClass reports whether a function of that name has an overload of a class.
func hasClass(name string, c class) bool {
	return slices.ContainsFunc(registry[callName{name: name}], func(fn *function) bool { return fn.class == c })
}

// syntax is how a call is written.
type syntax uint8

const (
	functional syntax = iota
	infix
	prefix
	postfix
)

// Signatures have these beside the kinds of real types.
const (
	// anyAsText is a parameter that takes any type, cast to text. That of an operator takes no array.
	anyAsText types.Kind = math.MaxUint8 - iota
	// anyAsIs is a parameter that takes any type.
	anyAsIs
	// anyElement, anyNonArray and the elements of anyArray are all of one type in a call.
	anyElement
	anyNonArray
	// anyCompatible and the elements of anyCompatibleArray are cast to their common type.
	anyCompatible
	anyCompatibleArray

	anyArray = types.Array
	// arrayOf|kind is an array of that kind.
	arrayOf   types.Kind = 1 << 6
	textArray            = arrayOf | types.Text
)

// declaredType returns the type that a signature means by a kind that is not polymorphic.
func declaredType(kind types.Kind) types.Type {
	switch {
	case kind == anyAsText || kind == anyAsIs:
		return types.Of(types.Text)
	case kind&arrayOf != 0:
		return types.ArrayOf(types.Of(kind &^ arrayOf))
	default:
		return types.Of(kind)
	}
}

type callName struct {
	name     string
	operator bool
}

var registry = map[callName][]*function{}

// topic is the functions that the manual lists under one heading.
type topic struct {
	name      string
	functions []function
}

func topics() []topic {
	return []topic{
		{"Comparison", comparisonOperators()},
		{"Arithmetic", arithmeticOperators()},
		{"Mathematics", mathFunctions()},
		{"Text and bytes", textFunctions()},
		{"Patterns", slices.Concat(likeOperators(), regexFunctions())},
		{"Text search", matchFunctions()},
		{"Dates and times", timeFunctions()},
		{"Arrays, JSON and series", nestedFunctions()},
		{"NULLs, casts, the connection and chance", otherFunctions()},
		{"Types, names and the server", unsteady(systemFunctions())},
		{"Sequences", unsteady(sequenceFunctions())},
		{"Catalogs", unsteady(catalogFunctions())},
		{"Aggregates", aggregateFunctions()},
		{"Bitmaps, HLLs and states", slices.Concat(bitmapFunctions(), hllFunctions(), sketchAggregates(), stateFunctions())},
		{"Windows", windowFunctions()},
	}
}

// The registry is filled here because bodies and folding refer back to it.
func init() {
	for _, topic := range topics() {
		for i := range topic.functions {
			fn := &topic.functions[i]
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
	return b.apply(callName{name, true}, args, nil)
}

// Function calls a scalar function.
func (b Builder) Function(name string, args ...Expr) (Expr, error) {
	return b.apply(callName{name, false}, args, nil)
}

// NamedFunction is Function with a name for each argument, which is empty for those given by position.
func (b Builder) NamedFunction(name string, args []Expr, names []string) (Expr, error) {
	return b.apply(callName{name, false}, args, names)
}

func (b Builder) apply(name callName, args []Expr, names []string) (Expr, error) {
	c, err := b.choose(scalarClass, name, args, names)
	if err != nil {
		return nil, err
	}
	if c.fn.build != nil {
		return c.fn.build(b, c.fn, c.args)
	}
	if c.fn.specialize != nil {
		if special := c.fn.specialize(c.fn, c.args); special != nil {
			return special, nil
		}
	}
	if err := c.fn.coerce(b, c.args, false); err != nil {
		return nil, err
	}
	return b.call(c.fn, c.result, c.args...), nil
}

// resolved is a call whose overload is chosen.
type resolved struct {
	fn *function
	// args are in the order of the parameters, with defaults filled in.
	args   []Expr
	result types.Type
}

// resolveCall chooses among a function's overloads of one class, and casts the
// arguments. A Decimal given for a Numeric, or a TinyInt for a SmallInt, stays as it is.
func (b Builder) resolveCall(class class, name string, args []Expr) (resolved, error) {
	c, err := b.choose(class, callName{name: name}, args, nil)
	for i := 0; err == nil && i < len(c.args); i++ {
		if param := c.fn.param(i); exactKind(c.args[i].Type()) != param {
			c.args[i], err = b.castToParam(c.args[i], param)
		}
	}
	return c, err
}

// choose picks an overload, and casts only the arguments that are Unknown or polymorphic.
func (b Builder) choose(class class, name callName, args []Expr, names []string) (resolved, error) {
	c, err := pickOverload(class, name, args, names)
	if err != nil {
		return resolved{}, err
	}
	if c.fn.volatile || c.fn.unsteady {
		b.noteUnsteady()
	}
	call := resolved{fn: c.fn, args: c.arrange(args)}
	if call.result, err = b.bindPolymorphic(c.fn, call.args); err != nil {
		return resolved{}, err
	}
	return call, c.fn.coerce(b, call.args, true)
}

// coerce casts arguments, in place, to the types of their parameters.
func (fn *function) coerce(b Builder, args []Expr, onlyUnknown bool) (err error) {
	for i, arg := range args {
		if onlyUnknown && arg.Type().Kind != types.Unknown {
			continue
		}
		if args[i], err = b.castToParam(arg, fn.param(i)); err != nil {
			return err
		}
	}
	return nil
}

func (b Builder) castToParam(arg Expr, param types.Kind) (Expr, error) {
	from := arg.Type()
	if isPolymorphic(param) || param == anyAsIs && from.Kind != types.Unknown {
		return arg, nil
	}
	if to := declaredType(param); from.Kind != to.Kind || from.Of != to.Of {
		return b.Cast(arg, to, Explicit)
	}
	return arg, nil
}

func (fn *function) param(i int) types.Kind { return fn.params[min(i, len(fn.params)-1)] }

// signatureKind returns the kind under which signatures list a type.
func signatureKind(t types.Type) types.Kind {
	switch t.Kind {
	case types.TinyInt:
		return types.SmallInt
	case types.Decimal:
		return types.Numeric
	case types.Varchar, types.Name:
		return types.Text
	default:
		return t.Kind
	}
}
