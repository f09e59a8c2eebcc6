package disk

import (
	"bytes"
	"slices"
	"syscall"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// commitLog implements meta.Log.
type commitLog struct {
	disk    *Disk
	records []record
	// unsynced says that the last record can be read, but is not durable.
	unsynced bool
	// broken says that an append has failed since the last Replay.
	broken bool
}

type record struct {
	index uint64
	data  []byte
}

func (l *commitLog) Replay(after uint64, visit func(index uint64, record []byte) error) error {
	if _, fault := l.disk.call(Replay); fault != nil {
		return fault
	}
	for _, r := range l.records {
		if r.index <= after {
			continue
		}
		if after++; r.index != after {
			return sqlerr.Damaged(l.Path(), 0, "a record is missing")
		}
		if err := visit(r.index, bytes.Clone(r.data)); err != nil {
			return err
		}
	}
	l.unsynced, l.broken = false, false
	return nil
}

func (l *commitLog) Reserve(_ int, urgent bool) error {
	if _, fault := l.disk.call(Reserve); fault != nil {
		return fault
	}
	if l.disk.Fullness >= NoCommits && !urgent {
		return syscall.ENOSPC
	}
	return nil
}

func (l *commitLog) Append(index uint64, data []byte) error {
	partly, fault := l.disk.call(Append)
	if fault == nil || partly && l.disk.coin() {
		l.records, l.unsynced = append(l.records, record{index, bytes.Clone(data)}), fault != nil
	} else if partly {
		l.disk.Note("torn record")
	}
	l.broken = fault != nil
	return fault
}

func (l *commitLog) losePower() {
	if l.unsynced && l.disk.coin() {
		l.records = l.records[:len(l.records)-1]
		l.disk.Note("torn record")
	}
	l.unsynced = false
}

func (l *commitLog) Trim(index uint64) {
	if !l.disk.dead {
		l.records = slices.DeleteFunc(l.records, func(r record) bool { return r.index <= index })
	}
}

func (l *commitLog) Shrink() (more bool, err error) { return l.disk.coin(), nil }
func (l *commitLog) Close() error                   { return nil }
func (l *commitLog) Path() string                   { return "meta/log" }
