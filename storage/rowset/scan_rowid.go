package rowset

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// numberedSource reads one piece, and knows the number there of its last batch's row 0.
type numberedSource interface {
	vector.Source
	First() uint32
}

// rowIDSource puts the columns of Table.RowID among the stored ones.
type rowIDSource struct {
	numberedSource
	scan  *directScan
	piece *piece
	ids   [3]vector.Vector
	batch vector.Batch
}

func (s *rowIDSource) Next() (*vector.Batch, error) {
	in, err := s.numberedSource.Next()
	if in == nil {
		return nil, err
	}
	s.number(in.Len)
	s.batch = vector.Batch{Columns: s.batch.Columns[:0], Len: in.Len, Sel: in.Sel}
	stored := in.Columns
	for _, column := range s.scan.columns {
		if id := column - len(s.scan.spec.Table.Columns); id >= 0 {
			s.batch.Columns = append(s.batch.Columns, &s.ids[id])
		} else {
			s.batch.Columns, stored = append(s.batch.Columns, stored[0]), stored[1:]
		}
	}
	return &s.batch, nil
}

func (s *rowIDSource) number(rows int) {
	for i := range s.ids {
		s.ids[i] = vector.Vector{Type: types.Of(types.BigInt), Ints: slices.Grow(s.ids[i].Ints[:0], rows)[:rows]}
	}
	tablets, writers, places, first := s.ids[0].Ints, s.ids[1].Ints, s.ids[2].Ints, s.First()
	for i := range rows {
		id, row := s.piece.file.ID, first+uint32(i)
		if s.piece.span != nil {
			id, row = s.piece.span.rowID(int32(row))
		}
		tablets[i], writers[i], places[i] = int64(s.scan.view.tablet), int64(id.Writer), int64(id.Seq)<<32|int64(row)
	}
}
