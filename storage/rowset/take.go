package rowset

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
)

// take reads columns of a file's rows, which ascend. The batch has stored types, no Sel and no Dict, and is the caller's.
func (s *Store) take(table *catalog.Table, file meta.Segment, columns []int, rows []uint32) (*vector.Batch, error) {
	return s.reader(file).Take(table, columns, rows)
}
