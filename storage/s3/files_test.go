package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/blob/blobtest"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
)

const mib = 1 << 20

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is a real one, whose writes can fail and whose room is made up.
type folder struct {
	blob.Folder
	freeBytes int64
	isFull    bool
}

type fullFile struct{ blob.WriteFile }

func (fullFile) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func (f *folder) FreeBytes() (int64, error) { return f.freeBytes, nil }

func (f *folder) Create(name string) (blob.WriteFile, error) {
	file, err := f.Folder.Create(name)
	if f.isFull {
		return fullFile{file}, err
	}
	return file, err
}

type rig struct {
	testing.TB
	*s3.Files
	bucket     *s3test.Bucket
	folder     *folder
	cache      *s3.Cache
	limitBytes int64
	fetchers   sync.WaitGroup
}

func newRig(t testing.TB, limitBytes int64) *rig {
	disk, err := blob.Disk(t.TempDir())
	check(t, err)
	r := &rig{TB: t, bucket: s3test.NewBucket(), folder: &folder{Folder: disk, freeBytes: 1 << 40}, limitBytes: limitBytes}
	r.restart()
	t.Cleanup(r.stop)
	return r
}

func (r *rig) stop() {
	if r.fetchers.Wait(); r.cache != nil {
		check(r, r.cache.Close())
	}
}

func (r *rig) restart() {
	r.stop()
	var err error
	r.cache, err = s3.OpenCache(r.folder, r.limitBytes)
	check(r, err)
	r.Files = s3.NewFiles(r.Context(), r.bucket, r.cache, 7, r.fetchers.Go)
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

// stage writes in pieces of many sizes.
func (r *rig) stage(name string, data []byte) blob.WriteFile {
	file, err := r.Create(name)
	check(r, err)
	for step := 1; len(data) > 0; step = step*7%300_000 + 1 {
		n, err := file.Write(data[:min(step, len(data))])
		check(r, err)
		data = data[n:]
	}
	return file
}

func (r *rig) write(name string, data []byte) {
	file := r.stage(name, data)
	check(r, errors.Join(file.Sync(), file.Close()))
}

func readRange(in blob.FS, name string, data []byte, offset, length int) error {
	file, err := in.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	p, want := make([]byte, length), data[min(offset, len(data)):min(offset+length, len(data))]
	n, err := file.ReadAt(p, int64(offset))
	if err != nil && err != io.EOF {
		return err
	} else if !bytes.Equal(p[:n], want) || (err == nil) != (n == length) {
		return fmt.Errorf("%d bytes of %s from %d: got %d and %v, want %d others", length, name, offset, n, err, len(want))
	}
	return nil
}

// expect reads a whole file, and returns how many requests that took.
func (r *rig) expect(name string, data []byte) (gets int) {
	r.Helper()
	before := r.bucket.Calls().Gets
	check(r, readRange(r.Files, name, data, 0, len(data)))
	r.fetchers.Wait()
	return r.bucket.Calls().Gets - before
}

func (r *rig) paths() []string {
	paths, err := filepath.Glob(r.folder.Path("*"))
	check(r, err)
	return paths
}

// expectWithinLimit also holds the cache's count to what the disk has.
func (r *rig) expectWithinLimit() (sizeBytes int64) {
	r.Helper()
	r.fetchers.Wait()
	for _, path := range r.paths() {
		info, err := os.Stat(path)
		check(r, err)
		sizeBytes += info.Size()
	}
	if counted := r.cache.Stats().Bytes; sizeBytes > counted || counted > r.limitBytes {
		r.Fatalf("the folder has %d bytes, the cache counts %d, and its limit is %d", sizeBytes, counted, r.limitBytes)
	}
	return sizeBytes
}

func TestConformance(t *testing.T) {
	for _, limitBytes := range []int64{mib, 100} {
		blobtest.Conform(t, func(t *testing.T) (blob.FS, func() blob.FS) {
			r := newRig(t, limitBytes)
			return r.Files, func() blob.FS {
				if limitBytes == mib {
					for _, path := range r.paths() {
						check(t, os.Remove(path))
					}
				}
				r.restart()
				return r.Files
			}
		})
	}
}

func TestWritesFillTheCacheAndItOutlastsARestart(t *testing.T) {
	r, written, fetched := newRig(t, 64*mib), noise(1, 2*mib+5), noise(2, 3*mib-7)
	file := r.stage("written", written)
	if calls := r.bucket.Calls(); calls != (s3test.Calls{}) {
		t.Fatalf("before the sync: %+v", calls)
	}
	check(t, errors.Join(file.Sync(), file.Close()))
	r.bucket.Set("fetched", fetched)
	if w, f := r.expect("written", written), r.expect("fetched", fetched); w != 0 || f != 3 {
		t.Fatalf("took %d and %d requests, want 0 and 3", w, f)
	}
	r.stage("unsynced", written)
	r.restart()
	r.bucket.Fail(errors.New("down"))
	r.expect("written", written)
	r.expect("fetched", fetched)
	if size := r.expectWithinLimit(); size != r.cache.Stats().Bytes || len(r.paths()) != 4 {
		t.Errorf("the cache has %v, and counts %+v", r.paths(), r.cache.Stats())
	}
	other := s3.NewFiles(t.Context(), s3test.NewBucket(), r.cache, 8, nil)
	if err := readRange(other, "written", written, 0, 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another store's file of that name: %v", err)
	}
}

func TestADamagedEntryIsFetchedAgain(t *testing.T) {
	data := noise(3, mib+20_000)
	for name, damage := range map[string]func([]byte) []byte{
		"flipped":  func(b []byte) []byte { b[len(b)/2] ^= 4; return b },
		"its sum":  func(b []byte) []byte { b[len(b)-1] ^= 1; return b },
		"cut":      func(b []byte) []byte { return b[:len(b)-1] },
		"emptied":  func(b []byte) []byte { return nil },
		"zeroed":   func(b []byte) []byte { clear(b[4100:8200]); return b },
		"shuffled": func(b []byte) []byte { copy(b, b[4100:8200]); return b },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 64*mib)
			r.write("a", data)
			// First the entry that was written, and then the two that were fetched.
			for _, entries := range []int64{1, 2} {
				for _, path := range r.paths() {
					stored, err := os.ReadFile(path)
					check(t, errors.Join(err, os.WriteFile(path, damage(stored), 0o600)))
				}
				r.restart()
				if gets, again := r.expect("a", data), r.expect("a", data); gets != 2 || again != 0 || r.cache.Stats().Damaged != entries {
					t.Fatalf("took %d and then %d requests: %+v", gets, again, r.cache.Stats())
				}
			}
		})
	}
}

