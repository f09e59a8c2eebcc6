package meta

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

// Free space is given up in this order: blob's files stop first, then commits,
// and checkpoints last, so that what was logged can still be applied.
const (
	commitReserveBytes = 40 << 20
	// badgerReserveBytes is for the flushes and compactions that follow a write.
	badgerReserveBytes = 32 << 20
)

// folder is the real place of a store.
type folder struct {
	dir       string
	logBytes  int64
	logger    *slog.Logger
	freeBytes func() (int64, error)
}

func realFolder(dir string, logBytes int64, logger *slog.Logger) folder {
	return folder{dir, logBytes, cmp.Or(logger, slog.New(slog.DiscardHandler)), func() (int64, error) { return disk.FreeBytes(dir) }}
}

func (f folder) logDir() string    { return filepath.Join(f.dir, "log") }
func (f folder) badgerDir() string { return filepath.Join(f.dir, "badger") }

// needRoom refuses a write to path unless that much space is free.
func (f folder) needRoom(path string, sizeBytes int64) error {
	free, err := f.freeBytes()
	if err == nil && free < sizeBytes {
		return disk.Full(path, free, sizeBytes)
	}
	return disk.Fault(err, "find room in", path)
}

// OpenFolder opens the real log and KV in dir, or creates them, for an Open with the same logBytes. The logger may be nil.
func OpenFolder(dir string, logBytes int64, logger *slog.Logger) (Log, KV, error) {
	return openFolder(realFolder(dir, cmp.Or(logBytes, defaultLogBytes), logger))
}

func openFolder(f folder) (Log, KV, error) {
	if err := disk.MakeDir(f.dir); err != nil {
		return nil, nil, err
	}
	var kv *badgerKV
	var err error
	unfinished := f.logDir() + ".new"
	if isMissing(f.logDir()) && (isMissing(f.badgerDir()) || !isMissing(unfinished)) {
		kv, err = f.create(unfinished)
	}
	if err != nil {
		return nil, nil, disk.Fault(err, "create", f.dir)
	}
	log, err := openLog(f)
	if err != nil {
		if kv != nil {
			_ = kv.Close()
		}
		return nil, nil, err
	}
	if kv == nil {
		if kv, err = recoverBadger(f); err != nil {
			_ = log.Close()
			return nil, nil, err
		}
	}
	return log, kv, nil
}

// create names the log's folder last, so that a creation cut short is never taken for a store that lost a part.
func (f folder) create(unfinished string) (*badgerKV, error) {
	if err := disk.MakeDir(unfinished); err != nil {
		return nil, err
	}
	if err := createLog(unfinished, f.logBytes); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(f.badgerDir()); err != nil {
		return nil, err
	}
	kv, err := createBadger(f)
	if err != nil {
		return nil, err
	}
	if err = os.Rename(unfinished, f.logDir()); err == nil {
		err = disk.SyncDir(f.dir)
	}
	if err != nil {
		_ = kv.Close()
		return nil, err
	}
	return kv, nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func missing(path string) error { return sqlerr.New(sqlerr.DataCorrupted, "file %q is missing", path) }

// openPart opens a file that every store has.
func openPart(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(path)
	}
	return file, disk.Fault(err, "open file", path)
}

// writeZeros really writes them: a hole or a merely allocated extent would make each later sync update the file system's journal.
func writeZeros(file *os.File, from, to int64) error {
	zeros := make([]byte, min(to-from, 256<<10))
	for ; from < to; from += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from); err != nil {
			return err
		}
	}
	return nil
}
