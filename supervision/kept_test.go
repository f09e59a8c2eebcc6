package supervision

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// prepareWrite returns a function that runs a statement with integers as its arguments, of which a negative one is NULL. It tells all that came of it.
func (c client) prepareWrite(sql string) func(...int64) string {
	p, err := c.Prepare(sql, sql, []types.Type{types.Of(types.Int), types.Of(types.Int), types.Of(types.Int)})
	must(c.t, err)
	return func(values ...int64) string {
		arguments := make([]expr.Const, len(values))
		for i, value := range values {
			if arguments[i] = (expr.Const{Value: types.IntValue(value), T: p.Params[i]}); value < 0 {
				arguments[i].Value = types.Null
			}
		}
		var rows string
		e, err := c.Repeat(&p.repetition, p.Statement, arguments)
		if err == nil {
			rows, err = drain(e)
		}
		if err != nil {
			return fmt.Sprint(sqlerr.From(err).State, " ", sqlerr.From(err).Message)
		}
		return fmt.Sprint(e.last.Command, " ", e.last.Rows, " ", rows)
	}
}

func TestKeptWritesDoWhatOthersDo(t *testing.T) {
	const replace = "ON CONFLICT (k) DO UPDATE SET n = excluded.n, d = excluded.d, s = excluded.s"
	statements := []struct{ sql, peer string }{
		{sql: "INSERT INTO t VALUES ($1, $2, $3 / 7.0, 'x' || $2)"},
		{sql: "INSERT INTO t (k, d) VALUES ($1, 100 / $2), ($3, DEFAULT) RETURNING k + $2, n, s"},
		{sql: "INSERT INTO t VALUES ($1, $2, $3, $3::text) " + replace, peer: " WHERE t.k = excluded.k"},
		{sql: "INSERT INTO t VALUES ($1, $2), ($3, 1) " + replace, peer: " WHERE t.k = excluded.k"},
		{sql: "INSERT INTO t VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET n = t.n + 10 / $3 WHERE t.n <> $2 RETURNING *, $3"},
		{sql: "INSERT INTO t VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET n = excluded.n"},
		{sql: "INSERT INTO t VALUES ($1, $2), ($3, 2) ON CONFLICT DO NOTHING"},
		{sql: "INSERT INTO t VALUES ($1, (SELECT $2 + 1)) ON CONFLICT (k) DO UPDATE SET n = (SELECT $3)"},
		{sql: "INSERT INTO t VALUES (generate_series($1, $2), $3) " + replace},
		{sql: "UPDATE t SET n = n + $2, s = s || $3 WHERE k = $1"},
		{sql: "UPDATE t SET d = 90 / $3, s = DEFAULT WHERE k = $1 AND n < $2 * 2 RETURNING k, d + $1"},
		{sql: "UPDATE t SET n = $3 + 1 WHERE k IN ($1, $2)"},
		{sql: "UPDATE t SET k = $2 WHERE k = $1"},
		{sql: "DELETE FROM t WHERE k IN ($1, $2)"},
	}
	n := startNode(t, t.TempDir(), DefaultLimits())
	kept, bound := n.client(), n.client()
	bound.run("SET plan_cache_mode = force_custom_plan")
	runs := make([][2]func(...int64) string, len(statements))
	for i, c := range []client{kept, bound} {
		c.run(fmt.Sprint("CREATE SCHEMA s", i))
		c.run(fmt.Sprint("SET search_path = s", i))
		c.run("CREATE TABLE t (k INT PRIMARY KEY, n INT NOT NULL DEFAULT 3 CHECK (n <> 9), d DECIMAL(4,2), s VARCHAR(4) DEFAULT 'new') DISTRIBUTED BY HASH(k) BUCKETS 2")
		c.run("INSERT INTO t SELECT i, 1, 1.5, 'old' FROM generate_series(0, 5000) i")
		for j, s := range statements {
			runs[j][i] = c.prepareWrite(s.sql + strings.Repeat(s.peer, i))
		}
	}
	random, succeeded := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 150 {
		isBlock := round%3 == 0
		if isBlock {
			kept.run("BEGIN")
			bound.run("BEGIN")
		}
		for range 3 {
			j, arguments := random.IntN(len(runs)), []int64{random.Int64N(12) - 1, random.Int64N(12) - 1, random.Int64N(12) - 1}
			got, want := runs[j][0](arguments...), runs[j][1](arguments...)
			if got != want {
				t.Fatalf("%s with %v\ngot:  %s\nwant: %s", statements[j].sql, arguments, got, want)
			} else if got[0] > '9' {
				succeeded++
			}
		}
		if isBlock {
			kept.run("COMMIT")
			bound.run("COMMIT")
		}
		kept.expect("SELECT * FROM t WHERE k < 12 ORDER BY k", bound.run("SELECT * FROM t WHERE k < 12 ORDER BY k"))
	}
	if succeeded < 150 {
		t.Errorf("only %d statements succeeded", succeeded)
	}
}

