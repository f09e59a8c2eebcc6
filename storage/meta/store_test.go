package meta

import (
	"bytes"
	"encoding/hex"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/storage/blob"
)

var rewrite = flag.Bool("rewrite", false, "write the golden file anew")

func inMemory() (*Store, *Writer, *memLog, *memKV) {
	log, kv := newMemLog(), newMemKV()
	s := must(Open(log, kv, 0))
	w, _ := takeover(s)
	return s, w, log, kv
}

// TestGolden pins the stored format: a change to the file needs a new format version.
func TestGolden(t *testing.T) {
	_, w, log, _ := inMemory()
	file := blob.ID{Writer: 1<<40 | 7, Seq: 1}
	created := must(catalog.New(catalog.Objects{}).Apply([]catalog.Edit{
		catalog.CreateDatabase{Name: "d"},
		catalog.CreateTable{Table: catalog.Table{
			Schema: 16385, Name: "t", Model: catalog.Aggregate, Key: []int{0}, HashedOn: []int{0}, Partitions: []catalog.Partition{{Buckets: 1}},
			Columns: []catalog.Column{{Name: "k", Type: types.DecimalOf(9, 2), NotNull: true, Default: catalog.Text{SQL: "1"}, Comment: "é"}},
		}},
	}))
	check(w.Append(append(insert(1, []byte("row")), Commit{Number: 2, Catalog: &created.Diff})))
	check(w.Append([]Commit{{Number: 3, Changes: []Change{{
		Tablet: someTablet, Base: 1, Retire: []Revision{1}, Marks: []Marks{{file, 2, roaring.BitmapOf(5)}},
		Add: Rowset{ID: 2, Start: 2, End: 2, SchemaVersion: 1, Segments: []Segment{{ID: file, Rows: 9, Bytes: 300, MinKey: []byte("a"), MaxKey: []byte("z")}}},
	}}}}))
	must(w.Reclaim(Held{3}))
	check(w.Append(dropSomeTablet(4)))
	must(w.Reclaim(Held{4}))
	mark := func(version Version) []Marks { return []Marks{{file, version, roaring.BitmapOf(uint32(version))}} }
	const other = someTablet + 4
	check(w.Append([]Commit{{Number: 5, Counters: []Counter{{16390, catalog.Progress{Last: 300, Called: true, Moves: 2}}}, Changes: []Change{
		{Tablet: other, Marks: mark(2), Add: Rowset{ID: 1, Start: 2, End: 2, Segments: []Segment{{ID: file, Rows: 9}}, Created: 1_800_000_000}},
		{Tablet: other, Base: 1, Marks: mark(3), Add: Rowset{ID: 2, Start: 3, End: 3, Predicate: []byte("{}")}},
	}}}))
	check(w.Append([]Commit{{Number: 6, Catalog: &catalog.Diff{Removed: []catalog.ID{16390}}, Changes: []Change{
		{Tablet: other, Base: 2, Retire: []Revision{1}, Add: Rowset{ID: 3, Start: 2, End: 2, Segments: []Segment{{ID: file, Rows: 9}}, Level: 1}},
	}}}))
	must(w.Reclaim(Held{6}))
	finished := Label{Txn: 9, Database: 16384, Table: 16386, Name: "load", Expires: 1_800_000_000}
	precommitted := finished
	precommitted.Precommit = &Precommit{Omitted: []catalog.ColumnID{17, 18}, Writes: []PendingWrite{
		{other, []Segment{{ID: file, Rows: 9, Bytes: 300}}}, {other + 1, []Segment{{ID: blob.ID{Writer: 8}, Rows: 1, Inline: []byte("row")}}},
	}}
	check(w.Append([]Commit{{Number: 7, Label: &precommitted}}))
	check(w.Append([]Commit{{Number: 8, Unlabel: []TxnID{9}, Label: &finished}}))
	check(w.Append([]Commit{{Number: 9, Unlabel: []TxnID{9}}}))
	advance := catalog.Advance{Job: 16391, Generation: 2, Offsets: map[int32]int64{0: 7, 1: 0, 5: 1 << 40}}
	check(w.Append([]Commit{{Number: 10, Advance: &advance}}))
	if got := must(w.Head()).Positions[advance.Job]; !reflect.DeepEqual(got, advance.Position()) {
		t.Errorf("the position reads back as %v", got)
	}
	check(w.Append([]Commit{{Number: 11, Catalog: &catalog.Diff{Removed: []catalog.ID{advance.Job}}}}))

	got := "header\n" + hex.Dump(encodeHeader(8 * blockBytes)[:32]) + "\nfirst block\n" + hex.Dump(appendBlocks(nil, 1, log.records[1], 8*blockBytes)[:64])
	for i, name := range []string{
		"open", "insert and create", "swap", "reclaim the swap", "drop", "reclaim the drop",
		"a counter, a time and a predicate", "link, promote and drop the counter", "fold the marks",
		"a precommitted label", "its commit", "forget the label", "a position", "drop its job",
	} {
		got += "\n" + name + "\n" + hex.Dump(log.records[uint64(i+1)])
	}
	path := filepath.Join("testdata", "records.txt")
	if *rewrite {
		check(os.WriteFile(path, []byte(got), 0o644))
	}
	if got != string(must(os.ReadFile(path))) {
		t.Fatalf("the format changed:\n%s", got)
	}
}

