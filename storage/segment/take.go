package segment

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
)

// takeGapRows is the widest gap between wanted rows that is decoded along with them.
const takeGapRows = 128

// Take returns some columns of the given rows, which ascend. The batch has no Sel and no Dict, and shares nothing.
func (r Reader) Take(table *catalog.Table, columns []int, rows []uint32) (*vector.Batch, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 && int(rows[len(rows)-1]) >= s.rows {
		return nil, r.damaged(r.sizeBytes, fmt.Sprintf("it has no row %d", rows[len(rows)-1]))
	}
	borrowed := scanners.Get().(*scanner)
	c := extend(&borrowed.cursors)
	defer func() {
		c.release()
		borrowed.cursors = borrowed.cursors[:0]
		scanners.Put(borrowed)
	}()
	taken := &vector.Batch{Len: len(rows), Columns: make([]*vector.Vector, len(columns))}
	for i, position := range columns {
		column := &table.Columns[position]
		c.release()
		c.vector.Type, c.decodedFrom, taken.Columns[i] = column.StoredType(), -1, vector.New(column.StoredType())
		if err := c.open(s, column); err != nil {
			return nil, err
		}
		if err := c.take(r, rows, taken.Columns[i], borrowed.sel[:]); err != nil {
			return nil, err
		}
	}
	return taken, nil
}

func (c *cursor) take(r Reader, rows []uint32, out *vector.Vector, sel []int32) error {
	for len(rows) > 0 {
		from := int(rows[0])
		c.seek(from)
		end, last := min(c.ref.To, from+vector.BatchRows), from
		for sel = sel[:0]; len(rows) > 0 && len(sel) < vector.BatchRows && int(rows[0]) < min(end, last+takeGapRows); rows = rows[1:] {
			last = int(rows[0])
			sel = append(sel, int32(last-from))
		}
		if err := c.decode(r, from, last+1-from, sel); err != nil {
			return err
		}
		out.AppendRows(&c.vector, sel)
	}
	return nil
}
