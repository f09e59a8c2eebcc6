package expr

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// systemFunctions are those that clients ask about types, names and the server with.
func systemFunctions() []function {
	const text, name, integer = types.Text, types.Name, types.Int
	utf8 := constantBody(types.TextValue("UTF8"))
	all := []function{
		defineForm("pg_typeof", types.RegType, typeOf, anyAsIs),
		defineForm("pg_typeof", types.RegType, typeOf, types.Unknown),
		define("format_type", text, formatType, types.OID, integer).takingNulls().neverFailing(),
		define("oidvectortypes", text, mapText(appendTypeNames), types.OIDVector).neverFailing(),
		define("pg_encoding_to_char", name, unary(encodingName), integer).neverFailing(),
		define("pg_char_to_encoding", integer, unary(encodingNumber), name).neverFailing(),
		define("getdatabaseencoding", name, utf8).neverFailing(),
		define("pg_client_encoding", name, utf8).neverFailing(),
		// A node is never another's standby.
		define("pg_is_in_recovery", types.Bool, constantBody(types.BoolValue(false))).neverFailing(),
		define("parse_ident", textArray, parseIdent, text, types.Bool).withParams([]string{"str", "strict"}, Bool(true)),
	}
	for _, kind := range []types.Kind{types.RegClass, types.RegType, types.RegNamespace, types.RegProc, types.RegProcedure, types.RegRole} {
		all = append(all, define("to_"+kind.String(), kind, referenceOrNull, text))
	}
	return append(all, systemSetFunctions()...)
}

// typeOf keeps the names of Doris's integers, which share their OIDs with other types.
func typeOf(_ Builder, args []Expr) (Expr, error) {
	t := args[0].Type()
	oid := pgtype.OID(t)
	if t.Kind == types.Unknown {
		oid = pgtype.UnknownOID
	}
	return &Const{Value: types.ReferenceValue(oid, t.Name()), T: types.Of(types.RegType)}, nil
}

func formatType(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		if s.args[0].isNull(row) {
			return s.nullText(dst, row)
		}
		oid := uint32(s.args[0].intAt(row))
		if !s.args[1].isNull(row) {
			return append(dst, pgtype.Format(oid, int32(s.args[1].intAt(row)))...), nil
		}
		return appendTypeName(dst, oid), nil
	})
}

// appendTypeName is format_type without a modifier, which makes bpchar "character".
func appendTypeName(dst []byte, oid uint32) []byte {
	if name := pgtype.Name(oid); name != "" {
		return append(dst, name...)
	}
	return append(dst, pgtype.Format(oid, pgtype.NoModifier)...)
}

func appendTypeNames(dst, vector []byte) []byte {
	a := types.ReadArray(vector)
	for i := range a.Len() {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = appendTypeName(dst, uint32(a.Value(oidType, i).Int.Low))
	}
	return dst
}

// notFound are the errors of a name that stands for no one object.
var notFound = []sqlerr.State{
	sqlerr.UndefinedObject, sqlerr.UndefinedTable, sqlerr.UndefinedFunction, sqlerr.AmbiguousFunction,
	sqlerr.InvalidSchemaName, sqlerr.InvalidName, sqlerr.NumericOutOfRange,
}

func referenceOrNull(s *step) error {
	if s.call.clock.Names == nil {
		return outsideStatement(s.call.fn)
	}
	return s.eachValue(func(row int32) (types.Value, error) {
		v, err := s.call.clock.ParseText(s.call.t, s.args[0].textAt(row))
		if err != nil && slices.Contains(notFound, sqlerr.From(err).State) {
			return types.Null, nil
		}
		return v, err
	})
}

// encodings are PostgreSQL's, by their numbers. Troupe speaks only UTF8.
var encodings = strings.Fields(`SQL_ASCII EUC_JP EUC_CN EUC_KR EUC_TW EUC_JIS_2004 UTF8 MULE_INTERNAL
	LATIN1 LATIN2 LATIN3 LATIN4 LATIN5 LATIN6 LATIN7 LATIN8 LATIN9 LATIN10 WIN1256 WIN1258 WIN866 WIN874 KOI8R WIN1251 WIN1252
	ISO_8859_5 ISO_8859_6 ISO_8859_7 ISO_8859_8 WIN1250 WIN1253 WIN1254 WIN1255 WIN1257 KOI8U
	SJIS BIG5 GBK UHC GB18030 JOHAB SHIFT_JIS_2004`)

func encodingName(number types.Value) types.Value {
	if n := number.Int.Int64(); n >= 0 && n < int64(len(encodings)) {
		return types.TextValue(encodings[n])
	}
	return types.TextValue("")
}

var withoutDashes = strings.NewReplacer("_", "", "-", "")

func encodingNumber(name types.Value) types.Value {
	wanted := withoutDashes.Replace(name.Text)
	return types.IntValue(int64(slices.IndexFunc(encodings, func(encoding string) bool {
		return strings.EqualFold(withoutDashes.Replace(encoding), wanted)
	})))
}
