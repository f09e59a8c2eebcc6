package pgcatalog

import (
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func (r *Reader) aclOf(grants []catalog.Grant) value {
	return array(types.ACLItem, grants, func(g catalog.Grant) value { return text(r.Catalog.ACLItem(g)) })
}

// acl is NULL until an object's first GRANT or REVOKE. That of a catalog stays so, as pg_dump would try to restore any other.
func (r *Reader) acl(object catalog.ID) value { return r.aclOf(r.Catalog.ACL(object)) }

type defaultACL struct {
	catalog.Defaults
	// schema is 0 for those of the whole database.
	schema catalog.ID
}

func (r *Reader) defaultACLs() (all []defaultACL) {
	for _, place := range append([]catalog.ID{r.database}, r.schemas()...) {
		for _, defaults := range r.Catalog.DefaultsIn(place) {
			all = append(all, defaultACL{defaults, either(place == r.database, 0, place)})
		}
	}
	return all
}

func (r *Reader) pgDefaultACL() rows {
	letters := map[catalog.Class]string{catalog.TableClass: "r", catalog.SequenceClass: "S", catalog.SchemaClass: "n"}
	return rowsOf(r.defaultACLs(), columns[defaultACL]{
		"oid":             func(d defaultACL) value { return number(d.ID) },
		"defaclrole":      func(d defaultACL) value { return number(d.Creator) },
		"defaclnamespace": func(d defaultACL) value { return number(d.schema) },
		"defaclobjtype":   func(d defaultACL) value { return text(letters[d.Class]) },
		"defaclacl":       func(d defaultACL) value { return r.aclOf(append([]catalog.Grant{}, d.Grants...)) },
	})
}

// DefaultACL implements expr.Catalogs.
func (r *Reader) DefaultACL(kind string, oid uint32) (value, error) {
	owner := catalog.ID(oid)
	grants := func(toPublic, toOwner catalog.Privileges) value {
		all := []catalog.Grant{{Grantee: catalog.Public, Grantor: owner, Privileges: toPublic}, {Grantee: owner, Grantor: owner, Privileges: toOwner}}
		return r.aclOf(append([]catalog.Grant{}, kept(all, func(g catalog.Grant) bool { return g.Privileges != 0 })...))
	}
	if r.Catalog.RoleByID(owner) == nil {
		return null, sqlerr.New(sqlerr.UndefinedObject, "role with OID %d does not exist", oid)
	}
	switch kind {
	case "r":
		return r.aclOf(catalog.TableClass.DefaultGrants(owner)), nil
	case "s":
		return r.aclOf(catalog.SequenceClass.DefaultGrants(owner)), nil
	case "n":
		return r.aclOf(catalog.SchemaClass.DefaultGrants(owner)), nil
	case "d":
		return r.aclOf(catalog.DatabaseClass.DefaultGrants(owner)), nil
	case "c":
		return grants(0, 0), nil
	case "f":
		return grants(catalog.Execute, catalog.Execute), nil
	case "l", "T":
		return grants(catalog.Usage, catalog.Usage), nil
	case "F", "S":
		return grants(0, catalog.Usage), nil
	case "L":
		return grants(0, catalog.Select|catalog.Update), nil
	case "t":
		return grants(0, catalog.Create), nil
	default:
		return null, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized object type abbreviation: %s", kind)
	}
}

// ExplodeACL implements expr.Catalogs.
func (r *Reader) ExplodeACL(item string) (rows [][]value, err error) {
	g, err := r.Catalog.ParseACLItem(item)
	for _, privilege := range each(g.Privileges) {
		rows = append(rows, []value{number(g.Grantor), number(g.Grantee), text(nameOfPrivilege(privilege)), boolean(g.Options&privilege != 0)})
	}
	return rows, err
}

func each(set catalog.Privileges) []catalog.Privileges {
	return mapped(set.Names(), catalog.PrivilegeNamed)
}

func nameOfPrivilege(p catalog.Privileges) string { return strings.Join(p.Names(), ", ") }
