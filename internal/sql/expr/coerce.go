package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Context is where a cast is asked for. Each allows the casts of those before it.
type Context uint8

const (
	// Implicit is an argument of an operator or a function.
	Implicit Context = iota
	// Assignment is a value on its way into a column.
	Assignment
	// Explicit is CAST or ::.
	Explicit
	never
)

// breadth orders the numbers: each becomes a broader one implicitly.
var breadth = [...]int{
	types.TinyInt: 1, types.SmallInt: 2, types.Int: 3, types.BigInt: 4, types.LargeInt: 5,
	types.Decimal: 6, types.Numeric: 6, types.Real: 7, types.Double: 8,
}

// conversion is a cast that a family of types defines for itself.
type conversion struct {
	// context is the first that allows it.
	context Context
	// body finds the type to cast to in the step's call.
	body func(s *step) error
}

// specialCast returns the cast that a family of types defines, if one does.
func specialCast(from, to types.Type) (conversion, bool) {
	if from.IsTemporal() && to.IsTemporal() {
		return temporalCast(from, to)
	}
	if from.Kind == types.AggState && to.Kind == types.AggState {
		return stateCast(from.Signature, to.Signature), true
	}
	if from.IsSystem() || to.IsSystem() {
		return systemCast(from, to)
	}
	if from.IsNested() || to.IsNested() {
		return nestedCast(from, to)
	}
	return bytesCast(from, to)
}

// contextOf returns the first context that allows a cast.
func contextOf(from, to types.Type) Context {
	if from == to || from.Kind == types.Unknown {
		return Implicit
	}
	if special, ok := specialCast(from, to); ok {
		return special.context
	}
	switch {
	case to.Kind == types.Unknown:
		return never
	case from.IsText() && to.IsText(), from.IsNumber() && to.IsNumber() && breadth[from.Kind] <= breadth[to.Kind]:
		return Implicit
	case from.IsNumber() && to.IsNumber(), to.IsText():
		return Assignment
	case from.IsText():
		return Explicit
	case from.Kind == types.Bool && to.Kind == types.Int, from.Kind == types.Int && to.Kind == types.Bool:
		return Explicit
	default:
		return never
	}
}

// CanCast reports whether a context allows a cast.
func CanCast(from, to types.Type, context Context) bool { return contextOf(from, to) <= context }

// Cast converts e to a type. A quoted literal is read at once, and a Param of unknown type takes this one.
func (b Builder) Cast(e Expr, to types.Type, context Context) (Expr, error) {
	from := e.Type()
	if !CanCast(from, to, context) {
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", from.Name(), to.Name())
	}
	if param, ok := e.(*Param); ok && from.Kind == types.Unknown {
		param.T = withoutModifiers(to)
		from = param.T
	}
	if context == Explicit && to.Kind == types.Array && to.Length > 0 {
		return b.truncateElements(e, to)
	}
	if context == Explicit && to.IsText() && to.Length > 0 && !heldAlike(from, to) {
		text, err := b.Cast(e, textType, context)
		if err != nil {
			return nil, err
		}
		return newCall(truncatingCast, to, text), nil
	}
	if from.Kind != types.Unknown {
		return b.convert(e, to), nil
	}
	literal, ok := e.(*Const)
	if !ok {
		return b.convert(newCall(relabel, textType, e), to), nil
	}
	value, err := b.CastValue(literal.Value, from, to)
	if err != nil {
		return nil, err
	}
	return &Const{Value: value, T: to}, nil
}

// convert casts an expression whose type is known, whatever the context.
func (b Builder) convert(e Expr, to types.Type) Expr {
	from := e.Type()
	if from == to {
		return e
	}
	if c, ok := e.(*Const); ok {
		if value, err := b.CastValue(c.Value, from, to); err == nil {
			return &Const{Value: value, T: to}
		}
	}
	if read, ok := b.readLongLiteral(e, to); ok {
		return read
	}
	// Padding that would only be cut off again is never added.
	if call, ok := e.(*Call); ok && from == bpchar && to.IsText() && call.fn == safeCast && call.args[0].Type().Kind == types.Char {
		return b.convert(call.args[0], to)
	}
	switch {
	case heldAlike(from, to):
		return newCall(relabel, to, e)
	case keepsValues(from, to) && from.Kind != types.Date, isExact(from) && to.Class() == types.Floating, to.IsText() && to.Length == 0:
		return b.call(safeCast, to, e)
	default:
		return b.call(checkedCast, to, e)
	}
}

// heldAlike reports whether every value of from is already held as to would hold it.
func heldAlike(from, to types.Type) bool {
	switch {
	case from.IsInteger() && to.IsInteger():
		return from.Kind <= to.Kind
	case hasFixedScale(from) && to.Kind == types.Decimal:
		return from.Scale == to.Scale && wholeDigits(from) <= wholeDigits(to)
	case from.IsVector():
		return from.AsArray() == to
	case from.Kind == types.InternalChar || from.Kind == types.NodeTree:
		return to == textType
	case from == bpchar, to.Kind == types.Name, to.Kind == types.Char && to.Length > 0 && from.Kind != types.Char, to == bpchar && from.Kind == types.Char:
		return false
	case from.IsText() && to.IsText():
		return to.Length == 0 || from.Length > 0 && from.Length <= to.Length
	case from.Kind == types.Record || from.Of == types.Record:
		return from.Kind == to.Kind && from.Of == to.Of
	case from.IsTemporal() && from.Kind == to.Kind:
		return from.Precision <= to.Precision
	default:
		return from.Kind == types.Real && to.Kind == types.Double
	}
}

// withoutModifiers returns the type that a client takes t for, when told only its kind.
func withoutModifiers(t types.Type) types.Type {
	switch t.Kind {
	case types.Varchar, types.Name:
		return types.Of(t.Kind)
	case types.Array:
		return types.ArrayOf(withoutModifiers(t.Element()))
	default:
		return types.Of(signatureKind(t))
	}
}
