package races

import (
	"errors"
	"fmt"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const lockNotAvailable = "55P03"

// script runs statements until one fails.
func (c client) script(statements ...string) error {
	return times(len(statements), func(i int) error {
		_, err := c.run("%s", statements[i])
		return err
	})
}

func TestWhomALockKeepsOut(t *testing.T) {
	const (
		update   = "UPDATE t SET n = 1 WHERE k = 1"
		insert   = "INSERT INTO t VALUES (-1, 0)"
		read     = "SELECT * FROM t WHERE k = 1"
		forShare = read + " FOR SHARE"
	)
	inEach(t, []model{primaryKey, keyless}, "k INT, n INT", func(a *arena, m model) {
		a.fill(1100, "n")
		holder, other := a.connect(), a.connect()
		for _, test := range []struct {
			held, tried string
			waits       bool
		}{
			{read + " FOR UPDATE", update, true},
			{read + " FOR UPDATE", forShare, true},
			{read + " FOR UPDATE", read, false},
			{read + " FOR UPDATE", insert, false},
			{read + " FOR UPDATE", "UPDATE t SET n = 1 WHERE k = 2", m == keyless},
			{"SELECT FROM t ORDER BY k LIMIT 1 FOR UPDATE", update, m == keyless},
			{"SELECT FROM t ORDER BY k DESC FOR UPDATE", update, true},
			{"SELECT FROM t a JOIN t b ON b.k = a.k + 1 WHERE a.k = 0 FOR UPDATE OF a", update, m == keyless},
			{"SELECT FROM (SELECT b.n FROM t a JOIN t b ON b.k = a.k + 1 WHERE a.k = 0) s FOR UPDATE", update, true},
			{"SELECT count(*) FROM (" + read + " FOR UPDATE) s", update, true},
			{"EXPLAIN " + read + " FOR UPDATE", update, false},
			{forShare, forShare, false},
			{forShare, update, true},
			{"LOCK t IN ACCESS SHARE MODE", update, false},
			{"LOCK t IN ROW EXCLUSIVE MODE", update, false},
			{"LOCK t IN ROW EXCLUSIVE MODE", "LOCK t", true},
			{"LOCK t IN SHARE MODE", "LOCK t IN SHARE MODE", false},
			{"LOCK t IN SHARE MODE", update, true},
			{"LOCK t", insert, true},
			{"LOCK t", read, false},
		} {
			harness.Check(a.T, holder.script("BEGIN", test.held))
			// What need not wait for the holder has no time limit, so that a slow machine does not fail it.
			err := other.script("BEGIN", fmt.Sprint("SET LOCAL lock_timeout = ", map[bool]int{true: 2}[test.waits]), test.tried)
			if test.waits && harness.State(err) != lockNotAvailable || !test.waits && err != nil {
				a.Errorf("%s, after %s: got %v", test.tried, test.held, err)
			}
			harness.Check(a.T, errors.Join(holder.script("ROLLBACK"), other.script("ROLLBACK")))
		}
	})
}

func TestALockWaitsForTheNewestRowUnlessToldNotTo(t *testing.T) {
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(3, "n")
		holder, hasty, stale, patient := a.connect(), a.connect(), a.connect(), a.connect()
		harness.Check(a.T, stale.script("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT FROM t"))
		harness.Check(a.T, holder.script("BEGIN", "UPDATE t SET n = 1 WHERE k = 0"))
		for _, sql := range []string{"SELECT FROM t WHERE k = 0 FOR UPDATE NOWAIT", "LOCK t NOWAIT"} {
			if err := hasty.script("BEGIN", sql); harness.State(err) != lockNotAvailable {
				a.Errorf("%s: got %v", sql, err)
			}
			harness.Check(a.T, hasty.script("ROLLBACK"))
		}
		committed := make(chan error, 1)
		go func() { committed <- holder.script("SELECT pg_sleep(0.02)", "COMMIT") }()
		first, err := patient.numbers("SELECT k FROM t WHERE n = 0 ORDER BY k LIMIT 1 FOR UPDATE")
		if harness.Check(a.T, errors.Join(err, <-committed)); first[0] != 1 {
			a.Errorf("locked the row %d, which no longer matches", first[0])
		}
		if err := stale.script("SELECT FROM t WHERE k = 0 FOR UPDATE"); harness.State(err) != "40001" {
			a.Errorf("a lock on a changed row under REPEATABLE READ got %v", err)
		}
	})
}

func TestClientsThatLockAndThenWriteLoseNothing(t *testing.T) {
	const racers, rounds = 4, 8
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(2, "n")
		a.together(racers, func(_ int, c client) error {
			return times(rounds, func(round int) error {
				if err := c.script("BEGIN"); err != nil {
					return err
				}
				n, err := c.numbers("SELECT n FROM t WHERE k = %d FOR UPDATE", round%2)
				if err != nil {
					return err
				}
				return c.script(fmt.Sprintf("UPDATE t SET n = %d WHERE k = %d", n[0]+1, round%2), "COMMIT")
			})
		})
		harness.Expect(a.T, a.conn, "SELECT sum(n) FROM t", fmt.Sprint(racers*rounds))
	})
}

func TestRacingMergesInsertAKeyOnceAndLoseNoUpdate(t *testing.T) {
	const racers, rounds = 4, 8
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.together(racers, func(_ int, c client) error {
			return times(rounds, func(round int) error {
				return c.change(2, `MERGE INTO t USING (VALUES (%d), (-1)) s (k) ON t.k = s.k
					WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (k, 1)`, round)
			})
		})
		harness.Expect(a.T, a.conn, "SELECT n, count(*) FROM t GROUP BY n ORDER BY n", fmt.Sprint(racers, rounds), fmt.Sprint(racers*rounds, 1))
	})
}

func TestSleepersKeepNoThreadAndCanBeCancelled(t *testing.T) {
	inEach(t, []model{primaryKey}, "k INT, n INT", func(a *arena, _ model) {
		a.fill(5000, "n")
		sleepers := map[client]<-chan error{}
		for range 2 * a.config.Threads {
			c := a.connect()
			sleepers[c] = c.start("SELECT count(pg_sleep(3600)) FROM t")
		}
		harness.Expect(a.T, a.conn, "SELECT count(pg_sleep(0.000002)) FROM t", "5000")
		for c, ended := range sleepers {
			if err := c.cancel(ended); harness.State(err) != canceled {
				a.Errorf("a sleeper got %v", err)
			}
		}
	})
}
