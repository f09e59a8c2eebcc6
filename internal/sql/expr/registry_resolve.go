package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// category groups the types among which a call may prefer one.
type category uint8

const (
	userCategory category = iota
	pseudoCategory
	arrayCategory
	boolCategory
	numberCategory
	stringCategory
	datetimeCategory
	timespanCategory
)

func categoryOf(kind types.Kind) category {
	switch t := types.Of(kind); {
	case kind >= anyCompatibleArray || kind == anyArray || kind == types.Record:
		return pseudoCategory
	case kind&arrayOf != 0 || t.IsVector():
		return arrayCategory
	case kind == types.Bool:
		return boolCategory
	case kind == types.Interval:
		return timespanCategory
	case t.IsNumber() || kind == types.OID || t.IsReference():
		return numberCategory
	case t.IsText():
		return stringCategory
	case t.IsTemporal():
		return datetimeCategory
	default:
		return userCategory
	}
}

func isPreferred(kind types.Kind) bool {
	return kind == types.Bool || kind == types.Double || kind == types.Text || kind == types.TimestampTZ || kind == types.Interval ||
		kind == types.OID
}

// exactKind returns the parameter that a type matches exactly. A Varchar or a Name only casts to Text.
func exactKind(t types.Type) types.Kind {
	switch t.Kind {
	case types.Array:
		return arrayOf | exactKind(t.Element())
	case types.Varchar, types.Name:
		return t.Kind
	default:
		return signatureKind(t)
	}
}

// candidate is an overload that takes as many arguments as a call has, and by their names.
type candidate struct {
	fn *function
	// places has each argument's parameter, or is nil if they are in order.
	places []int
}

func (c candidate) place(arg int) int {
	if c.places == nil {
		return arg
	}
	return c.places[arg]
}

func (c candidate) param(arg int) types.Kind { return c.fn.param(c.place(arg)) }

func (fn *function) candidate(args int, names []string) (candidate, bool) {
	c, required := candidate{fn: fn}, len(fn.params)-len(fn.defaults)
	if args < required || args > len(fn.params) && !fn.variadic {
		return c, false
	}
	for i, name := range names {
		place := i
		if name != "" {
			place = slices.Index(fn.paramNames, name)
		}
		if place < 0 || slices.Contains(c.places, place) {
			return c, false
		}
		c.places = append(c.places, place)
	}
	for place := range required {
		if c.places != nil && !slices.Contains(c.places, place) {
			return c, false
		}
	}
	return c, true
}

// arrange returns the arguments in the order of the parameters, with the defaults.
func (c candidate) arrange(args []Expr) []Expr {
	arranged := make([]Expr, max(len(args), len(c.fn.params)))
	copy(arranged[len(c.fn.params)-len(c.fn.defaults):], c.fn.defaults)
	for i, arg := range args {
		arranged[c.place(i)] = arg
	}
	return arranged
}

// accepts reports whether implicit casts bring arguments of these types to the parameters.
func (c candidate) accepts(args []types.Type) bool {
	var bound bindings
	for i, arg := range args {
		switch param := c.param(i); {
		case c.fn.typedOnly && arg.Kind == types.Unknown:
			return false
		case isPolymorphic(param):
			if !bound.add(param, arg) {
				return false
			}
		case param == anyAsText:
			if arg.Kind == types.Array && c.fn.syntax == infix {
				return false
			}
		case param != anyAsIs && exactKind(arg) != param && !CanCast(arg, declaredType(param), Implicit):
			return false
		}
	}
	return bound.isConsistent()
}

// count returns at how many positions holds is true of the argument's kind and the parameter.
func (c candidate) count(args []types.Type, holds func(arg, param types.Kind) bool) (n int) {
	for i, arg := range args {
		n += oneIf(arg.Kind != types.Unknown && holds(exactKind(arg), c.param(i)))
	}
	return n
}

func matchesExactly(arg, param types.Kind) bool { return arg == param }

func matchesOrPrefers(arg, param types.Kind) bool {
	return arg == param || isPreferred(param) && categoryOf(arg) == categoryOf(param)
}

