package supervision

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const waitingStatements = "SELECT count(*) FROM pg_stat_activity WHERE wait_event IS NOT NULL AND state = 'active'"

// holdBuild starts a build, and holds it once it has begun to convert its snapshot.
func holdBuild(n *testNode, sql string) (builder client, finish func() error) {
	held := stallFirst[loader.Stored](n)
	builder, result := n.runAside(sql)
	eventually(n.t, "the conversion starts", held.reached.Load)
	return builder, func() error {
		held.release()
		return result()
	}
}

// Each table has a twin that gets the same writes and no build. @ stands for either's name.
func TestWritesDuringAConversionAreNewerThanItsRows(t *testing.T) {
	t.Parallel()
	const (
		columns  = "(k INT, v INT, w INT) "
		buckets  = " DISTRIBUTED BY HASH(k) BUCKETS 2"
		unique   = columns + "UNIQUE KEY(k)" + buckets
		sorted   = columns + "DUPLICATE KEY(k)" + buckets
		upserts  = "INSERT INTO @ VALUES (1, 7, 7), (99, 7, 7); DELETE FROM @ WHERE k = 2; UPDATE @ SET v = -v WHERE k = 3; DELETE FROM @ WHERE k = 4; INSERT INTO @ VALUES (4, 8, 8)"
		partials = "SET enable_unique_key_partial_update = true; INSERT INTO @ (k, w) VALUES (1, 0); INSERT INTO @ (k, v) VALUES (1, 3), (98, 3); RESET ALL"
	)
	for name, test := range map[string]struct {
		table, rollup, writes string
		// again says that some tablet must be converted twice.
		again bool
	}{
		"merge on write":  {unique, "k, v", upserts, false},
		"merge on read":   {unique + ` PROPERTIES ("enable_unique_key_merge_on_write" = "false")`, "k, v", upserts, false},
		"sequence":        {unique + ` PROPERTIES ("function_column.sequence_col" = "w")`, "k, v", "INSERT INTO @ VALUES (5, 0, 4), (6, 0, 6), (7, 0, 8); DELETE FROM @ WHERE k = 8", false},
		"partial updates": {unique, "k, v", partials, true},
		"a key moves":     {unique, "k, v", "UPDATE @ SET k = k + 100 WHERE k < 4", true},
		"aggregate":       {"(k INT, v INT REPLACE, w INT SUM) AGGREGATE KEY(k)" + buckets, "k, v", "INSERT INTO @ VALUES (1, 7, 7); DELETE FROM @ WHERE k = 2", false},
		"duplicate":       {sorted, "v, k", upserts + "; DELETE FROM @ WHERE w = 5", false},
		"partitions": {columns + "DUPLICATE KEY(k) AUTO PARTITION BY LIST(k) () DISTRIBUTED BY HASH(k) BUCKETS 1", "v, k",
			"INSERT INTO @ VALUES (50, 1, 1); ALTER TABLE @ DROP PARTITION p11; TRUNCATE @ PARTITION (p21); INSERT INTO @ VALUES (2, 0, 0); " +
				"INSERT OVERWRITE TABLE @ PARTITION (p31) VALUES (3, 0, 0)", false},
	} {
		for build, query := range map[string]string{
			"ADD ROLLUP r (" + test.rollup + ")": "SELECT %s k, v FROM %s ORDER BY k, v",
			"ALTER v TYPE NUMERIC(20, 0)":        "SELECT %.0s k, v, w FROM %s ORDER BY k, v",
		} {
			t.Run(name+"/"+build[:3], func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				n := startNode(t, dir, DefaultLimits())
				c := n.client()
				both := func(script string) {
					for _, table := range []string{"t", "twin"} {
						for sql := range strings.SplitSeq(strings.ReplaceAll(script, "@", table), "; ") {
							c.run(sql)
						}
					}
				}
				compare := func() {
					t.Helper()
					c.expect(fmt.Sprintf(query, "/*+ USE_MV(t.r) */", "t"), c.run(fmt.Sprintf(query, "", "twin")))
				}
				both("CREATE TABLE @ " + test.table + "; INSERT INTO @ SELECT k, k, k FROM generate_series(1, 9) k")
				tablets := c.run("SELECT count(*) FROM sys.tablets WHERE table_name = 't'")
				_, finish := holdBuild(n, "ALTER TABLE t "+build)
				both(test.writes)
				must(t, finish())
				c.expect("SELECT state, tablets > "+tablets+" FROM sys.builds", map[bool]string{false: "FINISHED f", true: "FINISHED t"}[test.again])
				compare()
				n.stop()
				c = startNode(t, dir, DefaultLimits()).client()
				compare()
				both("INSERT INTO @ VALUES (9, 1, 10); ADMIN COMPACT TABLE @")
				compare()
			})
		}
	}
}

