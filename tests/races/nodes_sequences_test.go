package races

import (
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestNodesDrawEachValueOnceThoughMessagesAreLost(t *testing.T) {
	c := startTrio(t)
	conn := c.Members[0].Connect()
	harness.Query(t, conn, "CREATE TABLE t (id serial, n INT); CREATE SEQUENCE s; CREATE TABLE checked (n INT CHECK (nextval('s') > 0))")
	const rounds = 12
	var racers sync.WaitGroup
	c.lose(oneIn(40))
	for _, m := range c.Members {
		racer := c.client(m)
		racers.Go(func() {
			err := times(rounds, func(int) error {
				if _, err := racer.run("SELECT nextval('t_id_seq') FROM generate_series(1, 3000)"); err != nil {
					return err
				} else if err := racer.change(2, "INSERT INTO t (n) VALUES (1), (2)"); err != nil {
					return err
				} else if err := racer.change(1, "INSERT INTO checked VALUES (1)"); err != nil {
					return err
				}
				return racer.copy("t (n)", "3\n4\n5\n")
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if c.loses.Store(nil); c.lost.Load() == 0 {
		t.Error("no frame was lost")
	}
	// A request that is sent again takes no second value.
	for _, m := range c.Members {
		conn := m.Connect()
		harness.Expect(t, conn, "SELECT count(*), count(DISTINCT id) FROM t", fmt.Sprint(3*rounds*5, 3*rounds*5))
		harness.Expect(t, conn, "SELECT last_value FROM t_id_seq", fmt.Sprint(3*rounds*3005))
		harness.Expect(t, conn, "SELECT last_value FROM pg_sequences WHERE sequencename = 's'", fmt.Sprint(3*rounds))
	}
}

func TestValuesThatALostLeaderGaveCannotCommit(t *testing.T) {
	c := startTrio(t)
	leader, first, second := c.roles()
	other := second.Connect()
	harness.Query(t, other, "CREATE TABLE t (id serial, who TEXT); INSERT INTO t (who) VALUES ('saved')")
	committer, taker, idler, deposed := c.client(first), c.client(first), c.client(first), c.client(leader)
	for i, holder := range []client{committer, taker, idler, deposed} {
		harness.Expect(t, holder.conn, "BEGIN; INSERT INTO t (who) VALUES ('lapsed') RETURNING id", fmt.Sprint(i+2))
	}
	harness.Query(t, idler.conn, "ROLLBACK")
	harness.Query(t, taker.conn, "SAVEPOINT a")

	leader.Cut()
	c.Settle()
	leader.Mend()
	harness.Query(t, other, "INSERT INTO t (who) SELECT 'next' FROM generate_series(1, 4)")
	committer.fails(t, "40001", "COMMIT")
	harness.Expect(t, committer.conn, "INSERT INTO t (who) VALUES ('again') RETURNING id", "6")
	// Its moves of the new term must not hide those of the old.
	taker.fails(t, "40001", "SELECT nextval('t_id_seq')")
	harness.Query(t, taker.conn, "ROLLBACK TO a")
	taker.fails(t, "40001", "COMMIT")
	idler.fails(t, "55000", "SELECT currval('t_id_seq')")
	harness.Query(t, idler.conn, "BEGIN; INSERT INTO t (who) VALUES ('idle'); COMMIT")
	if _, err := deposed.run("COMMIT"); err == nil {
		t.Error("the deposed leader's own value has committed")
	}
	harness.Expect(t, other, "SELECT id, who FROM t ORDER BY id", "1 saved", "2 next", "3 next", "4 next", "5 next", "6 again", "8 idle")
}

func TestAJobThatWaitsForTheLeaderDoesNotKeepItsNodeFromStopping(t *testing.T) {
	c := startTrio(t)
	_, first, second := c.roles()
	harness.Query(t, first.Connect(), "CREATE TABLE t (id serial, n INT)")
	watcher, load := second.Connect(), c.client(first).startCopy("t (n)")
	load.write(t, lines(20_000, func(int) string { return "1" }))
	await(t, "the load takes values", func() bool { return harness.Query(t, watcher, "SELECT is_called FROM t_id_seq")[0] == "t" })
	first.Cut()
	go io.WriteString(load.input, lines(200_000, func(int) string { return "1" }))
	c.Settle()
	first.Stop()
	if load.finish() == nil {
		t.Error("the load has committed")
	}
	harness.Expect(t, watcher, "SELECT count(*) FROM t", "0")
}
