package differential_test

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/differential/generate"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var summaryQueries = flag.Int("summary-queries", 500, "how many queries to run on tables with partitions, rollups and materialized views")

var asyncViews = flag.Int("async-views", 2, "how many asynchronous views each of those tables has")

const (
	queriesPerSummaries = 125
	// enoughQueries are so many that their shares no longer depend on the luck of a few tables.
	enoughQueries = 4 * queriesPerSummaries
)

// shortcut is a way in which a plan spares itself a table's rows.
type shortcut string

const (
	readsRollup shortcut = "read a rollup or a synchronous view"
	readsAsync  shortcut = "read an asynchronous view"
	prunes      shortcut = "left out partitions"
)

// leastPercent is how many queries in a hundred must take each, or the test shows little.
var leastPercent = map[shortcut]int{readsRollup: 15, readsAsync: 8, prunes: 8}

var (
	scanLine       = regexp.MustCompile(`Scan on (\w+).* using index (\w+)`)
	partitionsLine = regexp.MustCompile(`Partitions: (\d+) of (\d+)`)
)

// shortcuts returns those that a query's plan takes.
func shortcuts(t *testing.T, conn *pgconn.PgConn, sql string, schema *generate.Summaries) map[shortcut]bool {
	plan, taken := strings.Join(ask(t, conn, generate.Query{SQL: "EXPLAIN " + sql, Ordered: true}).rows, "\n"), map[shortcut]bool{}
	for _, scan := range scanLine.FindAllStringSubmatch(plan, -1) {
		if table, index := scan[1], scan[2]; table != index {
			taken[readsRollup] = true
		} else if table != schema.Facts && table != schema.Shops {
			taken[readsAsync] = true
		}
	}
	for _, line := range partitionsLine.FindAllStringSubmatch(plan, -1) {
		if line[1] != line[2] {
			taken[prunes] = true
		}
	}
	return taken
}

func TestNoRollupViewOrPruningChangesAnAnswer(t *testing.T) {
	addr := startTroupe(t, func(*supervision.Limits) {})
	modelled, plain := harness.Connect(t, addr), harness.Connect(t, addr)
	harness.Query(t, plain, "CREATE SCHEMA plain; SET search_path = plain; SET enable_optimizer = off")
	var schema *generate.Summaries
	taken, failures := map[shortcut]int{}, 0
	for number := *first; number < *first+*summaryQueries && failures < *maxFailures; number++ {
		if seed := number / queriesPerSummaries; schema == nil || number%queriesPerSummaries == 0 {
			schema = generate.NewSummaries(uint64(seed), fmt.Sprintf("s%d", seed), *asyncViews)
			setUp(t, modelled, "partitions, rollups and views", schema.Modelled)
			setUp(t, plain, "plain tables", schema.Plain)
		}
		q := schema.Query(uint64(number))
		got := ask(t, modelled, q)
		if failure := difference(got, ask(t, plain, q)); failure != "" || got.err != nil {
			failures++
			t.Errorf("query %d (%s):\n%s;\n%s\n%v", number, q.Shape, q.SQL, failure, got.err)
		}
		for way := range shortcuts(t, modelled, q.SQL, schema) {
			taken[way]++
		}
	}
	for _, way := range slices.Sorted(maps.Keys(leastPercent)) {
		t.Logf("%7d of %d queries %s", taken[way], *summaryQueries, way)
		if *summaryQueries >= enoughQueries && 100*taken[way] < leastPercent[way]**summaryQueries && (way != readsAsync || *asyncViews > 1) {
			t.Errorf("want that of %d%%", leastPercent[way])
		}
	}
}
