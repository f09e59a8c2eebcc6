package pgcatalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
)

// relkind is a sort of relation, by PostgreSQL's letter.
type relkind = byte

const (
	tableKind        relkind = 'r'
	viewKind         relkind = 'v'
	indexKind        relkind = 'i'
	sequenceKind     relkind = 'S'
	materializedKind relkind = 'm'
)

// class is a relation of any kind, and a row of pg_class.
type class struct {
	oid, schema   catalog.ID
	name, comment string
	kind          relkind
	// columns is nil for an index.
	columns []catalog.Column

	// table is also that of an index.
	table    *catalog.Table
	index    *catalog.Index
	view     *catalog.View
	sequence *catalog.Sequence
	system   *Relation
}

func systemClass(r *Relation) *class {
	return &class{oid: r.OID, schema: r.Schema, name: r.Name, kind: either(r.IsView, viewKind, tableKind), columns: r.Columns, system: r}
}

// class returns nil unless there is such a relation in the current database, or among the connection's temporary ones.
func (r *Reader) class(oid catalog.ID) *class {
	var c *class
	if t := r.Catalog.TableByID(oid); t != nil {
		c = &class{schema: t.Schema, name: t.Name, comment: t.Comment, kind: tableKind, columns: t.Visible(), table: t}
		if t.View != nil {
			c.kind, c.view = materializedKind, t.Definition()
		}
	} else if t := r.Catalog.IndexedTable(oid); t != nil {
		index := indexOf(t, oid)
		c = &class{schema: t.Schema, name: index.Name, comment: index.Comment, kind: indexKind, table: t, index: index}
	} else if v := r.Catalog.ViewByID(oid); v != nil {
		c = &class{schema: v.Schema, name: v.Name, comment: v.Comment, kind: either(v.Base != 0, materializedKind, viewKind), columns: v.Columns, view: v}
	} else if s := r.Catalog.SequenceByID(oid); s != nil {
		c = &class{schema: s.Schema, name: s.Name, comment: s.Comment, kind: sequenceKind, columns: catalog.SequenceColumns, sequence: s}
	} else if system := ByOID(oid); system != nil {
		return systemClass(system)
	}
	if c == nil || !r.hasSchema(c.schema) {
		return nil
	}
	c.oid = oid
	return c
}

func (r *Reader) listClasses() []*class {
	return append(r.classesAmong(r.Catalog.Relations()), mapped(relations().all, systemClass)...)
}

func (r *Reader) classesAmong(ids []catalog.ID) []*class {
	return slices.DeleteFunc(mapped(ids, r.class), func(c *class) bool { return c == nil })
}

func (r *Reader) classesOf(kinds ...relkind) []*class {
	return kept(r.classes(), func(c *class) bool { return slices.Contains(kinds, c.kind) })
}

// userTables leaves out the catalogs themselves.
func (r *Reader) userTables() []*class { return kept(r.classes(), (*class).isUserTable) }

func (c *class) isUserTable() bool { return c.kind == tableKind && c.table != nil }

// isStored is also true of an asynchronous view.
func (c *class) isStored() bool { return c.table != nil && c.index == nil }

func (c *class) isSynchronous() bool { return c.view != nil && c.view.Base != 0 }

func (c *class) isPopulated() bool {
	return !c.isStored() || c.table.View == nil || c.table.View.Built.Populated
}

func (c *class) hasIndex() bool {
	return c.isStored() && (c.table.PrimaryKey != "" || len(c.table.Indexes) > 0)
}

func (c *class) width() int {
	if c.index != nil {
		return len(c.index.Keys) + len(c.index.Include)
	}
	return len(c.columns)
}

func (r *Reader) isTemporary(c *class) bool {
	return c.system == nil && r.Catalog.SchemaByID(c.schema).Owner != 0
}

func (r *Reader) pgClass() rows {
	return rowsOf(r.classes(), columns[*class]{
		"oid":          func(c *class) value { return number(c.oid) },
		"relname":      func(c *class) value { return text(c.name) },
		"relnamespace": func(c *class) value { return number(c.schema) },
		"relowner":     func(c *class) value { return number(r.Catalog.OwnerOf(c.oid)) },
		"relam":        func(c *class) value { return number(c.accessMethod()) },
		"relfilenode":  func(c *class) value { return number(either(c.kind == viewKind || c.system != nil, 0, c.oid)) },
		"relpages":     func(c *class) value { return number((r.sizeOf(c).Bytes + pageBytes - 1) / pageBytes) },
		"reltuples": func(c *class) value {
			return types.FloatValue(either(c.isStored(), float64(float32(r.sizeOf(c).Rows)), -1))
		},
		"relhasindex":    func(c *class) value { return boolean(c.hasIndex()) },
		"relisshared":    func(c *class) value { return boolean(c.system != nil && c.system.isShared) },
		"relpersistence": func(c *class) value { return text(either(r.isTemporary(c), "t", "p")) },
		"relkind":        func(c *class) value { return char(c.kind) },
		"relnatts":       func(c *class) value { return number(c.width()) },
		"relchecks": func(c *class) value {
			if !c.isUserTable() {
				return number(0)
			}
			return number(len(c.table.Checks))
		},
		"relispopulated": func(c *class) value { return boolean(c.isPopulated()) },
		"reloptions": func(c *class) value {
			return only(c.isSynchronous(), array(types.Text, []string{catalog.SynchronousProperty + "=true"}, text))
		},
		"relhasrules":  func(c *class) value { return boolean(c.view != nil) },
		"relreplident": func(c *class) value { return text(either(c.isUserTable() || c.kind == materializedKind, "d", "n")) },
		"relacl":       func(c *class) value { return r.acl(c.oid) },
	})
}

func (r *Reader) pgTables() rows {
	return rowsOf(r.classesOf(tableKind), r.listingColumns("tablename", "tableowner"), columns[*class]{
		"hasindexes": func(c *class) value { return boolean(c.hasIndex()) },
	})
}

func (r *Reader) pgViews() rows {
	return rowsOf(r.classesOf(viewKind), r.listingColumns("viewname", "viewowner"), columns[*class]{
		"definition": func(c *class) value { return optional(r.viewDefinition(c, false)) },
	})
}

func (r *Reader) pgMatviews() rows {
	return rowsOf(r.classesOf(materializedKind), r.listingColumns("matviewname", "matviewowner"), columns[*class]{
		"hasindexes":  func(c *class) value { return boolean(c.hasIndex()) },
		"ispopulated": func(c *class) value { return boolean(c.isPopulated()) },
		"definition":  func(c *class) value { return optional(r.viewDefinition(c, false)) },
	})
}

// listingColumns are those that begin pg_tables and its kin.
func (r *Reader) listingColumns(name, owner string) columns[*class] {
	return columns[*class]{
		"schemaname": func(c *class) value { return text(r.schemaName(c.schema)) },
		name:         func(c *class) value { return text(c.name) },
		owner:        func(c *class) value { return text(r.roleName(r.Catalog.OwnerOf(c.oid))) },
	}
}

func (r *Reader) userViews() []*class {
	return kept(r.classes(), func(c *class) bool { return c.view != nil })
}

func (r *Reader) pgRewrite() rows {
	return rowsOf(r.userViews(), columns[*class]{
		"oid":       func(c *class) value { return number(r.oidOf(part{pgRewrite, c.oid, 0})) },
		"ev_class":  func(c *class) value { return number(c.oid) },
		"ev_action": func(c *class) value { return text(r.viewDefinition(c, false)) },
	})
}
