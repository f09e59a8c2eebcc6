package rowset

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/segment"
)

// Tallier describes a view's rows in short steps. Rows that a read would merge count apart, and so do delete signs.
type Tallier struct {
	// Tally is whole once Step reports the end.
	Tally stats.Tally

	store   *Store
	table   *catalog.Table
	columns []int
	// pieces are those that are left, and column is the next to tally of the first.
	pieces []piece
	column int
	// counting, unless nil, yields the rows of a piece that delete predicates have spared.
	counting vector.Source
}

// Tallier starts on the columns at some positions.
func (v *View) Tallier(table *catalog.Table, columns []int) *Tallier {
	t := &Tallier{store: v.store, table: table, columns: columns, pieces: v.pieces}
	for _, e := range v.rowsets {
		for _, s := range e.Segments {
			t.Tally.StoredRows, t.Tally.Bytes = t.Tally.StoredRows+int64(s.Rows), t.Tally.Bytes+s.Bytes
		}
	}
	if len(v.pieces) > 0 {
		t.Tally.Columns = make([]stats.ColumnTally, len(columns))
	}
	return t
}

// Step does a little of the work. It is not called again after the end or an error.
func (t *Tallier) Step() (done bool, err error) {
	switch {
	case t.counting != nil:
		return false, t.count()
	case len(t.pieces) == 0:
		return true, nil
	case t.column < len(t.columns):
		t.column++
		return false, t.tallyColumn(&t.pieces[0], t.columns[t.column-1], &t.Tally.Columns[t.column-1])
	}
	switch p, spec := &t.pieces[0], (segment.Spec{Table: t.table}); {
	case p.span != nil:
		t.counting = newSpanSource(p, spec)
	case len(p.predicates) > 0:
		t.counting = t.store.reader(p.file).Scan(p.narrow(spec), 0, p.file.Rows, p.dead.rows())
	default:
		t.Tally.LiveRows += max(int64(p.file.Rows)-int64(p.dead.roughCount()), 0)
	}
	t.pieces, t.column = t.pieces[1:], 0
	return false, nil
}

func (t *Tallier) count() error {
	const batchesPerStep = 16
	for range batchesPerStep {
		batch, err := t.counting.Next()
		if batch == nil {
			t.counting.Close()
			t.counting = nil
			return err
		}
		t.Tally.LiveRows += int64(batch.Rows())
	}
	return nil
}

func (t *Tallier) tallyColumn(p *piece, position int, into *stats.ColumnTally) error {
	if p.span == nil {
		return t.store.reader(p.file).Tally(&t.table.Columns[position], into)
	}
	live := vector.New(t.table.Columns[position].StoredType())
	if live.AppendRows(p.span.column(t.table, position, 0, p.span.rows.Len), p.span.liveRows()); live.Len() > 0 {
		found := stats.ColumnTally{Rows: int64(live.Len()), Nulls: int64(live.CountNulls()), Zone: index.ZoneOf(live)}
		found.Sketch.Add(live)
		into.Add(live.Type, &found)
	}
	return nil
}
