package compactor

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

const (
	megabyte = 1 << 20
	rowBytes = 16
)

var epoch = time.Unix(1_800_000_000, 0)

var (
	duplicate    = &catalog.Table{Model: catalog.Duplicate}
	mergeOnWrite = &catalog.Table{Model: catalog.Unique, MergeOnWrite: true}
	mergeOnRead  = &catalog.Table{Model: catalog.Unique}
)

func series(change func(*catalog.Compaction)) *catalog.Table {
	c := catalog.DefaultCompaction()
	c.TimeSeries = true
	if change != nil {
		change(&c)
	}
	return &catalog.Table{Model: catalog.Duplicate, Compaction: c}
}

// rowsetsOf reads rowsets of one version each, from [2-2] on, all made at the epoch. Each is "delete",
// or its megabytes with any of these after commas: runs=N, level=N, dead=PERCENT, rows=N, overlaps,
// small=WRITES, indexed=N, and base for one that starts at version 0. "N*" repeats a rowset.
func rowsetsOf(text string) stretch {
	s := stretch{{End: 1}}
	for word := range strings.FieldsSeq(text) {
		times := 1
		if count, rest, repeated := strings.Cut(word, "*"); repeated {
			times, word = int(number(count)), rest
		}
		for range times {
			r := rowsetOf(s[len(s)-1].End+1, word)
			if r.Start == 0 {
				s = nil
			}
			s = append(s, r)
		}
	}
	return s
}

func rowsetOf(version meta.Version, word string) summary {
	r := summary{Start: version, End: version, Created: epoch}
	if word == "delete" {
		r.Predicate = "k = 1"
		return r
	}
	parts := strings.Split(word, ",")
	r.Bytes = int64(number(parts[0]) * megabyte)
	r.Rows, r.Runs = r.Bytes/rowBytes, int(min(r.Bytes, 1))
	r.Files = r.Runs
	for _, part := range parts[1:] {
		switch name, value, _ := strings.Cut(part, "="); name {
		case "runs":
			r.Runs = int(number(value))
		case "level":
			r.Level = uint8(number(value))
		case "dead":
			r.DeletedRows = r.Rows * int64(number(value)) / 100
		case "rows":
			r.Rows = int64(number(value))
		case "indexed":
			r.Indexed = uint32(number(value))
		case "overlaps":
			r.Overlaps = true
		case "small":
			r.Files, r.Small, r.End = 0, true, r.Start+meta.Version(number(value))-1
		case "base":
			r.Start, r.Level = 0, promoted
		default:
			panic(part)
		}
	}
	return r
}

func number(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		panic(err)
	}
	return n
}

func spell(p *plan) string {
	if p == nil {
		return "nothing"
	}
	text := strings.Replace(fmt.Sprintf("%s [%d-%d]", p.kind, p.start, p.end), fmt.Sprint(newest), "newest", 1)
	if p.level > 0 {
		text += fmt.Sprint(" to level ", p.level)
	}
	if p.due.After(epoch) {
		text += fmt.Sprint(" in ", p.due.Sub(epoch))
	}
	return text
}

// expectChoice looks at a tablet just after its last write.
func expectChoice(t *testing.T, table *catalog.Table, rowsets, want string) {
	t.Helper()
	if got := spell(DefaultLimits().choose(situation{table: table, rowsets: rowsetsOf(rowsets), lastWrite: epoch}, epoch)); got != want {
		t.Errorf("%s: got %s, want %s", rowsets, got, want)
	}
}

func TestIndexBuilds(t *testing.T) {
	table := &catalog.Table{Model: catalog.Duplicate, Indexed: 2, Filters: []catalog.Structure{{Kind: catalog.Bloom}}}
	f := func(rowsets, want string) { t.Helper(); expectChoice(t, table, rowsets, want) }
	f("2*1,indexed=2", "nothing")
	f("1,indexed=2 1,indexed=1 1", "index [3-3]")
	f("0 0.001,small=3", "nothing")
	f("5*1", "cumulative [2-6]")

	table.DisableAutoCompaction = true
	f("5*1", "index [2-2]")
	table.Filters = nil
	f("5*1", "nothing")
}

