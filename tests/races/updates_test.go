package races

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestEveryIncrementCounts(t *testing.T) {
	// The other rows make each merge last long enough for updates to land during it.
	const racers, rows = 16, 20_000
	inEach(t, updatable, "k INT, n INT", func(a *arena, m model) {
		rounds := incrementRounds
		if a.writesFiles() || m == mergeOnRead || m == keyless {
			rounds = 50
		}
		a.fill(rows, "n")
		var acknowledged atomic.Int64
		a.meanwhile(func(c client) error {
			least := int(acknowledged.Load())
			got, err := c.numbers("SELECT n FROM t WHERE k = 7777")
			if err == nil && got[0] < least {
				return fmt.Errorf("read %d after %d increments", got[0], least)
			}
			return err
		})
		a.race(racers, func(_ int, c client) error {
			return times(rounds, func(int) error {
				defer acknowledged.Add(1)
				return c.change(1, "UPDATE t SET n = n + 1 WHERE k = 7777")
			})
		})
		for range 2 {
			harness.Expect(a.T, a.conn, "SELECT k, n FROM t WHERE n <> 0", fmt.Sprint("7777 ", racers*rounds))
			harness.Expect(a.T, a.conn, "SELECT count(*) FROM t", fmt.Sprint(rows))
			a.stop()
			a.start()
		}
	})
}

// Every statement changes the same few rows, in all tablets. Some name them one by one, and some claim the whole table.
func TestUpdatesInOppositeOrdersNeitherFailNorHang(t *testing.T) {
	const racers, rounds, rows, contested = 8, 30, 1500, 12
	inEach(t, updatable, "k INT, n INT", func(a *arena, m model) {
		a.fill(rows, "n")
		a.meanwhile(func(c client) error {
			got, err := c.numbers("SELECT count(*), min(n), max(n) FROM t WHERE k < %d", contested)
			if err == nil && (got[0] != contested || got[1] != got[2]) {
				return fmt.Errorf("saw part of an update: count, min and max are %v", got)
			}
			return err
		})
		a.race(racers, func(racer int, c client) error {
			var keys []string
			for k := range contested {
				keys = append(keys, fmt.Sprint(k))
			}
			if racer%2 == 1 {
				slices.Reverse(keys)
			}
			return times(rounds, func(round int) error {
				switch {
				case round%10 == racer:
					return c.change(rows, "UPDATE t SET n = n + 1")
				case racer >= racers/2 && (m == mergeOnWrite || m == primaryKey):
					return c.change(contested, "INSERT INTO t VALUES (%s, 0) ON CONFLICT (k) DO UPDATE SET n = t.n + 1", strings.Join(keys, ", 0), ("))
				default:
					return c.change(contested, "UPDATE t SET n = n + 1 WHERE k IN (%s)", strings.Join(keys, ", "))
				}
			})
		})
		harness.Expect(a.T, a.conn, "SELECT n, count(*) FROM t GROUP BY n ORDER BY n",
			fmt.Sprint(racers*rounds/10, rows-contested), fmt.Sprint(racers*rounds, contested))
	})
}

// An update that read a row must not put it back over the upsert that replaced it.
func TestUpdatesUndoNoUpsert(t *testing.T) {
	const racers, rounds = 6, 100
	inEach(t, []model{mergeOnWrite, mergeOnRead}, "k INT, generation INT, n INT", func(a *arena, _ model) {
		a.fill(5000, "generation", "n")
		var seen tickets
		a.race(racers, func(racer int, c client) error {
			return times(rounds, func(round int) error {
				if racer > 0 {
					got, err := c.numbers("UPDATE t SET n = n + 1 WHERE k = 7 RETURNING generation, n")
					if err != nil {
						return err
					}
					return seen.take(fmt.Sprint(got), racer)
				}
				got, err := c.numbers("SELECT generation FROM t WHERE k = 7")
				if err != nil || got[0] != round {
					return fmt.Errorf("got %v, %v after the upsert of generation %d", got, err, round)
				}
				return c.change(1, "INSERT INTO t VALUES (7, %d, 0)", round+1)
			})
		})
		harness.Expect(a.T, a.conn, "SELECT generation FROM t WHERE k = 7", fmt.Sprint(rounds))
	})
}

// All racers work through the keys, and one deletes each. It must take every increment with it, and the row must stay gone.
func TestUpdatesReviveNoDeletedRow(t *testing.T) {
	const racers, keys, rows = 6, 80, 5000
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(rows, "n")
		var added, removed, deleted atomic.Int64
		a.race(racers, func(racer int, c client) error {
			return times(keys, func(k int) error {
				answer, err := c.run("UPDATE t SET n = n + 1 WHERE k = %d", k)
				if added.Add(answer.CommandTag.RowsAffected()); err != nil || (k+racer)%3 > 0 {
					return err
				}
				// The first is simple enough for a stored predicate.
				answer, err = c.run([]string{"DELETE FROM t WHERE k = %d RETURNING n", "DELETE FROM t WHERE k + 0 = %d RETURNING n"}[k%2], k)
				for _, line := range harness.Lines(answer.Rows) {
					var n int64
					_, err = fmt.Sscan(line, &n)
					removed.Add(n)
					deleted.Add(1)
				}
				return err
			})
		})
		if deleted.Load() != keys || removed.Load() != added.Load() {
			a.Errorf("%d deleted rows held %d increments, want %d and %d", deleted.Load(), removed.Load(), keys, added.Load())
		}
		harness.Expect(a.T, a.conn, "SELECT count(*), min(k), sum(n) FROM t", fmt.Sprint(rows-keys, keys, 0))
	})
}

func TestAddingAPrimaryKeyLosesNoWrite(t *testing.T) {
	const racers, rounds, rows = 6, 60, 20_000
	inEach(t, []model{keyless}, "k INT, n INT", func(a *arena, _ model) {
		a.fill(rows, "n")
		a.race(racers, func(racer int, c client) error {
			return times(rounds, func(round int) error {
				if racer == 0 && round == rounds/3 {
					if _, err := c.run("ALTER TABLE t ADD PRIMARY KEY (k)"); err != nil {
						return err
					}
				}
				if err := c.change(1, "INSERT INTO t VALUES (%d, 0)", rows+round*racers+racer); err != nil {
					return err
				}
				return c.change(1, "UPDATE t SET n = n + 1 WHERE k = 7")
			})
		})
		harness.Expect(a.T, a.conn, "SELECT count(*), count(DISTINCT k), sum(n) FROM t", fmt.Sprint(rows+racers*rounds, rows+racers*rounds, racers*rounds))
		if _, err := a.connect().run("INSERT INTO t VALUES (7, 0)"); harness.State(err) != uniqueViolation {
			a.Errorf("a repeated key got %v", err)
		}
	})
}