func TestRefusedLotLeavesNothing(t *testing.T) {
	s, w, _, _ := inMemory()
	f := func(state sqlerr.State, text string, spoil func(*Commit, *Change)) {
		t.Helper()
		commits := append(insert(1, []byte("a")), insert(2, []byte("b"))...)
		spoil(&commits[1], &commits[1].Changes[0])
		wantError(t, w.Append(commits), state, text)
		wantRowsets(t, s, 0)
	}
	marks := Marks{Version: 2, Rows: roaring.BitmapOf(1)}
	f(sqlerr.InternalError, "does not follow", func(c *Commit, _ *Change) { c.Number++ })
	f(sqlerr.InternalError, "was built on 0", func(_ *Commit, c *Change) { c.Base = 0 })
	f(sqlerr.InternalError, "cannot add", func(_ *Commit, c *Change) { c.Add.ID = 1 })
	f(sqlerr.InternalError, "no tablet", func(_ *Commit, c *Change) { c.Tablet = 0 })
	f(sqlerr.InternalError, "to retire", func(_ *Commit, c *Change) { c.Retire = []Revision{2} })
	f(sqlerr.InternalError, "twice", func(_ *Commit, c *Change) { c.Marks = []Marks{marks, marks} })
	f(sqlerr.InternalError, "has moved 0 times", func(c *Commit, _ *Change) { c.Advance = &catalog.Advance{Job: 16391, Serial: 1} })
	f(sqlerr.ProgramLimitExceeded, "limit", func(_ *Commit, c *Change) { c.Add.Segments[0].Inline = make([]byte, maxValueBytes) })
	check(w.Append(insert(1, []byte("a"))))
}

func TestFailedWrite(t *testing.T) {
	s, dir := filled(t, 1)
	w, _ := takeover(s)
	l := s.log.(*fileLog)
	check(l.active.Close())
	l.active.File = must(os.Open(l.active.Name()))
	wasFailing := s.IsFailing()
	wantError(t, w.Append(insert(2, []byte("x"))), sqlerr.CompletionUnknown, dir)
	if wasFailing || !s.IsFailing() {
		t.Errorf("IsFailing was %v before the write, and is %v after it", wasFailing, s.IsFailing())
	}
	w, _ = takeover(s)
	wantError(t, w.Append(insert(2, []byte("x"))), sqlerr.CompletionUnknown, dir)
	wantError(t, w.Append(dropSomeTablet(2)), sqlerr.IOError, dir)
	wantRowsets(t, s, 1)
}

func TestDamageInKV(t *testing.T) {
	s, w, log, kv := inMemory()
	check(w.Append(append(insert(1, []byte("a")), insert(2, []byte("b"))...)))
	check(s.Checkpoint())
	reopen := func() error {
		_, err := Open(log, kv, 0)
		return err
	}
	for key, value := range kv.values {
		for i := range value {
			value[i] ^= 4
			wantError(t, reopen(), sqlerr.DataCorrupted, kv.Path())
			if _, err := s.Tablet(someTablet); key != string(summaryKey()) {
				wantError(t, err, sqlerr.DataCorrupted, kv.Path())
			}
			value[i] ^= 4
		}
	}
	delete(kv.values, string(appendKey(nil, someTablet, kindRowset, 1)))
	_, err := s.Tablet(someTablet)
	wantError(t, err, sqlerr.DataCorrupted, kv.Path())
	wantError(t, reopen(), sqlerr.DataCorrupted, kv.Path())

	newer := appendNumber(nil, summaryFormat, formatVersion+1)
	kv.values[string(summaryKey())] = le.AppendUint32(newer, checksum(newer))
	wantError(t, reopen(), sqlerr.FeatureNotSupported, "metadata format 2")
}

