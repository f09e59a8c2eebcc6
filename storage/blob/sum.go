package blob

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"syscall"
	"unsafe"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

const (
	// SumStepBytes is what a Summer reads at once, and so holds.
	SumStepBytes = 1 << 20
	// sectorBytes is what a read past the system's cache must be aligned to, in the file and in memory.
	sectorBytes = 4096
)

// Summer measures a file as the disk has it. It holds nothing open between steps.
type Summer struct {
	// Bytes have been read so far, and Sum is their CRC-32C.
	Bytes int64
	Sum   uint32

	store  *Store
	id     ID
	buffer []byte
}

// NewSummer starts on a file that should be of that size. It does no I/O.
func (s *Store) NewSummer(id ID, sizeBytes int64) *Summer {
	size := min(sizeBytes/sectorBytes*sectorBytes+sectorBytes, SumStepBytes)
	buffer := make([]byte, size+sectorBytes)
	return &Summer{store: s, id: id, buffer: buffer[-uintptr(unsafe.Pointer(&buffer[0]))%sectorBytes:][:size]}
}

// Step waits for the disk. A file that is missing gives fs.ErrNotExist.
func (s *Summer) Step() (done bool, err error) {
	// A handle that the store keeps would go on reading a file that has been removed or replaced.
	file, err := s.store.fs.Open(s.id.String())
	if err != nil {
		return false, disk.Fault(err, "open file", s.store.Path(s.id))
	}
	defer file.Close()
	n, err := readDirect(file, s.buffer, s.Bytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, disk.Fault(err, "read file", s.store.Path(s.id))
	}
	s.Bytes, s.Sum = s.Bytes+int64(n), crc32.Update(s.Sum, crc32.MakeTable(crc32.Castagnoli), s.buffer[:n])
	return n < len(s.buffer), nil
}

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
func (s *Store) Reopen(id ID) { s.handles.forget(id) }
