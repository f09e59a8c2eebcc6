package rowset

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// subject is some of a write's own rows: a page of a file's, or all of a small write's.
type subject struct {
	segment meta.Segment
	// keys are those of the rows from first on.
	first uint32
	keys  *keys.Block
	// rows is set for a small write.
	rows *vector.Batch
}

// read returns columns of the subject's rows with the given keys, which ascend.
func (s *Search) read(own subject, columns []int, wanted []int32) (*vector.Batch, error) {
	if own.rows != nil {
		all := own.rows.Project(columns)
		rows := vector.NewBatch(all.Types())
		rows.AppendRows(all, wanted)
		return rows, nil
	}
	rows := make([]uint32, len(wanted))
	for i, key := range wanted {
		rows[i] = own.first + uint32(key)
	}
	return s.store.take(s.table, own.segment, columns, rows)
}

func keysOf(hits []hit) []int32 {
	wanted := make([]int32, len(hits))
	for i, h := range hits {
		wanted[i] = h.key
	}
	return wanted
}

// judge decides between the subject's rows and the older ones of their keys,
// and marks the loser of each pair. It returns the hits whose older row lost.
func (s *Search) judge(own subject, older *finder, hits []hit) (beaten []hit, err error) {
	var columns []int
	if len(hits) > 0 {
		columns = s.decisiveColumns()
	}
	if columns == nil {
		older.mark(hits, s.next.losers)
		return hits, nil
	}
	sortByKey(hits)
	theirs, err := older.fetch(hits, columns)
	if err != nil {
		return nil, err
	}
	ours, err := s.read(own, columns, keysOf(hits))
	if err != nil {
		return nil, err
	}
	var outranked []uint32
	for i, h := range hits {
		switch {
		case s.collides(ours, i, theirs, i):
			return nil, s.duplicate(own, h.key)
		case s.loses(ours, i, theirs, i):
			outranked = append(outranked, own.first+uint32(h.key))
		default:
			beaten = append(beaten, h)
		}
	}
	older.mark(beaten, s.next.losers)
	s.outrank(own.segment.ID, outranked)
	return beaten, nil
}

// decisiveColumns returns the delete sign, and the sequence if that counts, or nil if a newer row always wins.
func (s *Search) decisiveColumns() []int {
	// A partial update that omits the sequence inherits it, and so wins the tie.
	switch sequence := s.table.Position(s.table.Sequence); {
	case sequence >= 0 && (s.write.Given == nil || s.write.Given[sequence]):
		return []int{s.table.Position(catalog.DeleteSignID), sequence}
	case s.write.MustBeNew || s.write.Oldest:
		return []int{s.table.Position(catalog.DeleteSignID)}
	default:
		return nil
	}
}

// collides reports whether a row of the write and an earlier one of its key are a duplicate. The batches have the decisive columns.
func (s *Search) collides(ours *vector.Batch, i int, theirs *vector.Batch, j int) bool {
	return s.write.MustBeNew && ours.Columns[0].IsNull(i) && theirs.Columns[0].IsNull(j)
}

// loses reports whether the earlier of two such rows stays.
func (s *Search) loses(ours *vector.Batch, i int, theirs *vector.Batch, j int) bool {
	switch {
	case len(ours.Columns) == 1:
		return s.write.Oldest
	case s.write.Oldest:
		return !outranks(ours.Columns[1], int32(i), theirs.Columns[1], int32(j))
	default:
		return outranks(theirs.Columns[1], int32(j), ours.Columns[1], int32(i))
	}
}

// outrank marks rows of one of the write's own segments.
func (s *Search) outrank(id blob.ID, rows []uint32) {
	s.next.losers.add(id, rows...)
	s.next.outranked.add(id, rows...)
}

// gives reports whether a partial update has the column at a position.
func (s *Search) gives(column int) bool { return column < len(s.write.Given) && s.write.Given[column] }

func (s *Search) duplicate(own subject, key int32) error {
	row, err := s.read(own, s.table.Key, []int32{key})
	if err != nil {
		return err
	}
	values := make([]types.Value, len(row.Columns))
	for i, column := range row.Columns {
		values[i] = column.Value(0)
	}
	return DuplicateKey(s.table, values)
}

func (s *Search) decodeSmall() (own subject, err error) {
	own = subject{segment: s.write.Segments[0], keys: new(keys.Block)}
	if own.rows, err = segment.DecodeInline(s.table, own.segment.Inline); err == nil {
		encodeColumns(own.keys, own.rows, s.table.Key)
	}
	return own, err
}

// resolveSmall settles a small write in one step. A partial update's rows are completed in place.
func (s *Search) resolveSmall() (done bool, err error) {
	own := s.few
	if own.rows == nil {
		if own, err = s.decodeSmall(); err != nil {
			return false, err
		}
	}
	older := s.rowsAfter(0)
	hits, missed, err := older.find(own.keys, allRows(own.rows.Len))
	if err != nil {
		return false, err
	}
	beaten, err := s.judge(own, older, hits)
	if err != nil || s.write.Given == nil {
		return true, err
	}
	return true, s.completeSmall(own, older, beaten, missed)
}
