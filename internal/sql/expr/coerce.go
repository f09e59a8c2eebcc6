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

// castContext returns the first context that allows a cast.
func castContext(fromKind, toKind types.Kind) Context {
	from, to := types.Of(fromKind), types.Of(toKind)
	switch {
	case from == to, fromKind == types.Unknown, from.Class() == types.Textual && to.Class() == types.Textual:
		return Implicit
	case from.IsNumber() && to.IsNumber() && breadth[fromKind] <= breadth[toKind]:
		return Implicit
	case fromKind == types.Date && toKind == types.Timestamp:
		return Implicit
	case from.IsNumber() && to.IsNumber(), fromKind == types.Timestamp && toKind == types.Date, to.Class() == types.Textual:
		return Assignment
	case from.Class() == types.Textual:
		return Explicit
	case fromKind == types.Bool && toKind == types.Int, fromKind == types.Int && toKind == types.Bool:
		return Explicit
	default:
		return never
	}
}

// CanCast reports whether a context allows a cast.
func CanCast(from, to types.Type, context Context) bool {
	return castContext(from.Kind, to.Kind) <= context
}

// Cast converts e to a type. A quoted literal is read at once, and a Param of unknown type takes this one.
func (b Builder) Cast(e Expr, to types.Type, context Context) (Expr, error) {
	from := e.Type()
	if !CanCast(from, to, context) {
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", from.Kind, to.Kind)
	}
	if context == Explicit && to.Length > 0 {
		text, err := b.Cast(e, types.Of(types.Varchar), context)
		if err != nil {
			return nil, err
		}
		return newCall(truncatingCast, to, text), nil
	}
	if from.Kind != types.Unknown {
		return b.convert(e, to), nil
	}
	if param, ok := e.(*Param); ok {
		param.T = withoutModifiers(to)
		return b.convert(param, to), nil
	}
	value, err := b.CastValue(e.(*Const).Value, from, to)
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
	if c, ok := readLongLiteral(e, to); ok {
		return c
	}
	if heldAlike(from, to) {
		return newCall(relabel, to, e)
	}
	return b.call(checkedCast, to, e)
}

// heldAlike reports whether every value of from is already held as to would hold it.
func heldAlike(from, to types.Type) bool {
	switch {
	case from.IsInteger() && to.IsInteger():
		return from.Kind <= to.Kind
	case hasFixedScale(from) && to.Kind == types.Decimal:
		return from.Scale == to.Scale && wholeDigits(from) <= wholeDigits(to)
	case from.Class() == types.Textual && to.Class() == types.Textual:
		return to.Length == 0 || from.Length > 0 && from.Length <= to.Length
	case from.Kind == types.Timestamp && to.Kind == types.Timestamp:
		return from.Precision <= to.Precision
	default:
		return from.Kind == types.Real && to.Kind == types.Double
	}
}

// withoutModifiers returns the type that a client takes t for, when told only its kind.
func withoutModifiers(t types.Type) types.Type {
	if t.Kind == types.Varchar {
		return types.Of(types.Varchar)
	}
	return types.Of(signatureKind(t))
}

// Unify casts expressions, in place, to the one type that CASE, COALESCE or VALUES
// gives them all. If one is at fault, it returns its position with the error.
func (b Builder) Unify(construct string, exprs []Expr) (culprit int, err error) {
	common, culprit := commonType(exprs)
	if culprit >= 0 {
		return culprit, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched",
			construct, common.Kind, exprs[culprit].Type().Kind)
	}
	for i, e := range exprs {
		if exprs[i], err = b.Cast(e, common, Implicit); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// commonType returns -1, or the position of an expression that does not match the type of those before it.
func commonType(exprs []Expr) (common types.Type, misfit int) {
	untyped := false
	for i, e := range exprs {
		t := e.Type()
		switch {
		case t.Kind == types.Unknown:
			untyped = untyped || !isNullConst(e)
		case common.Kind == types.Unknown:
			common = t
		case CanCast(t, common, Implicit):
			common = covering(common, t)
		case CanCast(common, t, Implicit):
			common = covering(t, common)
		default:
			return common, i
		}
	}
	switch {
	case common.Kind == types.Unknown:
		return types.Of(types.Text), -1
	case untyped:
		return withoutModifiers(common), -1
	default:
		return common, -1
	}
}

// covering loosens the modifiers of broad until it holds every value of narrow, printed as it was.
func covering(broad, narrow types.Type) types.Type {
	switch {
	case broad == narrow:
		return broad
	case broad.Kind != types.Decimal:
		return types.Of(broad.Kind)
	case narrow.Kind == types.Numeric || narrow.Scale != broad.Scale:
		return types.Of(types.Numeric)
	default:
		return cappedDecimal(max(wholeDigits(broad), wholeDigits(narrow)), int(broad.Scale))
	}
}
