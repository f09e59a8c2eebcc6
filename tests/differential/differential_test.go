// Package differential_test runs generated queries in several ways that must all give the same answer.
//
//	go test ./tests/differential -queries 10000                     # with and without the optimizer, and spilling
//	go test ./tests/differential -tags clients -run Postgres -queries 100000
//
// A failure names its query's number: -first N -queries 1 repeats it, and -setup prints its tables.
package differential_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/differential/generate"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var (
	first       = flag.Int("first", 0, "the number of the first query")
	queries     = flag.Int("queries", 1000, "how many queries to run")
	maxFailures = flag.Int("failures", 10, "stop after so many")
	printSetup  = flag.Bool("setup", false, "print the statements that make the tables")
)

const (
	queriesPerSchema = 500
	differs          = "a different answer"
)

// answer is all that a client learns of a query.
type answer struct {
	columns []string
	rows    []string
	// tag has the count of rows that a write changed.
	tag string
	err error
}

func (a answer) String() string {
	if a.err != nil {
		return a.err.Error()
	}
	return fmt.Sprintf("%s, %s", strings.Join(a.columns, " | "), a.tag)
}

func ask(t *testing.T, conn *pgconn.PgConn, q generate.Query) (a answer) {
	for _, statement := range q.Before {
		harness.Query(t, conn, statement)
	}
	var fields []pgconn.FieldDescription
	if q.Mistyped {
		description, err := conn.Prepare(t.Context(), "", q.SQL, nil)
		if err != nil {
			return answer{err: err}
		}
		fields = description.Fields
	} else {
		reader := conn.ExecParams(t.Context(), q.SQL, nil, nil, nil, nil)
		fields = slices.Clone(reader.FieldDescriptions())
		result := reader.Read()
		if result.Err != nil {
			return answer{err: result.Err}
		}
		a.rows, a.tag = harness.Lines(result.Rows), result.CommandTag.String()
	}
	for _, field := range fields {
		a.columns = append(a.columns, fmt.Sprintf("%s:%d", field.Name, field.DataTypeOID))
	}
	if !q.Ordered {
		slices.Sort(a.rows)
	}
	if q.After != "" {
		after := ask(t, conn, generate.Query{SQL: q.After})
		a.rows, a.err = append(a.rows, after.rows...), after.err
	}
	return a
}

// difference describes how two answers differ, or is empty.
func difference(got, want answer) string {
	switch {
	case harness.State(got.err) != harness.State(want.err), (got.err == nil) != (want.err == nil), !slices.Equal(got.columns, want.columns):
		return fmt.Sprintf("got  %v\nwant %v", got, want)
	case slices.Equal(got.rows, want.rows) && got.tag == want.tag:
		return ""
	}
	row := 0
	for row < min(len(got.rows), len(want.rows)) && got.rows[row] == want.rows[row] {
		row++
	}
	from := func(rows []string) string { return strings.Join(rows[row:min(row+3, len(rows))], " / ") }
	return fmt.Sprintf("from row %d\ngot  %.300s (%s)\nwant %.300s (%s)", row, from(got.rows), got.tag, from(want.rows), want.tag)
}

func setUp(t *testing.T, conn *pgconn.PgConn, title string, statements []string) {
	if *printSetup {
		fmt.Printf("-- %s\n%s;\n", title, strings.Join(statements, ";\n"))
	}
	for _, statement := range statements {
		harness.Query(t, conn, statement)
	}
}

// pair is two databases that must agree. The first holds its tables in Troupe's models.
type pair struct{ modelled, plain *pgconn.PgConn }

// check returns a word for how a query went, or a failure.
type check func(t *testing.T, p pair, q generate.Query) (outcome, failure string)

// eachQuery checks the queries of several schemas side by side, and counts the outcomes.
func eachQuery(t *testing.T, connect func(*testing.T) pair, check check) {
	eachQueryOf(t, *first, *first+*queries, connect, check)
}

func eachQueryOf(t *testing.T, from, end int, connect func(*testing.T) pair, check check) {
	var mutex sync.Mutex
	outcomes := map[string]int{}
	count := func(outcome string, more int) int {
		mutex.Lock()
		defer mutex.Unlock()
		outcomes[outcome] += more
		return outcomes[outcome]
	}
	t.Cleanup(func() {
		for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
			t.Logf("%7d %s", outcomes[outcome], outcome)
		}
	})
	for seed := from / queriesPerSchema; seed*queriesPerSchema < end; seed++ {
		name := fmt.Sprintf("s%d", seed)
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); count(differs, 0) >= *maxFailures {
				return
			}
			p, schema := connect(t), generate.NewSchema(uint64(seed), name)
			setUp(t, p.modelled, "Troupe's models", schema.Modelled)
			setUp(t, p.plain, "plain tables", schema.Plain)
			for number := max(from, seed*queriesPerSchema); number < min(end, (seed+1)*queriesPerSchema) && count(differs, 0) < *maxFailures; number++ {
				q := schema.Query(uint64(number))
				outcome, failure := check(t, p, q)
				if failure != "" {
					outcome = differs
					t.Errorf("query %d (%s):\n%s;\n%s", number, q.Shape, strings.Join(append(q.Before, q.SQL), ";\n"), failure)
				}
				count(outcome, 1)
			}
		})
	}
}

func (a answer) outcome() string {
	switch {
	case a.err != nil:
		return "the same error"
	case a.tag == "":
		return "the same columns, described"
	case strings.HasSuffix(a.tag, " 0"):
		return "the same columns, and no rows"
	default:
		return "the same rows"
	}
}

func startTroupe(t *testing.T, change func(*supervision.Limits)) (addr string) {
	limits := supervision.DefaultLimits()
	change(&limits)
	addr, _ = harness.StartNode(t, supervision.Config{DataDir: t.TempDir(), Threads: 2, MemoryBytes: 1 << 30, Limits: limits})
	return addr
}

func TestNoRewriteModelOrSpillChangesAnAnswer(t *testing.T) {
	// This one keeps its rows in files, and spills every operator.
	spilling := startTroupe(t, func(limits *supervision.Limits) { limits.SmallWriteBytes, limits.SpillBytes = 0, 8<<10 })
	literal := startTroupe(t, func(*supervision.Limits) {})
	connect := func(t *testing.T) pair {
		p := pair{harness.Connect(t, spilling), harness.Connect(t, literal)}
		harness.Query(t, p.plain, "SET enable_optimizer = off")
		return p
	}
	eachQuery(t, connect, func(t *testing.T, p pair, q generate.Query) (outcome, failure string) {
		got := ask(t, p.modelled, q)
		if state := harness.State(got.err); got.err != nil && (state == "" || state[:2] == "XX" || !q.Risky && !q.Mistyped) {
			return "", got.String()
		}
		if q.NeedsOptimizer || q.Mistyped {
			return "not compared", ""
		}
		return got.outcome(), difference(got, ask(t, p.plain, q))
	})
}
