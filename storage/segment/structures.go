package segment

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/index/secondary"
)

// The inverted indexes of a table share structureBytes for their runs, within these bounds for each.
// The upper one holds a whole run of log lines, and the lower one keeps runs from being a few rows.
const (
	structureBytes = 32 << 20
	mostRunBytes   = 8 << 20
	leastRunBytes  = 256 << 10
)

// invertedShare returns how many inverted indexes a table stores, and the memory at which each ends a run.
func invertedShare(table *catalog.Table) (count, runBytes int) {
	for i := range table.Indexes {
		for _, s := range table.Indexes[i].Structures {
			if s.Kind == catalog.Inverted {
				count++
			}
		}
	}
	return count, min(max(structureBytes/max(count, 1), leastRunBytes), mostRunBytes)
}

// IndexingBytes returns about the most memory that a Writer needs for a table's inverted indexes, given that of its rows.
func IndexingBytes(table *catalog.Table, rowBytes int64) int64 {
	// A term takes a few times its text, and as much again while its run is stored.
	const growth = 8
	count, runBytes := invertedShare(table)
	if count == 0 {
		return 0
	}
	return min(int64((count+2)*runBytes), growth*rowBytes)
}

// structureList names the structures that a segment has of one column.
//
//	| for each: secondary.Name(s) | extent of its root |
type structureList []storedStructure

type storedStructure struct {
	name string
	root index.Extent
}

func parseStructures(data []byte) (list structureList, err error) {
	f := encoding.ReadFields(data)
	for f.More() {
		list = append(list, storedStructure{string(f.Sized()), index.ReadExtent(&f)})
	}
	return list, f.Finish()
}

func (l structureList) append(dst []byte) []byte {
	for _, s := range l {
		dst = s.root.Append(encoding.AppendSized(dst, s.name))
	}
	return dst
}

func (l structureList) index(name string) int {
	return slices.IndexFunc(l, func(s storedStructure) bool { return s.name == name })
}

func (l structureList) SizeBytes() (size int64) {
	const fixedBytes = 32
	for _, s := range l {
		size += fixedBytes + int64(len(s.name))
	}
	return size
}

func (s opened) structures(column catalog.ColumnID) (structureList, error) {
	at, found, err := s.find(column, structures)
	if !found {
		return nil, err
	}
	return load(s.Reader, at, parseStructures)
}

// structureFile is a secondary.File.
type structureFile Reader

func (f structureFile) Load(at index.Extent, parse func(data []byte) (secondary.Parsed, error)) (secondary.Parsed, error) {
	return load(Reader(f), at, parse)
}

func (f structureFile) Damaged(at index.Extent, reason string) error {
	return Reader(f).damaged(at.Offset, reason)
}

// structureWriter builds the structures of one column of a group.
type structureWriter struct {
	// place is the column's in the group.
	place  int
	column catalog.ColumnID
	// The last entries of list are those of builders.
	list      structureList
	builders  []secondary.Builder
	pageBytes int
}

// startStructures prepares to build those that the table wants of the column at a place in the group, besides some that are stored.
func (w *Writer) startStructures(place int, column *catalog.Column, stored structureList) {
	s := structureWriter{place: place, column: column.ID, list: slices.Clone(stored)}
	wanted := w.table.Structures(column.ID)
	for i := range wanted {
		if name := secondary.Name(&wanted[i]); s.list.index(name) < 0 {
			_, runBytes := invertedShare(w.table)
			s.list = append(s.list, storedStructure{name: name})
			s.builders = append(s.builders, secondary.NewBuilder(&wanted[i], column.StoredType(), w.store, runBytes))
		}
	}
	if s.builders != nil {
		w.structures = append(w.structures, s)
	}
}

// appendStructures adds the rows that follow w.rows. It cuts them as the column's pages are.
func (w *Writer) appendStructures(b *vector.Batch) {
	for i := range w.structures {
		s := &w.structures[i]
		for v, from := b.Columns[s.place], 0; from < b.Len; {
			to, size, isFull := w.cutPage(v, from, b.Len, s.pageBytes)
			for _, builder := range s.builders {
				if builder.Add(v, from, to); isFull {
					builder.EndPage()
				}
			}
			w.structureWork += size * len(s.builders)
			if s.pageBytes, from = s.pageBytes+size, to; isFull {
				s.pageBytes = 0
			}
		}
	}
}

// TakeWork returns about how many values could have been encoded in the time that structures have taken since the last call.
func (w *Writer) TakeWork() (values int) {
	const bytesPerValue = 2
	values, w.structureWork = w.structureWork/bytesPerValue, 0
	return values
}

func (w *Writer) finishStructures() {
	for _, s := range w.structures {
		if w.rows == 0 {
			break
		}
		for i, builder := range s.builders {
			s.list[len(s.list)-len(s.builders)+i].root = builder.Finish()
		}
		w.parts = slices.DeleteFunc(w.parts, func(p part) bool { return p.column == s.column && p.kind == structures })
		w.parts = append(w.parts, part{s.column, structures, w.store(s.list.append(nil), false)})
	}
	w.structures = nil
}

func (w *Writer) structuresBytes() (size int64) {
	for _, s := range w.structures {
		for _, builder := range s.builders {
			size += builder.SizeBytes()
		}
	}
	return size
}
