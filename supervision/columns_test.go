package supervision

import (
	"fmt"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

func TestFlexibleUpdatesKeepColumnsThatTheyDoNotKnow(t *testing.T) {
	t.Parallel()
	for _, smallWriteBytes := range []int{0, 1 << 16} {
		t.Run(fmt.Sprint("small writes of ", smallWriteBytes), func(t *testing.T) {
			t.Parallel()
			dir, limits := t.TempDir(), DefaultLimits()
			limits.SmallWriteBytes = smallWriteBytes
			n := startNode(t, dir, limits)
			c := n.client()
			c.run("CREATE TABLE t (gone INT, k INT, v INT, w INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
			c.run("INSERT INTO t SELECT k, k, k, k FROM generate_series(1, 4) k")
			precommitted := startFlexible(n, "early", `{"k":1,"v":10,"gone":0}`+"\n"+`{"k":5,"w":50}`)
			_, err := precommitted.Finish()
			must(t, err)
			running := startFlexible(n, "", `{"k":2,"w":20}`+"\n"+`{"k":3,"v":30}`+"\n"+`{"k":6,"v":60}`)
			c.run("ALTER TABLE t ADD late TEXT NOT NULL DEFAULT 'none' FIRST, DROP gone, ALTER w TYPE BIGINT")
			c.run("UPDATE t SET late = 'set', w = 5000000000 WHERE k IN (1, 3)")
			_, err = running.Finish()
			must(t, err)
			_, err = startFlexible(n, "", `{"k":4,"late":"own"}`).Finish()
			must(t, err)
			n.stop()

			c = startNode(t, dir, limits).client()
			for _, sql := range []string{"COMMIT PREPARED 'early'", "ADMIN COMPACT TABLE t"} {
				c.run(sql)
				c.expect("SELECT * FROM t ORDER BY k", "set 1 10 5000000000|none 2 2 20|set 3 30 5000000000|own 4 4 4|none 5 NULL 50|none 6 60 NULL")
			}
		})
	}
}

// startFlexible sends t a flexible update, which precommits if it has a label.
func startFlexible(n *testNode, label, body string) *Execution {
	load := parse.NewLoad(parse.Name{Parts: []string{"t"}})
	_, err := load.Set("format", "json")
	must(n.t, err)
	load.Update, load.Label, load.Precommit = parse.UpdateFlexible, label, label != ""
	e, err := n.client().Execute(load, nil)
	must(n.t, err)
	must(n.t, e.Write([]byte(body)))
	return e
}

func TestWritersWaitForAConversionThatTheyCouldNotRepeat(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (k INT, last INT REPLACE, total INT SUM) AGGREGATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	c.run("INSERT INTO t VALUES (1, 0, 5)")
	for _, using := range []string{"total", "length(current_user)", "random()"} {
		_, finish := holdBuild(n, "ALTER TABLE t ALTER last TYPE INT USING "+using)
		_, inserted := n.runAside("INSERT INTO t VALUES (1, -1, 1)")
		c.await(waitingStatements, "1")
		must(t, finish())
		must(t, inserted())
		c.expect("SELECT last FROM t", "-1")
	}
}
