package compactor

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/storage/meta"
)

// sketch is a tablet reduced to sizes, whose merges take no time and link nothing.
type sketch struct {
	t *testing.T
	situation
	now time.Time
	// keys counts the distinct ones. Where reads merge, only a merge of all rowsets finds that out.
	keys                    int64
	loadedRows, mergedRows  int64
	sentRows                int64
	mostRowsets, baseMerges int
}

func newSketch(t *testing.T, table *catalog.Table) *sketch {
	return &sketch{t: t, situation: situation{table: table, rowsets: rowsetsOf("")}, now: epoch}
}

// write adds rows, of which some replace stored ones at random.
func (s *sketch) write(rows, replacing int64, small bool) {
	var live, killed int64
	for i := range s.rowsets {
		if r := &s.rowsets[i]; s.table.MergeOnWrite && replacing > 0 {
			live += r.Rows - r.DeletedRows
			share := live*replacing/s.keys - killed
			r.DeletedRows, killed = r.DeletedRows+share, killed+share
		}
	}
	s.keys, s.loadedRows = s.keys+rows-replacing, s.loadedRows+rows
	s.add(summary{Rows: rows, Bytes: rows * rowBytes, Runs: 1, Small: small, Overlaps: replacing > 0})
}

func (s *sketch) add(r summary) {
	version := s.rowsets[len(s.rowsets)-1].End + 1
	r.Start, r.End, r.Created = version, version, s.now
	r.FirstWritten, r.LastWritten, r.Files = s.now, s.now, r.Runs
	if r.Small {
		r.Files = 0
	}
	s.rowsets, s.lastWrite = append(s.rowsets, r), s.now
	s.wait(0)
	s.mostRowsets = max(s.mostRowsets, len(s.rowsets.withoutTail()))
}

// wait runs the merges that come due.
func (s *sketch) wait(d time.Duration) {
	end := s.now.Add(d)
	for merges := 0; ; merges++ {
		p := DefaultLimits().choose(s.situation, s.now)
		if p == nil || p.due.After(end) {
			s.now = end
			return
		}
		if merges > 50 {
			s.t.Fatalf("the policy loops: %s on %+v", spell(p), s.rowsets)
		}
		if p.due.After(s.now) {
			s.now = p.due
		}
		s.merge(p)
	}
}

func (s *sketch) merge(p *plan) {
	at := func(version meta.Version) int {
		return slices.IndexFunc(s.rowsets, func(r summary) bool { return r.End >= version })
	}
	from, to := at(p.start), at(p.end)+1
	inputs := s.rowsets[from:to]
	if p.kind == Move {
		s.move(&inputs[0], p)
		return
	}
	var first, last time.Time
	for _, r := range slices.DeleteFunc(slices.Clone(inputs), func(r summary) bool { return !hasRows(r) }) {
		first, last = cmp.Or(first, r.FirstWritten), r.LastWritten
	}
	if p.start > 0 && slices.ContainsFunc(inputs, isPredicate) {
		s.t.Fatalf("%s takes a predicate: %+v", spell(p), s.rowsets)
	}
	rows := total(inputs, func(r summary) int64 { return r.Rows - r.DeletedRows })
	if s.table.MergesOnRead() {
		rows = min(rows, s.keys)
	}
	if s.mergedRows += rows; p.start <= 2 {
		s.baseMerges++
	}
	s.rowsets = slices.Replace(s.rowsets, from, to, summary{
		Start: p.start, End: p.end, Rows: rows, Bytes: rows * rowBytes, Runs: int(min(rows, 1)), Level: p.level, Created: s.now,
		Overlaps: slices.ContainsFunc(s.rowsets[:from], hasRows), Files: int(min(rows, 1)), FirstWritten: first, LastWritten: last,
	})
}

func (s *sketch) amplification() float64 { return 1 + float64(s.mergedRows)/float64(s.loadedRows) }

func TestOverwritesAreGivenBackWithinAMinute(t *testing.T) {
	for _, table := range []*catalog.Table{mergeOnWrite, mergeOnRead} {
		for _, rows := range []int64{1e3, 1e5, 1e7, 1e9} {
			for _, pieces := range []int64{1, 10} {
				for _, pause := range []time.Duration{0, 10 * time.Second} {
					s := newSketch(t, table)
					s.write(rows, 0, false)
					for range 20 * pieces {
						s.write(rows/pieces, rows/pieces, rows/pieces*rowBytes < 64<<10)
						s.wait(pause)
					}
					s.wait(time.Minute)
					if stored := total(s.rowsets, storedRows); 2*stored > 3*rows || s.amplification() > 5 {
						t.Errorf("on write %t, %d rows in %d pieces, pauses of %v: %d rows are stored, and each was written %.1f times",
							table.MergeOnWrite, rows, pieces, pause, stored, s.amplification())
					}
				}
			}
		}
	}
}

func TestAFifthOfUpsertsLeavesTheBaseAlone(t *testing.T) {
	for _, buckets := range []int64{1, 4, 64} {
		s := newSketch(t, mergeOnWrite)
		s.write(10_000_000/buckets, 0, false)
		for range 20 {
			s.write(100_000/buckets, 80_000/buckets, false)
			s.wait(10 * time.Second)
		}
		if s.wait(time.Hour); s.baseMerges > 0 || s.mergedRows > 3*2_000_000/buckets {
			t.Errorf("%d buckets: %d merges of the base, %d rows merged", buckets, s.baseMerges, s.mergedRows)
		}
	}
}

func TestAppendsStayInFewRowsets(t *testing.T) {
	s := newSketch(t, duplicate)
	for range 20_000 {
		s.write(2048, 0, false)
	}
	if s.mostRowsets > 24 || s.amplification() > 12 {
		t.Errorf("up to %d rowsets, and each row was written %.1f times", s.mostRowsets, s.amplification())
	}
}

func TestNoPolicyLoops(t *testing.T) {
	twice := series(func(c *catalog.Compaction) { c.Levels, c.GoalBytes, c.Files = 2, 10*megabyte, 10 })
	for i, table := range []*catalog.Table{duplicate, mergeOnWrite, mergeOnRead, series(nil), twice} {
		for seed := range uint64(40) {
			t.Run(fmt.Sprint(i, "/", seed), func(t *testing.T) {
				r, s := rand.New(rand.NewPCG(seed, 0)), newSketch(t, table)
				for range 200 {
					rows := r.Int64N(1 << r.IntN(27))
					switch r.IntN(12) {
					case 0:
						s.add(summary{Predicate: "k = 1"})
					case 1:
						s.wait(time.Second << r.IntN(18))
					case 2:
						s.add(summary{Rows: rows + 9, Bytes: (rows + 9) * rowBytes, Runs: 2 + r.IntN(8)})
					default:
						s.write(rows, r.Int64N(min(rows, s.keys)+1), rows > 0 && rows < 4000)
					}
				}
				s.wait(100 * 24 * time.Hour)
				if p := DefaultLimits().choose(s.situation, s.now); p != nil || slices.ContainsFunc(s.rowsets, isPredicate) {
					t.Fatalf("%s is left to do: %+v", spell(p), s.rowsets)
				}
			})
		}
	}
}
