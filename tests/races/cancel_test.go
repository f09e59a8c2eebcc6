package races

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const canceled = "57014"

// start runs a statement in the background.
func (c client) start(sql string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := c.run("%s", sql)
		ended <- err
	}()
	return ended
}

// cancel asks until the statement ends, since a request that arrives before the statement is lost.
func (c client) cancel(ended <-chan error) error {
	for {
		if err := c.conn.CancelRequest(c.ctx); err != nil {
			return errors.Join(err, <-ended)
		}
		select {
		case err := <-ended:
			return err
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// heldRows are too many for a small write, so an update of them all needs the disk before it can commit.
const heldRows = 30_000

// hold starts an update of every row, which keeps its claims while the disk is stalled.
func (a *arena) hold() (holder client, ended <-chan error) {
	holder = a.connect()
	a.awaitGrants(len(harness.Query(a.T, a.conn, "SELECT tablet_id FROM sys.tablets")), func() { ended = holder.start("UPDATE t SET n = n + 1000") })
	return holder, ended
}

// queue starts a statement that must wait for a claim, and gives it time to ask.
func (a *arena) queue(sql string) (client, <-chan error) {
	c, grants := a.connect(), a.host.grants.Load()
	ended := c.start(sql)
	time.Sleep(30 * time.Millisecond)
	if a.host.grants.Load() != grants {
		a.Fatalf("%s did not wait for its claim", sql)
	}
	return c, ended
}

func TestAWaiterThatLeavesGivesUpItsPlace(t *testing.T) {
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(heldRows, "n")
		resume := a.stallDisk()
		_, holderEnded := a.hold()
		impatient, impatientEnded := a.queue("UPDATE t SET n = n + 10")
		gone, goneEnded := a.queue("UPDATE t SET n = n + 1 WHERE k = 8")
		_, patientEnded := a.queue("UPDATE t SET n = n + 1 WHERE k IN (7, 8)")
		if err := impatient.cancel(impatientEnded); harness.State(err) != canceled {
			a.Fatalf("the cancelled waiter got %v", err)
		}
		gone.conn.Conn().Close()
		<-goneEnded
		harness.Expect(a.T, a.conn, "SELECT sum(n) FROM t", "0")

		resume()
		harness.Check(a.T, errors.Join(<-holderEnded, <-patientEnded))
		harness.Check(a.T, a.connect().change(heldRows, "UPDATE t SET n = n + 100"))
		// Key 8 is left out: as in PostgreSQL, a statement may commit before the server notices that its client has gone.
		harness.Expect(a.T, a.conn, "SELECT n, count(*) FROM t WHERE k <> 8 GROUP BY n ORDER BY n", fmt.Sprint(1100, heldRows-2), "1101 1")
	})
}

func TestAHolderThatLeavesChangesNothingAndLetsOthersOn(t *testing.T) {
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(heldRows, "n")
		interrupt := func(leave func(client) error) error {
			resume := a.stallDisk()
			holder, holderEnded := a.hold()
			_, waiterEnded := a.queue("UPDATE t SET n = n + 1 WHERE k = 7")
			a.awaitGrants(1, func() { harness.Check(a.T, leave(holder)) })
			resume()
			harness.Check(a.T, <-waiterEnded)
			return <-holderEnded
		}
		if err := interrupt(func(c client) error { return c.conn.CancelRequest(c.ctx) }); harness.State(err) != canceled {
			a.Fatalf("the cancelled holder got %v", err)
		}
		interrupt(func(c client) error { return c.conn.Conn().Close() })
		harness.Expect(a.T, a.conn, "SELECT k, n FROM t WHERE n <> 0", "7 2")
	})
}

func TestAClientThatDoesNotReadItsReturnedRowsHoldsNoClaim(t *testing.T) {
	inEach(t, []model{primaryKey}, "k INT, n INT", func(a *arena, _ model) {
		a.fill(heldRows, "n")
		// This is more than a socket can buffer.
		rows := a.connect().conn.ExecParams(a.Context(), "UPDATE t SET n = n + 1 RETURNING '"+strings.Repeat("wide", 200)+"'", nil, nil, nil, nil)
		if !rows.NextRow() {
			a.Fatal(rows.Close())
		}
		harness.Check(a.T, a.connect().change(1, "UPDATE t SET n = n + 1 WHERE k = 7 AND n = 1"))
	})
}

// Cancels land at any moment of a statement. One that says it was cancelled must not count, and any other must.
func TestCancelledUpdatesDoNotCount(t *testing.T) {
	const racers, rounds, rows = 6, 40, 3000
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(rows, "n")
		var counted, cancelled atomic.Int64
		a.race(racers, func(racer int, c client) error {
			random := rand.New(rand.NewPCG(uint64(racer), 0))
			return times(rounds, func(int) error {
				ended := c.start("UPDATE t SET n = n + 1" + []string{"", " WHERE k < 5", " WHERE k < 5"}[random.IntN(3)])
				var err error
				if racer < 2 {
					err = <-ended
				} else {
					time.Sleep(time.Duration(random.Int64N(int64(5 * time.Millisecond))))
					if err = c.cancel(ended); harness.State(err) == canceled {
						cancelled.Add(1)
						return nil
					}
				}
				counted.Add(1)
				return err
			})
		})
		if cancelled.Load() == 0 {
			a.Error("no statement was cancelled")
		}
		harness.Expect(a.T, a.conn, "SELECT n, count(*) FROM t WHERE k < 5 GROUP BY n", fmt.Sprint(counted.Load(), 5))
		harness.Expect(a.T, a.conn, "SELECT count(DISTINCT n), count(*) FROM t WHERE k >= 5", fmt.Sprint(1, rows-5))
	})
}