func TestAKeptWriteNeedsNoBindingAndNoLoader(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	for sql, wantsClaim := range map[string]bool{
		"INSERT INTO t VALUES ($1, $2 + $3)":                                              false,
		"INSERT INTO t VALUES ($1, $2 + $3) ON CONFLICT (k) DO UPDATE SET v = excluded.v": false,
		"INSERT INTO t VALUES ($1, $2) ON CONFLICT (k) DO UPDATE SET v = t.v + $3":        true,
		"UPDATE t SET v = v + $2 + $3 WHERE k = $1":                                       true,
	} {
		c.run("INSERT INTO t VALUES (1, 1)")
		write := c.prepareWrite(sql)
		write(1, 1, 1)
		write(1, 1, 1)
		var seen sync.Map
		n.watch(func(message host.Message) { seen.Store(fmt.Sprintf("%T", host.Contents(message)), true) })
		if got := write(1, 2, 3); !strings.HasSuffix(got, " 1 ") {
			t.Fatalf("%s: %s", sql, got)
		}
		for name, want := range map[string]bool{"planner.jobEvent": false, "loader.Rows": false, "tablet.answer": false, "tablet.Claim": wantsClaim, "publisher.Commit": true} {
			if _, has := seen.Load(name); has != want {
				t.Errorf("%s: %s was sent: %v", sql, name, has)
			}
		}
	}
}

func TestAKeptWriteChecksRowsAsOthersDo(t *testing.T) {
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	// Constants in the list would be rounded to real. Columns are not.
	c.run("CREATE TABLE t (k INT PRIMARY KEY, n INT, r REAL CHECK (r IN (k, n)))")
	c.run("INSERT INTO t VALUES (1, 1, 1)")
	for _, sql := range []string{"INSERT INTO t VALUES ($1 + 1, $2, $3)", "UPDATE t SET n = $2, r = $3 WHERE k = $1"} {
		write := c.prepareWrite(sql)
		for range 3 {
			if got := write(1, 1<<24+1, 1<<24); !strings.HasPrefix(got, "23514") {
				t.Errorf("%s: %s", sql, got)
			}
		}
	}
}

// A planner that is busy hears no cancel, and holds up the actors that its relay has yet to run.
func TestAPlannerLeavesSlowWorkOnAFewRowsToOthers(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE checked (k INT PRIMARY KEY, n INT CHECK (md5(repeat('x', n)) <> ''))")
	c.run("CREATE TABLE rolled (k INT, n INT)")
	c.run("CREATE MATERIALIZED VIEW hashes AS SELECT k, md5(repeat('x', n)) AS hash FROM rolled")
	for sql, wanted := range map[string]string{
		"INSERT INTO checked VALUES ($1, $2)":                        "loader.Rows",
		"INSERT INTO checked VALUES ($1, $2) ON CONFLICT DO NOTHING": "planner.jobEvent",
		"UPDATE checked SET n = $2 WHERE k = 0":                      "loader.Rows",
		"INSERT INTO rolled VALUES ($1, $2)":                         "loader.Rows",
	} {
		c.run("TRUNCATE checked")
		c.run("INSERT INTO checked VALUES (0, 0)")
		write := c.prepareWrite(sql)
		write(1, 1, 0)
		write(2, 1, 0)
		var seen sync.Map
		n.watch(func(message host.Message) { seen.Store(fmt.Sprintf("%T", host.Contents(message)), true) })
		if got := write(3, 1<<20, 0); !strings.HasSuffix(got, " 1 ") {
			t.Fatalf("%s: %s", sql, got)
		} else if _, has := seen.Load(wanted); !has {
			t.Errorf("%s: no %s was sent", sql, wanted)
		}
	}
}

