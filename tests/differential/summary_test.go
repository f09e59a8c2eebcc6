package differential_test

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/differential/generate"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var summaryQueries = flag.Int("summary-queries", 500, "how many queries to run on tables with partitions, rollups and materialized views")

var asyncViews = flag.Int("async-views", 0, "how many asynchronous views each of those tables has")

const (
	queriesPerSummaries = 125
	// At least so many queries in a hundred must have been rewritten, and pruned, or the test shows little.
	leastRewritten, leastPruned = 30, 8
)

var (
	scanLine       = regexp.MustCompile(`Scan on (\w+).* using index (\w+)`)
	partitionsLine = regexp.MustCompile(`Partitions: (\d+) of (\d+)`)
)

// shortcuts reports whether a query's plan reads a rollup or a view, and whether it leaves out partitions.
func shortcuts(t *testing.T, conn *pgconn.PgConn, sql, facts string) (rewritten, pruned bool) {
	plan := strings.Join(ask(t, conn, generate.Query{SQL: "EXPLAIN " + sql, Ordered: true}).rows, "\n")
	for _, scan := range scanLine.FindAllStringSubmatch(plan, -1) {
		rewritten = rewritten || scan[2] != facts && !strings.HasSuffix(scan[2], "shops")
	}
	for _, line := range partitionsLine.FindAllStringSubmatch(plan, -1) {
		pruned = pruned || line[1] != line[2]
	}
	return rewritten, pruned
}

func TestNoRollupViewOrPruningChangesAnAnswer(t *testing.T) {
	addr := startTroupe(t, func(*supervision.Limits) {})
	modelled, plain := harness.Connect(t, addr), harness.Connect(t, addr)
	harness.Query(t, plain, "CREATE SCHEMA plain; SET search_path = plain; SET enable_optimizer = off")
	var schema *generate.Summaries
	var rewrites, prunings, failures int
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
		rewritten, pruned := shortcuts(t, modelled, q.SQL, schema.Facts)
		if rewritten {
			rewrites++
		}
		if pruned {
			prunings++
		}
	}
	t.Logf("of %d queries, %d were rewritten and %d pruned", *summaryQueries, rewrites, prunings)
	if *summaryQueries >= 4*queriesPerSummaries && (100*rewrites < leastRewritten**summaryQueries || 100*prunings < leastPruned**summaryQueries) {
		t.Errorf("want %d%% rewritten and %d%% pruned", leastRewritten, leastPruned)
	}
}
