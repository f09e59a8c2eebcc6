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
	"github.com/troupe-db/troupe/storage/s3/s3client"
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
	// Turn stays zero in such a folder.
	Turn s3client.Turn `json:",omitzero"`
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
	text, _ := json.Marshal(t) // It has only plain values.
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
// Whatever does not fit is refused before any data is changed.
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
	if known, err = b.identify(objects, known, joins); err != nil {
		return nil, err
	}
	// The metadata comes before the first turn, as a store that has one is no longer vacant.
	storage, err := b.openLocalPart(known.Identity)
	if err != nil {
		return nil, err
	}
	if storage.isAdopted = known.Adopted; !known.Adopted {
		objects, err = b.hold(objects, known)
	}
	if err == nil {
		storage.Files, err = b.open(objects, known.Identity)
	}
	if err != nil {
		return nil, errors.Join(err, storage.Log.Close(), storage.KV.Close())
	}
	return storage, nil
}

// hold keeps copies of the data folder away from its store. One that came to join needs none: it removes nothing without its cluster.
func (b *buckets) hold(objects s3.Objects, known tie) (_ s3.Objects, err error) {
	b.tenure, err = s3client.TakeTenure(b.ctx, objects, known.Turn, func(next s3client.Turn) error {
		known.Turn = next
		return known.write(b.config.DataDir)
	}, s3client.TurnPause)
	return b.tenure, err
}

// errAdopted refuses a second database on a cluster's store, where each would remove the other's files.
var errAdopted = sqlerr.New(sqlerr.ObjectNotInState, "the data folder was started to join a cluster, and its store is that cluster's").
	WithHint("Give --cluster and --join, or start with a new data folder and an empty store.")

// identify returns the tie between the data folder and the store. known is zero if the folder has none yet.
func (b *buckets) identify(objects s3.Objects, known tie, joins bool) (tie, error) {
	dir := b.config.DataDir
	hasMeta, err := meta.CheckFormat(filepath.Join(dir, "meta"))
	segments, _ := os.ReadDir(filepath.Join(dir, "segments"))
	switch {
	case err != nil:
		return known, err
	case known.Identity == 0 && (hasMeta || len(segments) > 0):
		return known, sqlerr.New(sqlerr.ObjectNotInState, "the data folder %q keeps its files on its own disk, and cannot take a store", dir).
			WithHint("To move them, take a backup, and restore it into a new folder with the store.")
	case hasMeta:
		return known, s3.Verify(b.ctx, objects, known.Identity)
	case !joins && known.Adopted:
		return known, errAdopted
	case !joins:
		return b.claim(objects, known.Identity)
	}
	identity, err := s3.Owner(b.ctx, objects)
	if err != nil {
		return known, err
	}
	known = tie{Identity: identity, URL: objects.Path(""), Adopted: true}
	return known, known.write(dir)
}

// claim takes an empty store. The folder remembers the identity first, so that a claim which is cut short can go on.
func (b *buckets) claim(objects s3.Objects, identity uint64) (t tie, _ error) {
	if err := s3.CheckVacant(b.ctx, objects, identity); err != nil {
		return t, err
	}
	for identity == 0 {
		identity = rand.Uint64()
	}
	t = tie{Identity: identity, URL: objects.Path("")}
	if err := t.write(b.config.DataDir); err != nil {
		return t, err
	}
	return t, s3.Claim(b.ctx, objects, identity)
}

// openLocalPart returns storage that lacks its Files.
func (b *buckets) openLocalPart(identity uint64) (_ *Storage, err error) {
	storage, scratch := &Storage{Identity: identity}, filepath.Join(b.config.DataDir, scratchFolder)
	if err := os.RemoveAll(scratch); err != nil {
		return nil, err
	}
	if storage.Scratch, err = blob.Disk(scratch); err != nil {
		return nil, err
	}
	storage.Log, storage.KV, err = meta.OpenFolder(filepath.Join(b.config.DataDir, "meta"), b.config.Limits.LogBytes, b.config.Logger)
	return storage, err
}
