package pgcatalog

import (
	"strconv"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/types"
)

// named returns the three columns by which information_schema names an object, such as table_catalog, table_schema and table_name.
func named[T any](r *Reader, prefix string, of func(T) (schema catalog.ID, name string)) columns[T] {
	return columns[T]{
		prefix + "_catalog": constant[T](text(r.Database)),
		prefix + "_schema": func(item T) value {
			schema, _ := of(item)
			return text(r.schemaName(schema))
		},
		prefix + "_name": func(item T) value {
			_, name := of(item)
			return text(name)
		},
	}
}

func (c *class) path() (schema catalog.ID, name string) { return c.schema, c.name }

// isShown reports whether information_schema shows a relation: the role owns it, or has one of some privileges.
func (r *Reader) isShown(c *class, anyOf catalog.Privileges) bool {
	held, _ := r.held(r.role, c.oid, securable{privileges: anyOf, public: catalog.Select})
	return held&anyOf != 0 || r.owns(c)
}

func (r *Reader) owns(c *class) bool { return r.Catalog.Owns(r.role, c.oid) }

func (r *Reader) shownClasses(anyOf catalog.Privileges, kinds ...relkind) []*class {
	return kept(r.classesOf(kinds...), func(c *class) bool { return r.isShown(c, anyOf) })
}

func (r *Reader) catalogName() rows {
	return rowsOf([]string{r.Database}, columns[string]{"catalog_name": text})
}

func (r *Reader) characterSets() rows {
	return rowsOf([]string{r.Database}, columns[string]{"default_collate_catalog": text})
}

func (r *Reader) collations() rows {
	return rowsOf(collations, named(r, "collation", func(b builtIn) (catalog.ID, string) { return CatalogSchema, b.name }))
}

func (r *Reader) schemata() rows {
	shown := kept(r.schemas(), func(id catalog.ID) bool {
		held, _ := r.held(r.role, id, securables["schema"])
		return held != 0 || r.Catalog.Owns(r.role, id)
	})
	return rowsOf(shown, columns[catalog.ID]{
		"catalog_name": constant[catalog.ID](text(r.Database)),
		"schema_name":  func(id catalog.ID) value { return text(r.schemaName(id)) },
		"schema_owner": func(id catalog.ID) value { return text(r.roleName(r.Catalog.OwnerOf(id))) },
	})
}

func (r *Reader) tables() rows {
	return rowsOf(r.shownClasses(catalog.TableClass.Privileges(), tableKind, viewKind), named(r, "table", (*class).path), columns[*class]{
		"table_type": func(c *class) value {
			return text(either(r.isTemporary(c), "LOCAL TEMPORARY", either(c.kind == viewKind, "VIEW", "BASE TABLE")))
		},
		"is_insertable_into": func(c *class) value { return yesOrNo(c.isUserTable()) },
	})
}

func (r *Reader) views() rows {
	return rowsOf(r.shownClasses(catalog.TableClass.Privileges(), viewKind), named(r, "table", (*class).path), columns[*class]{
		"view_definition": func(c *class) value { return only(r.owns(c), optional(r.viewDefinition(c, false))) },
	})
}

func (r *Reader) viewTableUsage() rows {
	type usage struct{ view, read *class }
	var all []usage
	for _, view := range kept(r.userViews(), func(c *class) bool { return c.kind == viewKind }) {
		for _, read := range mapped(view.view.Reads(), r.class) {
			if read != nil && read.sequence == nil && r.owns(read) {
				all = append(all, usage{view, read})
			}
		}
	}
	return rowsOf(all,
		named(r, "view", func(u usage) (catalog.ID, string) { return u.view.path() }),
		named(r, "table", func(u usage) (catalog.ID, string) { return u.read.path() }))
}

