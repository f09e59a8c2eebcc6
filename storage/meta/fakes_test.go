package meta

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
)

// faults fails a share of calls, once it is given a source of chance.
type faults struct{ *rand.Rand }

func (f *faults) oneIn(n int) bool { return f.Rand != nil && f.IntN(n) == 0 }

type memLog struct {
	faults
	records map[uint64][]byte
	// kept says whether the last append reached the disk.
	kept bool
}

func newMemLog() *memLog { return &memLog{records: map[uint64][]byte{}} }

func (l *memLog) Replay(after uint64, visit func(uint64, []byte) error) error {
	for _, index := range slices.Sorted(maps.Keys(l.records)) {
		if index > after {
			if err := visit(index, l.records[index]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *memLog) Reserve(int, bool) error {
	if l.oneIn(20) {
		return syscall.ENOSPC
	}
	return nil
}

func (l *memLog) Append(index uint64, record []byte) error {
	failed := l.oneIn(30)
	if l.kept = !failed || l.oneIn(2); l.kept {
		l.records[index] = record
	}
	if failed {
		return syscall.EIO
	}
	return nil
}

func (l *memLog) Trim(index uint64) {
	if !l.oneIn(3) {
		maps.DeleteFunc(l.records, func(i uint64, _ []byte) bool { return i <= index })
	}
}

func (l *memLog) Shrink() (bool, error) { return l.oneIn(2), nil }

func (l *memLog) Close() error { return nil }
func (l *memLog) Path() string { return "memory/log" }

type memKV struct {
	faults
	values map[string][]byte
}

func newMemKV() *memKV { return &memKV{values: map[string][]byte{}} }

func (k *memKV) Scan(prefix []byte, visit func(Entry) error) error {
	for _, key := range slices.Sorted(maps.Keys(k.values)) {
		if strings.HasPrefix(key, string(prefix)) {
			e := Entry{[]byte(key), bytes.Clone(k.values[key])}
			if err := visit(e); err != nil {
				return err
			}
			clear(e.Key)
			clear(e.Value)
		}
	}
	return nil
}

func (k *memKV) Write(entries []Entry) (err error) {
	if k.oneIn(2) {
		entries, err = entries[:k.IntN(len(entries)+1)], syscall.ENOSPC
	}
	for _, e := range entries {
		if k.values[string(e.Key)] = bytes.Clone(e.Value); e.Value == nil {
			delete(k.values, string(e.Key))
		}
	}
	return err
}

func (k *memKV) Shrink(int64) error { return nil }

func (k *memKV) Close() error { return nil }
func (k *memKV) Path() string { return "memory/kv" }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, state sqlerr.State, text string) {
	t.Helper()
	if !sqlerr.Is(err, state) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, state, text)
	}
}

func openDir(dir string, logBytes int64) (*Store, error) {
	log, kv, err := OpenFolder(dir, logBytes, nil)
	if err != nil {
		return nil, err
	}
	return Open(log, kv, logBytes)
}

func takeover(s *Store) (*Writer, Head) {
	w := s.Fence()
	return w, must(w.Head())
}

const someTablet catalog.TabletID = 20000

// insert is commit n, which adds the nth rowset of someTablet.
func insert(n int, rows []byte) []Commit {
	add := Rowset{ID: Revision(n), Start: Version(n + 1), End: Version(n + 1), Segments: []Segment{{ID: blob.ID{Writer: uint64(n)}, Rows: 1, Inline: rows}}}
	return []Commit{{Number: CommitNumber(n), Txn: TxnID(n), Changes: []Change{{Tablet: someTablet, Base: Revision(n - 1), Add: add}}}}
}

func dropSomeTablet(n int) []Commit {
	diff := &catalog.Diff{Removed: []catalog.ID{19999}, DroppedTablets: []catalog.Partition{{FirstTablet: someTablet, Buckets: 4}}}
	return []Commit{{Number: CommitNumber(n), Catalog: diff}}
}
