package races

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const uniqueViolation = "23505"

// The racers also meet on keys that do not exist yet.
func TestEveryConflictUpdateCounts(t *testing.T) {
	const racers, keys, roundsPerKey = 8, 20, 4
	inEach(t, []model{primaryKey, mergeOnWrite}, "k INT, n INT", func(a *arena, _ model) {
		var seen tickets
		a.race(racers, func(racer int, c client) error {
			return times(keys*roundsPerKey, func(round int) error {
				got, err := c.numbers("INSERT INTO t VALUES (%d, 1) ON CONFLICT (k) DO UPDATE SET n = t.n + excluded.n RETURNING k, n", round/roundsPerKey)
				if err != nil {
					return err
				}
				return seen.take(fmt.Sprint(got), racer)
			})
		})
		harness.Expect(a.T, a.conn, "SELECT n, count(*) FROM t GROUP BY n", fmt.Sprint(racers*roundsPerKey, keys))
	})
}

// Each statement has two keys, often in different tablets, so that the racers could each win one.
func TestExactlyOneInsertOfAKeyWins(t *testing.T) {
	const racers, pairs = 9, 100
	inEach(t, []model{primaryKey}, "k INT, racer INT", func(a *arena, _ model) {
		var winners tickets
		a.race(racers, func(racer int, c client) error {
			return times(pairs, func(pair int) error {
				won, err := insertPair(c, racer, 2*pair+racer%2, 2*pair+1-racer%2)
				if !won {
					return err
				}
				return winners.take(fmt.Sprint(pair), racer)
			})
		})
		var want []string
		for k := range 2 * pairs {
			winner, _ := winners.holders.Load(fmt.Sprint(k / 2))
			want = append(want, fmt.Sprint(k, winner))
		}
		harness.Expect(a.T, a.conn, "SELECT k, racer FROM t ORDER BY k", want...)
	})
}

func insertPair(c client, racer, first, second int) (won bool, err error) {
	insert := fmt.Sprintf("INSERT INTO t VALUES (%d, %d), (%d, %[2]d)", first, racer, second)
	switch racer % 3 {
	case 0:
		answer, err := c.run("%s ON CONFLICT DO NOTHING", insert)
		if answer.CommandTag.RowsAffected() == 1 {
			return false, fmt.Errorf("%s: only one key was taken", insert)
		}
		return answer.CommandTag.RowsAffected() == 2, err
	case 1:
		err = c.change(2, "%s", insert)
	default:
		err = c.copy("t", fmt.Sprintf("%d,%d\n%d,%[2]d\n", first, racer, second))
	}
	if harness.State(err) == uniqueViolation {
		return false, nil
	}
	return err == nil, err
}

// Each racer owns a column, and one of them changes it by UPDATE. The keys are negative, and new in the first round.
func TestPartialUpdatesOfDifferentColumnsAllSurvive(t *testing.T) {
	const racers, rounds = 6, 40
	inEach(t, []model{mergeOnWrite}, "k INT, c0 INT, c1 INT, c2 INT, c3 INT, c4 INT, c5 INT", func(a *arena, _ model) {
		keys := 10
		if a.writesFiles() {
			keys = 600
		}
		// These rows stay as they are, and make each merge last.
		a.fill(20_000, "c0")
		a.race(racers, func(racer int, c client) error {
			if _, err := c.run("SET enable_unique_key_partial_update = true"); err != nil {
				return err
			}
			return times(rounds, func(round int) error {
				if err := setColumn(c, racer, keys, round); err != nil {
					return err
				}
				got, err := c.numbers("SELECT count(*), count(CASE WHEN c%d = k + %d THEN 1 END) FROM t WHERE k < 0", racer, round)
				if err == nil && (got[0] != keys || got[1] != keys) {
					return fmt.Errorf("%d of %d rows have the value of round %d, want %d", got[1], got[0], round, keys)
				}
				return err
			})
		})
		harness.Expect(a.T, a.conn, "SELECT DISTINCT c0 - k, c1 - k, c2 - k, c3 - k, c4 - k, c5 - k FROM t WHERE k < 0",
			strings.TrimSpace(strings.Repeat(fmt.Sprint(rounds-1, " "), racers)))
	})
}

// setColumn makes the racer's column k + round in every contested row.
func setColumn(c client, racer, keys, round int) error {
	if racer == 0 && round > 0 {
		return c.change(keys, "UPDATE t SET c0 = c0 + 1 WHERE k < 0")
	}
	rows := make([]string, keys)
	for i := range rows {
		k := i - keys
		rows[i] = fmt.Sprint(k, ",", k+round)
	}
	target := fmt.Sprintf("t (k, c%d)", racer)
	if racer%2 == 1 {
		return c.copy(target, strings.Join(rows, "\n"))
	}
	return c.change(keys, "INSERT INTO %s VALUES (%s)", target, strings.Join(rows, "), ("))
}

// Each life ends by deleting all rows, so that the next cannot learn from them what was given out.
func TestGeneratedValuesNeverRepeat(t *testing.T) {
	const lives, racers, rounds = 3, 6, 20
	columns := "k BIGSERIAL, i INT GENERATED ALWAYS AS IDENTITY, racer INT"
	inEach(t, []model{primaryKey, keyless}, columns, func(a *arena, _ model) {
		var seen tickets
		for life := range lives {
			a.together(racers, func(racer int, c client) error {
				return times(rounds, func(int) error {
					if racer%2 == 0 {
						return c.copy("t (racer)", strings.Repeat(fmt.Sprintln(racer), 2))
					}
					return c.change(2, "INSERT INTO t (racer) VALUES (%d), (%[1]d)", racer)
				})
			})
			rows := harness.Query(a.T, a.conn, "DELETE FROM t RETURNING k, i")
			if len(rows) != 2*racers*rounds {
				a.Fatalf("life %d left %d rows, want %d", life, len(rows), 2*racers*rounds)
			}
			for _, row := range rows {
				k, i, _ := strings.Cut(row, " ")
				harness.Check(a.T, seen.take("k = "+k, life))
				harness.Check(a.T, seen.take("i = "+i, life))
			}
			harness.Query(a.T, a.conn, "ADMIN COMPACT TABLE t")
			a.stop()
			a.start()
		}
	})
}
