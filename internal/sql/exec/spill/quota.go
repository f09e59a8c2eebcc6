package spill

import (
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Limited returns a disk whose files may together hold so many bytes at once. A negative limit is none.
func Limited(disk Disk, limitBytes int64) Disk {
	if limitBytes < 0 {
		return disk
	}
	return &quota{disk: disk, limitBytes: limitBytes}
}

type quota struct {
	disk       Disk
	limitBytes int64
	usedBytes  atomic.Int64
}

func (q *quota) Create() (Temporary, error) {
	file, err := q.disk.Create()
	if err != nil {
		return nil, err
	}
	return &counted{Temporary: file, quota: q}, nil
}

// counted is a file under a quota.
type counted struct {
	Temporary
	quota     *quota
	sizeBytes int64
}

func (c *counted) Write(p []byte) (int, error) {
	c.sizeBytes += int64(len(p))
	if q := c.quota; q.usedBytes.Add(int64(len(p))) > q.limitBytes {
		return 0, sqlerr.New(sqlerr.ConfigurationLimitExceeded, `temporary file size exceeds "temp_file_limit" (%dkB)`, q.limitBytes>>10).
			WithHint("If the query is meant to be so large, a superuser can SET temp_file_limit higher, or to -1 for no limit.")
	}
	return c.Temporary.Write(p)
}

func (c *counted) Remove() {
	c.quota.usedBytes.Add(-c.sizeBytes)
	c.sizeBytes = 0
	c.Temporary.Remove()
}
