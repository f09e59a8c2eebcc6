package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/segment"
	"github.com/troupe-db/troupe/storage/variant"
)

// Readers and writers come with any version of a table, committed or not, and columns are matched by id.
// A history's own table is committed and no older than any of its rowsets, so flushes and merges go by that.

// Table returns the definition that the history goes by.
func (h *History) Table() *catalog.Table { return h.table }

// IsEmpty reports whether the tablet has never been written.
func (h *History) IsEmpty() bool { return h.revision == 0 }

// Learn takes a committed definition, unless it is older. No round may be outstanding.
func (h *History) Learn(table *catalog.Table) {
	if table.Version >= h.table.Version {
		h.table = table
	}
}

func columnsChanged(table *catalog.Table) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: the columns of relation %q were changed by another transaction", table.Name)
}

// CheckReader refuses a definition that is older than a view's rows, if it would misread some columns of those.
func (h *History) CheckReader(v *View, table *catalog.Table, columns []int, conditions []filter.Condition) error {
	if table.Version >= h.table.Version || !slices.ContainsFunc(v.rowsets, func(e *entry) bool { return e.SchemaVersion > table.Version }) {
		return nil
	}
	columns = slices.Clone(columns)
	for i := range conditions {
		columns = append(columns, conditions[i].Columns()...)
	}
	for _, position := range columns {
		if position >= len(table.Columns) {
			continue
		}
		if table.Columns[position].Path != nil {
			position = table.Position(table.Columns[position].ID)
		}
		if was, at := &table.Columns[position], h.table.Find(table.Columns[position].ID, position); at < 0 || h.table.Columns[at].Type != was.Type {
			return columnsChanged(table)
		}
	}
	return nil
}

// disagree reports whether two definitions give one id to different columns. At most one of them can commit.
func disagree(a, b *catalog.Table) bool {
	if a == b {
		return false
	}
	for i := range a.Columns {
		if at := b.Find(a.Columns[i].ID, i); at >= 0 && !a.Columns[i].IsVersionOf(&b.Columns[at]) {
			return true
		}
	}
	return false
}

// covering is Table.Covering for all the columns of another version.
func covering(table, other *catalog.Table) *catalog.Table {
	if table == other {
		return table
	}
	return table.Covering(other.Columns)
}

// storedIn returns the history's table with the dropped columns that a small write has. An old snapshot or a delete predicate may read them.
func (h *History) storedIn(inline []byte) *catalog.Table {
	if len(h.table.Dropped) == 0 {
		return h.table
	}
	stored := segment.InlineColumns(inline)
	return h.table.Covering(slices.DeleteFunc(slices.Clone(h.table.Dropped), func(c catalog.Column) bool { return !stored.Has(c.ID) }))
}

// toRewrite returns the table by which some rows are written anew: it keeps the dropped columns that later delete predicates test.
func (h *History) toRewrite(last *entry) *catalog.Table {
	table := h.table
	for _, e := range h.liveFiles {
		if e.predicate != nil && e.Start > last.End {
			table = table.Covering(e.predicate.columns())
		}
	}
	return table
}

// column returns the span's values, from one row to another, of the column at a position of any version of its table.
func (s *span) column(table *catalog.Table, position, from, to int) *vector.Vector {
	if table == s.table {
		return s.rows.Columns[position].Slice(from, to)
	}
	wanted := &table.Columns[position]
	if wanted.Path != nil {
		return variant.Extract(wanted, s.column(table, table.Position(wanted.ID), from, to))
	}
	at := s.table.Find(wanted.ID, position)
	if at < 0 || !wanted.IsVersionOf(&s.table.Columns[at]) {
		return segment.MissingValues(wanted, to-from)
	}
	values := s.rows.Columns[at].Slice(from, to)
	values.Type = wanted.StoredType()
	return values
}

// project returns all the span's rows with some columns of a table.
func (s *span) project(table *catalog.Table, positions []int) *vector.Batch {
	if table == s.table {
		return s.rows.Project(positions)
	}
	rows := &vector.Batch{Len: s.rows.Len, Columns: make([]*vector.Vector, len(positions))}
	for i, position := range positions {
		rows.Columns[i] = s.column(table, position, 0, rows.Len)
	}
	return rows
}
