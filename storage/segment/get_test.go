package segment

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// getEach finds and reads every row by its key, and fails if one is wrong.
func getEach(reader Reader, table *catalog.Table, rows *vector.Batch, keyColumns int) (pages int, _ error) {
	got, encoded := vector.NewBatch(rows.Types()), keysOf(rows, keyColumns)
	values, columns := make([]types.Value, len(rows.Columns)), upTo[int](len(rows.Columns))
	for i := range rows.Len {
		row, found, err := reader.Find(encoded.At(i))
		if err != nil {
			return 0, err
		} else if !found {
			return 0, fmt.Errorf("row %d is not found", i)
		}
		read, err := reader.Get(table, columns, row, values)
		if err != nil {
			return 0, err
		}
		pages += read
		got.AppendValues(values...)
	}
	return pages, differ(got, rows)
}

func TestSingleRowsAreThoseWritten(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := randomRows(r, 1+r.IntN(2500), 8, 2, true)
		table := tableOf(rows, 2)
		table.MergeOnWrite, table.RowStore, table.RowPageBytes = true, seed%2 == 0, 4<<10
		data, _ := encode(t, table, rows, 1+r.IntN(3000))
		// A small cache evicts pages that shortcuts lead to.
		reader := newFolder(t).put(data, []int64{plenty, 64 << 10}[seed/2%2])
		if _, _, err := reader.Cached().Find(nil); !errors.Is(err, ErrNotCached) {
			t.Fatalf("a cached reader of a new file gives %v", err)
		}
		if _, err := getEach(reader, table, rows, 2); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestARowStoreLeavesLongValuesToTheirColumn(t *testing.T) {
	rows := batchOf(ints(3, func(row int) int { return row }), texts(3, func(row int) string { return strings.Repeat("x", maxFieldBytes-1+row) }))
	table := tableOf(rows, 1)
	table.MergeOnWrite, table.RowStore = true, true
	if pages, err := getEach(written(t, table, rows), table, rows, 1); err != nil || pages != rows.Len+1 {
		t.Errorf("read %d pages: %v", pages, err)
	}
}

func TestGoldenRowStore(t *testing.T) {
	table, rows := sample(40, catalog.Uncompressed)
	table.RowStore, table.RowPageBytes = true, 1000
	fresh, _ := encode(t, table, rows, 7)
	stored := golden(t, "v1-rows.seg", fresh)
	if pages, err := getEach(newFolder(t).put(stored, plenty), table, rows, 2); err != nil || pages != rows.Len || !bytes.Equal(fresh, stored) {
		t.Errorf("read %d pages, or the writer's bytes have changed: %v", pages, err)
	}

	// Lookups read no column's page, so other damage does them no harm.
	folder, caught := newFolder(t), 0
	for at := 0; at < len(stored); at += 37 {
		flipped := bytes.Clone(stored)
		flipped[at] ^= 1 << (at % 8)
		if _, err := getEach(folder.put(flipped, plenty), table, rows, 2); err != nil {
			if caught++; !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), folder.files.Path(folder.last)) {
				t.Fatalf("flipped at %d: %v", at, err)
			}
		}
	}
	if caught == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAShortcutKeepsNothingThatWasEvicted(t *testing.T) {
	c, key := newCache(memory.NewBudget(plenty), plenty), cacheKey{offset: 1}
	var older, newer shortcut
	c.add(key, directory{})
	if c.getBy(&older, key) == nil || c.getBy(&newer, key) == nil || newer.Load() == nil {
		t.Fatal("the entry is not found, or has no shortcut")
	}
	if c.reclaim(plenty); c.getBy(&older, key) != nil || c.getBy(&newer, key) != nil {
		t.Error("a shortcut leads to an evicted entry")
	}
}
