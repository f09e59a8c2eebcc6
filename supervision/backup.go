package supervision

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/blob"
)

// unfinishedRestore is an empty file that a data folder has from before a restore's first write until its last is durable.
const unfinishedRestore = "restore-unfinished"

// storageFolders are those that OpenFolder makes.
var storageFolders = []string{"meta", "segments"}

func (n *Node) openFolderPlace(url string) (backup.Place, error) {
	dir, err := backup.FolderOf(url)
	if err != nil {
		return backup.Place{}, err
	}
	if n.isInDataFolder(dir) {
		return backup.Place{}, sqlerr.New(sqlerr.InvalidParameterValue, "cannot back up to %q: it is in the data folder", dir).
			WithHint("Choose a folder that would outlast the data folder, best on another disk.")
	}
	return backup.OpenFolder(dir)
}

// Restore fills a data folder from the backup at a URL. The folder is missing, empty, or as an unfinished restore has left it.
func Restore(url, dataDir string, logger *slog.Logger) error {
	dir, err := backup.FolderOf(url)
	if err != nil {
		return err
	}
	if err := checkVacant(dataDir); err != nil {
		return err
	}
	place, err := backup.ReadFolder(dir, func() { logger.Info("waiting for a backup that is under way", "folder", dir) })
	if err != nil {
		return err
	}
	defer place.Close()
	found, err := backup.Find(place)
	if err != nil {
		return err
	}
	if found.PassedOver != nil {
		logger.Warn("passing over a later backup that is not whole", "error", found.PassedOver)
	}
	lock, err := blob.Lock(dataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := checkVacant(dataDir); err != nil { // A server may have come and gone meanwhile.
		return err
	}
	logger.Info("restoring a backup", "folder", dir, "commit", found.Commit, "taken", found.Time)
	return whileUnfinished(dataDir, func() error {
		storage, err := OpenFolder(dataDir, 0, logger)
		if err != nil {
			return err
		}
		return errors.Join(found.Restore(storage.Files, storage.KV), storage.Log.Close(), storage.KV.Close())
	})
}

// checkVacant overlooks what a new disk has, and what a desktop leaves in a folder.
func checkVacant(dataDir string) error {
	entries, err := os.ReadDir(dataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot restore: %w", err)
	}
	harmless := []string{"lock", "lost+found"}
	if checkRestored(dataDir) != nil {
		harmless = slices.Concat(harmless, storageFolders, []string{unfinishedRestore})
	}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(harmless, name) && !strings.HasPrefix(name, ".") {
			return sqlerr.New(sqlerr.ObjectNotInState, "cannot restore into %q: it is not empty, but holds %q", dataDir, name).
				WithHint("Restore into a new folder. To serve what is in this one, start without restoring.")
		}
	}
	return nil
}

// whileUnfinished runs fill on a data folder with no storage, which nothing else will open until fill has succeeded.
func whileUnfinished(dataDir string, fill func() error) error {
	folder, err := blob.Disk(dataDir)
	if err != nil {
		return err
	}
	empty := func() (err error) {
		for _, name := range storageFolders {
			err = errors.Join(err, os.RemoveAll(folder.Path(name)))
		}
		return err
	}
	if err := errors.Join(os.WriteFile(folder.Path(unfinishedRestore), nil, 0o600), folder.SyncDir()); err != nil {
		return err
	}
	if err := empty(); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return errors.Join(err, empty())
	}
	return errors.Join(folder.Remove(unfinishedRestore), folder.SyncDir())
}

func checkRestored(dataDir string) error {
	if _, err := os.Lstat(filepath.Join(dataDir, unfinishedRestore)); err != nil {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInState, "the restore into %q did not finish", dataDir).
		WithHint("Run the restore again, or remove the folder to start with an empty database.")
}
