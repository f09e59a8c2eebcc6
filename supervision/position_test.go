package supervision

import (
	"fmt"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func TestAPositionMovesWithItsRowsAndGoesWithItsJob(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE DATABASE d")
	c.run("CREATE TABLE d.t (k INT)")
	c.run(`CREATE ROUTINE LOAD d.j ON t FROM KAFKA ("kafka_broker_list" = "(none):1", "kafka_topic" = "t")`)
	job := n.Catalog().Jobs()[0]
	advance := func(serial uint64, offset int64, rows string) error {
		load := parse.NewLoad(parse.Name{Parts: []string{"d", "t"}})
		load.Advance = &catalog.Advance{Job: job.ID, Generation: job.Generation, Serial: serial, Offsets: map[int32]int64{3: offset}}
		e, err := c.Execute(load, nil)
		if err != nil {
			return err
		}
		defer e.Close()
		must(t, e.Write([]byte(rows)))
		_, err = e.Finish()
		return err
	}
	expectPosition := func(want string) {
		t.Helper()
		if got := fmt.Sprint(n.Position(job.ID)); got != want {
			t.Fatalf("the position is %s, want %s", got, want)
		}
	}
	restart := func() {
		n.stop()
		n = startNode(t, n.dir, DefaultLimits())
		c = n.client()
	}
	must(t, advance(0, 2, "1\n2\n"))
	expectState(t, advance(0, 2, "1\n2\n"), sqlerr.SerializationFailure)
	must(t, advance(1, 5, ""))
	c.run("BEGIN")
	expectState(t, advance(2, 6, "3\n"), sqlerr.ActiveTransaction)
	restart()
	c.run("PAUSE ROUTINE LOAD FOR d.j")
	expectState(t, advance(2, 6, "3\n"), sqlerr.SerializationFailure)
	expectPosition("{2 1 map[3:5] }")
	c.expect("SELECT k FROM d.t ORDER BY k", "1|2")

	c.run("DROP DATABASE d")
	expectPosition("{0 0 map[] }")
	restart()
	expectPosition("{0 0 map[] }")
}
