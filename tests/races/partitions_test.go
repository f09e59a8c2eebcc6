package races

import (
	"fmt"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestLoadsRaceToMakeAPartition(t *testing.T) {
	const racers, rounds = 6, 12
	automatic := model{"automatic", ") UNIQUE KEY(k, racer) AUTO PARTITION BY LIST(k) () DISTRIBUTED BY HASH(racer) BUCKETS 2"}
	inEach(t, []model{automatic}, "k int, racer int", func(a *arena, _ model) {
		a.together(racers, func(racer int, c client) error {
			return times(rounds, func(k int) error {
				switch racer % 3 {
				case 0:
					return c.copy("t", fmt.Sprintf("%d,%d\n", k, racer))
				case 1:
					return c.change(1, "INSERT INTO t VALUES (%d, %d)", k, racer)
				default:
					return c.change(1, "INSERT INTO t VALUES (%d, %d) ON CONFLICT DO NOTHING", k, racer)
				}
			})
		})
		harness.Expect(a, a.conn, "SELECT count(*), min(row_count), max(row_count) FROM sys.partitions", fmt.Sprint(rounds, racers, racers))
	})
}
