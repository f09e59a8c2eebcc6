package blob

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// watchedFS counts open files and injects faults. It skips real syncs, for speed.
type watchedFS struct {
	FS
	open, dirSyncs    atomic.Int64
	free              int64
	writeErr, syncErr error
}

type watchedFile struct {
	*os.File
	fs *watchedFS
}

func (f *watchedFS) watch(file any, err error) (watchedFile, error) {
	if err != nil {
		return watchedFile{}, err
	}
	f.open.Add(1)
	return watchedFile{file.(*os.File), f}, nil
}

func (f *watchedFS) Create(name string) (WriteFile, error) { return f.watch(f.FS.Create(name)) }
func (f *watchedFS) Open(name string) (ReadFile, error)    { return f.watch(f.FS.Open(name)) }
func (f *watchedFS) FreeBytes() (int64, error)             { return f.free, nil }
func (f *watchedFS) SyncDir() error                        { f.dirSyncs.Add(1); return nil }
func (f watchedFile) Sync() error                          { return f.fs.syncErr }
func (f watchedFile) Close() error                         { f.fs.open.Add(-1); return f.File.Close() }

func (f watchedFile) Write(p []byte) (int, error) {
	if f.fs.writeErr != nil {
		return 0, f.fs.writeErr
	}
	return f.File.Write(p)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func watchedStore(t *testing.T) (*Store, *watchedFS) {
	fs := &watchedFS{FS: must(Disk(t.TempDir())), free: 1 << 40}
	return NewStore(fs), fs
}

func put(t *testing.T, s *Store, id ID, content string) {
	t.Helper()
	w := must(s.Create(id))
	must(w.Write([]byte(content)))
	if err := w.Sync(); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, state sqlerr.State, text string) {
	t.Helper()
	if !sqlerr.Is(err, state) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, state, text)
	}
}

func TestLifeOfAFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	s, id := NewStore(must(Disk(dir))), ID{Writer: 1<<63 + 10, Seq: 11}
	defer s.Close()
	put(t, s, id, "hello")
	must(os.Create(filepath.Join(dir, id.String()+".bak"))).Close()
	if ids := must(s.List()); !slices.Equal(ids, []ID{id}) {
		t.Fatalf("listed %v", ids)
	}
	p := make([]byte, 4)
	if err := s.ReadAt(id, p, 1); err != nil || string(p) != "ello" {
		t.Fatalf("read %q, %v", p, err)
	}
	wantError(t, s.ReadAt(id, p, 2), sqlerr.DataCorrupted, s.Path(id))
	_, err := s.Create(id)
	wantError(t, err, sqlerr.IOError, s.Path(id))
	for range 2 {
		if err := s.Remove(id); err != nil {
			t.Fatal(err)
		}
	}
	wantError(t, s.ReadAt(id, p, 0), sqlerr.DataCorrupted, "is missing")
}

func TestFailedWriterNeverSyncs(t *testing.T) {
	f := func(spoil func(*watchedFS), state sqlerr.State) {
		t.Helper()
		s, fs := watchedStore(t)
		w := must(s.Create(ID{}))
		spoil(fs)
		if _, err := w.Write([]byte("x")); err == nil {
			wantError(t, w.Sync(), state, s.Path(ID{}))
		}
		fs.free, fs.writeErr, fs.syncErr = 1<<40, nil, nil
		wantError(t, w.Sync(), state, s.Path(ID{}))
		w.Discard()
		w.Discard()
		if ids := must(s.List()); len(ids) > 0 || fs.open.Load() != 0 {
			t.Fatalf("left %v, with %d open", ids, fs.open.Load())
		}
	}
	f(func(fs *watchedFS) { fs.free = reserveBytes }, sqlerr.DiskFull)
	f(func(fs *watchedFS) { fs.writeErr = syscall.ENOSPC }, sqlerr.DiskFull)
	f(func(fs *watchedFS) { fs.writeErr = syscall.EIO }, sqlerr.IOError)
	f(func(fs *watchedFS) { fs.syncErr = syscall.EIO }, sqlerr.IOError)
}

func TestOpenFilesAreBounded(t *testing.T) {
	s, fs := watchedStore(t)
	const files = maxOpenFiles + 50
	for i := range uint32(files) {
		put(t, s, ID{Seq: i}, fmt.Sprintf("%04d", i))
	}
	if fs.dirSyncs.Load() != files {
		t.Fatalf("synced the folder %d times", fs.dirSyncs.Load())
	}
	var readers sync.WaitGroup
	for stride := range uint32(4) {
		readers.Go(func() {
			for n := range uint32(2 * files) {
				i, p := n*(stride+1)%files, make([]byte, 4)
				if err := s.ReadAt(ID{Seq: i}, p, 0); err != nil || !bytes.Equal(p, fmt.Appendf(nil, "%04d", i)) {
					t.Errorf("file %d: %q, %v", i, p, err)
				}
			}
		})
	}
	readers.Wait()
	if fs.open.Load() != maxOpenFiles {
		t.Fatalf("%d files are open", fs.open.Load())
	}
	if s.Close(); fs.open.Load() != 0 {
		t.Fatalf("%d files are open after Close", fs.open.Load())
	}
}

func TestLock(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	held := must(Lock(dir))
	_, err := Lock(dir)
	wantError(t, err, sqlerr.ObjectInUse, fmt.Sprintf("(pid %d)", os.Getpid()))
	// A child has such a copy between its fork and its exec.
	defer syscall.Close(must(syscall.Dup(int(held.(interface{ Fd() uintptr }).Fd()))))
	held.Close()
	must(Lock(dir)).Close()
	_, err = Lock(filepath.Join(dir, "lock"))
	wantError(t, err, sqlerr.IOError, "could not create folder")
}
