package compactor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
	"github.com/troupe-db/troupe/storage/tier"
)

const day = 24 * time.Hour

var bucket = &catalog.Resource{ID: 1}

func coolingAfter(age time.Duration) cooling {
	return cooling{policy: &catalog.StoragePolicy{Cooldown: catalog.Cooldown{Seconds: int64(age.Seconds())}}, resource: bucket}
}

// move is merge for a plan of that kind.
func (s *sketch) move(r *summary, p *plan) {
	if r.Level, r.Placement = p.level, (rowset.Placement{}); p.to != nil {
		r.Placement, s.sentRows = rowset.Placement{Resource: p.to, RemoteBytes: r.Bytes, FilesThere: r.Files}, s.sentRows+r.Rows
	}
}

func TestRowsCoolWithinTwiceTheAgeAndStayThere(t *testing.T) {
	for _, table := range []*catalog.Table{duplicate, mergeOnWrite, mergeOnRead, series(nil)} {
		s := newSketch(t, table)
		s.cooling = coolingAfter(7 * day)
		for range 60 * 24 {
			s.write(100_000, 0, false)
			s.wait(time.Hour)
			for _, r := range s.rowsets {
				if hasRows(r) && (isRemote(r) && s.now.Sub(r.LastWritten) < 7*day || !isRemote(r) && s.now.Sub(r.FirstWritten) > 14*day) {
					t.Fatalf("%s at %v: %+v", table.Model, s.now, r)
				}
			}
		}
		// A time series leaves a small rowset for each hour, and those are gathered.
		if s.sentRows > s.loadedRows && !table.Compaction.TimeSeries {
			t.Errorf("%s: %d rows were loaded, and %d sent", table.Model, s.loadedRows, s.sentRows)
		}
	}
}

func TestSmallColdRowsetsAreGathered(t *testing.T) {
	s := newSketch(t, duplicate)
	s.cooling = coolingAfter(0)
	for range 2000 {
		s.write(10_000, 0, false)
		s.wait(time.Minute)
	}
	if times := float64(s.sentRows) / float64(s.loadedRows); s.mostRowsets > 16 || times > 8 {
		t.Errorf("there were %d rowsets, and each row was sent %.1f times", s.mostRowsets, times)
	}
}

func TestWhatNeedsOnlyTheDiskGoesOnWhileS3IsDown(t *testing.T) {
	s := newSketch(t, mergeOnWrite)
	s.cooling = coolingAfter(0)
	s.write(1_000_000, 0, false)
	s.wait(time.Minute)
	s.cooling.retryAt = s.now.Add(1000 * day)
	for range 500 {
		s.write(10_000, 5_000, false)
		s.wait(time.Minute)
	}
	if s.sentRows != 1_000_000 || s.mostRowsets > 16 {
		t.Errorf("%d rows were sent, and there were %d rowsets", s.sentRows, s.mostRowsets)
	}
}

func TestOnlyDamageAndBugsPutCoolingOffForLong(t *testing.T) {
	for err, want := range map[error]bool{
		tier.ErrBusy: false, tablet.ErrLeaseLost: false, tablet.ErrLeased: false, rowset.ErrNotMergeable: false, errUnanswered: false,
		sqlerr.New(sqlerr.IOError, "down"): false, sqlerr.New(sqlerr.DiskFull, "full"): false,
		sqlerr.Damaged("file", 0, "rot"): true, sqlerr.New(sqlerr.InternalError, "bug"): true,
	} {
		if isLasting(err) != want {
			t.Errorf("%v: want %t", err, want)
		}
	}
}

func TestCoolingComesToRest(t *testing.T) {
	for i, table := range []*catalog.Table{duplicate, mergeOnWrite, mergeOnRead, series(nil)} {
		for seed := range uint64(20) {
			t.Run(fmt.Sprint(i, "/", seed), func(t *testing.T) {
				r, s := rand.New(rand.NewPCG(seed, 1)), newSketch(t, table)
				for range 200 {
					switch rows := r.Int64N(1 << r.IntN(27)); r.IntN(12) {
					case 0:
						s.add(summary{Predicate: "k = 1"})
					case 1, 2:
						s.wait(time.Second << r.IntN(18))
					case 3:
						s.cooling = []cooling{{}, coolingAfter(0), coolingAfter(time.Hour), coolingAfter(day)}[r.IntN(4)]
					default:
						s.write(rows, r.Int64N(min(rows, s.keys)+1), rows > 0 && rows < 4000)
					}
				}
				s.wait(100 * day)
				isMisplaced := func(r summary) bool { return isPredicate(r) || hasRows(r) && isRemote(r) != (s.cooling.policy != nil) }
				if p := DefaultLimits().choose(s.situation, s.now); p != nil || slices.ContainsFunc(s.rowsets, isMisplaced) {
					t.Fatalf("%s is left to do: %+v", spell(p), s.rowsets)
				}
			})
		}
	}
}
