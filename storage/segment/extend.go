package segment

import (
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/index/secondary"
)

// copyBytes is about a millisecond of copying.
const copyBytes = 512 << 10

// Lacks reports whether a table wants a structure that the segment does not have.
func (r Reader) Lacks(table *catalog.Table) (bool, error) {
	s, err := r.open()
	if err != nil || s.rows == 0 {
		return false, err
	}
	for i := range table.Columns {
		for _, wanted := range table.Structures(table.Columns[i].ID) {
			if stored, err := s.structures(wanted.Column); err != nil || stored.index(secondary.Name(&wanted)) < 0 {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// HasSurplus reports whether the segment has a structure that a table does not want.
func (r Reader) HasSurplus(table *catalog.Table) (bool, error) {
	s, err := r.open()
	if err != nil {
		return false, err
	}
	parts, err := s.allParts()
	for _, p := range parts {
		if p.kind != structures {
			continue
		}
		wanted := table.Structures(p.column)
		if len(wanted) == 0 {
			return true, nil // Without reading the list, which may be the damage that an index was dropped for.
		}
		list, err := load(r, p.at, parseStructures)
		if err != nil {
			return false, err
		}
		for _, stored := range list {
			if !slices.ContainsFunc(wanted, func(s catalog.Structure) bool { return secondary.Name(&s) == stored.name }) {
				return true, nil
			}
		}
	}
	return false, err
}

func (s opened) allParts() (all directory, err error) {
	for _, block := range s.directory {
		parts, err := load(s.Reader, block.at, func(data []byte) (directory, error) {
			return readDirectory(new(encoding.ReadFields(data)))
		})
		if err != nil {
			return nil, err
		}
		all = append(all, parts...)
	}
	return all, nil
}

// Extension writes a copy of a segment that also has the structures which it lacks. Every block but the
// directory's keeps its offset, and so its checksum. The new structures follow, one column at a time.
type Extension struct {
	reader Reader
	writer *Writer
	// segment is zero until the first Step. The bytes before copyEnd are copied.
	segment opened
	copyEnd int
	buffer  []byte
	// readBytes of the original have been read, and have the checksum.
	readBytes int
	checksum  xxh3.Hasher
	// source, unless nil, reads the column before nextColumn.
	source     *Source
	nextColumn int
}

// Extend prepares to write the copy for a table. It does no I/O.
func (r Reader) Extend(file io.Writer, table *catalog.Table) *Extension {
	return &Extension{reader: r.Uncached(), writer: newEmptyWriter(file, table)}
}

// Step does about a millisecond of work. Once it is done, the file needs only its sync.
func (e *Extension) Step() (done bool, err error) {
	switch w := e.writer; {
	case e.segment.footer == nil:
		return false, e.open()
	case e.readBytes < e.reader.sizeBytes:
		return false, e.copy()
	case e.source != nil:
		return false, e.build()
	case e.nextColumn < len(w.table.Columns):
		return false, e.startColumn()
	default:
		w.rows = e.segment.rows
		_, err := w.Finish()
		return true, err
	}
}

func (e *Extension) open() (err error) {
	if e.segment, err = e.reader.open(); err != nil {
		return err
	}
	if len(e.segment.directory) > 0 {
		e.copyEnd = e.segment.directory[0].at.Offset
	}
	e.writer.parts, err = e.segment.allParts()
	return err
}

func (e *Extension) copy() (err error) {
	if e.buffer, err = e.reader.read(index.Extent{Offset: e.readBytes, Size: min(copyBytes, e.reader.sizeBytes-e.readBytes)}, e.buffer); err != nil {
		return err
	}
	e.readBytes += len(e.buffer)
	e.checksum.Write(e.buffer)
	w := e.writer
	kept := e.buffer[:min(len(e.buffer), e.copyEnd-w.size)]
	w.size += len(kept)
	return w.write(kept)
}

// startColumn goes on to the next column that lacks a structure.
func (e *Extension) startColumn() error {
	w := e.writer
	for e.buffer = nil; e.source == nil && e.nextColumn < len(w.table.Columns); e.nextColumn++ {
		column := &w.table.Columns[e.nextColumn]
		if len(w.table.Structures(column.ID)) == 0 {
			continue
		}
		stored, err := e.segment.structures(column.ID)
		if err != nil {
			return err
		}
		if w.startStructures(0, column, stored); w.structures != nil {
			w.rows, e.source = 0, e.reader.Scan(Spec{Table: w.table, Columns: []int{e.nextColumn}}, 0, uint32(e.segment.rows), nil)
		}
	}
	return nil
}

// build takes one batch.
func (e *Extension) build() error {
	batch, err := e.source.Next()
	if err != nil {
		return err
	}
	w := e.writer
	if w.scratch = scratches.Get().(*scratch); batch == nil {
		w.finishStructures()
		e.source = nil
	} else {
		w.appendStructures(batch)
		w.rows += batch.Len
	}
	return w.endCall()
}

// Verify returns the checksum of a finished copy, given the Info.Checksum of the original. No block was
// opened as it was copied, so without this a byte that was misread once would replace the sound one for good.
func (e *Extension) Verify(original uint64) (checksum uint64, err error) {
	if e.checksum.Sum64() != original {
		return 0, e.reader.damaged(0, "the file as a whole fails its checksum")
	}
	return e.writer.checksum.Sum64(), nil
}

// Written returns the size of the copy so far.
func (e *Extension) Written() int64 { return e.writer.Written() }

// SizeBytes returns about the memory that e holds between steps.
func (e *Extension) SizeBytes() int64 {
	size := e.writer.SizeBytes() + int64(cap(e.buffer))
	if e.source != nil {
		size += e.source.SizeBytes()
	}
	return size
}

// Close gives up the buffers. The file is the caller's.
func (e *Extension) Close() {
	if e.source != nil {
		e.source.Close()
	}
}