// pickOverload chooses an overload by the rules of PostgreSQL's chapter on type conversion.
func pickOverload(class class, name callName, args []Expr, names []string) (candidate, error) {
	given := Types(args)
	assumed, canAssume := assumeKnownType(given)
	exact := given
	if name.operator && canAssume {
		exact = assumed
	}
	fitting := make([]candidate, 0, 32) // Few names have more, so that this stays on the stack.
	for _, fn := range registry[name] {
		c, ok := fn.candidate(len(args), names)
		if !ok || fn.class != class {
			continue
		}
		if !fn.variadic && c.count(exact, matchesExactly) == len(args) {
			return c, nil
		}
		fitting = append(fitting, c)
	}
	if fitting = slices.DeleteFunc(fitting, func(c candidate) bool { return !c.accepts(given) }); len(fitting) == 0 {
		return candidate{}, undefined(name, args, names...)
	}
	fitting = keepBest(fitting, func(c candidate) int { return c.count(given, matchesExactly) })
	fitting = keepBest(fitting, func(c candidate) int { return c.count(given, matchesOrPrefers) })
	fitting = settleUnknowns(fitting, given)
	if canAssume {
		fitting = keepBest(fitting, func(c candidate) int { return oneIf(c.accepts(assumed)) })
	}
	if fitting = keepBest(fitting, func(c candidate) int { return oneIf(!c.fn.variadic) }); len(fitting) > 1 {
		return candidate{}, ambiguous(name, args, names...)
	}
	return fitting[0], nil
}

// keepBest keeps, in place, the candidates that have the highest score.
func keepBest(candidates []candidate, score func(candidate) int) []candidate {
	if len(candidates) == 1 {
		return candidates
	}
	kept, best := candidates[:0], 0
	for _, c := range candidates {
		switch n := score(c); {
		case n > best:
			kept, best = append(kept[:0], c), n
		case n == best:
			kept = append(kept, c)
		}
	}
	return kept
}

// assumeKnownType gives the Unknown arguments the type of the others, if there are both and those have just one.
func assumeKnownType(args []types.Type) ([]types.Type, bool) {
	var known types.Type
	untyped := false
	for _, arg := range args {
		switch {
		case arg.Kind == types.Unknown:
			untyped = true
		case known.Kind == types.Unknown:
			known = arg
		case exactKind(arg) != exactKind(known):
			return nil, false
		}
	}
	if !untyped || known.Kind == types.Unknown {
		return nil, false
	}
	return slices.Repeat([]types.Type{known}, len(args)), true
}

// settleUnknowns keeps the candidates that take each Unknown argument as a string if any
// does, or else in the category that all agree on, and as its preferred type if any does.
func settleUnknowns(candidates []candidate, args []types.Type) []candidate {
	if len(candidates) == 1 {
		return candidates
	}
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if arg.Kind != types.Unknown {
			continue
		}
		chosen := stringCategory
		isChosen := func(c candidate) bool { return categoryOf(c.param(i)) == chosen }
		if !slices.ContainsFunc(candidates, isChosen) {
			chosen = categoryOf(candidates[0].param(i))
			if slices.ContainsFunc(candidates, func(c candidate) bool { return !isChosen(c) }) {
				return candidates
			}
		}
		preferred := slices.ContainsFunc(candidates, func(c candidate) bool { return isChosen(c) && isPreferred(c.param(i)) })
		kept = slices.DeleteFunc(kept, func(c candidate) bool { return !isChosen(c) || preferred && !isPreferred(c.param(i)) })
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

func undefined(name callName, args []Expr, names ...string) error {
	if err := cmp.Or(refuseAdvisoryLock(name.name), refuseCombinator(name.name)); err != nil {
		return err
	}
	what, message := "function", "function %s does not exist"
	if name.operator {
		what, message = "operator", "operator does not exist: %s"
	}
	return sqlerr.New(sqlerr.UndefinedFunction, message, name.describe(args, names)).
		WithHint("No %s has this name and these argument types. A cast may help.", what)
}

func ambiguous(name callName, args []Expr, names ...string) error {
	message := "function %s is not unique"
	if name.operator {
		message = "operator is not unique: %s"
	}
	return sqlerr.New(sqlerr.AmbiguousFunction, message, name.describe(args, names)).
		WithHint("Cast the arguments to say which is meant.")
}

func (n callName) describe(args []Expr, names []string) string {
	kinds := make([]string, len(args))
	for i, arg := range args {
		if kinds[i] = arg.Type().Name(); i < len(names) && names[i] != "" {
			kinds[i] = names[i] + " => " + kinds[i]
		}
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
