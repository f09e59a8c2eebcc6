package models

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var seeds = flag.Uint64("seeds", 12, "how many seeds to run")

// randomConfig makes the rare paths common.
func randomConfig(t *testing.T, r *rand.Rand) supervision.Config {
	return supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 1 + r.IntN(4), Limits: supervision.Limits{
		SmallWriteBytes: []int{0, 2 << 10, 64 << 10}[r.IntN(3)],
		TailBytes:       []int{4 << 10, 8 << 20}[r.IntN(2)],
		TailRowsets:     []int{1, 4, 2048}[r.IntN(3)],
		SegmentRows:     []int{300, 2500, 1 << 20}[r.IntN(3)],
		IdleTablet:      []time.Duration{time.Millisecond, time.Minute}[r.IntN(2)],
	}}
}

func load(ctx context.Context, conn *pgconn.PgConn, tab *table, rows [][]int) error {
	if len(rows) > 50 {
		_, err := conn.CopyFrom(ctx, strings.NewReader(tab.csv(rows)), "COPY "+tab.name+" FROM STDIN CSV")
		return err
	}
	_, err := conn.Exec(ctx, tab.insertSQL(rows)).ReadAll()
	return err
}

func check(t *testing.T, conn *pgconn.PgConn, tab *table, sql string, want []string) {
	t.Helper()
	got := harness.Query(t, conn, sql)
	if slices.Sort(got); slices.Equal(got, want) {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	t.Fatalf("%s\n%s\ngot %d rows, want %d; from row %d\ngot:  %.200q\nwant: %.200q",
		tab.ddl, sql, len(got), len(want), same, strings.Join(got[same:], "|"), strings.Join(want[same:], "|"))
}

func TestTablesAgreeWithAMap(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			config := randomConfig(t, r)
			addr, stop := harness.StartNode(t, config)
			conn := harness.Connect(t, addr)
			var tables []*table
			for _, model := range models {
				tables = append(tables, newTable(r, model+"_table", model))
				harness.Query(t, conn, tables[len(tables)-1].ddl)
			}
			for range 120 {
				tab := tables[r.IntN(len(tables))]
				rows := tab.randomRows(r, 1+r.IntN([]int{1, 3, 3, 40, 40, 300, 4000}[r.IntN(7)]))
				harness.Check(t, load(t.Context(), conn, tab, rows))
				tab.apply(rows)
				if r.IntN(50) == 0 {
					stop()
					addr, stop = harness.StartNode(t, config)
					conn = harness.Connect(t, addr)
				}
				for range 2 {
					sql, want := tab.randomQuery(r)
					check(t, conn, tab, sql, want)
				}
			}
			for _, tab := range tables {
				sql, want := tab.wholeQuery()
				check(t, conn, tab, sql, want)
			}
		})
	}
}

// A tablet this large is read in several parts, which for a merge are ranges of its keys.
func TestLargeTabletsAgreeWithAMap(t *testing.T) {
	for _, model := range models[2:] {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(1, 0))
			tab := newTable(r, "large", model)
			for tab.keys < 2 || !strings.Contains(tab.ddl, "BUCKETS 1") || len(tab.columns) > 4 {
				tab = newTable(r, "large", model)
			}
			tab.keySpace = 700
			addr, _ := harness.StartNode(t, supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: supervision.DefaultLimits()})
			conn := harness.Connect(t, addr)
			harness.Query(t, conn, tab.ddl)
			for _, n := range []int{260_000, 20, 200_000, 5, 5} {
				rows := tab.randomRows(r, n)
				harness.Check(t, load(t.Context(), conn, tab, rows))
				tab.apply(rows)
			}
			sql, want := tab.wholeQuery()
			check(t, conn, tab, sql, want)
			for range 3 {
				sql, want := tab.randomQuery(r)
				check(t, conn, tab, sql, want)
			}
		})
	}
}
