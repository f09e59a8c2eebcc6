package supervision

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/s3"
)

const (
	tieFile       = "store"
	newTieFile    = tieFile + ".new"
	scratchFolder = "scratch"
)

// tie is what a data folder remembers of the store that has its segments. It is stored as JSON.
type tie struct {
	Identity uint64 `json:",string"`
	// URL is for messages. The store may have moved since.
	URL string
	// Adopted says that the folder took the identity from a store that others had, in order to join them.
	Adopted bool `json:",omitempty"`
}

// readTie returns the zero tie for a folder that has none.
func readTie(dataDir string) (t tie, _ error) {
	path := filepath.Join(dataDir, tieFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	} else if err != nil {
		return t, blob.OpenFault(err, path)
	} else if json.Unmarshal(text, &t) != nil || t.Identity == 0 {
		return t, sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged: it names no store", path)
	}
	return t, nil
}

func (t tie) write(dataDir string) error {
	folder, err := blob.Disk(dataDir)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(t) // A number and a string.
	_ = folder.Remove(newTieFile)
	file, err := blob.Create(folder, newTieFile)
	if err != nil {
		return err
	}
	_, _ = file.Write(text) // Sync repeats a failure.
	if err := file.Sync(); err != nil {
		file.Discard()
		return err
	}
	return errors.Join(folder.Rename(newTieFile, tieFile), folder.SyncDir())
}

func untie(dataDir string) error {
	if err := os.Remove(filepath.Join(dataDir, tieFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// openFolder opens or creates the storage of a locked data folder, with its segments there or in the store.
// Whatever does not fit is refused before anything is changed.
func (b *buckets) openFolder(joins bool) (*Storage, error) {
	dir, url := b.config.DataDir, b.config.Store
	known, err := readTie(dir)
	switch {
	case err != nil:
		return nil, err
	case url == "" && known.Identity != 0:
		return nil, sqlerr.New(sqlerr.ObjectNotInState, "the data folder %q keeps its files in the store %q, and no store is given", dir, known.URL).
			WithHint("Give that store at every start, as with --store.")
	case url == "":
		if err := b.tidyCache(); err != nil {
			return nil, err
		}
		return OpenFolder(dir, b.config.Limits.LogBytes, b.config.Logger)
	}
	objects, err := b.dial(url)
	if err != nil {
		return nil, err
	}
	identity, err := b.identify(objects, known, joins)
	if err != nil {
		return nil, err
	}
	storage, err := b.openInStore(objects, identity)
	if err == nil {
		storage.isAdopted = known.Adopted
	}
	return storage, err
}

// errAdopted refuses a second database on a cluster's store, where each would remove the other's files.
var errAdopted = sqlerr.New(sqlerr.ObjectNotInState, "the data folder was started to join a cluster, and its store is that cluster's").
	WithHint("Give --cluster and --join, or start with a new data folder and an empty store.")

// identify returns the identity that the store and the data folder share. known is zero if the folder has no tie.
func (b *buckets) identify(objects s3.Objects, known tie, joins bool) (uint64, error) {
	dir := b.config.DataDir
	hasMeta, err := meta.CheckFormat(filepath.Join(dir, "meta"))
	segments, _ := os.ReadDir(filepath.Join(dir, "segments"))
	switch {
	case err != nil:
		return 0, err
	case known.Identity == 0 && (hasMeta || len(segments) > 0):
		return 0, sqlerr.New(sqlerr.ObjectNotInState, "the data folder %q keeps its files on its own disk, and cannot take a store", dir).
			WithHint("To move them, take a backup, and restore it into a new folder with the store.")
	case hasMeta:
		return known.Identity, s3.Verify(b.ctx, objects, known.Identity)
	case !joins && known.Adopted:
		return 0, errAdopted
	case !joins:
		return b.claim(objects, known.Identity)
	}
	identity, err := s3.Owner(b.ctx, objects)
	if err != nil {
		return 0, err
	}
	return identity, tie{identity, objects.Path(""), true}.write(dir)
}

// claim takes an empty store. The folder remembers the identity first, so that a claim which is cut short can go on.
func (b *buckets) claim(objects s3.Objects, identity uint64) (uint64, error) {
	if err := s3.CheckVacant(b.ctx, objects, identity); err != nil {
		return 0, err
	}
	for identity == 0 {
		identity = rand.Uint64()
	}
	if err := (tie{Identity: identity, URL: objects.Path("")}).write(b.config.DataDir); err != nil {
		return 0, err
	}
	return identity, s3.Claim(b.ctx, objects, identity)
}

func (b *buckets) openInStore(objects s3.Objects, identity uint64) (_ *Storage, err error) {
	storage, scratch := &Storage{Identity: identity}, filepath.Join(b.config.DataDir, scratchFolder)
	if storage.Files, err = b.open(objects, identity); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(scratch); err != nil {
		return nil, err
	}
	if storage.Scratch, err = blob.Disk(scratch); err != nil {
		return nil, err
	}
	storage.Log, storage.KV, err = meta.OpenFolder(filepath.Join(b.config.DataDir, "meta"), b.config.Limits.LogBytes, b.config.Logger)
	return storage, err
}