func TestSizeBased(t *testing.T) {
	f := func(rowsets, want string) { t.Helper(); expectChoice(t, duplicate, rowsets, want) }
	f("", "nothing")
	f("4*1", "nothing")
	f("5*1", "cumulative [2-6]")
	f("2*32", "cumulative [2-3]")
	f("500", "nothing")
	f("300 20 12 12", "nothing")
	f("300 20 4*12", "cumulative [3-7]")
	f("64 32 16 8 4 2 1", "nothing")
	f("5*0.0001", "cumulative [2-6]")
	f("5*0", "cumulative [2-6]")
	f("1500*0.01", "cumulative [2-1001]")

	// Overlapping files count one by one.
	f("10,runs=4", "nothing")
	f("10,runs=5", "cumulative [2-2]")
	f("100,runs=2", "cumulative [2-2]")
	f("100,runs=8 1", "cumulative [2-2]")

	// The promotion size is a twentieth of the base, from 128 MB to 1 GB.
	f("2*63", "cumulative [2-3]")
	f("2*64", "cumulative [2-3] to level 1")
	f("4000,base 2*99", "cumulative [3-4]")
	f("4000,base 2*100", "cumulative [3-4] to level 1")
	f("90000,base 2*512", "cumulative [3-4] to level 1")

	// The newest small writes are the tablet's own business, but not those between files.
	f("4*1 0.001,small=100", "nothing")
	f("2*1 0.001,small=100 2*1", "cumulative [2-105]")

	// A delete ends the candidates, whatever their size.
	f("2*1 delete 9*1", "cumulative [2-3] to level 1")
	f("1 delete 5*1", "cumulative [4-8]")
}

func TestBase(t *testing.T) {
	f := func(table *catalog.Table, rowsets, want string) { t.Helper(); expectChoice(t, table, rowsets, want) }
	f(mergeOnWrite, "900,base", "nothing")
	f(mergeOnWrite, "900,level=1", "nothing")
	f(mergeOnWrite, "900,base 200,level=1", "base [0-3] to level 1 in 24h0m0s")
	f(mergeOnWrite, "900,level=1 200,level=1", "base [0-3] to level 1 in 24h0m0s")
	f(mergeOnWrite, "900,base 300,level=1 1", "base [0-3] to level 1")
	f(mergeOnWrite, "9000,base 5*130,level=1", "base [0-7] to level 1")
	f(mergeOnWrite, "300*130,level=1", "base [0-202] to level 1")
	f(mergeOnRead, "300*130,level=1", "base [0-22] to level 1")
	f(duplicate, "2000,base 1024,level=1 2*200,level=1", "base [4-5] to level 1")
	f(duplicate, "9*1024,level=1 200,level=1", "nothing")
}

func TestPredicatesAreAppliedSoon(t *testing.T) {
	f := func(rowsets, want string) { t.Helper(); expectChoice(t, duplicate, rowsets, want) }
	f("2000 delete 1", "base [0-3] to level 1 in 5s")
	f("2000 6*delete", "base [0-8] to level 1")
	// A base that was just written rests in proportion to its size, unless much is waiting.
	f("1024,base delete", "base [0-3] to level 1 in 2m8s")
	f("1024,base 32*delete", "base [0-34] to level 1 in 2m8s")
	f("1024,base 33*delete", "base [0-35] to level 1")
	f("1024,base delete 1024", "base [0-3] to level 1 in 5s")

	busy := situation{table: duplicate, rowsets: rowsetsOf("1 delete"), lastWrite: epoch.Add(29 * time.Second)}
	if got := spell(DefaultLimits().choose(busy, busy.lastWrite)); got != "base [0-3] to level 1 in 30s" {
		t.Errorf("a tablet that is never quiet: %s", got)
	}
}

func TestTimeSeries(t *testing.T) {
	f := func(table *catalog.Table, rowsets, want string) { t.Helper(); expectChoice(t, table, rowsets, want) }
	usual := series(nil)
	f(usual, "1", "nothing")
	f(usual, "50*1", "time_series [2-51] to level 1 in 1h0m0s")
	f(usual, "5*300", "time_series [2-5] to level 1")
	f(usual, "2000 2*600", "time_series [2-2] to level 1")
	f(series(func(c *catalog.Compaction) { c.Files = 10 }), "1,runs=9 1", "time_series [2-3] to level 1")
	f(usual, "2*1 delete", "time_series [2-3] to level 1")
	f(usual, "1 4*0 1 5*0", "time_series [8-12]")
	f(usual, "30*1024,level=1", "nothing")
	f(usual, "30*1024,level=1 delete", "base [0-32] to level 1 in 5s")

	twice := series(func(c *catalog.Compaction) { c.Levels = 2 })
	f(twice, "10240,level=2 12*1024,level=1", "base [3-12] to level 2")
	f(twice, "10240,level=2 3*1024,level=1", "base [3-5] to level 2 in 10h0m0s")
	f(twice, "2*10240,level=2 1024,level=1", "nothing")
}

