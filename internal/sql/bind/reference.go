package bind

import (
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// NameOf implements types.Names.
func (s *session) NameOf(kind types.Kind, oid uint32) string {
	if kind == types.RegType {
		return pgtype.Name(oid)
	}
	return ""
}

// OIDOf implements types.Names.
func (s *session) OIDOf(kind types.Kind, name string) (uint32, error) {
	if kind == types.RegType {
		return typeOID(name)
	}
	if kind == types.RegClass {
		return s.relationOID(name)
	}
	return 0, sqlerr.Unsupported("a name as a value of type %s", kind)
}

// typeOID also finds the types that Troupe has no values of, but that its catalogs name.
func typeOID(text string) (uint32, error) {
	name, err := parse.ParseType(text)
	if err != nil {
		return 0, unplaced(err)
	}
	if listed := pgtype.ByName(name.Name); listed != nil && listed.IsPseudo() {
		if !name.Array {
			return listed.OID, nil
		} else if listed.Array != 0 {
			return listed.Array, nil
		}
	}
	t, err := resolveType(name)
	if err != nil && sqlerr.From(err).State == sqlerr.FeatureNotSupported {
		err = sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, name.Name)
	}
	return pgtype.OID(t), unplaced(err)
}

func (s *session) relationOID(text string) (uint32, error) {
	name, err := parse.ParseName(text)
	if err != nil {
		return 0, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	}
	id, err := (&binder{env: s.env}).findObject(parse.Object{Kind: "table", Name: name})
	return uint32(id), unplaced(err)
}
