package models

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var seeds = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")

const steps = 300

// randomConfig makes the rare paths common.
func randomConfig(t *testing.T, r *rand.Rand) supervision.Config {
	limits := harness.EagerLimits()
	if r.IntN(4) == 0 {
		limits = supervision.DefaultLimits()
	}
	limits.SmallWriteBytes = pick(r, []int{0, 2 << 10, 64 << 10})
	limits.TailBytes = pick(r, []int{4 << 10, 8 << 20})
	limits.TailRowsets = pick(r, []int{1, 4, 2048})
	limits.SegmentRows = pick(r, []int{300, 2500, 1 << 20})
	limits.IdleTablet = pick(r, []time.Duration{time.Millisecond, time.Minute})
	return supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 1 + r.IntN(4), Limits: limits}
}

// step runs one random write or compaction.
func (s *session) step(r *rand.Rand, t *table) {
	switch choice := r.IntN(20); {
	case choice < 2:
		kind := pick(r, []string{"CUMULATIVE", "BASE", "FULL"})
		s.run(t, statement{kind: kind, sql: fmt.Sprintf("ADMIN COMPACT TABLE %s WHERE TYPE = '%s'", t.name, kind)})
	case choice < 3 && r.IntN(2) == 0:
		s.run(t, statement{kind: "alter", sql: fmt.Sprintf("ALTER TABLE %s SET (%s)", t.name, randomUpkeep(r))})
	case choice < 6:
		s.run(t, t.delete(r))
	case choice < 10:
		s.run(t, t.update(r))
	case choice < 13 && t.unique && !t.mergesOnRead && !t.primary:
		s.runWith("enable_unique_key_partial_update", t, t.partialUpdate(r))
	case choice == 13 && t.unique && !t.mergesOnRead:
		s.run(t, t.insertOrSkip(r))
	case choice > 13 && choice < 16 && t.unique && !t.mergesOnRead:
		s.run(t, t.insertOrUpdate(r))
	case choice == 16:
		s.run(t, t.insertSelected(r))
	default:
		s.run(t, t.load(r))
	}
}

func (s *session) compare(t *table) {
	s.run(t, t.wholeQuery())
	harness.Query(s.t, s.conn, "ADMIN CHECK TABLE "+t.name)
	if t.sequenced {
		s.runWith("show_hidden_columns", t, t.hiddenQuery())
	}
}

func TestTablesAgreeWithAMap(t *testing.T) {
	var guard sync.Mutex
	var finished uint64
	covered := map[string]int{}
	t.Cleanup(func() {
		if finished == *seeds && finished >= defaultSeeds {
			expectCoverage(t, covered)
		}
	})
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			s := newSession(t, randomConfig(t, r))
			var tables []*table
			for _, m := range models {
				tab := newTable(r, m)
				tables = append(tables, tab)
				s.run(tab, statement{kind: "create", sql: tab.ddl})
			}
			for step := range steps {
				tab := pick(r, tables)
				if tab.model == keyless && step > steps*2/3 {
					for _, st := range tab.addPrimaryKey() {
						s.run(tab, st)
					}
				} else {
					s.step(r, tab)
				}
				if r.IntN(80) == 0 {
					s.restart()
				}
				s.compare(tab)
				s.run(tab, tab.randomQuery(r))
			}
			s.restart()
			for _, tab := range tables {
				s.compare(tab)
			}

			guard.Lock()
			defer guard.Unlock()
			finished++
			for event, n := range s.covered {
				covered[event] += n
			}
		})
	}
}

// expectCoverage fails if the seeds have drifted away from something that they are there to try.
func expectCoverage(t *testing.T, covered map[string]int) {
	for _, m := range models {
		wanted := []string{"load", "insert selected", "delete of a key", "delete by keys", "CUMULATIVE", "BASE", "FULL", "compaction unasked"}
		if m != aggregate {
			wanted = append(wanted, "delete by values", "delete by OR", "update of a key", "update by values")
		}
		if m != aggregate && !m.mergesOnRead && !m.sequenced {
			wanted = append(wanted, "update to new keys")
		}
		if m.unique && !m.mergesOnRead {
			wanted = append(wanted, "do nothing", "do update", "do update 21000")
		}
		if m.unique && !m.mergesOnRead && !m.primary {
			wanted = append(wanted, "partial")
		}
		if m == keyless {
			wanted = append(wanted, "add primary key", "add primary key 23505")
		}
		if m.primary {
			wanted = append(wanted, "load 23505", "update to new keys 23505")
		} else if m.unique {
			wanted = append(wanted, "signs")
		}
		for _, event := range wanted {
			if covered[m.name+": "+event] == 0 {
				t.Errorf("no seed had this in %s: %s", m.name, event)
			}
		}
	}
}

// A tablet this large is read in several parts, which for a merge are ranges of its keys, and is compacted in many steps.
func TestLargeTabletsAgreeWithAMap(t *testing.T) {
	for _, m := range []model{aggregate, mergeOnWrite, mergeOnRead} {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(1, 0))
			tab := newTable(r, m)
			for tab.keys < 2 || !strings.Contains(tab.ddl, "BUCKETS 1") || tab.declared > 4 {
				tab = newTable(r, m)
			}
			tab.keySpace = 700
			s := newSession(t, supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: supervision.DefaultLimits()})
			s.run(tab, statement{kind: "create", sql: tab.ddl})
			for _, n := range []int{260_000, 20, 200_000, 5, 5} {
				rows := tab.randomRows(r, n, tab.whole())
				s.run(tab, tab.loadOf("load", rows, tab.whole()))
				tab.write(rows)
			}
			for range 3 {
				s.run(tab, tab.randomQuery(r))
			}
			for _, change := range []func(*rand.Rand) statement{tab.update, tab.delete} {
				s.run(tab, change(r))
			}
			s.compare(tab)
			s.run(tab, statement{kind: "FULL", sql: "ADMIN COMPACT TABLE " + tab.name})
			s.compare(tab)
		})
	}
}
