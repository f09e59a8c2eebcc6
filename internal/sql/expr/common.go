package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Unify casts expressions, in place, to the one type that CASE, COALESCE or VALUES
// gives them all. If one is at fault, it returns its position with the error.
func (b Builder) Unify(construct string, exprs []Expr) (culprit int, err error) {
	common, culprit := commonType(exprs)
	if culprit >= 0 {
		return culprit, mismatch(construct, common, exprs[culprit].Type())
	}
	for i, e := range exprs {
		if exprs[i], err = b.Cast(e, common, Implicit); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// CommonType returns the type of a column that a set operation or USING makes of
// two. An Unknown one is taken for a quoted literal, and two of them for text.
func (Builder) CommonType(construct string, a, b types.Type) (types.Type, error) {
	common, misfit := commonType([]Expr{&Column{T: a}, &Column{T: b}})
	if misfit >= 0 {
		return common, mismatch(construct, a, b)
	}
	return common, nil
}

func mismatch(construct string, a, b types.Type) error {
	if shareCategory(a, b) {
		return sqlerr.New(sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, b.Name(), a.Name())
	}
	return sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, a.Name(), b.Name())
}

func shareCategory(a, b types.Type) bool { return categoryOf(exactKind(a)) == categoryOf(exactKind(b)) }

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
		case !shareCategory(t, common):
			return common, i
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
		return textType, -1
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
	case broad.Kind == types.Array:
		return types.ArrayOf(covering(broad.Element(), narrow.Element()))
	case broad.Kind != types.Decimal:
		return types.Of(broad.Kind)
	case narrow.Kind == types.Numeric || narrow.Scale != broad.Scale:
		return types.Of(types.Numeric)
	default:
		return cappedDecimal(max(wholeDigits(broad), wholeDigits(narrow)), int(broad.Scale))
	}
}
