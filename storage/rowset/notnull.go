package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// A column becomes NOT NULL with no claim. Its statement scans a snapshot, and rounds test the rest: as it commits the rows
// that came since, and afterwards each write that was bound before. Zone maps mostly spare them any reading.

// untested returns the rows that a write of the round must show to have no NULL in some columns of the round's table.
func (r *Round) untested(w Write) (pieces []piece, columns []int) {
	if w.Table == nil || w.Table.Proved >= r.table.Proved {
		return nil, nil
	}
	for i := range r.table.Columns {
		if c := &r.table.Columns[i]; c.NotNull && c.Proved > w.Table.Proved {
			columns = append(columns, i)
		}
	}
	if h := r.history; w.ScannedAt != 0 {
		scanned := h.versionAt(w.ScannedAt)
		return h.pieces(slices.DeleteFunc(h.livePath(), func(e *entry) bool { return e.End <= scanned }), h.version), columns
	}
	for _, seg := range w.Segments {
		pieces = append(pieces, piece{file: seg})
	}
	return pieces, columns
}

// refuseNulls fails if a column is NULL in a row of the pieces, which may be one small write.
func (r *Round) refuseNulls(pieces []piece, column int) task {
	table := r.table
	spec := segment.Spec{Table: table, Conditions: []filter.Condition{{Column: column, Test: filter.IsNull}}}
	if table.Model == catalog.Unique {
		spec.Conditions = append(spec.Conditions, filter.Condition{Column: table.Position(catalog.DeleteSignID), Test: filter.IsNull})
	}
	var scan *directScan
	var source vector.Source
	part := 0
	return func() (done bool, err error) {
		if scan == nil {
			if pieces, err = decoded(table, pieces); err != nil {
				return false, err
			}
			scan = newDirectScan(&View{store: r.store, pieces: pieces}, spec)
		}
		if source == nil {
			source, part = scan.Open(part), part+1
		}
		batch, err := source.Next()
		if batch != nil && batch.Rows() == 0 {
			return false, nil
		}
		source.Close()
		if source = nil; batch != nil {
			err = sqlerr.New(sqlerr.SerializationFailure, "a NULL was written to column %q of relation %q while it was made NOT NULL", table.Columns[column].Name, table.Name).
				WithHint("Run the statement again.")
		}
		return part == scan.Parts(), err
	}
}

// decoded returns a small write as a span, and any other pieces as they are.
func decoded(table *catalog.Table, pieces []piece) ([]piece, error) {
	small := pieces[0].file
	if !meta.IsSmall([]meta.Segment{small}) {
		return pieces, nil
	}
	rows, err := segment.DecodeInline(table, small.Inline)
	if err != nil {
		return nil, err
	}
	t := newTail(table)
	t.add(small, rows)
	return []piece{{span: t.span(0, int32(rows.Len), 0)}}, nil
}
