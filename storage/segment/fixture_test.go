package segment

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/blob"
)

const plenty = 1 << 30

var compressions = []catalog.Compression{catalog.LZ4, catalog.Zstd, catalog.Snappy, catalog.Zlib, catalog.Uncompressed}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Columns: columns, Len: columns[0].Len()}
}

func ints(rows int, value func(row int) int) *vector.Vector {
	v := vector.New(types.Of(types.BigInt))
	for row := range rows {
		v.Ints = append(v.Ints, int64(value(row)))
	}
	return v
}

func texts(rows int, value func(row int) string) *vector.Vector {
	v := vector.New(types.Of(types.Text))
	for row := range rows {
		v.Append(types.TextValue(value(row)))
	}
	return v
}

func between(column, low, high int) filter.Condition {
	bound := func(n int) filter.Bound {
		return filter.Bound{Set: true, Inclusive: true, Value: types.IntValue(int64(n))}
	}
	return filter.Condition{Column: column, Low: bound(low), High: bound(high)}
}

// tableOf returns a table for b, sorted by its first columns.
func tableOf(b *vector.Batch, keyColumns int) *catalog.Table {
	table := &catalog.Table{Name: "t", Key: upTo[int](keyColumns)}
	for i, v := range b.Columns {
		table.Columns = append(table.Columns, catalog.Column{ID: catalog.ColumnID(16 + i), Name: fmt.Sprint("c", i), Type: v.Type})
	}
	return table
}

func upTo[T int | int32](n int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i)
	}
	return all
}

func keysOf(b *vector.Batch, keyColumns int) *keys.Block {
	block := new(keys.Block)
	block.Encode(b.Columns[:keyColumns], nil, b.Len)
	return block
}

// randomRows returns rows in the order of their first columns.
func randomRows(r *rand.Rand, rows, columns, keyColumns int, distinct bool) *vector.Batch {
	b := &vector.Batch{Len: rows}
	for range columns {
		b.Columns = append(b.Columns, filtertest.Column(r, filtertest.Types[r.IntN(len(filtertest.Types))], rows))
	}
	if keyColumns == 0 {
		return b
	}
	block, order := keysOf(b, keyColumns), upTo[int32](rows)
	new(keys.Sorter).Sort(block, order)
	var kept []int32
	for i, row := range order {
		if !distinct || i == 0 || !bytes.Equal(block.At(int(row)), block.At(int(order[i-1]))) {
			kept = append(kept, row)
		}
	}
	sorted := vector.NewBatch(b.Types())
	sorted.AppendRows(b, kept)
	return sorted
}

func encode(t testing.TB, table *catalog.Table, b *vector.Batch, stepRows int) ([]byte, Info) {
	var file bytes.Buffer
	w := NewWriter(&file, table)
	for from := 0; from < b.Len; from += stepRows {
		must(t, w.Append(b.Slice(from, min(from+stepRows, b.Len))))
	}
	info, err := w.Finish()
	if must(t, err); int(info.Rows) != b.Len || int(info.Bytes) != file.Len() {
		t.Fatalf("%+v describes %d rows in %d bytes", info, b.Len, file.Len())
	}
	return file.Bytes(), info
}

// folder holds a test's files.
type folder struct {
	t     testing.TB
	files *blob.Store
	last  blob.ID
}

func newFolder(t testing.TB) *folder {
	fs, err := blob.Disk(t.TempDir())
	must(t, err)
	f := &folder{t: t, files: blob.NewStore(fs)}
	t.Cleanup(func() { f.files.Close() })
	return f
}

// put stores a file, and returns its reader in a store of its own.
func (f *folder) put(data []byte, cacheBytes int64) Reader {
	f.last.Seq++
	must(f.t, os.WriteFile(f.files.Path(f.last), data, 0o600))
	return f.reopen(len(data), cacheBytes)
}

func (f *folder) reopen(sizeBytes int, cacheBytes int64) Reader {
	return NewStore(f.files, memory.NewBudget(plenty), cacheBytes).Reader(f.last, int64(sizeBytes))
}

func written(t testing.TB, table *catalog.Table, b *vector.Batch) Reader {
	data, _ := encode(t, table, b, vector.BatchRows)
	return newFolder(t).put(data, plenty)
}

// drain returns a copy of what a scan yields. It also reads the rows outside Sel, which must be safe.
func drain(source vector.Source, spec Spec) (*vector.Batch, error) {
	defer source.Close()
	all := new(vector.Batch)
	for _, column := range spec.Columns {
		all.Columns = append(all.Columns, vector.New(spec.Table.Columns[column].StoredType()))
	}
	for {
		b, err := source.Next()
		if b == nil {
			return all, err
		}
		if b.Len > vector.BatchRows {
			return nil, fmt.Errorf("a batch has %d rows", b.Len)
		}
		for _, v := range b.Columns {
			if v.Len() != b.Len {
				return nil, fmt.Errorf("a column has %d rows of %d", v.Len(), b.Len)
			}
			vector.New(v.Type).AppendRange(v, 0, b.Len)
		}
		all.Append(b)
	}
}

func scanAll(t testing.TB, r Reader, spec Spec) *vector.Batch {
	t.Helper()
	b, err := drain(r.Scan(spec, 0, math.MaxUint32, nil), spec)
	must(t, err)
	return b
}

// differ says how two batches differ, if they do.
func differ(got, want *vector.Batch) error {
	if got.Len != want.Len || len(got.Columns) != len(want.Columns) {
		return fmt.Errorf("got %d rows of %d columns, want %d of %d", got.Len, len(got.Columns), want.Len, len(want.Columns))
	}
	for i, v := range want.Columns {
		for row := range want.Len {
			if value := got.Columns[i].Value(row); !filtertest.Same(value, v.Value(row)) {
				return fmt.Errorf("row %d of column %d is %+v, want %+v", row, i, value, v.Value(row))
			}
		}
	}
	return nil
}
