package meta

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
)

func newBadger(f folder) *badgerKV {
	return &badgerKV{folder: f, ballast: ballast{path: filepath.Join(f.dir, "ballast")}}
}

func createBadger(f folder) (*badgerKV, error) {
	k := newBadger(f)
	if err := f.needRoom(k.Path(), badgerReserveBytes); err != nil {
		return nil, err
	}
	if err := disk.MakeDir(k.Path()); err != nil {
		return nil, err
	}
	return k, k.openWritable()
}

func recoverBadger(f folder) (*badgerKV, error) {
	k := newBadger(f)
	if err := k.checkTables(); err != nil {
		return nil, err
	}
	if err := k.settleLogs(); err != nil {
		return nil, disk.Fault(err, "recover", k.Path())
	}
	err := f.needRoom(k.Path(), badgerReserveBytes)
	if err == nil {
		err = k.openWritable()
	} else if sqlerr.Is(err, sqlerr.DiskFull) {
		err = k.openReadOnly()
	}
	return k, k.explain(err)
}

func (k *badgerKV) openWritable() error {
	if err := k.ballast.add(0); err != nil {
		return err
	}
	return k.open(k.options())
}

func (k *badgerKV) openReadOnly() error {
	memTables, err := k.files(".mem")
	if err != nil {
		return err
	}
	if len(memTables) > 0 {
		// Badger reads what a crash left only after it has flushed it.
		if err := k.makeRoomToFlush(); err != nil {
			return err
		}
		if err := k.open(k.options().WithNumCompactors(0)); err != nil {
			return err
		}
		if err := k.db.Close(); err != nil {
			return err
		}
	}
	return k.open(k.options().WithReadOnly(true))
}

// explain sorts a failure to open. Badger flattens most causes into text, so all but the system's own count as damage.
func (k *badgerKV) explain(err error) error {
	if _, worded := errors.AsType[*sqlerr.Error](err); worded || err == nil {
		return err
	}
	for _, fault := range []syscall.Errno{syscall.ENOSPC, syscall.EIO, syscall.EACCES, syscall.EROFS, syscall.EMFILE, syscall.ENOMEM, syscall.EWOULDBLOCK} {
		if strings.Contains(err.Error(), fault.Error()) {
			return disk.Fault(err, "open", k.Path())
		}
	}
	return damaged(k.Path(), err)
}

func (k *badgerKV) files(extensions ...string) ([]string, error) {
	entries, err := os.ReadDir(k.Path())
	var paths []string
	for _, entry := range entries {
		if slices.Contains(extensions, filepath.Ext(entry.Name())) {
			paths = append(paths, filepath.Join(k.Path(), entry.Name()))
		}
	}
	return paths, err
}

// settleLogs syncs what a killed process wrote, since the log is about to be trimmed on its word.
// It also removes the empty files that Badger leaves if killed as it makes or deletes one, and then refuses to open.
func (k *badgerKV) settleLogs() error {
	paths, err := k.files(".mem", ".vlog")
	if err != nil {
		return err
	}
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil && info.Size() == 0 {
			err = os.Remove(path)
		}
		if err := errors.Join(err, disk.SyncData(file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// checkTables reads every table before Badger does, which on damage would skip it, or panic on a goroutine of its own.
func (k *badgerKV) checkTables() error {
	file, err := openPart(filepath.Join(k.Path(), badger.ManifestFilename), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, 0, k.options())
	if err != nil {
		return damaged(file.Name(), err)
	}
	for _, id := range slices.Sorted(maps.Keys(manifest.Tables)) {
		if err := checkTable(table.NewFilename(id, k.Path()), id); err != nil {
			return err
		}
	}
	return nil
}

func checkTable(path string, id uint64) (err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return missing(path)
	} else if err != nil {
		return disk.Fault(err, "read file", path)
	}
	defer catch(path, &err, debug.SetPanicOnFault(true))
	t, err := table.OpenInMemoryTable(slices.Clip(data), id, &table.Options{})
	if err == nil {
		err = t.VerifyChecksum()
	}
	return damaged(path, err)
}
