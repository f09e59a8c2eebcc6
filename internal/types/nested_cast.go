package types

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types/jsonb"
)

// JSONCast is a cast of a jsonb value to a number or a boolean. Queries and storage share it, and so agree on its errors.
type JSONCast struct {
	To Type
	// ViaText reads the text that ->> gives, so it takes "5" for an integer, and refuses 5.5.
	ViaText bool
}

// Apply returns NULL for JSON's null.
func (c JSONCast) Apply(v jsonb.Value) (Value, error) {
	switch to, kind := c.To, v.Kind(); {
	case kind == jsonb.Null:
		return Null, nil
	case to.Kind == Bool && (kind == jsonb.True || kind == jsonb.False):
		return BoolValue(kind == jsonb.True), nil
	case c.ViaText && (kind == jsonb.String || kind == jsonb.Number):
		return ParseText(to, v.Scalar())
	case c.ViaText:
		return ParseText(to, v.AppendText(nil))
	case kind == jsonb.Number && to.IsInteger():
		n, err := ParseText(DecimalOf(MaxDigits, 0), v.Scalar())
		if err != nil || !to.holds(n.Int) {
			return n, to.RangeError()
		}
		return n, nil
	case kind == jsonb.Number && to.IsNumber():
		return ParseText(to, v.Scalar())
	case kind == jsonb.Number:
		return Null, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb numeric to type %s", to.Name())
	default:
		return Null, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", kind, to.Name())
	}
}
