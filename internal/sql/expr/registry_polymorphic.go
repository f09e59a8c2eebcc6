package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func isPolymorphic(kind types.Kind) bool {
	return kind == anyArray || kind >= anyCompatibleArray && kind <= anyElement
}

func isPolymorphicArray(kind types.Kind) bool { return kind == anyArray || kind == anyCompatibleArray }

func isCompatible(kind types.Kind) bool { return kind == anyCompatible || kind == anyCompatibleArray }

// binding gathers what a call's arguments say of the type that one family of polymorphic parameters stands for.
type binding struct {
	// samples has an expression of the element type for each argument whose type is known.
	samples []Expr
	// untyped is set by a quoted literal, which the others' modifiers must not cut down.
	untyped   bool
	isElement bool
}

// bindings are those of anyElement's family and of anyCompatible's.
type bindings struct{ same, compatible binding }

func (b *bindings) of(param types.Kind) *binding {
	if isCompatible(param) {
		return &b.compatible
	}
	return &b.same
}

// add reports whether the parameter can take the type at all.
func (b *bindings) add(param types.Kind, arg types.Type) bool {
	family := b.of(param)
	family.isElement = family.isElement || isPolymorphicArray(param) || param == anyNonArray
	if arg.Kind == types.Unknown {
		return true
	}
	if isPolymorphicArray(param) {
		if arg = arg.AsArray(); arg.Kind != types.Array {
			return false
		}
		arg = arg.Element()
	}
	family.samples = append(family.samples, &Column{T: arg})
	return true
}

func (b *bindings) isConsistent() bool {
	for _, sample := range b.same.samples {
		if exactKind(sample.Type()) != exactKind(b.same.samples[0].Type()) {
			return false
		}
	}
	return b.same.isConsistent() && b.compatible.isConsistent()
}

func (b *binding) isConsistent() bool {
	if len(b.samples) == 0 {
		return true
	}
	common, misfit := commonType(b.samples)
	return misfit < 0 && !(b.isElement && common.Kind == types.Array)
}

// typeOf returns the type that a polymorphic parameter or result stands for.
func (b *bindings) typeOf(param types.Kind) (types.Type, error) {
	family := b.of(param)
	if len(family.samples) == 0 && !isCompatible(param) {
		return types.Type{}, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	}
	t, _ := commonType(family.samples)
	if family.untyped {
		t = withoutModifiers(t)
	}
	switch {
	case !isPolymorphicArray(param):
		return t, nil
	case t.Kind == types.Array:
		return t, noArrayType(t)
	default:
		return types.ArrayOf(t), nil
	}
}

func noArrayType(element types.Type) error {
	return sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", element.Name())
}

// bindPolymorphic casts, in place, the arguments of polymorphic parameters, and returns the type of the result.
func (b Builder) bindPolymorphic(fn *function, args []Expr) (types.Type, error) {
	var bound bindings
	for i, arg := range args {
		if param := fn.param(i); isPolymorphic(param) {
			bound.add(param, arg.Type())
			if arg.Type().Kind == types.Unknown && !isNullConst(arg) {
				bound.of(param).untyped = true
			}
		}
	}
	targets := map[types.Kind]types.Type{}
	for i, arg := range args {
		param := fn.param(i)
		if !isPolymorphic(param) {
			continue
		}
		var err error
		if _, ok := targets[param]; !ok {
			if targets[param], err = bound.typeOf(param); err != nil {
				return types.Type{}, err
			}
		}
		if arg.Type() != targets[param] {
			if args[i], err = b.Cast(arg, targets[param], Implicit); err != nil {
				return types.Type{}, err
			}
		}
	}
	if isPolymorphic(fn.result) && len(targets) > 0 {
		return bound.typeOf(fn.result)
	}
	return declaredType(fn.result), nil
}
