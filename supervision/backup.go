package supervision

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/s3"
)

// unfinishedRestore is an empty file that a data folder has from before a restore's first write until its last is durable.
const unfinishedRestore = "restore-unfinished"

// storageFolders are those that opening a data folder may make.
var storageFolders = []string{"meta", "segments", cacheFolder, scratchFolder}

func (n *Node) openPlaceAt(url string) (backup.Place, error) {
	if s3.IsURL(url) {
		return n.buckets.openPlace(url)
	}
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

func (b *buckets) readPlaceAt(url string, waiting func()) (backup.Place, error) {
	if s3.IsURL(url) {
		return b.readPlace(url, waiting)
	}
	dir, err := backup.FolderOf(url)
	if err != nil {
		return backup.Place{}, err
	}
	return backup.ReadFolder(dir, waiting)
}

// Restore fills a data folder, and its store if it is to have one, from the backup at a URL. Of the configuration it takes
// only what says where those are, and the logger. The folder is missing, empty, or as an unfinished restore has left it.
func Restore(url string, config Config) error {
	dataDir, logger, buckets := config.DataDir, config.Logger, newBuckets(config)
	defer buckets.Close()
	if err := checkVacant(dataDir); err != nil {
		return err
	}
	place, err := buckets.readPlaceAt(url, func() { logger.Info("waiting for a backup that is under way") })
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
	open, err := buckets.restoreTarget()
	if err != nil {
		return err
	}
	logger.Info("restoring a backup", "folder", place.Path(""), "commit", found.Commit, "taken", found.Time)
	return whileUnfinished(dataDir, func() error {
		storage, err := open()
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
		harmless = slices.Concat(harmless, storageFolders, []string{unfinishedRestore, tieFile, newTieFile})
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
