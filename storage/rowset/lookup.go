package rowset

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// Lookup reads the rows that a merge-on-write tablet has now for some keys. Any thread may run it.
type Lookup struct {
	finder
	keys []string
}

// Found is the result of a Lookup.
type Found struct {
	// Rows have every column of the table.
	Rows *vector.Batch
	// At has the position in Rows of each key's row, or -1.
	At []int32
}

// NewLookup prepares to look up encoded keys, which may come in any order and repeat.
func (h *History) NewLookup(table *catalog.Table, encoded []string) Lookup {
	return Lookup{finder{store: h.store, table: table, pieces: h.presentPieces()}, encoded}
}

// NewLookup is History.NewLookup for the rows of a view.
func (v *View) NewLookup(table *catalog.Table, encoded []string) Lookup {
	return Lookup{finder{store: v.store, table: table, pieces: newestFirst(v.pieces)}, encoded}
}

// search returns the hits in key order, how many distinct keys there are, and the place among those of each given one.
func (l *Lookup) search() (hits []hit, count int, rank []int32, err error) {
	var given, distinct keys.Block
	for _, key := range l.keys {
		given.Append([]byte(key))
	}
	order := allRows(len(l.keys))
	new(keys.Sorter).Sort(&given, order)
	rank = make([]int32, len(order))
	for _, i := range order {
		if key := given.At(int(i)); distinct.Len() == 0 || !bytes.Equal(key, distinct.At(distinct.Len()-1)) {
			distinct.Append(key)
		}
		rank[i] = int32(distinct.Len() - 1)
	}
	hits, _, err = l.find(&distinct, allRows(distinct.Len()))
	sortByKey(hits)
	return hits, distinct.Len(), rank, err
}

// Run does the lookup. A key whose row carries the delete sign has none.
func (l *Lookup) Run() (Found, error) {
	hits, count, rank, err := l.search()
	if err != nil {
		return Found{}, err
	}
	rows, err := l.fetch(hits, everyColumn(l.table))
	if err != nil {
		return Found{}, err
	}
	rowPlusOne := make([]int32, count)
	signs := rows.Columns[l.table.Position(catalog.DeleteSignID)]
	for row, h := range hits {
		if signs.IsNull(row) {
			rowPlusOne[h.key] = int32(row) + 1
		}
	}
	for i := range rank {
		rank[i] = rowPlusOne[rank[i]] - 1
	}
	return Found{rows, rank}, nil
}

// RunInMemory is Run for an actor. It gives up unless the rows are short, cached, and have at most so many values.
func (l *Lookup) RunInMemory(mostValues int) (_ Found, ok bool) {
	const briefBytes = 64 << 10
	width := len(l.table.Columns)
	if len(l.keys)*width > mostValues {
		return Found{}, false
	}
	wanted := Wanted{Keys: make([][]byte, len(l.keys)), Columns: everyColumn(l.table), MaxBytes: briefBytes}
	for i, key := range l.keys {
		wanted.Keys[i] = []byte(key)
	}
	getter, at := l.store.newGetter(l.table, l.pieces, wanted), make([]int32, len(l.keys))
	for i := range at {
		if at[i] = int32(getter.Rows); !getter.StepInMemory() || getter.IsTooLarge {
			return Found{}, false
		} else if getter.Rows == int(at[i]) {
			at[i] = -1
		}
	}
	rows := vector.NewBatch(l.table.StoredTypes())
	for row := range slices.Chunk(getter.Values, width) {
		rows.AppendValues(row...)
	}
	return Found{rows, at}, true
}
