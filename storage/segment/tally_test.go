package segment

import (
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/stats"
	"github.com/troupe-db/troupe/internal/vector"
)

func checkTallies(t *testing.T, reader Reader, rows *vector.Batch) {
	table := tableOf(rows, 0)
	for i, v := range rows.Columns {
		var got stats.ColumnTally
		var want stats.Sketch
		must(t, reader.Tally(&table.Columns[i], &got))
		if want.Add(v); got.Rows != int64(rows.Len) || got.Nulls != int64(v.CountNulls()) || got.Sketch != want {
			t.Fatalf("%v: %d rows, %d NULLs and %v values, want %d, %d and %v",
				v.Type, got.Rows, got.Nulls, got.Sketch.Count(), rows.Len, v.CountNulls(), want.Count())
		}
	}
}

func TestTallyIsThatOfTheRows(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := randomRows(r, 1+r.IntN(1+r.IntN(6000)), 4, 0, false)
		table := tableOf(rows, 0)
		table.PageBytes = 4096 << r.IntN(4)
		checkTallies(t, written(t, table, rows), rows)
	}
}

func TestGoldenStatistics(t *testing.T) {
	table, rows := sample(1100, "lz4")
	table.PageBytes = 4096
	fresh, _ := encode(t, table, rows, rows.Len)
	checkTallies(t, newFolder(t).put(golden(t, "v1-statistics.seg", fresh), 0), rows)
}
