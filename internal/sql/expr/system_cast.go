package expr

import (
	"math"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

var oidType = types.Of(types.OID)

// systemCast returns the cast between two types of which one is a system type, unless it goes by way of text or there is none.
func systemCast(from, to types.Type) (conversion, bool) {
	isOID := func(t types.Type) bool { return t.Kind == types.OID || t.IsReference() }
	switch {
	case isOID(to) && (from.Kind == types.OID || from.IsInteger() && from.Kind != types.LargeInt),
		from.IsReference() && to.Kind == types.OID, areTwinReferences(from.Kind, to.Kind), areTwinReferences(to.Kind, from.Kind):
		return conversion{Implicit, castOID}, true
	case isOID(from) && (to.Kind == types.Int || to.Kind == types.BigInt):
		return conversion{Assignment, castOID}, true
	case to.Kind == types.RegClass && (from.Kind == types.Text || from.Kind == types.Varchar):
		return conversion{Implicit, (*step).castFromText}, true
	case from.IsVector() && to.Kind == types.Array:
		return conversion{contextOf(from.AsArray(), to), arrayCast.body}, true
	case (from.Kind == types.InternalChar || from.Kind == types.NodeTree) && to.Kind == types.Text:
		return conversion{Implicit, relabelBody}, true
	case to.Kind == types.InternalChar && from.IsText():
		return conversion{Assignment, (*step).castFromText}, true
	case from.Kind == types.InternalChar && to.Kind == types.Int:
		return conversion{Explicit, unary(func(v types.Value) types.Value {
			return types.IntValue(int64(int8(types.InternalCharByte(v.Bytes()))))
		})}, true
	case from.Kind == types.Int && to.Kind == types.InternalChar:
		return conversion{Explicit, checkedUnary(func(v types.Value) (types.Value, error) {
			if n := v.Int.Int64(); n != int64(int8(n)) {
				return v, to.RangeError()
			}
			return types.InternalCharValue(byte(v.Int.Low)), nil
		})}, true
	default:
		return conversion{}, false
	}
}

// areTwinReferences reports whether b names the objects that a does, with their arguments.
func areTwinReferences(a, b types.Kind) bool {
	return a == types.RegProc && b == types.RegProcedure || a == types.RegOper && b == types.RegOperator
}

// castOID converts among integers, oids and references. An integer and an oid share their 32 bits.
func castOID(s *step) error {
	arg, to := s.args[0], s.call.t
	return s.eachValue(func(row int32) (types.Value, error) {
		var oid uint32
		if arg.Type.IsReference() {
			oid, _ = arg.borrow(row).Reference()
		} else if n := arg.intAt(row); arg.Type.Kind != types.BigInt || n >= 0 && n <= math.MaxUint32 {
			oid = uint32(n)
		} else {
			return types.Null, sqlerr.New(sqlerr.NumericOutOfRange, "OID out of range")
		}
		switch {
		case to.IsReference():
			return s.call.clock.ReferenceTo(to.Kind, oid), nil
		case to.Kind == types.Int:
			return types.IntValue(int64(int32(oid))), nil
		default:
			return types.IntValue(int64(oid)), nil
		}
	})
}

// Resolved returns a parameter whose references, which were read without a catalog, have their oids and names.
func (b Builder) Resolved(c Const) (_ *Const, err error) {
	if !c.Value.Null && (c.T.IsReference() || c.T.Element().IsReference()) {
		c.Value, err = b.Clock.ParseText(c.T, types.AppendText(nil, c.T, c.Value))
	}
	return &c, err
}
