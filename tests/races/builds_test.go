package races

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// Writers change their own keys and keep a model of them, while a rollup and a view are built and a column is rewritten, over and over.
// At each snapshot the rollup and the view must give what the table gives, and the column what its twin does, which is never converted.
func TestIndexesEqualTheirTableWhileTheyAreBuilt(t *testing.T) {
	const writers, rows, groups = 3, 3000, 7
	sorted := model{"duplicate", ") DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 3"}
	inEach(t, []model{mergeOnWrite, primaryKey, mergeOnRead, sorted}, "k INT, g INT, n INT, w INT, twin INT", func(a *arena, m model) {
		a.fill(rows, "g", "n", "w", "twin")
		view, answers := "SELECT k, n + g AS total FROM t WHERE k % 2 = 0", "SELECT %s k, n + g FROM t WHERE k %% 2 = 0"
		rollup := "r (k, n)"
		if m == sorted {
			view, answers = "SELECT g, sum(n) AS total, count(*) AS tally FROM t GROUP BY g", "SELECT %s g, sum(n), count(*) FROM t GROUP BY g"
			rollup = "r (n, k)"
		}
		var built atomic.Bool
		var comparisons, writes atomic.Int64
		// writesDuring counts, for each statement of a round, those that ended while it ran.
		var writesDuring [5]int64
		compare := func(c client) error {
			if _, err := c.run("BEGIN ISOLATION LEVEL REPEATABLE READ"); err != nil {
				return err
			}
			defer c.run("ROLLBACK")
			if differing, err := c.numbers("SELECT count(*) FROM t WHERE w IS DISTINCT FROM twin"); err != nil || differing[0] > 0 {
				return cmp.Or(err, fmt.Errorf("w is not its twin in %v rows", differing))
			}
			for index, query := range map[string]string{"r": "SELECT %s k, n FROM t", "v": answers} {
				exists, err := c.numbers("SELECT count(*) FROM sys.tablets WHERE index_name = '%s'", index)
				if err == nil && exists[0] > 0 {
					comparisons.Add(1)
					err = sameRows(c, fmt.Sprintf(query, "/*+ USE_MV(t."+index+") */"), fmt.Sprintf(query, "/*+ NO_USE_MV */"))
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
		a.meanwhile(compare)
		values := make([]map[int]int, writers)
		a.race(writers+1, func(racer int, c client) error {
			if racer == writers {
				defer built.Store(true)
				return times(buildRounds, func(round int) error {
					for i, sql := range []string{
						"DROP MATERIALIZED VIEW IF EXISTS v", "ALTER TABLE t ADD ROLLUP " + rollup, "CREATE MATERIALIZED VIEW v AS " + view,
						"ALTER TABLE t ALTER w TYPE " + []string{"NUMERIC(20, 0)", "BIGINT"}[round%2], "ALTER TABLE t DROP ROLLUP r",
					} {
						before := writes.Load()
						_, err := c.run("%s", sql)
						if writesDuring[i] += writes.Load() - before; err == nil {
							err = compare(c)
						}
						if err != nil {
							return err
						}
					}
					return nil
				})
			}
			w := &keyWriter{client: c, model: m, random: rand.New(rand.NewPCG(1, uint64(racer))), values: map[int]int{}, upserts: m == mergeOnWrite || m == mergeOnRead}
			for k := racer; k < rows; k += writers {
				w.values[k] = 0
			}
			values[racer] = w.values
			for turn := 1; !built.Load(); turn++ {
				if err := w.write(racer+writers*w.random.IntN(rows/writers), turn%groups, turn); err != nil {
					return err
				}
				writes.Add(1)
			}
			return nil
		})
		// One round may be over before any write is.
		if builds := writesDuring[1:4]; buildRounds > 1 && slices.Min(builds) < buildRounds {
			a.Errorf("only %v writes went on during the builds of the rollup, the view and the column", builds)
		}
		var want []string
		for k := range rows {
			if n, exists := values[k%writers][k]; exists {
				want = append(want, fmt.Sprint(k, n, n))
			}
		}
		for range 2 {
			harness.Expect(a.T, a.conn, "SELECT k, n, w FROM t ORDER BY k", want...)
			before := comparisons.Load()
			if harness.Check(a.T, compare(a.connect())); comparisons.Load() == before {
				a.Error("the view was not there to compare")
			}
			a.stop()
			a.start()
		}
	})
}

// Writers change their own keys while inverted indexes are built, dropped and merged away. At each snapshot a search must give what a scan does.
func TestSearchesEqualScansWhileIndexesAreBuilt(t *testing.T) {
	const writers, rows, groups = 2, 3000, 50
	inEach(t, []model{mergeOnWrite}, "k INT, g INT, n INT, w INT, twin INT", func(a *arena, m model) {
		a.fill(rows, "g", "n", "w", "twin")
		compare := func(c client) error {
			if _, err := c.run("BEGIN ISOLATION LEVEL REPEATABLE READ"); err != nil {
				return err
			}
			defer c.run("ROLLBACK")
			return sameRows(c, "SELECT k, n FROM t WHERE g = 1 OR w > 3", "SELECT k, n FROM t WHERE g + 0 = 1 OR twin + 0 > 3")
		}
		a.meanwhile(compare)
		var built atomic.Bool
		var written [writers]*keyWriter
		a.race(writers+1, func(racer int, c client) error {
			if racer == writers {
				defer built.Store(true)
				round := []string{"DROP INDEX IF EXISTS by_g, by_w", "ADMIN COMPACT TABLE t", "CREATE INDEX by_g ON t (g)", "CREATE INDEX by_w ON t (w)"}
				return times(buildRounds*len(round), func(i int) error {
					_, err := c.run("%s", round[i%len(round)])
					return cmp.Or(err, compare(c))
				})
			}
			w := &keyWriter{client: c, model: m, random: rand.New(rand.NewPCG(2, uint64(racer))), values: map[int]int{}, upserts: true}
			for k := racer; k < rows; k += writers {
				w.values[k] = 0
			}
			written[racer] = w
			for turn := 1; !built.Load(); turn++ {
				if err := w.write(racer+writers*w.random.IntN(rows/writers), turn%groups, turn); err != nil {
					return err
				}
			}
			return nil
		})
		var want []string
		for k := range rows {
			if n := written[k%writers].values[k]; n > 0 {
				want = append(want, fmt.Sprint(k, n))
			}
		}
		harness.Expect(a.T, a.conn, "SELECT k, n FROM t WHERE w > 0 ORDER BY k", want...)
	})
}

func sameRows(c client, query, other string) error {
	var answers [2][]string
	for i, sql := range []string{query, other} {
		answer, err := c.run("%s", sql)
		if err != nil {
			return err
		}
		answers[i] = slices.Sorted(slices.Values(harness.Lines(answer.Rows)))
	}
	for i := range max(len(answers[0]), len(answers[1])) {
		if i == min(len(answers[0]), len(answers[1])) || answers[0][i] != answers[1][i] {
			return fmt.Errorf("%s: got %.60q, but without the index %.60q", query, strings.Join(answers[0][i:], ";"), strings.Join(answers[1][i:], ";"))
		}
	}
	return nil
}

// keyWriter is the only writer of some keys, whose n and w it knows.
type keyWriter struct {
	client
	model   model
	upserts bool
	random  *rand.Rand
	values  map[int]int
}

// write changes a key in one of all the ways that there are. None of them may fail.
func (w *keyWriter) write(k, g, n int) error {
	_, exists := w.values[k]
	var statements []string
	switch way := w.random.IntN(6); {
	case way == 0 && exists:
		delete(w.values, k)
		return w.change(1, "DELETE FROM t WHERE k = %d", k)
	case way == 1 && (!exists || w.upserts):
		w.values[k] = n
		return w.copy("t", fmt.Sprintf("%d,%d,%d,%[3]d,%[3]d\n", k, g, n))
	case way == 2 && exists && w.model == mergeOnWrite:
		statements = []string{"SET enable_unique_key_partial_update = true", fmt.Sprintf("INSERT INTO t (k, w, twin) VALUES (%d, %d, %[2]d)", k, n),
			fmt.Sprintf("INSERT INTO t (k, g, n) VALUES (%d, %d, %d)", k, g, n), "RESET enable_unique_key_partial_update"}
	case exists && (way == 3 || !w.upserts):
		statements = []string{fmt.Sprintf("UPDATE t SET g = %d, n = %d, w = %[2]d, twin = %[2]d WHERE k = %d", g, n, k)}
	default:
		statements = []string{fmt.Sprintf("INSERT INTO t VALUES (%d, %d, %d, %[3]d, %[3]d)", k, g, n)}
	}
	if w.values[k] = n; w.random.IntN(3) == 0 {
		statements = slices.Concat([]string{"BEGIN"}, statements, []string{"COMMIT"})
	}
	return times(len(statements), func(i int) error {
		_, err := w.run("%s", statements[i])
		return err
	})
}
