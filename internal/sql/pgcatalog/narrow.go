package pgcatalog

import (
	"slices"
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
)

// narrowing has the columns that hold the oid or the name of the relation that a row comes from, or of that index's table.
// They serve as PostgreSQL's indexes do: a query about one table does not list the others.
var narrowing = map[string][]string{
	"pg_class": {"oid", "relname"}, "pg_attribute": {"attrelid"}, "pg_attrdef": {"adrelid"}, "pg_constraint": {"conrelid"},
	"pg_index": {"indexrelid", "indrelid"}, "pg_rewrite": {"ev_class"}, "pg_sequence": {"seqrelid"},
	"pg_tables": {"tablename"}, "pg_views": {"viewname"}, "pg_indexes": {"tablename", "indexname"},
	"pg_stat_user_tables": {"relid", "relname"}, "pg_stat_all_tables": {"relid", "relname"},
	"tables": {"table_name"}, "views": {"table_name"}, "columns": {"table_name"}, "table_constraints": {"table_name"},
	"key_column_usage": {"table_name"}, "table_privileges": {"table_name"}, "role_table_grants": {"table_name"},
}

// mostNarrowingValues bounds the lookups of names, each of which is made in every schema.
const mostNarrowingValues = 100

func (t table) Narrowed(position int, values []value) plan.VirtualTable {
	if len(values) > mostNarrowingValues || position >= len(t.Columns) {
		return t
	}
	// A row's kind, such as its contype, costs less than its other columns.
	if column := t.Columns[position]; column.Type.Kind == types.InternalChar {
		t.kindColumn, t.kinds = column.Name, values
	}
	if t.isNarrow || !slices.Contains(narrowing[t.Name], t.Columns[position].Name) {
		return t
	}
	var ids []catalog.ID
	for _, v := range values {
		if t.Columns[position].Type.IsText() {
			ids = append(ids, t.reader.relationsNamed(v.Text)...)
		} else {
			ids = append(ids, catalog.ID(v.Int.Low))
		}
	}
	t.reader, t.isNarrow = t.reader.narrowedTo(ids), true
	return t
}

func (r *Reader) relationsNamed(name string) (ids []catalog.ID) {
	for _, schema := range r.schemas() {
		if system := Named(schema, name); system != nil {
			ids = append(ids, system.OID)
		} else if id := r.Catalog.Named(schema, name); id != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// narrowedTo returns a reader that lists only some relations and their indexes. Its oids are still those of the whole.
func (r *Reader) narrowedTo(ids []catalog.ID) *Reader {
	for _, id := range ids {
		if table := r.Catalog.TableByID(id); table != nil {
			ids = append(append(ids, table.KeyObjects.Index), mapped(table.Indexes, func(index catalog.Index) catalog.ID { return index.ID })...)
		}
	}
	slices.Sort(ids)
	classes, narrow := r.classesAmong(slices.Compact(ids)), *r
	narrow.classes, narrow.constraints = func() []*class { return classes }, sync.OnceValue(narrow.listConstraints)
	narrow.listed = map[*Relation]rows{}
	return &narrow
}

// where keeps the rows in which a column, if it is a computed one, has one of some values.
func (all rows) where(column string, values []value) rows {
	valueAt := all.columns[column]
	if valueAt == nil {
		return all
	}
	var positions []int
	for row := range all.count {
		if slices.Contains(values, valueAt(row)) {
			positions = append(positions, row)
		}
	}
	return rowsOf(positions, all.columns)
}
