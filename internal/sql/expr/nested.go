package expr

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func nestedFunctions() []function { return seriesFunctions() }

// nestedCast returns the cast between two types of which one is nested, unless it goes by way of text or there is none.
func nestedCast(from, to types.Type) (conversion, bool) { return conversion{}, false }

// nestedKey is OrderKey for a nested type.
func nestedKey(e Expr) Expr { return e }

// Array builds ARRAY[items]. Unless it is Unknown, wanted is the type that a cast around it asks for.
func (b Builder) Array(items []Expr, wanted types.Type) (Expr, error) {
	return nil, sqlerr.Unsupported("ARRAY")
}

// Subscript is [Low] or, if it IsSlice, [Low:High], where either may be nil.
type Subscript struct {
	Low, High Expr
	IsSlice   bool
}

// Subscripts builds e[…][…], of an array or of jsonb.
func (b Builder) Subscripts(e Expr, subscripts []Subscript) (Expr, error) {
	return nil, sqlerr.Unsupported("a subscript")
}

// Quantified builds x operator ANY (array), or ALL.
func (b Builder) Quantified(operator string, x, array Expr, all bool) (Expr, error) {
	return nil, sqlerr.Unsupported("ANY")
}

// Row builds a record. Without names, its fields are f1, f2 and so on.
func (b Builder) Row(names []string, fields []Expr) (Expr, error) {
	return nil, sqlerr.Unsupported("ROW")
}

// Borrow returns a row's value without a copy, so a textual one lasts only until the vector changes.
func Borrow(v *vector.Vector, row int) types.Value {
	if v.Type.Class() == types.Textual && !v.IsNull(row) {
		return types.Borrowed(v.Text(row))
	}
	return v.Value(row)
}

func (o *operand) borrow(row int32) types.Value { return Borrow(o.Vector, int(row&o.mask)) }
