package publisher

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
)

// Recover readies a node's storage before any actor runs, and returns its
// snapshots. It removes the files of loads that never committed, and at the
// first start creates the first database.
func Recover(store *meta.Store, files *blob.Store) (*Snapshots, error) {
	writer := store.Fence()
	head, err := writer.Head()
	if err != nil {
		return nil, err
	}
	present, err := files.List()
	if err != nil {
		return nil, err
	}
	current := catalog.New(head.Catalog)
	if head.Last == 0 {
		if len(present) > 0 {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "the metadata is empty, but data files such as %q exist", files.Path(present[0])).
				WithHint("Restore the folder meta, or start on an empty data folder.")
		}
		if current, err = createFirstDatabase(writer, current); err != nil {
			return nil, err
		}
		head.Last = 1
	}
	listed, err := store.Files()
	if err != nil {
		return nil, err
	}
	for _, id := range present {
		if _, isListed := listed[id]; !isListed {
			if err := files.Remove(id); err != nil {
				return nil, err
			}
		}
	}
	snapshots := new(Snapshots)
	snapshots.reset(current, head.Positions, head.Last, store)
	return snapshots, nil
}

// Resume is Recover for a replica, whose files are the cluster's to look after.
func Resume(store *meta.Store) (*Snapshots, error) {
	current, err := store.Current()
	if err != nil {
		return nil, err
	}
	snapshots := new(Snapshots)
	snapshots.Follow(current, nil, store)
	return snapshots, nil
}

func createFirstDatabase(writer *meta.Writer, empty *catalog.Catalog) (*catalog.Catalog, error) {
	edited, err := empty.Apply([]catalog.Edit{catalog.CreateDatabase{Name: catalog.FirstDatabase}})
	if err != nil {
		return nil, err
	}
	return edited.Catalog, writer.Append([]meta.Commit{{Number: 1, Catalog: &edited.Diff}})
}
