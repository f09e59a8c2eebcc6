package supervision

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

// forger commits to the one tablet of a stopped node what no engine would, under sound checksums.
type forger struct {
	t     *testing.T
	dir   string
	table *catalog.Table
	// commits are numbered, and given their revisions, when they are stored.
	commits  []meta.Commit
	version  meta.Version
	segments uint32
}

// rows have a v that is one more than their k.
func (f *forger) rows(keys []int64) *vector.Batch {
	rows := vector.NewBatch(f.table.StoredTypes())
	for _, key := range keys {
		row := []types.Value{types.IntValue(key), types.IntValue(key + 1), types.Null, types.Null, types.Null}
		rows.AppendValues(row[:len(rows.Columns)]...)
	}
	return rows
}

func (f *forger) newID() blob.ID {
	f.segments++
	return blob.ID{Writer: 1, Seq: f.segments}
}

func (f *forger) small(keys ...int64) meta.Segment {
	inline := segment.EncodeInline(f.table, f.rows(keys))
	return meta.Segment{ID: f.newID(), Rows: uint32(len(keys)), Bytes: int64(len(inline)), Inline: inline}
}

func (f *forger) file(keys ...int64) meta.Segment { return f.fileOf(f.table, keys...) }

func (f *forger) fileOf(table *catalog.Table, keys ...int64) meta.Segment {
	var content bytes.Buffer
	w := segment.NewWriter(&content, table)
	must(f.t, w.Append(f.rows(keys)))
	info, err := w.Finish()
	must(f.t, err)
	id := f.newID()
	must(f.t, os.WriteFile(filepath.Join(f.dir, "segments", id.String()), content.Bytes(), 0o600))
	return meta.Segment{ID: id, Rows: info.Rows, Bytes: info.Bytes, MinKey: info.MinKey, MaxKey: info.MaxKey, Checksum: info.Checksum}
}

// write returns the change of the next version, which the caller may go on to spoil.
func (f *forger) write(segments ...meta.Segment) *meta.Change {
	f.version++
	added := meta.Rowset{Start: f.version, End: f.version, SchemaVersion: f.table.Version, Segments: segments}
	f.commits = append(f.commits, meta.Commit{Changes: []meta.Change{{Tablet: f.table.Tablets()[0], Add: added}}})
	return &f.commits[len(f.commits)-1].Changes[0]
}

func (f *forger) mark(seg meta.Segment, rows ...uint32) *meta.Change {
	change := f.write()
	change.Marks = []meta.Marks{{Segment: seg.ID, Version: f.version, Rows: roaring.BitmapOf(rows...)}}
	return change
}

// forge returns a client of a node whose table t has what fill has written.
func forge(t *testing.T, key string, fill func(*forger)) client {
	n := startNode(t, t.TempDir(), DefaultLimits())
	value := map[string]string{"AGGREGATE": "MAX"}[key]
	n.client().run("CREATE TABLE t (k INT, v INT " + value + ") " + key + ` KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("disable_auto_compaction" = "true")`)
	f := &forger{t: t, dir: n.dir, table: n.Catalog().VisibleTables("troupe", 0)[0], version: 1}
	n.stop()
	fill(f)
	storage, err := OpenFolder(n.dir, 0, nil)
	must(t, err)
	store, err := meta.Open(storage.Log, storage.KV, 0)
	must(t, err)
	writer := store.Fence()
	head, err := writer.Head()
	must(t, err)
	for i := range f.commits {
		change := &f.commits[i].Changes[0]
		f.commits[i].Number, change.Base, change.Add.ID = head.Last+1+meta.CommitNumber(i), meta.Revision(i), meta.Revision(i+1)
	}
	must(t, writer.Append(f.commits))
	must(t, store.Close())
	return startNode(t, n.dir, DefaultLimits()).client()
}

// forged spells out the names of files, which the tests give by their counters in hexadecimal, as in #1.
func forged(problems ...string) []string {
	var names []string
	for _, name := range []string{"29", "1", "2", "3", "4", "7"} {
		names = append(names, "#"+name, "0000000000000001-"+strings.Repeat("0", 8-len(name))+name+".seg")
	}
	for i := range problems {
		problems[i] = strings.NewReplacer(names...).Replace(problems[i])
	}
	return problems
}

