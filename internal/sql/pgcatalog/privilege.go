package pgcatalog

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const columnPrivileges = catalog.Select | catalog.Insert | catalog.Update | catalog.References

// securable is a sort of object that a has_*_privilege function asks about.
type securable struct {
	privileges catalog.Privileges
	// public are those that all roles have of a built-in one.
	public catalog.Privileges
	// find reads a name, and exists tests an oid.
	find   func(r *Reader, name string) (catalog.ID, error)
	exists func(r *Reader, oid catalog.ID) bool
}

func byReference(kind types.Kind) func(*Reader, string) (catalog.ID, error) {
	return func(r *Reader, name string) (catalog.ID, error) {
		oid, err := r.OIDOf(kind, name)
		return catalog.ID(oid), err
	}
}

func relationWith(privileges catalog.Privileges) securable {
	return securable{privileges, catalog.Select, byReference(types.RegClass), func(r *Reader, oid catalog.ID) bool { return r.class(oid) != nil }}
}

func builtInWith(privileges, public catalog.Privileges, noun string, all []builtIn) securable {
	return securable{privileges, public, func(_ *Reader, name string) (catalog.ID, error) {
		return found(oidAmong(all, name), sqlerr.UndefinedObject, noun, name)
	}, func(_ *Reader, oid catalog.ID) bool { return isAmong(all, oid) }}
}

func found(id catalog.ID, state sqlerr.State, noun, name string) (catalog.ID, error) {
	if id == 0 {
		return 0, sqlerr.New(state, `%s "%s" does not exist`, noun, name)
	}
	return id, nil
}

var securables = map[string]securable{
	"table":      relationWith(catalog.TableClass.Privileges()),
	"sequence":   relationWith(catalog.SequenceClass.Privileges()),
	"column":     relationWith(columnPrivileges),
	"any_column": relationWith(columnPrivileges),
	"schema": {catalog.SchemaClass.Privileges(), catalog.Usage, func(r *Reader, name string) (catalog.ID, error) {
		return found(r.schemaNamed(name), sqlerr.InvalidSchemaName, "schema", name)
	}, (*Reader).hasSchema},
	"database": {catalog.DatabaseClass.Privileges(), 0, (*Reader).databaseNamed, func(r *Reader, oid catalog.ID) bool {
		return r.Catalog.DatabaseByID(oid) != nil
	}},
	"function": {catalog.Execute, catalog.Execute, byReference(types.RegProcedure), func(_ *Reader, oid catalog.ID) bool {
		return functionByOID(uint32(oid)) != nil
	}},
	"type": {catalog.Usage, catalog.Usage, byReference(types.RegType), func(_ *Reader, oid catalog.ID) bool {
		return pgtype.ByOID(uint32(oid)) != nil
	}},
	"language":             builtInWith(catalog.Usage, catalog.Usage, "language", languages),
	"tablespace":           builtInWith(catalog.Create, 0, "tablespace", tablespaces),
	"server":               builtInWith(catalog.Usage, 0, "server", nil),
	"foreign_data_wrapper": builtInWith(catalog.Usage, 0, "foreign-data wrapper", nil),
}

func (r *Reader) databaseNamed(name string) (id catalog.ID, err error) {
	if database := r.Catalog.Database(name); database != nil {
		id = database.ID
	}
	return found(id, sqlerr.InvalidDatabaseName, "database", name)
}

// roleOf takes nil for the current role.
func (r *Reader) roleOf(who *expr.Object, allowsPublic bool) (catalog.ID, error) {
	switch {
	case who == nil:
		return r.role, nil
	case !who.IsNamed:
		return catalog.ID(who.Number), nil
	case who.Name == "public" && allowsPublic:
		return catalog.Public, nil
	}
	return r.roleNamed(who.Name)
}

func (r *Reader) roleNamed(name string) (catalog.ID, error) {
	if role := r.Catalog.Role(name); role != nil {
		return role.ID, nil
	}
	return 0, catalog.UndefinedRole(name)
}

// askedPrivileges splits a list. Each comes with whether it ends in a suffix, without that.
func askedPrivileges(list string, ask func(name string, withOption bool) (holds, isValid bool), suffixes ...string) (value, error) {
	holdsAny := false
	for item := range strings.SplitSeq(list, ",") {
		name, withOption := strings.ToUpper(strings.TrimSpace(item)), false
		for _, suffix := range suffixes {
			if !withOption {
				name, withOption = strings.CutSuffix(name, suffix)
			}
		}
		holds, isValid := ask(name, withOption)
		if !isValid {
			return null, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(item))
		}
		holdsAny = holdsAny || holds
	}
	return boolean(holdsAny), nil
}

// HasPrivilege implements expr.Catalogs.
func (r *Reader) HasPrivilege(sort string, who *expr.Object, what expr.Object, column *expr.Object, privileges string) (value, error) {
	s, object := securables[sort], catalog.ID(what.Number)
	role, err := r.roleOf(who, true)
	if err == nil && what.IsNamed {
		object, err = s.find(r, what.Name)
	}
	if err != nil {
		return null, err
	}
	held, options := r.held(role, object, s)
	answer, err := askedPrivileges(privileges, func(name string, withOption bool) (holds, isValid bool) {
		asked := catalog.PrivilegeNamed(name) & s.privileges
		return either(withOption, options, held)&asked != 0, asked != 0
	}, " WITH GRANT OPTION")
	if err != nil || !s.exists(r, object) {
		return null, err
	}
	switch c := r.class(object); {
	case sort == "sequence" && c.sequence == nil:
		return null, catalog.SequenceKind.Mismatch(c.name)
	case column == nil:
		return answer, nil
	case !column.IsNamed:
		return only(column.Number >= 1 && column.Number <= int64(c.width()), answer), nil
	case slices.ContainsFunc(c.attributes(), func(a attribute) bool { return r.nameOf(a) == column.Name }):
		return answer, nil
	default:
		return null, sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column.Name, c.name)
	}
}

func (r *Reader) held(role, object catalog.ID, s securable) (privileges, options catalog.Privileges) {
	switch system := ByOID(object); {
	case r.Catalog.IsSuperuser(role):
		return s.privileges, s.privileges
	case r.Catalog.ClassOf(object) != "":
		return r.Catalog.Held(role, object)
	case r.Catalog.IndexedTable(object) != nil:
		return either(r.Catalog.Owns(role, object), s.privileges, 0), 0
	case system != nil && system.IsSecret && s.public == catalog.Select:
		return 0, 0
	default:
		return s.public, 0
	}
}

// HasRole implements expr.Catalogs.
func (r *Reader) HasRole(who *expr.Object, what expr.Object, privileges string) (value, error) {
	member, err := r.roleOf(who, false)
	if err != nil {
		return null, err
	}
	role, err := r.roleOf(&what, false)
	if err != nil {
		return null, err
	}
	// No role is made a member of this one: whoever owns the database is.
	if role == catalog.DatabaseOwner {
		role = r.Catalog.OwnerOf(r.database)
	}
	tests := map[string]func(member, role catalog.ID) bool{"USAGE": r.Catalog.Inherits, "MEMBER": r.Catalog.IsMember, "SET": r.Catalog.MayBecome}
	return askedPrivileges(privileges, func(name string, withOption bool) (holds, isValid bool) {
		return tests[name] != nil && either(withOption, r.Catalog.Administers, tests[name])(member, role), tests[name] != nil
	}, " WITH GRANT OPTION", " WITH ADMIN OPTION")
}