func TestADamagedStagedFileIsNotUploaded(t *testing.T) {
	r := newRig(t, mib)
	file := r.stage("a", noise(4, 9000))
	check(t, os.WriteFile(r.paths()[0], make([]byte, 8200), 0o600))
	if err := file.Sync(); err == nil || len(r.bucket.Names()) > 0 {
		t.Fatal(err, r.bucket.Names())
	}
}

func TestReadersShareASmallCache(t *testing.T) {
	r := newRig(t, 4*mib)
	var files [][]byte
	for i, size := range []int{1, 4096, mib, mib + 1, 3*mib + 4095, 5 * mib} {
		files = append(files, noise(i, size))
		r.write(fmt.Sprint(i), files[i])
		r.expectWithinLimit()
	}
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range 60 {
				i := random.IntN(len(files))
				offset, length := random.IntN(len(files[i])+10), 1+random.IntN(1<<random.IntN(22))
				if random.IntN(10) == 0 {
					r.Evict(fmt.Sprint(i))
				}
				r.Prefetch(fmt.Sprint(i), int64(offset), int64(length))
				if err := readRange(r.Files, fmt.Sprint(i), files[i], offset, length); err != nil {
					t.Error(err)
				}
			}
		})
	}
	readers.Wait()
	r.expectWithinLimit()
	r.limitBytes = mib + 4096
	r.restart()
	r.expectWithinLimit()
	for i := range files {
		check(t, r.Remove(fmt.Sprint(i)))
	}
	if r.expectWithinLimit() != 0 || r.cache.Stats().Bytes != 0 || len(r.bucket.Names()) > 0 {
		t.Error(r.paths(), r.cache.Stats(), r.bucket.Names())
	}
}

func TestTheLeastRecentlyReadGoesFirst(t *testing.T) {
	r, data := newRig(t, 25_000), noise(5, 10_000)
	r.write("a", data)
	r.write("b", data)
	r.expect("a", data)
	r.write("c", data)
	if a, b := r.expect("a", data), r.expect("b", data); a != 0 || b != 1 {
		t.Errorf("took %d and %d requests", a, b)
	}
}