func TestARepeatedStatementKeepsItsNotices(t *testing.T) {
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	c.run(upsertTable)
	for _, sql := range []string{"SELECT /*+ ORDERED */ v FROM t WHERE k = 1", "INSERT /*+ ORDERED */ INTO t VALUES (1, 1)", "UPDATE /*+ ORDERED */ t SET v = 2 WHERE k = 1"} {
		p, err := c.Prepare(sql, sql, nil)
		must(t, err)
		for run := range 4 {
			e, err := c.Repeat(&p.repetition, p.Statement, nil)
			must(t, err)
			if _, err := drain(e); err != nil || len(e.last.Notices) != 1 {
				t.Errorf("%s: run %d has the notices %v (%v)", sql, run, e.last.Notices, err)
			}
		}
	}
}

func TestAKeptWriteReadsThePresentTime(t *testing.T) {
	c := startNode(t, t.TempDir(), DefaultLimits()).client()
	c.run("CREATE TABLE t (k INT PRIMARY KEY, word TEXT, at TIMESTAMPTZ)")
	for _, sql := range []string{
		"INSERT INTO t VALUES ($1, 'now', now()) ON CONFLICT (k) DO UPDATE SET at = excluded.at",
		"INSERT INTO t VALUES ($1, 'now', left('now', $2)::timestamptz) ON CONFLICT (k) DO UPDATE SET at = excluded.at",
		"INSERT INTO t VALUES ($1) ON CONFLICT (k) DO UPDATE SET at = t.word::timestamptz",
		"UPDATE t SET at = word::timestamptz WHERE k = $1",
	} {
		write := c.prepareWrite(sql)
		for range 3 {
			c.run("BEGIN")
			write(1, 3, 0)
			c.expect("SELECT count(*) FROM t WHERE at = now()", "1")
			c.run("COMMIT")
		}
	}
}

func TestAnUpsertThatReadsNothingKeepsAColumnAddedMeanwhile(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, other := n.client(), n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (1, 1)")
	c.run("BEGIN")
	c.run("UPDATE t SET v = 2 WHERE k = 1")
	var waits atomic.Bool
	n.watch(func(message host.Message) {
		if _, isQueued := message.(tablet.Queued); isQueued {
			waits.Store(true)
		}
	})
	ended := make(chan error)
	go func() {
		_, err := other.try("INSERT INTO t VALUES (1, 3) ON CONFLICT (k) DO UPDATE SET v = excluded.v")
		ended <- err
	}()
	eventually(t, "the upsert waits", waits.Load)
	c.run("ALTER TABLE t ADD COLUMN w INT")
	c.run("UPDATE t SET w = 5 WHERE k = 1")
	c.run("COMMIT")
	must(t, <-ended)
	c.expect("SELECT * FROM t", "1 3 5")
}

func TestConcurrentKeptWritesLoseNoUpdate(t *testing.T) {
	const clients, each, keys = 8, 120, 3
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	must(t, c.copy("t", pairs(0, 10_000, 0)))
	var running sync.WaitGroup
	for range clients {
		c := n.client()
		writes := []func(...int64) string{
			c.prepareWrite("UPDATE t SET v = v + 1 WHERE k = $1"),
			c.prepareWrite("INSERT INTO t VALUES ($1, 1) ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v"),
			c.prepareWrite(fmt.Sprintf("INSERT INTO t VALUES ($1 + %d, 1000) ON CONFLICT (k) DO UPDATE SET v = excluded.v", keys)),
			c.prepareWrite(fmt.Sprintf("INSERT INTO t VALUES ($1 + %d, 1000)", keys)),
		}
		running.Go(func() {
			for i := range each {
				if got := writes[i%len(writes)](int64(i%keys), 0, 0); !strings.HasSuffix(got, " 1 ") {
					t.Error(got)
				}
			}
		})
	}
	running.Wait()
	c.expect("SELECT count(*), sum(v) FROM t", fmt.Sprint(10_000, " ", clients*each/2+keys*1000))
}
