package aggregate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Real hashes seldom share a tag. Here all do, and their slot is the last, so probes wrap around too.
func TestKeysThatCollideStayApart(t *testing.T) {
	// The tag of this hash is all ones, so that probing wraps around.
	const lastSlot = 0x0E217C1E66C88CC3
	kinds := []types.Kind{types.Int, types.Text, types.Double, types.Numeric}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns := []types.Type{types.Of(kinds[r.IntN(len(kinds))]), types.Of(kinds[r.IntN(len(kinds))])}
		x, s := index{keys: vector.NewBatch(columns)}, scratch{}
		groupOf := map[[2]int]int32{}
		for batch := range 4 {
			b := vector.NewBatch(columns)
			var keys [][2]int
			var hashes []uint64
			for range 50 {
				key := [2]int{r.IntN(6), r.IntN(6)}
				var row [2]types.Value
				for c := range key {
					if batch >= 2 && r.IntN(5) == 0 {
						key[c], row[c] = -1, types.Null
					} else {
						row[c], _ = types.ParseText(columns[c], fmt.Append(nil, key[c]))
					}
				}
				b.AppendValues(row[:]...)
				keys, hashes = append(keys, key), append(hashes, lastSlot)
			}
			groups, err := x.find(b.Columns, operator.Rows(b), hashes, &s)
			if err != nil {
				t.Fatal(err)
			}
			seen := map[int32][2]int{}
			for i, key := range keys {
				if group, known := groupOf[key]; known && group != groups[i] {
					t.Fatalf("seed %d: %v is in groups %d and %d", seed, key, group, groups[i])
				}
				if other, known := seen[groups[i]]; known && other != key {
					t.Fatalf("seed %d: %v and %v share a group", seed, key, other)
				}
				groupOf[key], seen[groups[i]] = groups[i], key
			}
		}
		if x.len() != len(groupOf) {
			t.Fatalf("seed %d: %d groups of %d keys", seed, x.len(), len(groupOf))
		}
	}
}

func TestHashesOfOnePartitionSpreadOverTheSlots(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	places := map[uint64]bool{}
	for range 10_000 {
		places[tagOf(r.Uint64()>>(2*partitionBits))>>56] = true
	}
	if len(places) != 256 {
		t.Errorf("only %d of 256 slots are used", len(places))
	}
}
