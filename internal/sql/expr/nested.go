package expr

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func nestedFunctions() []function {
	return slices.Concat(
		arrayFunctions(), arraySearchFunctions(), arrayTextFunctions(), seriesFunctions(),
		jsonReaders("json", types.JSON, readJSON), jsonReaders("jsonb", types.JSONB, readJSONB),
		jsonMakers("json", types.JSON), jsonMakers("jsonb", types.JSONB), jsonFunctions(), jsonbFunctions(),
	)
}

// nestedCast returns the cast between two types of which one is nested, unless it goes by way of text or there is none.
func nestedCast(from, to types.Type) (conversion, bool) {
	switch {
	case from.Kind == types.Array && to.Kind == types.Array:
		return conversion{contextOf(from.Element(), to.Element()), arrayCast.body}, true
	case from.Kind == types.Record && to.Kind == types.Record:
		return conversion{Implicit, relabelBody}, true
	case from.Kind == types.JSON && to.Kind == types.JSONB:
		return conversion{Assignment, jsonToJSONB}, true
	case from.Kind == types.JSONB && to.Kind == types.JSON:
		return conversion{Assignment, jsonbToJSON}, true
	case from.Kind == types.JSONB && (to.IsNumber() || to.Kind == types.Bool):
		return conversion{Explicit, jsonbToScalar}, true
	default:
		return conversion{}, false
	}
}

// Borrow returns a row's value without a copy, so a textual one lasts only until the vector changes.
func Borrow(v *vector.Vector, row int) types.Value {
	if v.Type.Class() == types.Textual && !v.IsNull(row) {
		return types.Borrowed(v.Text(row))
	}
	return v.Value(row)
}

func (o *operand) borrow(row int32) types.Value { return Borrow(o.Vector, int(row&o.mask)) }

// arrayAt reads a NULL as an empty array.
func (o *operand) arrayAt(row int32) types.ArrayView {
	if o.isNull(row) {
		return types.ArrayView{}
	}
	return types.ReadArray(o.textAt(row))
}

// nullText is what eachText's callback returns for a NULL.
func (s *step) nullText(dst []byte, row int32) ([]byte, error) {
	s.setNull(row)
	return dst, nil
}
