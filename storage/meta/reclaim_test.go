package meta

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/storage/blob"
)

func TestMarksAreFoldedWithoutASwap(t *testing.T) {
	s, w, _, _ := inMemory()
	const commits = foldAfterMarks + 10
	for n := 1; n <= commits; n++ {
		commit := insert(n, []byte("x"))
		commit[0].Changes[0].Marks = []Marks{{blob.ID{Writer: 1}, Version(n + 1), roaring.BitmapOf(uint32(n))}}
		if check(w.Append(commit)); n < foldAfterMarks && s.Reclaimable() != 0 {
			t.Fatalf("folding is due after %d marks", n)
		}
	}
	must(w.Reclaim(Held{commits - 2}))
	marks := must(s.Tablet(someTablet)).Marks
	if len(marks) != 3 || marks[0].Version != commits-1 || marks[0].Rows.GetCardinality() != commits-2 || s.Reclaimable() != 0 {
		t.Fatalf("%d entries, the first at version %d; reclaimable at %d", len(marks), marks[0].Version, s.Reclaimable())
	}
}

func TestReclaimBesideAppends(t *testing.T) {
	s, dir := filled(t, 0)
	w, _ := takeover(s)
	const commits = 300
	file := Segment{ID: blob.ID{Writer: 1}, Rows: commits}
	appended := make(chan CommitNumber, commits)
	var janitor sync.WaitGroup
	janitor.Go(func() {
		for horizon := range appended {
			if unlisted := must(w.Reclaim(Held{horizon})); len(unlisted) > 0 {
				t.Errorf("%v was given up while a rowset lists it", unlisted)
			}
		}
	})
	for n := 1; n <= commits; n++ {
		swap := insert(n, nil)
		change := &swap[0].Changes[0]
		change.Retire, change.Add.Segments = []Revision{Revision(n - 1)}, []Segment{file}
		change.Marks = []Marks{{file.ID, Version(n + 1), roaring.BitmapOf(uint32(n))}}
		check(w.Append(swap))
		appended <- CommitNumber(n)
	}
	close(appended)
	janitor.Wait()
	check(s.Close())
	s = must(openDir(dir, 0))
	defer s.Close()
	if got := must(s.Tablet(someTablet)); len(got.Rowsets) != 1 || len(got.Marks) != 1 || got.Marks[0].Rows.GetCardinality() != commits {
		t.Fatalf("got %v", got)
	}
}

// roomTaken counts blocks, as Badger's files are sparse.
func roomTaken(dir string) (sizeBytes int64) {
	check(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			sizeBytes += stat.Blocks * 512
		}
		return err
	}))
	return sizeBytes
}

func TestShrinkGivesBackTheRoom(t *testing.T) {
	// The sizes leave the waste in the memtable, in tables, and in the value log.
	for _, c := range []struct{ writes, sizeBytes int }{{40, 10 << 10}, {400, 50 << 10}, {30, 2 * valueThresholdBytes}} {
		dir := t.TempDir()
		s := must(openDir(dir, 0))
		w, _ := takeover(s)
		fresh, n := roomTaken(dir), 0
		for round := range 2 {
			retire := []Revision{Revision(n)}
			for range c.writes {
				n++
				check(w.Append(insert(n, bytes.Repeat([]byte{byte(n)}, c.sizeBytes))))
				retire = append(retire, Revision(n))
			}
			check(s.Shrink())
			wantRowsets(t, s, c.writes+round)
			n++
			swap := insert(n, []byte("merged"))
			swap[0].Changes[0].Retire = retire
			check(w.Append(swap))
			must(w.Reclaim(Held{CommitNumber(n)}))
			check(s.Shrink())
			if room := roomTaken(dir); room > fresh+2*leastWasteBytes {
				t.Errorf("%v, round %d: the store takes %d bytes, and took %d when new", c, round, room, fresh)
			}
		}
		records := s.Records()
		if check(s.Shrink()); s.Records() != records {
			t.Errorf("%v: a store that is shrunk logs another record, and so is never quiet", c)
		}
		crashed := crashCopy(t, s, dir)
		check(s.Close())
		for _, dir := range []string{dir, crashed} {
			s = must(openDir(dir, 0))
			wantRowsets(t, s, 1)
			check(s.Close())
		}
	}
}

// shrinkingLog lets a test act between the checkpoint of a Shrink and its work on the KV.
type shrinkingLog struct {
	*memLog
	trimmed func()
}

func (l *shrinkingLog) Trim(uint64) { l.trimmed() }

type sizedKV struct {
	*memKV
	t *testing.T
}

func (k sizedKV) Shrink(liveBytes int64) error {
	var storedBytes int64
	for key, value := range k.values {
		storedBytes += int64(len(key) + len(value))
	}
	if storedBytes > liveBytes+1<<10 {
		k.t.Errorf("the KV has %d bytes, and is told of %d", storedBytes, liveBytes)
	}
	return nil
}

func TestShrinkDoesNotCountWhatTheKVStillHolds(t *testing.T) {
	log := &shrinkingLog{newMemLog(), func() {}}
	s := must(Open(log, sizedKV{newMemKV(), t}, 0))
	w, _ := takeover(s)
	check(w.Append(insert(1, make([]byte, 50<<10))))
	check(w.Append(dropSomeTablet(2)))
	log.trimmed = func() { must(w.Reclaim(Held{2})) }
	check(s.Shrink())
	log.trimmed = func() {}
	check(s.Shrink())
	wantRowsets(t, s, 0)
}

func TestSmallWritesThatNoSnapshotSeesGoBeforeTheHorizon(t *testing.T) {
	s := must(Open(newMemLog(), newMemKV(), 0))
	w, _ := takeover(s)
	for n := 1; n <= 4; n++ {
		check(w.Append(insert(n, []byte("rows"))))
	}
	swap := insert(5, nil)
	swap[0].Changes[0].Retire = []Revision{1, 2, 3, 4}
	check(w.Append(swap))
	must(w.Reclaim(Held{1, 2, 5}))
	wantRowsets(t, s, 3)
	records := s.Records()
	if must(w.Reclaim(Held{1, 2, 5})); s.Records() != records || s.Reclaimable() != 5 {
		t.Errorf("a second Reclaim logged %d records, and left %d to reclaim", s.Records()-records, s.Reclaimable())
	}
	must(w.Reclaim(Held{5}))
	wantRowsets(t, s, 1)
}
