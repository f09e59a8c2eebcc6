package pgcatalog

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// indexOf also makes the one that PostgreSQL has for a primary key.
func indexOf(table *catalog.Table, id catalog.ID) *catalog.Index {
	if id != table.KeyObjects.Index {
		return &table.Indexes[slices.IndexFunc(table.Indexes, func(index catalog.Index) bool { return index.ID == id })]
	}
	return &catalog.Index{
		ID: id, Name: table.PrimaryKey, Comment: table.KeyObjects.IndexComment, Unique: true, Method: "btree",
		Keys: mapped(table.Key, func(position int) catalog.IndexKey { return catalog.IndexKey{Column: table.Columns[position].ID} }),
	}
}

func (c *class) isPrimary() bool { return c.oid == c.table.KeyObjects.Index }

func (c *class) accessMethod() catalog.ID {
	if c.index != nil {
		return oidAmong(accessMethods, c.index.Method)
	}
	return either(c.kind == tableKind || c.kind == materializedKind, heapMethod, 0)
}

// key takes an attribute of an index. The included columns follow its keys.
func (a attribute) key() catalog.IndexKey {
	if keys := a.index.Keys; a.number > len(keys) {
		return catalog.IndexKey{Column: a.index.Include[a.number-1-len(keys)]}
	}
	return a.index.Keys[a.number-1]
}

// tableColumn returns the number in its table of an index's column, or 0 for an expression.
func (a attribute) tableColumn() int { return a.table.Position(a.key().Column) + 1 }

func (c *class) attributes() []attribute { return attributesOf([]*class{c}) }

func (c *class) keys() []attribute { return c.attributes()[:len(c.index.Keys)] }

// labelOf returns what an index calls a key that is an expression.
func labelOf(sql string) string {
	if e, _ := parse.ParseExpr(sql); e != nil {
		if call, isCall := e.(*parse.Call); isCall {
			return call.Name
		}
	}
	return "expr"
}

func (r *Reader) pgIndex() rows {
	perKey := func(of func(attribute) int) func(*class) value {
		return func(c *class) value { return types.VectorValue(mapped(c.keys(), of)) }
	}
	return rowsOf(r.classesOf(indexKind), columns[*class]{
		"indexrelid":   func(c *class) value { return number(c.oid) },
		"indrelid":     func(c *class) value { return number(c.table.ID) },
		"indnatts":     func(c *class) value { return number(c.width()) },
		"indnkeyatts":  func(c *class) value { return number(len(c.index.Keys)) },
		"indisunique":  func(c *class) value { return boolean(c.index.Unique) },
		"indisprimary": func(c *class) value { return boolean(c.isPrimary()) },
		"indkey":       func(c *class) value { return types.VectorValue(mapped(c.attributes(), attribute.tableColumn)) },
		"indcollation": perKey(func(a attribute) int { return int(pgtype.Of(r.typeOf(a)).Collation) }),
		"indclass":     perKey(func(a attribute) int { return int(r.operatorClassOf(a).oid()) }),
		"indoption":    perKey(func(a attribute) int { return either(a.key().Descending, 1, 0) | either(a.key().NullsFirst, 2, 0) }),
		"indexprs":     func(c *class) value { return optional(r.indexExpressions(c)) },
		"indpred":      func(c *class) value { return optional(r.expression(c.table, c.index.Where, false)) },
	})
}

func (r *Reader) pgIndexes() rows {
	return rowsOf(r.classesOf(indexKind), columns[*class]{
		"schemaname": func(c *class) value { return text(r.schemaName(c.schema)) },
		"tablename":  func(c *class) value { return text(c.table.Name) },
		"indexname":  func(c *class) value { return text(c.name) },
		"indexdef":   func(c *class) value { return text(r.indexDefinition(c, false)) },
	})
}

func (r *Reader) pgStatIndexes() rows {
	return rowsOf(r.classesOf(indexKind), columns[*class]{
		"relid":        func(c *class) value { return number(c.table.ID) },
		"indexrelid":   func(c *class) value { return number(c.oid) },
		"schemaname":   func(c *class) value { return text(r.schemaName(c.schema)) },
		"relname":      func(c *class) value { return text(c.table.Name) },
		"indexrelname": func(c *class) value { return text(c.name) },
	})
}

// operatorClass is a row of pg_opclass, which has only those that some index uses.
type operatorClass struct {
	method, name string
	input        uint32
	isDefault    bool
}

func (o operatorClass) oid() catalog.ID {
	return derivedOID(uint64(crc32.ChecksumIEEE([]byte(o.method + " " + o.name))))
}

func (r *Reader) operatorClassOf(key attribute) operatorClass {
	input, method := pgtype.Of(r.typeOf(key)), key.index.Method
	prefix := input.Name
	switch input.Kind {
	case types.Varchar:
		input, prefix = pgtype.ByName("text"), "text"
	case types.Array:
		input, prefix = pgtype.ByName("anyarray"), "array"
	}
	usual := prefix + either(method == "brin", "_minmax_ops", "_ops")
	name := cmp.Or(key.key().Class, usual)
	return operatorClass{method, name, input.OID, name == usual}
}

func (r *Reader) pgOpclass() rows {
	var used []operatorClass
	for _, c := range r.classesOf(indexKind) {
		for _, key := range c.keys() {
			class := r.operatorClassOf(key)
			if !slices.ContainsFunc(used, func(o operatorClass) bool { return o.method == class.method && o.name == class.name }) {
				used = append(used, class)
			}
		}
	}
	return rowsOf(used, columns[operatorClass]{
		"oid":        func(o operatorClass) value { return number(o.oid()) },
		"opcmethod":  func(o operatorClass) value { return number(oidAmong(accessMethods, o.method)) },
		"opcname":    func(o operatorClass) value { return text(o.name) },
		"opcintype":  func(o operatorClass) value { return number(o.input) },
		"opcdefault": func(o operatorClass) value { return boolean(o.isDefault) },
	})
}