func TestLoadsThatBeganDuringARewriteCommitAfterIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	n := startNode(t, dir, DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (k INT, v TEXT, w INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 ROLLUP (r (k, w))")
	c.run("INSERT INTO t VALUES (1, '1', 1), (2, '2', 2)")
	c.run("ALTER TABLE t ADD CONSTRAINT filled CHECK (length(v::text) > 0) NOT VALID")
	precommit := func(label, body string) {
		_, err := startFlexible(n, label, body).Finish()
		must(t, err)
	}
	const rewrite = "ALTER TABLE t ALTER v TYPE INT USING v::INT"
	precommit("early", `{"k":1,"w":10}`)
	_, err := c.try(rewrite)
	expectState(t, err, sqlerr.ObjectInUse)

	_, finish := holdBuild(n, rewrite)
	c.run("COMMIT PREPARED 'early'")
	precommit("late", `{"k":2,"v":"020"}`+"\n"+`{"k":3,"w":30}`)
	_, err = c.try("INSERT INTO t VALUES (5, 'five', 5)")
	if expectState(t, err, sqlerr.InvalidTextRepresentation); !strings.Contains(sqlerr.From(err).Detail, "five") {
		t.Errorf("the error does not name the row: %#v", err)
	}
	for _, action := range []string{"ADD COLUMN x INT", "VALIDATE CONSTRAINT filled"} {
		_, err = c.try("ALTER TABLE t " + action)
		expectState(t, err, sqlerr.ObjectInUse)
	}
	slow, err := n.client().startCopy("t", []byte("4,040,4\n"))
	must(t, err)
	must(t, finish())

	// The next build waits for the load, which came before it.
	_, result := n.runAside("ALTER TABLE t ADD ROLLUP other (k, v)")
	c.await(waitingStatements, "1")
	_, err = slow.Finish()
	must(t, err)
	expectState(t, result(), sqlerr.ObjectInUse) // The precommitted one is older still.
	n.stop()

	c = startNode(t, dir, DefaultLimits()).client()
	c.run("COMMIT PREPARED 'late'")
	c.expect("SELECT k, v + 0, w FROM t ORDER BY k", "1 1 10|2 20 2|3 NULL 30|4 40 4")
	c.expect("SELECT /*+ USE_MV(t.r) */ k, w FROM t ORDER BY k", "1 10|2 2|3 30|4 4")
}

func TestABuildThatIsCutOffLeavesNothing(t *testing.T) {
	t.Parallel()
	const build = "ALTER TABLE t ADD ROLLUP r (k, v)"
	for _, cause := range []string{"cancel", "lost connection", "stop", "publisher's panic"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			dir, limits := t.TempDir(), briskLimits()
			limits.SmallWriteBytes = 0
			n := startNode(t, dir, limits)
			c := n.client()
			c.run(upsertTable)
			must(t, c.copy("t", pairs(0, 1000, 1)))
			// The build is left waiting to mend its tablet, with the first conversion committed.
			builder, finish := holdBuild(n, build)
			holder := n.client()
			for _, sql := range []string{"UPDATE t SET k = -1 WHERE k = 0", "BEGIN", "UPDATE t SET v = 2 WHERE k = 1"} {
				holder.run(sql)
			}
			result := make(chan error, 1)
			go func() { result <- finish() }()
			c.await(waitingStatements, "1")
			switch cause {
			case "cancel":
				c.run("CANCEL ALTER TABLE ROLLUP FROM t")
				expectState(t, <-result, sqlerr.QueryCanceled)
				holder.run("COMMIT")
			case "lost connection":
				builder.Terminate(ErrShutdown)
				<-result
				holder.run("COMMIT")
			case "stop":
				builder.Terminate(ErrShutdown)
				<-result
				n.stop()
				n = startNode(t, dir, limits)
				c = n.client()
				c.run("UPDATE t SET v = 2 WHERE k = 1")
			default:
				panicOn[publisher.Commit](1)(n)
				holder.run("COMMIT")
				must(t, <-result) // It has started again.
				c.expect("SELECT /*+ USE_MV(t.r) */ count(*), sum(v) FROM t", "1000 1001")
				c.run("ALTER TABLE t DROP ROLLUP r")
			}
			eventually(t, "the hidden rollup goes", func() bool { return n.Catalog().TablesWithRollups() == nil })
			n.awaitNoStrayFile(c)
			c.run(build)
			c.expect("SELECT /*+ USE_MV(t.r) */ count(*), sum(v) FROM t", "1000 1001")
		})
	}
}

func TestABuildWaitsForALoadThatPrecommitsMeanwhile(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	load := parse.NewLoad(parse.Name{Parts: []string{"t"}})
	load.Label, load.Precommit = "pending", true
	e, err := n.client().Execute(load, nil)
	must(t, err)
	must(t, e.Write([]byte("1\t2\n")))
	_, result := n.runAside("ALTER TABLE t ADD ROLLUP r (k, v)")
	c.await(waitingStatements, "1")
	var refused atomic.Bool
	n.watch(func(message host.Message) {
		if m, isOutcome := message.(publisher.Outcome); isOutcome && m.Err != nil {
			refused.Store(true)
		}
	})
	_, err = e.Finish()
	must(t, err)
	eventually(t, "the build finds the load", refused.Load)
	c.run("COMMIT PREPARED 'pending'")
	must(t, result())
	c.expect("SELECT /*+ USE_MV(t.r) */ k, v FROM t", "1 2")
}

func TestWritersPassARewriteThatWaitsForATransaction(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, holder := n.client(), n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (1, 1), (2, 2)")
	_, finish := holdBuild(n, "ALTER TABLE t ALTER v TYPE NUMERIC(20, 0)")
	holder.run("BEGIN")
	holder.run("UPDATE t SET v = v + 10 WHERE k = 1")
	result := make(chan error, 1)
	go func() { result <- finish() }()
	c.await(waitingStatements, "1")
	c.run("UPDATE t SET v = v + 10 WHERE k = 2")
	holder.run("COMMIT")
	must(t, <-result)
	c.expect("SELECT k, v FROM t ORDER BY k", "1 11|2 12")
}
