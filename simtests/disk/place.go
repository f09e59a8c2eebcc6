package disk

import (
	"bytes"
	"maps"

	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/blob"
)

// place is a second folder, for backups. It shares the disk's faults, but no bit of it flips.
type place struct {
	files
	isTaken bool
}

func (p *place) Close() error {
	p.isTaken = false
	return nil
}

// OpenPlace returns the place of backups, or backup.ErrBusy.
func (d *Disk) OpenPlace() (backup.Place, error) {
	if d.place.isTaken {
		return backup.Place{}, backup.ErrBusy
	}
	d.place.isTaken = true
	return backup.Place{FS: &d.place.files, Closer: &d.place}, nil
}

// PlaceIsTaken reports whether a backup has it.
func (d *Disk) PlaceIsTaken() bool { return d.place.isTaken }

// PlaceFiles returns the names of the files there, in order.
func (d *Disk) PlaceFiles() []string { return d.place.list() }

// PlaceAfterPowerLoss returns a copy of what might be left there if the power went now. That copy has no faults.
func (d *Disk) PlaceAfterPowerLoss() blob.FS {
	copies := map[*inode]*inode{}
	copyOf := func(folder map[string]*inode) map[string]*inode {
		folder = maps.Clone(folder)
		for name, file := range folder {
			if copies[file] == nil {
				copies[file] = &inode{bytes.Clone(file.data), file.syncedBytes}
			}
			folder[name] = copies[file]
		}
		return folder
	}
	other := &d.Blank().place
	other.names, other.durable = copyOf(d.place.names), copyOf(d.place.durable)
	other.losePower()
	return &other.files
}
