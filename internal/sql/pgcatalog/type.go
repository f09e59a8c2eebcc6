package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
)

type pgType = *pgtype.Type

func allTypes() []pgType {
	all := make([]pgType, len(pgtype.All))
	for i := range all {
		all[i] = &pgtype.All[i]
	}
	return all
}

const subscriptHandler = "array_subscript_handler"

func (r *Reader) pgType() rows {
	function := func(name func(pgType) string) func(pgType) value {
		return func(t pgType) value { return functionReference(name(t)) }
	}
	return rowsOf(allTypes(), columns[pgType]{
		"oid":            func(t pgType) value { return number(t.OID) },
		"typname":        func(t pgType) value { return text(t.Name) },
		"typlen":         func(t pgType) value { return number(t.Length) },
		"typbyval":       func(t pgType) value { return boolean(t.IsByValue()) },
		"typtype":        func(t pgType) value { return text(either(t.IsPseudo(), "p", "b")) },
		"typcategory":    func(t pgType) value { return char(t.Category) },
		"typispreferred": func(t pgType) value { return boolean(t.Preferred) },
		"typelem":        func(t pgType) value { return number(t.Element) },
		"typarray":       func(t pgType) value { return number(t.Array) },
		"typalign":       func(t pgType) value { return char(t.Align) },
		"typstorage":     func(t pgType) value { return char(t.Storage) },
		"typcollation":   func(t pgType) value { return number(t.Collation) },
		"typinput":       function(pgType.Input),
		"typoutput":      function(pgType.Output),
		"typreceive":     function(pgType.Receive),
		"typsend":        function(pgType.Send),
		"typsubscript":   function(func(t pgType) string { return either(t.Element != 0 && t.Length < 0, subscriptHandler, "") }),
	})
}

// typeFunctions are those that pg_type names. Drivers tell types apart by them, but SQL cannot call them.
func typeFunctions() []expr.Signature {
	cstring, internal, bytea := pgtype.ByName("cstring").OID, pgtype.ByName("internal").OID, pgtype.ByName("bytea").OID
	var all []expr.Signature
	add := func(name string, param, result uint32) {
		all = append(all, expr.Signature{Name: name, Class: "function", ParamOIDs: []uint32{param}, ResultOID: result, Strict: true})
	}
	for _, t := range allTypes() {
		oid := either(t.Kind == types.Array, pgtype.ByName("anyarray").OID, t.OID)
		add(t.Input(), cstring, oid)
		add(t.Output(), oid, cstring)
		add(t.Receive(), internal, oid)
		add(t.Send(), oid, bytea)
	}
	add(subscriptHandler, internal, internal)
	return all
}

type cast struct {
	oid, from, to uint32
	context       string
}

// pgCast leaves out, as PostgreSQL does, the casts of arrays and those that any type has to and from text.
func (r *Reader) pgCast() rows {
	var casts []cast
	scalars := kept(allTypes(), func(t pgType) bool { return t.Kind != types.Unknown && t.Kind != types.Array })
	for _, from := range scalars {
		for _, to := range scalars {
			a, b := types.Of(from.Kind), types.Of(to.Kind)
			if from == to || !expr.CanCast(a, b, expr.Explicit) || a.IsText() != b.IsText() && !expr.CanCast(a, b, expr.Implicit) {
				continue
			}
			context := either(expr.CanCast(a, b, expr.Implicit), "i", either(expr.CanCast(a, b, expr.Assignment), "a", "e"))
			casts = append(casts, cast{uint32(firstCastOID + len(casts)), from.OID, to.OID, context})
		}
	}
	return rowsOf(casts, columns[cast]{
		"oid":         func(c cast) value { return number(c.oid) },
		"castsource":  func(c cast) value { return number(c.from) },
		"casttarget":  func(c cast) value { return number(c.to) },
		"castcontext": func(c cast) value { return text(c.context) },
		"castmethod":  constant[cast](text("i")),
	})
}
