package expr

import "github.com/troupe-db/troupe/internal/types"

// OrderKey returns an expression of a plain type whose values compare as SQL compares those of e.
// It is NULL only where e is, and raises no error.
func OrderKey(e Expr) Expr {
	switch t := e.Type(); {
	case t.IsNested():
		return nestedKey(e)
	case t.Kind == types.Interval:
		return intervalKey(e)
	case t == bpchar:
		return Builder{}.convert(e, textType)
	default:
		return e
	}
}