func TestRecentIsBounded(t *testing.T) {
	s, w, _, _ := inMemory()
	commits := make([]Commit, maxRecent+10)
	for i := range commits {
		commits[i] = Commit{Number: CommitNumber(i + 1), Txn: 1}
	}
	check(w.Append(commits))
	if _, head := takeover(s); len(head.Recent) != maxRecent || head.RecentFrom != 11 || head.Recent[0].Number != 11 {
		t.Fatalf("%d outcomes from %d", len(head.Recent), head.RecentFrom)
	}
}

// One allocation is the record, and one the path that the check of free space hands to the kernel.
func TestSmallAppendAllocatesLittle(t *testing.T) {
	s := must(openDir(t.TempDir(), 0))
	defer s.Close()
	w, _ := takeover(s)
	commits := insert(1, []byte("row"))
	change := &commits[0].Changes[0]
	allocations := testing.AllocsPerRun(100, func() {
		check(w.Append(commits))
		commits[0].Number, change.Base, change.Add.ID = commits[0].Number+1, change.Base+1, change.Add.ID+1
	})
	if allocations > 2 {
		t.Fatalf("%v allocations", allocations)
	}
}

// The sizes straddle Badger's value threshold and its limits on a transaction's bytes and entries.
func TestLargeCommits(t *testing.T) {
	dir := t.TempDir()
	s := must(openDir(dir, 0))
	w, _ := takeover(s)
	sizes := []int{64 << 10, valueThresholdBytes - 100, valueThresholdBytes - 100, valueThresholdBytes - 100, valueThresholdBytes, maxValueBytes - 100}
	for range 15000 {
		sizes = append(sizes, 1)
	}
	var commits []Commit
	var all []Revision
	for i, size := range sizes {
		commits, all = append(commits, insert(i+1, bytes.Repeat([]byte{byte(i)}, size))...), append(all, Revision(i+1))
	}
	check(w.Append(commits))
	check(s.Close())

	s = must(openDir(dir, 0))
	defer s.Close()
	wantRowsets(t, s, len(sizes))
	for i, rowset := range must(s.Tablet(someTablet)).Rowsets {
		if !bytes.Equal(rowset.Segments[0].Inline, commits[i].Changes[0].Add.Segments[0].Inline) {
			t.Fatalf("rowset %d changed", i)
		}
	}
	swap := insert(len(sizes)+1, []byte("merged"))
	swap[0].Changes[0].Retire = all
	w, _ = takeover(s)
	check(w.Append(swap))
	must(w.Reclaim(Held{swap[0].Number}))
	check(s.Checkpoint())
	wantRowsets(t, s, 1)
}

func TestLogIsBoundedWithoutCheckpoints(t *testing.T) {
	s, _ := filled(t, 300)
	if l := s.log.(*fileLog); l.active.sizeBytes+l.spare.sizeBytes > 16*s.logBytes {
		t.Fatalf("the log takes %d and %d bytes", l.active.sizeBytes, l.spare.sizeBytes)
	}
}

func TestReadsBesideAppendsAndCheckpoints(t *testing.T) {
	s, _ := filled(t, 0)
	w, _ := takeover(s)
	var appended atomic.Uint64
	var others sync.WaitGroup
	const commits = 200
	repeat := func(do func()) {
		others.Go(func() {
			for appended.Load() < commits {
				do()
			}
		})
	}
	repeat(func() { check(s.Checkpoint()) })
	repeat(func() { check(s.Shrink()) })
	repeat(func() {
		least := Revision(appended.Load())
		if tablet := must(s.Tablet(someTablet)); tablet.Revision < least || len(tablet.Rowsets) > 2 {
			t.Errorf("read %v after revision %d", tablet, least)
		}
	})
	for n := 1; n <= commits; n++ {
		swap := insert(n, []byte("x"))
		swap[0].Changes[0].Retire = []Revision{Revision(n - 1)}
		check(w.Append(swap))
		must(w.Reclaim(Held{CommitNumber(n)}))
		appended.Store(uint64(n))
	}
	others.Wait()
}
