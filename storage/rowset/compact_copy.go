package rowset

import (
	"reflect"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/segment"
)

// HasStructures reports whether a table's files store anything for an index or a filter.
func HasStructures(table *catalog.Table) bool {
	return len(table.Filters) > 0 || slices.ContainsFunc(table.Indexes, func(index catalog.Index) bool { return len(index.Structures) > 0 })
}

// HasLostStructure reports whether a later definition of a table is without one of the structures that it had.
func HasLostStructure(was, now *catalog.Table) bool {
	for i := range was.Columns {
		kept := now.Structures(was.Columns[i].ID)
		for _, s := range was.Structures(was.Columns[i].ID) {
			if !slices.ContainsFunc(kept, func(other catalog.Structure) bool { return reflect.DeepEqual(s, other) }) {
				return true
			}
		}
	}
	return false
}

// MayLack reports whether the rowset has a file from before one of a table's structures.
func (s RowsetSummary) MayLack(table *catalog.Table) bool {
	return s.Files > 0 && s.Indexed < table.Indexed && HasStructures(table)
}

// inspectStructures notes whether a file that could be linked has other structures than the table's.
func (m *Merge) inspectStructures(c *candidate) (err error) {
	if c.liveRows == 0 || c.mustRewrite {
		return nil
	}
	reader := m.store.reader(c.file)
	if !m.options.reindex {
		if c.mustRewrite, err = reader.HasSurplus(m.table); c.mustRewrite || err != nil {
			return err
		}
	}
	if c.file.Indexed < m.table.Indexed {
		c.mustCopy, err = reader.Lacks(m.table)
	}
	return err
}

// fileCopy writes a file again with the structures that it lacks. Every row keeps its number, dead or not.
type fileCopy struct {
	of        candidate
	id        blob.ID
	file      *blob.Writer
	extension *segment.Extension
}

func (m *Merge) startCopy(of candidate) error {
	id := m.newID()
	file, err := m.store.create(id)
	if err == nil {
		m.copy = &fileCopy{of, id, file, m.store.reader(of.file).Uncached().Extend(file, m.table)}
	}
	return err
}

func (m *Merge) stepCopy() error {
	c := m.copy
	if done, err := c.extension.Step(); !done || err != nil {
		return err
	}
	checksum, err := c.extension.Verify(c.of.file.Checksum)
	if err != nil {
		return err
	}
	copied := c.of.file
	copied.ID, copied.Bytes, copied.Indexed, copied.Checksum = c.id, c.extension.Written(), m.table.Indexed, checksum
	m.addOutput(copied, c.file)
	c.extension.Close()
	m.rowMap.copies[c.of.file.ID] = c.id
	m.doneRows, m.copy = m.doneRows+c.of.liveRows, nil
	return nil
}

func (c *fileCopy) discard() {
	c.extension.Close()
	c.file.Discard()
}
