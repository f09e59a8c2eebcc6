package worker

import (
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/storage/rowset"
)

// SpillDisk is the spill.Disk of one query or task, on the node's own disk. Close it after the spill.Store that uses it.
type SpillDisk struct{ *rowset.Scratch }

// NewSpillDisk costs nothing until a file is made.
func NewSpillDisk(store *rowset.Store) SpillDisk { return SpillDisk{store.NewScratch()} }

// Create implements spill.Disk.
func (d SpillDisk) Create() (spill.Temporary, error) {
	file, err := d.Scratch.Create()
	if err != nil {
		return nil, err
	}
	return file, nil
}
