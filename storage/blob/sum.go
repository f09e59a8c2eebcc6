package blob

import (
	"errors"
	"io"
	"os"
	"syscall"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

const (
	// SumStepBytes is what a Summer reads at once, and so holds.
	SumStepBytes = 1 << 20
	// sectorBytes is what a read past the system's cache must be aligned to, in the file and in memory.
	sectorBytes = 4096
)

// Summer measures a file as the disk has it, or the far end of a Remote. It holds nothing open between steps.
type Summer struct {
	// Bytes have been read so far.
	Bytes int64

	fs     FS
	name   string
	buffer []byte
	hash   xxh3.Hasher
}

// NewSummer starts on a file that should be of that size. It does no I/O.
func (s *Store) NewSummer(id ID, sizeBytes int64) *Summer {
	return NewSummer(s.fs, id.String(), sizeBytes)
}

// NewSummer starts on a file that belongs to no Store.
func NewSummer(in FS, name string, sizeBytes int64) *Summer {
	size := min(sizeBytes/sectorBytes*sectorBytes+sectorBytes, SumStepBytes)
	buffer := make([]byte, size+sectorBytes)
	return &Summer{fs: uncached(in), name: name, buffer: buffer[-uintptr(unsafe.Pointer(&buffer[0]))%sectorBytes:][:size]}
}

// Step waits for the disk. A file that is missing gives fs.ErrNotExist.
func (s *Summer) Step() (done bool, err error) {
	// A handle that the store keeps would go on reading a file that has been removed or replaced.
	file, err := s.fs.Open(s.name)
	if err != nil {
		return false, disk.Fault(err, "open file", s.fs.Path(s.name))
	}
	defer file.Close()
	n, err := readDirect(file, s.buffer, s.Bytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, disk.Fault(err, "read file", s.fs.Path(s.name))
	}
	s.Bytes += int64(n)
	_, _ = s.hash.Write(s.buffer[:n])
	return n < len(s.buffer), nil
}

// Sum returns the XXH3-64 of the bytes so far.
func (s *Summer) Sum() uint64 { return s.hash.Sum64() }

func readDirect(file ReadFile, p []byte, offset int64) (int, error) {
	if onDisk, isOnDisk := file.(*os.File); isOnDisk {
		disk.SetDirect(onDisk, true)
		// Some file systems refuse only the read.
		if n, err := file.ReadAt(p, offset); !errors.Is(err, syscall.EINVAL) {
			return n, err
		}
		disk.SetDirect(onDisk, false)
	}
	return file.ReadAt(p, offset)
}

// Reopen makes later reads use the file that has the name now.
func (s *Store) Reopen(id ID) { s.handles.Forget(id) }