func TestFetchesAreSharedAndOverlap(t *testing.T) {
	r, data := newRig(t, 64*mib), noise(6, 6*mib)
	r.bucket.Set("a", data)
	resume := r.bucket.Stall()
	r.Prefetch("a", 0, 3*mib)
	var readers sync.WaitGroup
	for i := range 8 {
		readers.Go(func() {
			if err := readRange(r.Files, "a", data, i*1000, 1000); err != nil {
				t.Error(err)
			}
		})
	}
	for r.bucket.Calls().Gets < 3 || r.cache.Stats().Misses < 8 {
		runtime.Gosched()
	}
	resume()
	readers.Wait()
	r.fetchers.Wait()
	// The next miss follows a chunk that is there, and so brings the rest.
	check(t, readRange(r.Files, "a", data, 3*mib, 1))
	r.fetchers.Wait()
	if gets := r.bucket.Calls().Gets; gets != 6 || r.expect("a", data) != 0 {
		t.Errorf("took %d requests", gets)
	}
}

func TestNoFetchBringsAnEvictedFileBack(t *testing.T) {
	r := newRig(t, 256*mib)
	r.bucket.Set("a", make([]byte, 30*mib))
	resume := r.bucket.Stall()
	r.Prefetch("a", 0, 30*mib)
	for r.bucket.Calls().Gets == 0 {
		runtime.Gosched()
	}
	r.Evict("a")
	resume()
	if size := r.expectWithinLimit(); size != 0 {
		t.Errorf("the cache has %d bytes", size)
	}
}

func TestReadsNeedNoRoom(t *testing.T) {
	r, data := newRig(t, 64*mib), noise(7, 50_000)
	r.write("a", data)
	r.folder.freeBytes = 1000
	if free, err := r.FreeBytes(); err != nil || free < 51_000 || len(r.paths()) > 0 {
		t.Fatal(free, err, r.paths())
	}
	r.expect("a", data)
	r.folder.freeBytes, r.folder.isFull = 1<<40, true
	if r.expect("a", data); r.expectWithinLimit() != 0 || r.cache.Stats().Bytes != 0 {
		t.Error(r.paths(), r.cache.Stats())
	}
}

func TestSumsAndCopiesPassTheCache(t *testing.T) {
	r, id := newRig(t, mib), blob.ID{Writer: 1}
	store, p := blob.NewStore(r.Files), make([]byte, 2)
	r.write(id.String(), []byte("cached"))
	r.bucket.Set(id.String(), []byte("s3"))
	summer := store.NewSummer(id, 6)
	_, err := summer.Step()
	if check(t, errors.Join(err, store.ReadStored(id, p, 0))); summer.Bytes != 2 || string(p) != "s3" {
		t.Errorf("summed %d bytes, and read %q", summer.Bytes, p)
	}
}

func TestAFailedUploadIsDiscardedWithoutARequest(t *testing.T) {
	r, down := newRig(t, mib), errors.New("down")
	r.bucket.Fail(down)
	file, err := blob.NewStore(r.Files).Create(blob.ID{Writer: 1})
	check(t, err)
	_, err = file.Write(noise(8, 9000))
	if check(t, err); !errors.Is(file.Sync(), down) {
		t.Fatal("the sync did not fail")
	}
	file.Discard()
	if calls := r.bucket.Calls(); calls != (s3test.Calls{Puts: 1}) || len(r.paths()) > 0 || len(r.Unsynced()) > 0 || r.cache.Stats().Bytes != 0 {
		t.Error(calls, r.paths(), r.Unsynced(), r.cache.Stats())
	}
}

// BenchmarkPage reads pages of 32 KiB that the system has in memory, from a plain file and from the cache.
func BenchmarkPage(b *testing.B) {
	r, id, data := newRig(b, 64*mib), blob.ID{Writer: 1}, noise(9, 32*mib)
	r.write(id.String(), data)
	check(b, os.WriteFile(r.folder.Path(id.String()), data, 0o600))
	for name, files := range map[string]blob.FS{"disk": r.folder, "cache": r.Files} {
		b.Run(name, func(b *testing.B) {
			store, page := blob.NewStore(files), make([]byte, 32<<10)
			defer store.Close()
			b.SetBytes(int64(len(page)))
			for offset := 0; b.Loop(); offset = (offset + 33_333) % (31 * mib) {
				check(b, store.ReadAt(id, page, int64(offset)))
			}
		})
	}
}
