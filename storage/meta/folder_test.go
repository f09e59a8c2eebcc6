package meta

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// crashCopy returns the folder as a kill would leave it. It tries again while Badger's flushes move files about.
func crashCopy(t *testing.T, s *Store, dir string) string {
	for {
		target := t.TempDir()
		before := must(s.kv.(*badgerKV).files(".mem", ".sst", ".vlog"))
		manifest := must(os.ReadFile(filepath.Join(dir, "badger", "MANIFEST")))
		err := copyFolder(target, dir)
		if err == nil && slices.Equal(before, must(s.kv.(*badgerKV).files(".mem", ".sst", ".vlog"))) &&
			bytes.Equal(manifest, must(os.ReadFile(filepath.Join(dir, "badger", "MANIFEST")))) {
			return target
		}
	}
}

// copyFolder keeps the end of a file sparse.
func copyFolder(target, dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(target, name)
		if err != nil || entry.IsDir() {
			return os.MkdirAll(path, 0o700)
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		used, blank := data, make([]byte, blockBytes)
		for bytes.HasSuffix(used, blank) {
			used = used[:len(used)-blockBytes]
		}
		check(os.WriteFile(path, used, 0o600))
		return os.Truncate(path, int64(len(data)))
	})
}

// filled returns an open store with that many inserts, applied.
func filled(t *testing.T, inserts int) (*Store, string) {
	dir := t.TempDir()
	s := must(openDir(dir, 16<<10))
	t.Cleanup(func() { s.Close() })
	w, _ := takeover(s)
	for n := 1; n <= inserts; n++ {
		check(w.Append(insert(n, bytes.Repeat([]byte{byte(n)}, 300))))
	}
	check(s.Checkpoint())
	return s, dir
}

func wantRowsets(t *testing.T, s *Store, count int) {
	t.Helper()
	if tablet := must(s.Tablet(someTablet)); len(tablet.Rowsets) != count {
		t.Fatalf("%d rowsets, want %d", len(tablet.Rowsets), count)
	}
}

func TestLostPartIsDamage(t *testing.T) {
	s, dir := filled(t, 3)
	check(s.Close())
	f := func(pattern string, spoil func(path string) error) {
		t.Helper()
		target := t.TempDir()
		check(copyFolder(target, dir))
		for _, path := range must(filepath.Glob(filepath.Join(target, pattern))) {
			check(spoil(path))
		}
		for range 2 {
			_, err := openDir(target, 0)
			wantError(t, err, sqlerr.DataCorrupted, target)
		}
	}
	for _, pattern := range []string{"log", "log/*", "log/a.log", "log/b.log", "badger", "badger/*", "badger/*.sst"} {
		f(pattern, os.RemoveAll)
	}
	for _, pattern := range []string{"log/a.log", "log/b.log", "badger/*", "badger/*.sst"} {
		f(pattern, func(path string) error { return os.Truncate(path, 0) })
	}
}

func TestCrashInFirstOpen(t *testing.T) {
	for _, left := range [][]string{{"log.new/x"}, {"log.new/a.log"}, {"log.new/a.log", "log.new/b.log", "badger/MANIFEST", "ballast"}} {
		dir := t.TempDir()
		for _, name := range left {
			check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			check(os.WriteFile(filepath.Join(dir, name), []byte("torn"), 0o600))
		}
		check(must(openDir(dir, 0)).Close())
	}
	// Created, but killed before the first record and as Badger made a file.
	dir := t.TempDir()
	log, kv, err := openFolder(realFolder(dir, defaultLogBytes, nil))
	check(err)
	check(log.Close())
	check(kv.Close())
	check(os.WriteFile(filepath.Join(dir, "badger", "00007.mem"), nil, 0o600))
	check(os.WriteFile(filepath.Join(dir, "badger", "000007.vlog"), nil, 0o600))
	check(must(openDir(dir, 0)).Close())
}

func TestFlippedBitInBadgerIsNeverSilent(t *testing.T) {
	s, dir := filled(t, 40)
	crashed := crashCopy(t, s, dir)
	check(s.Close())
	f := func(dir, pattern string, offsets func(sizeBytes int64) []int64) {
		path := must(filepath.Glob(filepath.Join(dir, "badger", pattern)))[0]
		refused := 0
		for _, offset := range offsets(must(os.Stat(path)).Size()) {
			target := t.TempDir()
			check(copyFolder(target, dir))
			flip(filepath.Join(target, "badger", filepath.Base(path)), offset)
			if s, err := openDir(target, 0); err != nil {
				wantError(t, err, sqlerr.DataCorrupted, target)
				refused++
			} else {
				wantRowsets(t, s, 40)
				check(s.Close())
			}
		}
		if refused == 0 {
			t.Errorf("no flip in %s was noticed", pattern)
		}
	}
	f(dir, "*.sst", func(size int64) (offsets []int64) {
		for back := int64(1); back <= size; back += 1 + back/8 {
			offsets = append(offsets, size-back)
		}
		return offsets
	})
	f(dir, "MANIFEST", func(size int64) []int64 { return []int64{0, 7, 8, 11, 16, 19, size - 1} })
	f(crashed, "*.mem", func(int64) []int64 { return []int64{3, 21, 22, 500, 14000} })
}

func TestNewerLogIsRefused(t *testing.T) {
	s, dir := filled(t, 1)
	check(s.Close())
	path := filepath.Join(dir, "log", "a.log")
	data := must(os.ReadFile(path))
	data[12]++
	seal(data[:blockBytes])
	check(os.WriteFile(path, data, 0o600))
	_, err := openDir(dir, 0)
	wantError(t, err, sqlerr.FeatureNotSupported, "metadata format 2")
}

func TestFullDisk(t *testing.T) {
	free := int64(1 << 40)
	open := func(dir string) (*Store, *Writer) {
		f := realFolder(dir, defaultLogBytes, nil)
		f.freeBytes = func() (int64, error) { return free, nil }
		log, kv, err := openFolder(f)
		check(err)
		s := must(Open(log, kv, 0))
		t.Cleanup(func() { s.Close() })
		w, _ := takeover(s)
		return s, w
	}
	dir := t.TempDir()
	s, w := open(dir)
	check(w.Append(insert(1, []byte("applied"))))
	check(s.Checkpoint())
	check(w.Append(insert(2, []byte("logged"))))

	free = 2 * flushSlackBytes
	wantError(t, w.Append(insert(3, []byte("x"))), sqlerr.DiskFull, "the disk is full")
	wantError(t, s.Checkpoint(), sqlerr.DiskFull, "the disk is full")
	crashed := crashCopy(t, s, dir)
	check(s.Close())
	for _, dir := range []string{dir, crashed} {
		free = 2 * flushSlackBytes
		s, w = open(dir)
		wantRowsets(t, s, 2)
		check(w.Append(dropSomeTablet(3)))
		if must(w.Reclaim(Held{3})); s.kv.(*badgerKV).isWritable() {
			t.Fatal("Badger is writable on a full disk")
		}
		wantRowsets(t, s, 0)

		free = 1 << 40
		again := insert(1, []byte("x"))
		again[0].Number = 4
		check(w.Append(again))
		check(s.Close())
		s, _ = open(dir)
		wantRowsets(t, s, 1)
	}
}