func TestWaste(t *testing.T) {
	f := func(table *catalog.Table, rowsets, want string) { t.Helper(); expectChoice(t, table, rowsets, want) }
	f(mergeOnWrite, "200,dead=16 40", "nothing")
	f(mergeOnWrite, "200,dead=40 1", "cleanup [0-2] to level 1 in 5s")
	f(mergeOnWrite, "200,dead=60 1", "cleanup [0-2] to level 1")
	f(mergeOnWrite, "1,dead=100", "cleanup [0-2] to level 1 in 5s")
	f(mergeOnWrite, "0.001,dead=100", "nothing")
	// What is wholly dead goes alone, with its empty neighbours.
	f(mergeOnWrite, "9,base 0 2*20,dead=100 20", "cleanup [3-5]")
	f(mergeOnWrite, "9,base 20,level=1,dead=100 20,dead=100 9", "cleanup [3-4] to level 1")
	// Only a merge from version 0 can take a predicate.
	f(duplicate, "9,base 20,dead=100 delete 30,dead=100", "cleanup [5-5]")

	// A tail that is large beside the files, or has replaced them.
	f(mergeOnWrite, "1 0.1,small=9", "nothing")
	f(mergeOnWrite, "1 1,small=9", "cleanup [3-11] in 5s")
	f(mergeOnWrite, "1,dead=40 0.1,small=9", "cleanup [0-11] to level 1 in 5s")

	// Where reads merge, nothing is marked dead.
	f(mergeOnRead, "20 12", "nothing")
	f(mergeOnRead, "20 8,overlaps", "nothing")
	f(mergeOnRead, "20 12,overlaps", "full [0-3] to level 1 in 5s")
	f(mergeOnRead, "1 20,overlaps", "nothing")
	f(mergeOnRead, "20,runs=2", "full [0-2] to level 1 in 5s")
	f(mergeOnRead, "20,rows=1000 1,rows=900,overlaps", "full [0-3] to level 1 in 5s")
	f(duplicate, "20 12,overlaps", "nothing")
}

func TestOnlyCumulativeMergesRunBesideAnother(t *testing.T) {
	f := func(rowsets string, held meta.Version, want string) {
		t.Helper()
		if got := spell(DefaultLimits().choose(situation{table: mergeOnWrite, rowsets: rowsetsOf(rowsets), held: held, lastWrite: epoch}, epoch)); got != want {
			t.Errorf("%s: got %s, want %s", rowsets, got, want)
		}
	}
	f("900,dead=90 8*1", 5, "cumulative [6-10]")
	f("900,dead=90 8*1", 6, "nothing")
}

func TestOrdered(t *testing.T) {
	disabled := &catalog.Table{Model: catalog.Duplicate, DisableAutoCompaction: true}
	expectChoice(t, disabled, "50*1,dead=100 delete", "nothing")
	f := func(kind, rowsets, want string) {
		t.Helper()
		if got := spell(DefaultLimits().ordered(kind, disabled, rowsetsOf(rowsets))); got != want {
			t.Errorf("%s of %s: got %s, want %s", kind, rowsets, got, want)
		}
	}
	for _, kind := range []string{Cumulative, Base, Full} {
		f(kind, "", "nothing")
	}
	f(Cumulative, "1", "nothing")
	f(Cumulative, "100 1", "cumulative [2-3]")
	f(Cumulative, "9,base 0.001,small=1", "cumulative [3-3]")
	f(Cumulative, "0.001,small=2 delete 0.001,small=1", "cumulative [2-3] to level 1")
	f(Cumulative, "1 delete 2*1", "cumulative [4-5]")
	f(Base, "2*1", "nothing")
	f(Base, "9,base 1,level=1 delete 1", "base [0-4] to level 1")
	f(Full, "9,base", "full [0-newest] to level 1")
	f(Full, "1500*1", "full [0-1001] to level 1")
	f(Cumulative, "1500*1 delete", "cumulative [2-1001]")
}

func TestPointAndScore(t *testing.T) {
	f := func(rowsets string, point meta.Version, score int) {
		t.Helper()
		s := rowsetsOf(rowsets)
		if gotPoint, gotScore := Point(s), DefaultLimits().Score(duplicate, s); gotPoint != point || gotScore != score {
			t.Errorf("%s: point %d and score %d, want %d and %d", rowsets, gotPoint, gotScore, point, score)
		}
	}
	f("", 2, 0)
	f("3*1,runs=2 0.001,small=1", 2, 6)
	f("9,base 1 200,level=1 2*1", 5, 2)
	f("9,base 2*delete 1 delete 2*1 delete", 7, 3)
	f("64 3*1", 2, 3)
	f("200 3*1", 2, 4)
}
