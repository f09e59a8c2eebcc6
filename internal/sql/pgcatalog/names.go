package pgcatalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/unparse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// isOnPath reports whether a relation's bare name finds it.
func (r *Reader) isOnPath(c *class) bool {
	first := slices.IndexFunc(r.Path, func(schema catalog.ID) bool {
		return Named(schema, c.name) != nil || schema != 0 && r.Catalog.Named(schema, c.name) != 0
	})
	return first >= 0 && r.Path[first] == c.schema
}

func (r *Reader) qualifiedName(c *class) string {
	return unparse.Name(either(r.isTemporary(c), catalog.TemporarySchema, r.schemaName(c.schema)), c.name)
}

func (r *Reader) className(c *class) string {
	if r.isOnPath(c) {
		return parse.QuoteName(c.name)
	}
	return r.qualifiedName(c)
}

// IsVisible implements expr.Catalogs. All but relations are in pg_catalog, which is always searched.
func (r *Reader) IsVisible(sort string, oid uint32) value {
	exists := false
	switch sort {
	case "table":
		if c := r.class(catalog.ID(oid)); c != nil {
			return boolean(r.isOnPath(c))
		}
	case "type":
		exists = pgtype.ByOID(oid) != nil
	case "function", "operator":
		exists = overloadByOID(oid, sort == "operator") != nil
	case "collation":
		exists = isAmong(collations, catalog.ID(oid))
	case "opclass":
		exists = isDerived(catalog.ID(oid))
	}
	return only(exists, boolean(true))
}

// IsPublishable implements expr.Catalogs.
func (r *Reader) IsPublishable(oid uint32) value {
	c := r.class(catalog.ID(oid))
	return only(c != nil, boolean(c != nil && c.isUserTable() && !r.isTemporary(c)))
}

// NameOf implements types.Names.
func (r *Reader) NameOf(kind types.Kind, oid uint32) string {
	switch id := catalog.ID(oid); kind {
	case types.RegType:
		return pgtype.Name(oid)
	case types.RegClass:
		return r.relationName(id)
	case types.RegNamespace:
		if r.hasSchema(id) {
			return parse.QuoteName(r.schemaName(id))
		}
	case types.RegRole:
		if role := r.Catalog.RoleByID(id); role != nil {
			return parse.QuoteName(role.Name)
		}
	default:
		if f := overloadByOID(oid, kind == types.RegOper || kind == types.RegOperator); f != nil {
			return f.reference(kind == types.RegProcedure || kind == types.RegOperator)
		}
	}
	return ""
}

// relationName also names those of another database that the role may connect to.
func (r *Reader) relationName(id catalog.ID) string {
	if c := r.class(id); c != nil {
		return r.className(c)
	}
	if kind, path := r.Catalog.Relation(id); kind != "" {
		if database := r.Catalog.SchemaByID(path.Parent).Database; database != 0 && r.Catalog.Allows(r.role, database, catalog.Connect) {
			return r.Qualified(id)
		}
	}
	return ""
}

func (f *function) reference(withArguments bool) string {
	name, arguments := either(f.isOperator(), f.Name, parse.QuoteName(f.Name)), mapped(f.ParamOIDs, pgtype.Name)
	switch {
	case !withArguments:
		return either(len(functions().byName[f.Name]) > 1, "pg_catalog.", "") + name
	case f.isOperator() && len(arguments) == 1:
		return name + "(NONE," + arguments[0] + ")"
	default:
		return name + "(" + strings.Join(arguments, ",") + ")"
	}
}

var errNameSyntax = sqlerr.New(sqlerr.InvalidName, "invalid name syntax")

// OIDOf implements types.Names.
func (r *Reader) OIDOf(kind types.Kind, name string) (uint32, error) {
	switch kind {
	case types.RegType:
		return r.typeOID(name)
	case types.RegProc, types.RegProcedure, types.RegOper, types.RegOperator:
		return r.overloadOID(kind, name)
	}
	parts := splitName(name)
	if parts == nil || len(parts) > 1 && kind != types.RegClass {
		return 0, errNameSyntax
	}
	var id catalog.ID
	var err error
	switch kind {
	case types.RegClass:
		id, err = r.ResolveRelation(parts)
	case types.RegNamespace:
		id, err = found(r.schemaNamed(parts[0]), sqlerr.InvalidSchemaName, "schema", parts[0])
	default:
		id, err = r.roleNamed(parts[0])
	}
	return uint32(id), err
}

var namePart = regexp.MustCompile(`^\s*(?:((?:"[^"]*")+)|([^\s."][^\s.]*))\s*(\.|$)`)

// splitName reads a qualified name in a string, where no word is reserved. It returns nil if that is no name.
func splitName(text string) (parts []string) {
	for {
		match := namePart.FindStringSubmatch(text)
		if match == nil {
			return nil
		}
		part := parse.Fold(match[2])
		if quoted := match[1]; quoted != "" {
			part = strings.ReplaceAll(quoted[1:len(quoted)-1], `""`, `"`)
		}
		if parts, text = append(parts, part), text[len(match[0]):]; match[3] == "" {
			return parts
		}
	}
}

// typeOID also finds the types that Troupe has no values of, but that its catalogs name.
func (r *Reader) typeOID(text string) (uint32, error) {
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
	t, err := r.ResolveType(name)
	if sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		return 0, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, name.Name)
	} else if err != nil {
		return 0, unplaced(err)
	}
	return pgtype.OID(t), nil
}

// unplaced drops a position in a text that is not the statement's.
func unplaced(err error) error {
	e := *sqlerr.From(err)
	e.Position = 0
	return &e
}

func (r *Reader) overloadOID(kind types.Kind, text string) (uint32, error) {
	isOperator := kind == types.RegOper || kind == types.RegOperator
	name, list, hasList := strings.Cut(strings.TrimSpace(text), "(")
	if list, closed := strings.CutSuffix(list, ")"); kind == types.RegProcedure || kind == types.RegOperator {
		if !closed {
			return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a %s parenthesis", either(hasList, "right", "left"))
		}
		var params []uint32
		for param := range strings.SplitSeq(list, ",") {
			if param = strings.TrimSpace(param); param != "" && !strings.EqualFold(param, "none") {
				oid, err := r.typeOID(param)
				if params = append(params, oid); err != nil {
					return 0, err
				}
			}
		}
		return soleOverload(text, name, isOperator, func(f *function) bool { return slices.Equal(f.ParamOIDs, params) })
	}
	return soleOverload(text, text, isOperator, func(*function) bool { return true })
}

func soleOverload(text, name string, isOperator bool, fits func(*function) bool) (uint32, error) {
	parts, noun := splitName(name), either(isOperator, "operator", "function")
	if parts == nil {
		return 0, errNameSyntax
	}
	var candidates []*function
	if len(parts) == 1 || len(parts) == 2 && SchemaNamed(parts[0]) == CatalogSchema {
		candidates = kept(functions().byName[parts[len(parts)-1]], func(f *function) bool { return f.isOperator() == isOperator && fits(f) })
	}
	switch len(candidates) {
	case 0:
		return 0, sqlerr.New(sqlerr.UndefinedFunction, `%s "%s" does not exist`, noun, text)
	case 1:
		return candidates[0].oid, nil
	default:
		return 0, sqlerr.New(sqlerr.AmbiguousFunction, `more than one %s named "%s"`, noun, text)
	}
}
