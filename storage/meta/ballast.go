package meta

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/troupe-db/troupe/storage/internal/disk"
)

const (
	// entryOverheadBytes is more than Badger adds to an entry in its log or a table.
	entryOverheadBytes = 64
	// flushSlackBytes is for the small files and headers that Badger writes as it opens and closes.
	flushSlackBytes   = 128 << 10
	leastBallastBytes = 2 * flushSlackBytes
	// maxUnflushedBytes is the memtable in use and the one being flushed.
	maxUnflushedBytes = 2 * memTableBytes
)

// ballast is a file of zeros as large as what Badger may have to flush. Giving it up lets
// Badger close, or recover from a crash, on a full disk. In a store that was closed it is empty.
type ballast struct {
	path      string
	sizeBytes int64
}

// add makes the ballast cover that many more bytes.
func (b *ballast) add(writtenBytes int64) error {
	want := min(max(b.sizeBytes, leastBallastBytes)+writtenBytes, leastBallastBytes+maxUnflushedBytes)
	if want == b.sizeBytes {
		return nil
	}
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return disk.Fault(err, "create file", b.path)
	}
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	if err == nil && end < want {
		err = writeZeros(file, end, want)
	}
	if err == nil {
		b.sizeBytes = want
	}
	return disk.Fault(err, "extend file", b.path)
}

func (b *ballast) release() error {
	b.sizeBytes = 0
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_TRUNC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		// Some file systems hand out freed blocks only once the freeing is durable.
		err = errors.Join(file.Sync(), file.Close())
	}
	return disk.Fault(err, "empty file", b.path)
}

// makeRoomToFlush gives up the ballast, and checks that the memtables' contents now fit.
func (k *badgerKV) makeRoomToFlush() error {
	if err := k.ballast.release(); err != nil {
		return err
	}
	unflushedBytes, err := k.usedBytes(".mem")
	if err != nil {
		return err
	}
	return k.folder.needRoom(k.Path(), flushSlackBytes+unflushedBytes)
}

// usedBytes returns the room that Badger's files of some kinds take on the disk.
func (k *badgerKV) usedBytes(extensions ...string) (sizeBytes int64, err error) {
	paths, err := k.files(extensions...)
	for _, path := range paths {
		// The files are sparse, and one may vanish as its flush ends.
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			sizeBytes += stat.Blocks * 512
		}
	}
	return sizeBytes, disk.Fault(err, "list folder", k.Path())
}
