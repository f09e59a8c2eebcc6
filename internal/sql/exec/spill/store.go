// Package spill keeps batches on disk for as long as one query needs them.
package spill

import (
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Disk makes temporary files. Any thread may use it.
type Disk interface {
	Create() (Temporary, error)
}

// Temporary is a file that does not outlive the process. One thread at a time appends to it, and any may read what is there.
type Temporary interface {
	io.Writer
	io.ReaderAt
	// Name returns what messages call the file.
	Name() string
	Remove()
}

// Store is the files of one query. Any thread may use it.
type Store struct {
	disk    Disk
	written atomic.Int64

	mutex sync.Mutex
	open  []Temporary
	// idle is shared by the files, of which there may be far more than threads.
	idle []*encoder
}

// NewStore returns a store that has no files.
func NewStore(disk Disk) *Store { return &Store{disk: disk} }

// WrittenBytes returns how much has been spilled.
func (s *Store) WrittenBytes() int64 { return s.written.Load() }

// Close removes the files that are left. No thread may be using them.
func (s *Store) Close() {
	for _, file := range s.open {
		file.Remove()
	}
	s.open, s.idle = nil, nil
}

// File holds batches, each of which can be read by itself. One thread at a time may append, and any may read.
type File struct {
	store *Store
	// temporary is nil until the first batch.
	temporary Temporary
	sizeBytes int64
}

// Block is where a batch is.
type Block struct {
	file        *File
	offset      int64
	storedBytes uint32
	checksum    uint32
	// Rows counts the batch's rows, and SizeBytes is about what they take in memory.
	Rows      int
	SizeBytes int64
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// NewFile returns an empty file, which costs nothing until it is written.
func (s *Store) NewFile() *File { return &File{store: s} }

// Append writes the rows of b that count. Each call is one write, so tiny batches are dear.
func (f *File) Append(b *vector.Batch) (Block, error) {
	if f.temporary == nil {
		temporary, err := f.store.disk.Create()
		if err != nil {
			return Block{}, err
		}
		f.temporary = temporary
		f.store.mutex.Lock()
		f.store.open = append(f.store.open, temporary)
		f.store.mutex.Unlock()
	}
	e := f.store.takeEncoder()
	defer f.store.putEncoder(e)
	stored := e.encode(b)
	if _, err := f.temporary.Write(stored); err != nil {
		return Block{}, err
	}
	size := int64(len(stored))
	block := Block{f, f.sizeBytes, uint32(size), crc32.Checksum(stored, castagnoli), b.Rows(), size}
	f.sizeBytes += size
	f.store.written.Add(size)
	return block, nil
}

// keptBufferBytes bounds an idle buffer, which no account pays for.
const keptBufferBytes = 2 << 20

func (s *Store) takeEncoder() *encoder {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.idle) == 0 {
		return &encoder{}
	}
	e := s.idle[len(s.idle)-1]
	s.idle = slices.Delete(s.idle, len(s.idle)-1, len(s.idle))
	return e
}

func (s *Store) putEncoder(e *encoder) {
	if cap(e.buffer) <= keptBufferBytes {
		s.mutex.Lock()
		s.idle = append(s.idle, e)
		s.mutex.Unlock()
	}
}

// Remove deletes the file, after which its blocks cannot be read. It may be called again.
func (f *File) Remove() {
	if f.temporary == nil {
		return
	}
	f.store.mutex.Lock()
	f.store.open = slices.DeleteFunc(f.store.open, func(other Temporary) bool { return other == f.temporary })
	f.store.mutex.Unlock()
	f.temporary.Remove()
	*f = File{store: f.store}
}

// Reader reads blocks for one thread. The zero Reader is ready.
type Reader struct{ buffer []byte }

// Read replaces the rows of into, which has the block's types and buffers of its own.
func (r *Reader) Read(block Block, into *vector.Batch) error {
	r.buffer = slices.Grow(r.buffer[:0], int(block.storedBytes))[:block.storedBytes]
	file := block.file.temporary
	if _, err := file.ReadAt(r.buffer, block.offset); err != nil {
		return err
	}
	if crc32.Checksum(r.buffer, castagnoli) != block.checksum {
		return sqlerr.New(sqlerr.DataCorrupted, "temporary file %s is damaged at offset %d", file.Name(), block.offset)
	}
	into.Reset()
	into.Len = block.Rows
	readBatch(r.buffer, into)
	if cap(r.buffer) > keptBufferBytes {
		r.buffer = nil
	}
	return nil
}
