// Package spilltest has a disk in memory for tests of operators that spill.
package spilltest

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sql/exec/spill"
)

// Disk counts the files that were Created, and those that are still Open.
type Disk struct{ Created, Open atomic.Int64 }

// Create implements spill.Disk.
func (d *Disk) Create() (spill.Temporary, error) {
	d.Created.Add(1)
	d.Open.Add(1)
	return &file{disk: d}, nil
}

type file struct {
	disk  *Disk
	mutex sync.Mutex
	data  []byte
}

func (f *file) Write(p []byte) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.data = append(f.data, p...)
	return len(p), nil
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(p) == 0 {
		return 0, nil
	}
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f *file) Name() string { return "in memory" }

func (f *file) Remove() {
	f.disk.Open.Add(-1)
	f.data = nil
}
