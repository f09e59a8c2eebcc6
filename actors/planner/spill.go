package planner

import (
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/storage/rowset"
)

// spillDisk is the spill.Disk of one statement, in the data folder. Close it after the spill.Store that uses it.
type spillDisk struct{ *rowset.Scratch }

func (e *Env) newSpillDisk() spillDisk { return spillDisk{e.Loads.Rowsets.NewScratch()} }

func (d spillDisk) Create() (spill.Temporary, error) {
	file, err := d.Scratch.Create()
	if err != nil {
		return nil, err
	}
	return file, nil
}
