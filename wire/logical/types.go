package logical

import (
	"math"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/types"
)

// sourceType is a row of pg_type.
type sourceType struct {
	name string
	// base and modifier are a domain's.
	base     uint32
	modifier int32
	// element is an array's.
	element   uint32
	delimiter byte
	labels    []string
}

type sourceTypes map[uint32]sourceType

// holder is the type that takes the text of a source's type.
type holder struct {
	types.Type
	labels []string
	// isStandIn is set if Troupe lacks the type.
	isStandIn bool
}

var standIn = holder{Type: types.Of(types.Text), isStandIn: true}

func (all sourceTypes) holderOf(oid uint32, modifier int32) holder {
	t := all[oid]
	switch {
	case t.base != 0:
		return all.holderOf(t.base, t.modifier)
	case t.element != 0:
		h := all.holderOf(t.element, modifier)
		if all[t.element].delimiter != ',' {
			h.Type, h.isStandIn = standIn.Type, true
			return h
		}
		if h.Kind == types.Array || h.IsVector() {
			h.Type, h.isStandIn = standIn.Type, true
		}
		h.Type = types.ArrayOf(h.Type)
		return h
	}
	h := builtInHolder(oid, modifier)
	h.labels = t.labels
	return h
}

// lengthHeader is counted in the modifiers of types whose values differ in size.
const lengthHeader = 4

func builtInHolder(oid uint32, modifier int32) holder {
	t, has := pgtype.TypeOf(oid)
	// The other system types mean something only beside the source's own catalogs.
	isStored := t.Kind <= types.JSONB || t.Kind >= types.OID && t.Kind <= types.InternalChar || t.IsVector()
	switch {
	case !has || !isStored:
		return standIn
	case modifier < 0:
	case t.Kind == types.Numeric:
		// The scale is a signed number of eleven bits.
		precision, scale := int(modifier-lengthHeader)>>16, int((modifier-lengthHeader)<<21>>21)
		if precision > types.MaxDigits {
			return standIn
		} else if scale >= 0 && scale <= precision {
			t = types.DecimalOf(precision, scale)
		}
	case t.Kind == types.Varchar || t.Kind == types.Char:
		t.Length = modifier - lengthHeader
	case t.IsTemporal() && uint16(modifier) != math.MaxUint16: // An interval may have fields and no precision.
		t.Precision = uint8(modifier)
	}
	return holder{Type: t}
}
