package rowset

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/segment"
)

// overlappingFiles are large enough to take a merge several steps.
func overlappingFiles(t *testing.T) (*folder, *oracle) {
	f, o := newFolder(t), newOracle(rand.New(rand.NewPCG(1, 1)), tableKinds[0])
	for range 3 {
		f.load(o, o.rows(8000, 0, 10_000))
	}
	return f, o
}

func expectDamage(t *testing.T, err error, path string) {
	t.Helper()
	if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.State != sqlerr.DataCorrupted || !strings.Contains(e.Message, path) {
		t.Fatalf("got %v, want damage to %s", err, path)
	}
}

func (f *folder) expectNothingLeft(m *Merge) {
	f.t.Helper()
	if left := f.filesOf(m); len(left) > 0 || f.budget.Used() != 0 {
		f.t.Fatalf("the merge left %v and %d bytes", left, f.budget.Used())
	}
}

func TestMergeOfADamagedFile(t *testing.T) {
	f, o := overlappingFiles(t)
	path, want := f.store.files.Path(f.pieces[1].file.ID), f.content(o)
	sound, err := os.ReadFile(path)
	succeed(t, err)
	failures := 0
	for i := range 40 {
		damaged := bytes.Clone(sound)
		at := oneOf(o.random, o.random.IntN(len(sound)), len(sound)-1-o.random.IntN(300))
		if damaged[at] ^= 1 << o.random.IntN(8); i%8 == 0 {
			damaged = sound[:at]
		}
		succeed(t, os.WriteFile(path, damaged, 0o600))
		f.store.segments = segment.NewStore(f.store.files, memory.NewBudget(0), 0)
		m := f.newMerge(o.table, oneOf(o.random, 2, allColumns), mergeOptions{})
		if err := complete(m, func() {}); err == nil {
			// A merge does not read the indexes of the key.
			f.checkResult(t, o, m, want)
		} else {
			failures++
			expectDamage(t, err, path)
			f.expectNothingLeft(m)
		}
	}
	if failures < 20 {
		t.Errorf("only %d merges failed", failures)
	}
}

func TestMergeWithADamagedTape(t *testing.T) {
	f, o := overlappingFiles(t)
	m, path := f.newMerge(o.table, 1, mergeOptions{}), ""
	m.limits.TapeBytes = 100
	err := complete(m, func() {
		if r := m.rewrite; path == "" && r != nil && r.tape.file != nil {
			path = f.store.files.Path(r.tape.id)
			data, err := os.ReadFile(path)
			succeed(t, err)
			data[len(data)/2] ^= 4
			succeed(t, os.WriteFile(path, data, 0o600))
		}
	})
	expectDamage(t, err, path)
	f.expectNothingLeft(m)
}

func TestMergeClosedAtAnyStep(t *testing.T) {
	f, o := overlappingFiles(t)
	for steps := 0; ; steps++ {
		m := f.newMerge(o.table, 1, mergeOptions{})
		m.limits.TapeBytes = 100
		for range steps {
			_, err := m.Step()
			succeed(t, err)
		}
		finished := m.NeedsSync()
		m.Close()
		if f.expectNothingLeft(m); finished {
			return
		}
	}
}

func TestMergeWithoutMemory(t *testing.T) {
	f, o := overlappingFiles(t)
	f.budget = memory.NewBudget(10_000)
	m := f.newMerge(o.table, 1, mergeOptions{})
	if e, ok := errors.AsType[*sqlerr.Error](complete(m, func() {})); !ok || e.State != sqlerr.OutOfMemory {
		t.Errorf("got %v, want 53200", e)
	}
	f.expectNothingLeft(m)
}

func TestMergeLeavesTheCacheAlone(t *testing.T) {
	f, o := overlappingFiles(t)
	m := f.newMerge(o.table, 2, mergeOptions{})
	succeed(t, complete(m, func() {}))
	const directoryBytes = 2000
	if stats := f.store.segments.Stats(); stats.CacheBytes > int64(len(f.pieces))*directoryBytes {
		t.Errorf("the cache holds %d of the %d bytes read", stats.CacheBytes, stats.BytesRead)
	}
}

// fillingFS has room for so many writes, and counts the files that are open for writing.
type fillingFS struct {
	blob.FS
	writesLeft, open, mostOpen int
}

type fillingFile struct {
	blob.WriteFile
	fs *fillingFS
}

func (fs *fillingFS) Create(name string) (blob.WriteFile, error) {
	file, err := fs.FS.Create(name)
	fs.open++
	fs.mostOpen = max(fs.mostOpen, fs.open)
	return fillingFile{file, fs}, err
}

func (f fillingFile) Write(p []byte) (int, error) {
	if f.fs.writesLeft--; f.fs.writesLeft < 0 {
		return 0, syscall.ENOSPC
	}
	return f.WriteFile.Write(p)
}

func (f fillingFile) Close() error {
	f.fs.open--
	return f.WriteFile.Close()
}

func TestMergeOnAFullDisk(t *testing.T) {
	f, o := overlappingFiles(t)
	fs := &fillingFS{FS: f.fs}
	f.store.files = blob.NewStore(fs)
	defer f.store.files.Close()
	for writes := 0; ; writes += 1 + writes/4 {
		fs.writesLeft = writes
		m := f.newMerge(o.table, 2, mergeOptions{})
		m.limits.TapeBytes, m.limits.FileRows = 1000, 10_000
		err := complete(m, func() {})
		if fs.open != 0 || fs.mostOpen > 2 {
			t.Fatalf("%d files are open, and %d were", fs.open, fs.mostOpen)
		}
		if err == nil {
			f.checkResult(t, o, m, f.content(o))
			return
		}
		if e, ok := errors.AsType[*sqlerr.Error](err); !ok || e.State != sqlerr.DiskFull {
			t.Fatalf("after %d writes got %v, want 53100", writes, err)
		}
		// Synced files are the janitor's to remove.
		for _, file := range m.outputs {
			succeed(t, f.store.files.Remove(file.ID))
		}
		f.expectNothingLeft(m)
	}
}