func (r *Reader) columns() rows {
	typeOf := func(a attribute) types.Type { return a.column().Type }
	identity := func(show func(*catalog.Counter) string) func(attribute) value {
		return func(a attribute) value {
			if counter := a.identity(); counter != nil {
				return text(show(counter))
			}
			return null
		}
	}
	return rowsOf(attributesOf(r.shownClasses(columnPrivileges, tableKind, viewKind)), named(r, "table", attribute.path), typeColumns(typeOf), columns[attribute]{
		"column_name":      func(a attribute) value { return text(a.column().Name) },
		"ordinal_position": func(a attribute) value { return number(a.number) },
		"column_default": func(a attribute) value {
			if !a.hasDefault() {
				return null
			}
			return text(r.defaultOf(a))
		},
		"is_nullable":    func(a attribute) value { return yesOrNo(!a.isNotNull()) },
		"udt_catalog":    constant[attribute](text(r.Database)),
		"udt_name":       func(a attribute) value { return text(pgtype.Of(typeOf(a)).Name) },
		"dtd_identifier": func(a attribute) value { return text(strconv.Itoa(a.number)) },
		"is_identity":    func(a attribute) value { return yesOrNo(a.identity() != nil) },
		"identity_generation": identity(func(c *catalog.Counter) string {
			return either(c.Kind == catalog.IdentityAlways, "ALWAYS", "BY DEFAULT")
		}),
		"identity_start":     identity(func(c *catalog.Counter) string { return decimal(c.Start) }),
		"identity_increment": identity(func(c *catalog.Counter) string { return decimal(c.Step) }),
		"identity_maximum":   identity(func(c *catalog.Counter) string { return decimal(c.Max) }),
		"identity_minimum":   identity(func(c *catalog.Counter) string { return decimal(c.Min) }),
		"identity_cycle":     func(a attribute) value { return yesOrNo(a.identity() != nil && a.identity().Cycle) },
		"is_updatable":       func(a attribute) value { return yesOrNo(a.isUserTable()) },
	})
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// dataType is a type's name in information_schema.
func dataType(oid uint32) value {
	t := pgtype.ByOID(oid)
	return text(either(t.Element != 0 && t.Length == pgtype.VariableLength, "ARRAY", pgtype.Name(oid)))
}

var binaryDigits = map[types.Kind]int{types.TinyInt: 16, types.SmallInt: 16, types.Int: 32, types.BigInt: 64, types.Real: 24, types.Double: 53}

func typeColumns[T any](typeOf func(T) types.Type) columns[T] {
	const mostBytesPerCharacter, mostTextBytes = 4, 1 << 30
	isString := func(t types.Type) bool { return t.IsText() && t.Kind != types.Name }
	ofType := columns[types.Type]{
		"data_type":                func(t types.Type) value { return dataType(pgtype.OID(t)) },
		"character_maximum_length": func(t types.Type) value { return only(isString(t) && t.Length > 0, number(t.Length)) },
		"character_octet_length": func(t types.Type) value {
			return only(isString(t), number(either(t.Length > 0, mostBytesPerCharacter*t.Length, mostTextBytes)))
		},
		"numeric_precision": func(t types.Type) value {
			return either(t.Kind == types.Decimal, number(t.Precision), only(binaryDigits[t.Kind] > 0, number(binaryDigits[t.Kind])))
		},
		"numeric_precision_radix": func(t types.Type) value { return only(t.IsNumber(), number(either(binaryDigits[t.Kind] > 0, 2, 10))) },
		"numeric_scale": func(t types.Type) value {
			return only(t.Kind == types.Decimal || t.IsInteger() && t.Kind != types.LargeInt, number(t.Scale))
		},
		"datetime_precision": func(t types.Type) value { return only(t.IsTemporal(), number(t.Precision)) },
	}
	all := columns[T]{}
	for name, compute := range ofType {
		all[name] = func(item T) value { return compute(typeOf(item)) }
	}
	return all
}

func (r *Reader) sequences() rows {
	shown := kept(r.shownClasses(catalog.SequenceClass.Privileges(), sequenceKind), func(c *class) bool {
		return !r.Catalog.CounterOf(c.sequence).IsIdentity()
	})
	return rowsOf(shown, named(r, "sequence", (*class).path), columns[*class]{
		"data_type":         func(c *class) value { return dataType(pgtype.OID(c.sequence.Type)) },
		"numeric_precision": func(c *class) value { return number(binaryDigits[c.sequence.Type.Kind]) },
		"start_value":       func(c *class) value { return text(decimal(c.sequence.Start)) },
		"minimum_value":     func(c *class) value { return text(decimal(c.sequence.Min)) },
		"maximum_value":     func(c *class) value { return text(decimal(c.sequence.Max)) },
		"increment":         func(c *class) value { return text(decimal(c.sequence.Step)) },
		"cycle_option":      func(c *class) value { return yesOrNo(c.sequence.Cycle) },
	})
}

func (f *function) specificPath() (catalog.ID, string) {
	return CatalogSchema, f.Name + "_" + decimal(int64(f.oid))
}

func (r *Reader) routines() rows {
	path := func(f *function) (catalog.ID, string) { return CatalogSchema, f.Name }
	result := func(f *function) (catalog.ID, string) { return CatalogSchema, pgtype.ByOID(f.ResultOID).Name }
	return rowsOf(procedures(), named(r, "specific", (*function).specificPath), named(r, "routine", path), named(r, "type_udt", result), columns[*function]{
		"routine_type":     func(f *function) value { return only(f.Class == "function" || f.Class == "set", text("FUNCTION")) },
		"data_type":        func(f *function) value { return dataType(f.ResultOID) },
		"is_deterministic": constant[*function](yesOrNo(false)),
		"is_null_call":     func(f *function) value { return yesOrNo(f.Strict) },
	})
}

func (r *Reader) parameters() rows {
	type parameter struct {
		*function
		position int
	}
	var all []parameter
	for _, f := range procedures() {
		for i := range f.ParamOIDs {
			all = append(all, parameter{f, i})
		}
	}
	udt := func(p parameter) (catalog.ID, string) {
		return CatalogSchema, pgtype.ByOID(p.ParamOIDs[p.position]).Name
	}
	return rowsOf(all, named(r, "specific", parameter.specificPath), named(r, "udt", udt), columns[parameter]{
		"ordinal_position": func(p parameter) value { return number(p.position + 1) },
		"data_type":        func(p parameter) value { return dataType(p.ParamOIDs[p.position]) },
		"parameter_name": func(p parameter) value {
			if p.ParamNames == nil {
				return null
			}
			return text(p.ParamNames[p.position])
		},
	})
}
