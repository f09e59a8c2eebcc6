package parquet

import (
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// columnReader decodes a column of a row group that has rows left.
type columnReader interface {
	// next returns between one and limit rows, which are valid until the next call.
	next(limit int) (*vector.Vector, error)
}

// Read returns the given columns of a row group. It does no I/O. The source holds a page of each leaf, and its text may have a Dict.
func (f *File) Read(group int, columns []int) vector.Source {
	return &source{file: f, group: group, wanted: columns, buffers: buffers{account: f.account}, checksText: true}
}

// ReadUnchecked is Read for a caller that checks the encoding of Text columns itself, so as to set a bad row aside.
func (f *File) ReadUnchecked(group int, columns []int) vector.Source {
	return &source{file: f, group: group, wanted: columns, buffers: buffers{account: f.account}}
}

// source cuts batches wherever one of its columns ends a page, so that no value is copied.
type source struct {
	file       *File
	group      int
	wanted     []int
	checksText bool

	columns []sourceColumn
	buffers buffers
	row     int64
}

type sourceColumn struct {
	reader columnReader
	// The rows of decoded from next on are yet to be returned.
	decoded *vector.Vector
	next    int
}

func (s *source) Next() (*vector.Batch, error) {
	// Ending at multiples of BatchRows brings the columns back into step.
	limit := int(min(s.file.groups[s.group].Rows-s.row, vector.BatchRows-s.row%vector.BatchRows))
	if limit == 0 {
		return nil, nil
	}
	if s.columns == nil {
		s.columns = make([]sourceColumn, len(s.wanted))
	}
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(s.columns)), Len: limit}
	for i := range s.columns {
		c, n := &s.columns[i], s.file.columns[s.wanted[i]]
		if err := s.fill(c, n, limit); err != nil {
			return nil, inColumn(err, n.name, s.group)
		}
		batch.Len = min(batch.Len, c.decoded.Len()-c.next)
	}
	for i := range s.columns {
		c := &s.columns[i]
		batch.Columns[i] = c.decoded.Slice(c.next, c.next+batch.Len)
		c.next += batch.Len
	}
	s.row += int64(batch.Len)
	return batch, nil
}

func (s *source) fill(c *sourceColumn, n *node, limit int) (err error) {
	if c.reader == nil {
		if c.reader, err = s.open(n); err != nil {
			return err
		}
	} else if c.next < c.decoded.Len() {
		return nil
	}
	c.next = 0
	c.decoded, err = c.reader.next(limit)
	return err
}

func (s *source) open(n *node) (columnReader, error) {
	if n.refusal != nil {
		return nil, n.refusal
	}
	group := s.file.groups[s.group]
	cursors := make([]cursor, len(n.leaves))
	for i, l := range n.leaves {
		stored := group.Chunks[l.index]
		switch {
		case stored.Encryption.Valid:
			return nil, sqlerr.Unsupported("an encrypted Parquet column")
		case stored.OtherFile != "":
			return nil, sqlerr.Unsupported("a Parquet column that is stored in another file")
		}
		cursors[i].chunkReader = &chunkReader{leaf: *l, pages: newPages(s.file, stored.Meta, &s.buffers), unread: stored.Meta.Entries}
	}
	if n.shape != scalarShape {
		return newNestedReader(n, cursors, group.Rows), nil
	}
	flat := cursors[0].chunkReader
	if flat.isFlat = true; !s.checksText && flat.typ.Kind == types.Text && flat.isBytes() {
		flat.convert = nil
	}
	return flat, nil
}

func (s *source) Close() {
	s.buffers.release()
	s.columns = nil
}