func span(first, end, step int64) (keys []int64) {
	for key := first; key < end; key += step {
		keys = append(keys, key)
	}
	return keys
}

func TestCheckFindsKeysThatAreLiveTwice(t *testing.T) {
	t.Parallel()
	forge(t, "UNIQUE", func(f *forger) {
		first, small := f.file(span(0, 9000, 2)...), f.small(20_000, 20_001)
		f.write(first)
		f.write(small)
		f.write(f.file(append(span(1, 8000, 2), 8000, 8002, 8004)...))
		f.write(f.small(20_001, 7, 20_000))
		f.write(f.small(-1, 5000, -1))
		f.write(f.file(30_000, 30_001), f.file(30_001, 30_002))
		f.mark(first, 4000, 2500)
		f.mark(small, 0)
	}).expectProblems(forged(
		"duplicate_key #3 2 of its live rows repeat a key, such as (k)=(8002), which is live in ",
		"duplicate_key . the small write of version 5: 2 of its live rows repeat a key, such as (k)=(7),",
		"duplicate_key . the small write of version 6: 1 of its live rows repeat a key, such as (k)=(-1), which is live in the small write of version 6",
		"duplicate_key #7 1 of its live rows repeat a key, such as (k)=(30001),",
	)...)
}

// These are more than a comparison opens at once.
func TestCheckComparesManyOverlappingFiles(t *testing.T) {
	t.Parallel()
	forge(t, "UNIQUE", func(f *forger) {
		for i := range int64(40) {
			f.write(f.file(i, 1000+i))
		}
		f.write(f.file(99, 1000, 1020, 1039))
	}).expectProblems(forged("duplicate_key #29 3 of its live rows")...)
}

func TestCheckFindsWhatIsWrongWithinASegment(t *testing.T) {
	t.Parallel()
	forge(t, "UNIQUE", func(f *forger) {
		plain, byValue := *f.table, *f.table
		plain.MergeOnWrite, byValue.Key = false, []int{1}
		short, narrow, misindexed, unindexed := f.file(1, 2), f.file(11, 12), f.fileOf(&byValue, 21, 22), f.fileOf(&plain, 21, 22)
		short.Rows, narrow.MaxKey, misindexed.MinKey = 3, narrow.MinKey, unindexed.MinKey
		f.write(short, narrow, misindexed, unindexed)
		miscounted, flipped := f.small(31), f.small(41)
		miscounted.Rows, flipped.Inline[3] = 2, ^flipped.Inline[3]
		f.write(miscounted)
		f.write(flipped)
	}).expectProblems(forged(
		"row_count #1 it has 2 rows, and should have 3", "key_index #2 row 1 has the key (k)=(12), and the metadata",
		"key_index #3 row 0 has the key (k)=(21), and the key index", "unreadable #4",
		"row_count . the small write of version 3", "checksum . the small write of version 4",
	)...)
	// The fall comes between two batches.
	unsorted := func(f *forger) { f.write(f.file(append(span(0, 2048, 1), 5)...), f.file(1, 1)) }
	forge(t, "DUPLICATE", unsorted).expectProblems(forged("key_order #1 row 2048 has the key (k)=(5),")...)
	forge(t, "AGGREGATE", unsorted).expectProblems(forged("key_order #1", "duplicate_key #2 row 1 has the key (k)=(1), as does")...)
}

func TestCheckFindsStrayMarksAndGaps(t *testing.T) {
	t.Parallel()
	forge(t, "DUPLICATE", func(f *forger) {
		file, small, early := f.file(1, 2), f.small(3), f.file(4)
		f.write(file)
		f.write(small)
		f.write(early)
		f.mark(file, 1, 2)
		f.mark(small, 1)
		f.mark(meta.Segment{ID: f.newID()}, 0)
		f.mark(early, 0).Marks[0].Version = 99
		f.version += 2
		f.write().Add.Predicate = []byte("{")
		f.write().Add.Start--
	}).expectProblems(forged(
		"versions . no rowset has the versions 9 to 10", "versions . two rowsets have the versions 11 to 11", "metadata . version 11: a delete predicate",
		"stray_mark . version 7 marks rows of #4", "stray_mark #1 a mark names row 2, and it has only 2 rows",
		"stray_mark . the small write of version 3: a mark names row 1", "stray_mark #3 it has marks of version 99",
	)...)
}
