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
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/differential/generate"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

var (
	first       = flag.Int("first", 0, "the number of the first query")
	queries     = flag.Int("queries", 1500, "how many queries to run")
	maxFailures = flag.Int("failures", 10, "stop after so many")
	printSetup  = flag.Bool("setup", false, "print the statements that make the tables")
)

const queriesPerSchema = 250

// answer is all that a client learns of a query.
type answer struct {
	columns []string
	rows    []string
	err     error
}

func (a answer) String() string {
	if a.err != nil {
		return a.err.Error()
	}
	return fmt.Sprintf("%s, %d rows", strings.Join(a.columns, " | "), len(a.rows))
}

func ask(t *testing.T, conn *pgconn.PgConn, q generate.Query) (a answer) {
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
		a.rows = harness.Lines(result.Rows)
	}
	for _, field := range fields {
		a.columns = append(a.columns, fmt.Sprintf("%s:%d", field.Name, field.DataTypeOID))
	}
	if !q.Ordered {
		slices.Sort(a.rows)
	}
	return a
}

// difference describes how two answers differ, or is empty.
func difference(got, want answer) string {
	switch {
	case harness.State(got.err) != harness.State(want.err), (got.err == nil) != (want.err == nil), !slices.Equal(got.columns, want.columns):
		return fmt.Sprintf("got  %v\nwant %v", got, want)
	case slices.Equal(got.rows, want.rows):
		return ""
	}
	row := 0
	for row < min(len(got.rows), len(want.rows)) && got.rows[row] == want.rows[row] {
		row++
	}
	from := func(rows []string) string { return strings.Join(rows[row:min(row+3, len(rows))], " / ") }
	return fmt.Sprintf("from row %d\ngot  %.300s (of %d rows)\nwant %.300s (of %d rows)", row, from(got.rows), len(got.rows), from(want.rows), len(want.rows))
}

// eachQuery makes each schema through the connections, and checks its queries. A check
// returns a word for how it went, of which there is a count at the end, or a failure.
func eachQuery(t *testing.T, conns []*pgconn.PgConn, check func(generate.Query) (outcome, failure string)) {
	var schema *generate.Schema
	outcomes, failures := map[string]int{}, 0
	for number := *first; number < *first+*queries && failures < *maxFailures; number++ {
		if seed := number / queriesPerSchema; schema == nil || number%queriesPerSchema == 0 {
			schema = generate.NewSchema(uint64(seed), fmt.Sprintf("s%d", seed))
			for _, statement := range schema.Setup {
				if *printSetup {
					fmt.Println(statement + ";")
				}
				for _, conn := range conns {
					harness.Query(t, conn, statement)
				}
			}
		}
		q := schema.Query(uint64(number))
		outcome, failure := check(q)
		if failure != "" {
			outcome, failures = "differs", failures+1
			t.Errorf("query %d (%s):\n%s;\n%s", number, q.Shape, q.SQL, failure)
		}
		outcomes[outcome]++
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%7d %s", outcomes[outcome], outcome)
	}
}

func (a answer) outcome() string {
	switch {
	case a.err != nil:
		return "the same error"
	case len(a.rows) == 0:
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

// literalTroupe keeps the optimizer's rewrites off, and spillingTroupe keeps its rows in files and spills every operator.
func literalTroupe(t *testing.T) *pgconn.PgConn {
	conn := harness.Connect(t, startTroupe(t, func(*supervision.Limits) {}))
	harness.Query(t, conn, "SET enable_optimizer = off")
	return conn
}

func spillingTroupe(t *testing.T) *pgconn.PgConn {
	return harness.Connect(t, startTroupe(t, func(limits *supervision.Limits) { limits.SmallWriteBytes, limits.SpillBytes = 0, 8<<10 }))
}

func TestNoRewriteOrSpillChangesAnAnswer(t *testing.T) {
	optimized, literal := spillingTroupe(t), literalTroupe(t)
	eachQuery(t, []*pgconn.PgConn{optimized, literal}, func(q generate.Query) (outcome, failure string) {
		got := ask(t, optimized, q)
		if state := harness.State(got.err); got.err != nil && (state == "" || state[:2] == "XX" || !q.Risky && !q.Mistyped) {
			return "", got.String()
		}
		if q.NeedsOptimizer || q.Mistyped {
			return "not compared", ""
		}
		return got.outcome(), difference(got, ask(t, literal, q))
	})
}
