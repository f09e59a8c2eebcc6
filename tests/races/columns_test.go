package races

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// No writer fails or loses a row while columns come, go, move and change around its own.
func TestWritesGoOnWhileColumnsChange(t *testing.T) {
	const rows, loadRows, cycles = 500, 20, 2
	inEach(t, updatable, "k INT, n INT", func(a *arena, _ model) {
		a.fill(rows, "n")
		var increments, loads atomic.Int64
		a.meanwhile(func(c client) error {
			defer increments.Add(1)
			return c.change(1, "UPDATE t SET n = n + 1 WHERE k = 7")
		})
		a.meanwhile(func(c client) error {
			var csv strings.Builder
			for i := range int64(loadRows) {
				fmt.Fprintf(&csv, "%d,0\n", rows+loads.Load()*loadRows+i)
			}
			defer loads.Add(1)
			return c.copy("t (k, n)", csv.String())
		})
		a.race(1, func(_ int, c client) error {
			return times(cycles, func(cycle int) error {
				for _, sql := range []string{
					"ALTER TABLE t ADD x INT NOT NULL DEFAULT 5 FIRST",
					"UPDATE t SET x = 6 WHERE k < 10",
					"ALTER TABLE t ALTER n SET NOT NULL",
					"ALTER TABLE t ALTER n TYPE NUMERIC(9, 0), ALTER x TYPE BIGINT, ADD CHECK (x > 0)",
					"ALTER TABLE t MODIFY COLUMN n INT FIRST",
				} {
					if _, err := c.run("%s", sql); err != nil {
						return err
					}
				}
				got, err := c.numbers("SELECT sum(x - 5), count(*) - count(x) FROM t")
				if err == nil && (got[0] != 10 || got[1] != 0) {
					err = fmt.Errorf("cycle %d: x is %d above its default in all, and has %d NULLs", cycle, got[0], got[1])
				}
				if err == nil {
					_, err = c.run("ALTER TABLE t DROP x")
				}
				return err
			})
		})
		a.stop()
		a.start()
		harness.Expect(a.T, a.conn, "SELECT count(*), sum(n) FROM t", fmt.Sprint(rows+loads.Load()*loadRows, increments.Load()))
	})
}
