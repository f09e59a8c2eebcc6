package pgcatalog

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/types"
)

// attribute is a column of a relation, and a row of pg_attribute.
type attribute struct {
	*class
	// number counts from 1.
	number int
}

func attributesOf(classes []*class) []attribute {
	count := 0
	for _, c := range classes {
		count += c.width()
	}
	all := make([]attribute, 0, count)
	for _, c := range classes {
		for i := range c.width() {
			all = append(all, attribute{c, i + 1})
		}
	}
	return all
}

// column returns nil for an index's expression, and for its other keys the table's column.
func (a attribute) column() *catalog.Column {
	if a.index == nil {
		return &a.columns[a.number-1]
	}
	if id := a.key().Column; id != 0 {
		return &a.table.Columns[a.table.Position(id)]
	}
	return nil
}

func (r *Reader) nameOf(a attribute) string {
	if column := a.column(); column != nil {
		return column.Name
	}
	return labelOf(r.Expr(a.table, a.key().Expr))
}

func (r *Reader) typeOf(a attribute) types.Type {
	if column := a.column(); column != nil {
		return column.Type
	}
	return r.TypeOf(a.table, r.Expr(a.table, a.key().Expr))
}

func (a attribute) hasDefault() bool { return a.isUserTable() && hasDefault(a.column()) }

func hasDefault(column *catalog.Column) bool {
	return !column.Default.IsZero() || column.Counter != nil && !column.Counter.IsIdentity()
}

func (a attribute) isNotNull() bool { return a.index == nil && a.column().NotNull }

// identity returns nil unless the column is GENERATED AS IDENTITY.
func (a attribute) identity() *catalog.Counter {
	if a.isUserTable() && a.column().Counter.IsIdentity() {
		return a.column().Counter
	}
	return nil
}

func (r *Reader) pgAttribute() rows {
	pgType := func(a attribute) *pgtype.Type { return pgtype.Of(r.typeOf(a)) }
	return rowsOf(attributesOf(r.classes()), columns[attribute]{
		"attrelid":     func(a attribute) value { return number(a.oid) },
		"attname":      func(a attribute) value { return text(r.nameOf(a)) },
		"atttypid":     func(a attribute) value { return number(pgtype.OID(r.typeOf(a))) },
		"attlen":       func(a attribute) value { return number(pgtype.Length(r.typeOf(a))) },
		"attnum":       func(a attribute) value { return number(a.number) },
		"atttypmod":    func(a attribute) value { return number(pgtype.Modifier(r.typeOf(a))) },
		"attndims":     func(a attribute) value { return number(either(r.typeOf(a).Kind == types.Array, 1, 0)) },
		"attbyval":     func(a attribute) value { return boolean(pgType(a).IsByValue()) },
		"attalign":     func(a attribute) value { return char(pgType(a).Align) },
		"attstorage":   func(a attribute) value { return char(pgType(a).Storage) },
		"attcollation": func(a attribute) value { return number(pgType(a).Collation) },
		"attnotnull":   func(a attribute) value { return boolean(a.isNotNull()) },
		"atthasdef":    func(a attribute) value { return boolean(a.hasDefault()) },
		"attidentity": func(a attribute) value {
			if counter := a.identity(); counter != nil {
				return text(either(counter.Kind == catalog.IdentityAlways, "a", "d"))
			}
			return text("")
		},
	})
}

func (r *Reader) defaults() []attribute {
	return kept(attributesOf(r.userTables()), attribute.hasDefault)
}

func (r *Reader) pgAttrdef() rows {
	return rowsOf(r.defaults(), columns[attribute]{
		"oid":     func(a attribute) value { return number(r.oidOf(a.part(pgAttrdef))) },
		"adrelid": func(a attribute) value { return number(a.oid) },
		"adnum":   func(a attribute) value { return number(a.number) },
		"adbin":   func(a attribute) value { return text(r.defaultOf(a)) },
	})
}
