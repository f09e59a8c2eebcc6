package segment

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/types/jsonb/jsonbtest"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
	"github.com/troupe-db/troupe/storage/variant"
)

// variants returns a table of one VARIANT, and its rows. An empty text is NULL.
func variants(t testing.TB, rows int, text func(row int) string) (*catalog.Table, *vector.Batch) {
	v := vector.New(types.Of(types.JSONB))
	var document []byte
	for row := range rows {
		var err error
		if text := text(row); text == "" {
			v.AppendNull()
		} else if document, err = jsonb.Parse(document[:0], []byte(text)); err != nil {
			t.Fatalf("%s: %v", text, err)
		} else {
			v.AppendText(document)
		}
	}
	table := tableOf(batchOf(v), 0)
	table.Columns[0].Variant = true
	return table, batchOf(v)
}

func pathColumn(table *catalog.Table, kind types.Kind, keys ...string) catalog.Column {
	return catalog.Column{ID: table.Columns[0].ID, Type: types.Of(kind), Path: keys}
}

func castColumn(table *catalog.Table, to types.Type, keys ...string) catalog.Column {
	return catalog.Column{ID: table.Columns[0].ID, Type: to, Path: keys, Cast: types.JSONCast{To: to, ViaText: true}}
}

var castTypes = []types.Type{
	types.Of(types.Bool), types.Of(types.TinyInt), types.Of(types.Int), types.Of(types.BigInt), types.Of(types.LargeInt),
	types.Of(types.Real), types.Of(types.Double), types.Of(types.Numeric), types.DecimalOf(5, 1), types.DecimalOf(30, 4),
}

func randomPathColumn(r *rand.Rand, table *catalog.Table, keys []string) catalog.Column {
	if r.IntN(2) == 0 {
		return pathColumn(table, []types.Kind{types.JSONB, types.Text, types.Bool}[r.IntN(3)], keys...)
	}
	column := castColumn(table, castTypes[r.IntN(len(castTypes))], keys...)
	if column.Cast.ViaText = r.IntN(2) == 0; r.IntN(4) == 0 {
		column.Type = types.Of(types.JSONB)
	}
	return column
}

func TestSplitDocumentsReadAsWholeOnesDo(t *testing.T) {
	folder := newFolder(t)
	for seed := range uint64(45) {
		r := rand.New(rand.NewPCG(seed, 1))
		source := jsonbtest.NewSource(r)
		var paths [][]string
		table, rows := variants(t, 1+r.IntN([]int{20, 1000, 9000}[seed%3]), func(row int) string {
			if row%1500 == 0 {
				source.Drift()
				for range 4 {
					path, _ := source.Path()
					paths = append(paths, path)
				}
			}
			if seed%2 == 0 && r.IntN(50) == 0 || seed%5 == 0 && row/2048 == 1 {
				return ""
			}
			return source.Next()
		})
		table.PageBytes = []int{500, 10_000, 0}[r.IntN(3)]
		data, _ := encode(t, table, rows, 1+r.IntN(5000))
		reader := folder.put(data, []int64{0, 20_000, plenty}[r.IntN(3)])
		for range 12 {
			if err := checkRandomPaths(r, reader, table, rows.Columns[0], paths); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

func checkRandomPaths(r *rand.Rand, reader Reader, table *catalog.Table, documents *vector.Vector, paths [][]string) error {
	if r.IntN(3) == 0 {
		reader = reader.Uncached()
	}
	all := batchOf(documents)
	for range 2 {
		column := randomPathColumn(r, table, paths[r.IntN(len(paths))])
		table, all.Columns = table.WithPaths(column), append(all.Columns, variant.Extract(&column, documents))
	}
	spec := Spec{Table: table, Columns: r.Perm(3)[:r.IntN(4)], ClosesUp: r.IntN(2) == 0}
	for _, column := range r.Perm(3)[:r.IntN(3)] {
		c := filter.Condition{Test: []filter.Test{filter.IsNull, filter.Between}[r.IntN(2)]}
		if v := all.Columns[column]; v.Type.Kind != types.JSONB {
			c = filtertest.Condition(r, v)
		}
		c.Column = column
		spec.Conditions = append(spec.Conditions, c)
	}
	var kept, few []int32
	var sought []uint32
	from := r.IntN(2) * r.IntN(all.Len)
	for row := from; row < all.Len; row++ {
		if !slices.ContainsFunc(spec.Conditions, func(c filter.Condition) bool { return !filtertest.Meets(&c, all.Columns[c.Column], row) }) {
			kept = append(kept, int32(row))
		}
		if row == from || r.IntN(200) == 0 {
			few, sought = append(few, int32(row)), append(sought, uint32(row))
		}
	}
	check := func(got *vector.Batch, err error, columns []int, rows []int32) error {
		if err != nil {
			return err
		}
		want := vector.NewBatch(all.Project(columns).Types())
		want.AppendRows(all.Project(columns), rows)
		if err := differ(got, want); err != nil {
			return fmt.Errorf("%v of %+v where %+v: %w", columns, table.Paths(), spec.Conditions, err)
		}
		return nil
	}
	got, err := drain(reader.Scan(spec, uint32(from), uint32(all.Len), nil), spec)
	if err := check(got, err, spec.Columns, kept); err != nil {
		return err
	}
	got, err = reader.Take(table, upTo[int](3), sought)
	return check(got, err, upTo[int](3), few)
}

func requestLog(row int) string {
	n := uint32(row) * 2654435761 >> 8
	return fmt.Sprintf(`{"at": %d, "service": "s%d", "http": {"status": %d, "ms": %d.%d, "url": "/item/%x"}, "ok": %t, "tags": ["a"], "key%d": 1}`,
		row, n%13, 200+n%4*100, n%900, n%10, n, n%7 > 0, row)
}

func TestAPathIsReadWithoutTheOthers(t *testing.T) {
	const count = 16 * vector.BatchRows
	table, rows := variants(t, count, requestLog)
	data, _ := encode(t, table, rows, count)
	folder := newFolder(t)
	folder.put(data, plenty)
	for _, c := range []struct {
		column     catalog.Column
		conditions []filter.Condition
		rows       int
	}{
		{pathColumn(table, types.Text, "service"), nil, count},
		{pathColumn(table, types.JSONB, "http", "status"), nil, count},
		{castColumn(table, types.Of(types.Int), "at"), []filter.Condition{between(1, 5, 9)}, 5},
	} {
		reader := folder.reopen(len(data), plenty)
		got := scanAll(t, reader, Spec{Table: table.WithPaths(c.column), Columns: []int{1}, Conditions: c.conditions})
		if stats := reader.store.Stats(); got.Len != c.rows || stats.BytesRead > int64(len(data))/25 || c.conditions != nil && stats.PagesRead != 1 {
			t.Errorf("%v: %d rows, with %+v of %d bytes", c.column.Path, got.Len, stats, len(data))
		}
	}
}

// Frequent keys that come and go, as dates do, would take a column each.
func TestManyKeysDoNoHarm(t *testing.T) {
	const count, keysPerRow = 12 * vector.BatchRows, 42
	table, rows := variants(t, count, func(row int) string {
		text := fmt.Appendf(nil, `{"id": %d, "in": {"odd": %s}`, row, []string{"1", "null"}[row%2])
		for i := range keysPerRow {
			text = fmt.Appendf(text, `,"%x":1`, row*keysPerRow+i)
		}
		for i := range 20 {
			text = fmt.Appendf(text, `,"day%d":2`, row/vector.BatchRows*1000+row%10*20+i)
		}
		return string(text) + "}"
	})
	var file bytes.Buffer
	w, mostBytes := NewWriter(&file, table), int64(0)
	for from := 0; from < count; from += vector.BatchRows {
		must(t, w.Append(rows.Slice(from, from+vector.BatchRows)))
		mostBytes = max(mostBytes, w.SizeBytes())
	}
	_, err := w.Finish()
	must(t, err)
	reader := newFolder(t).put(file.Bytes(), plenty)
	must(t, differ(scanAll(t, reader, Spec{Table: table, Columns: []int{0}}), rows))
	uses, err := reader.Paths(table.Columns[0].ID)
	must(t, err)
	id := slices.IndexFunc(uses, func(use PathUse) bool { return use.Keys[0] == "id" })
	if len(uses) <= variant.MaxColumns || len(uses) > variant.MaxPaths || id < 0 || uses[id].Values != count {
		t.Errorf("%d paths have columns, and id is number %d", len(uses), id)
	}
	table.Columns[0].Variant = false
	if plain, _ := encode(t, table, rows, count); file.Len() > len(plain)*11/10 || mostBytes > 32<<20 {
		t.Errorf("%d bytes in the file, against %d as jsonb, and %d in memory", file.Len(), len(plain), mostBytes)
	}
}

func TestPathsThatTurnOutRareLoseTheirColumns(t *testing.T) {
	const count = 8 * vector.BatchRows
	table, rows := variants(t, count, func(row int) string {
		if row < vector.BatchRows {
			return `{"thins": 1, "ends": 2}`
		} else if row%100 == 0 {
			return `{"thins": 3}`
		}
		return "{}"
	})
	reader := written(t, table, rows)
	must(t, differ(scanAll(t, reader, Spec{Table: table, Columns: []int{0}}), rows))
	uses, err := reader.Paths(table.Columns[0].ID)
	if len(uses) != 2 || uses[1].Values != vector.BatchRows+82 {
		t.Errorf("want thins to keep its column for four chunks: %v, %v", uses, err)
	}
	before := reader.store.Stats().PagesRead
	ends := Spec{Table: table.WithPaths(pathColumn(table, types.Text, "ends")), Conditions: []filter.Condition{{Column: 1, Test: filter.Between}}}
	if got := scanAll(t, reader, ends); got.Len != vector.BatchRows || reader.store.Stats().PagesRead != before+1 {
		t.Errorf("found %d rows in %d pages", got.Len, reader.store.Stats().PagesRead-before)
	}
}

func TestDocumentsPastTheLimitsOfPathsStayWhole(t *testing.T) {
	table, rows := variants(t, 40, func(row int) string {
		deep := strings.Repeat(`{"n": 1, "d":`, jsonb.MaxDepth-2) + "{}" + strings.Repeat("}", jsonb.MaxDepth-2)
		large := strings.Repeat("x", row%8/7*(chunkBytes+1))
		return fmt.Sprintf(`{"deep": %s, "%s": 1, "large": "%s", "odd": %s}`, deep, strings.Repeat("k", 600), large, []string{"1", `"` + large + `"`}[row%4/3])
	})
	reader, odd := written(t, table, rows), pathColumn(table, types.Text, "odd")
	rows.Columns = append(rows.Columns, variant.Extract(&odd, rows.Columns[0]))
	must(t, differ(scanAll(t, reader, Spec{Table: table.WithPaths(odd), Columns: []int{0, 1}}), rows))
}

// variantSample is what a golden file holds, so it never changes. It has every kind of page, and strays.
func variantSample(t *testing.T) (*catalog.Table, *vector.Batch) {
	table, rows := variants(t, 24, func(row int) string {
		if row < 3 {
			return []string{"", "7", `{"n": null, "o": {"d": "x", "e": {}}, "rare": 1}`}[row]
		}
		return fmt.Sprintf(`{"n": %d, "s": "s%d", "o": {"d": %[1]d.50, "b": %[3]t}, "a": [%[2]d]}`, row, row%3, row%2 == 0)
	})
	table.Compression = catalog.Uncompressed
	return table, rows
}

func TestGoldenVariantFile(t *testing.T) {
	table, rows := variantSample(t)
	fresh, _ := encode(t, table, rows, rows.Len)
	stored, folder := golden(t, "v1-variant.seg", fresh), newFolder(t)
	reader, spec := folder.put(stored, plenty), Spec{Table: table, Columns: []int{0}}
	must(t, differ(scanAll(t, reader, spec), rows))
	if uses, err := reader.Paths(table.Columns[0].ID); len(uses) != int(variant.Kinds) || !bytes.Equal(fresh, stored) {
		t.Errorf("the writer's bytes have changed, or its paths: %v, %v", uses, err)
	}
	for at := 0; at < len(stored); at += 3 {
		damaged := bytes.Clone(stored)
		damaged[at] ^= 1 << (at % 8)
		reader = folder.put(damaged, plenty)
		got, err := drain(reader.Scan(spec, 0, uint32(rows.Len), nil), spec)
		if err == nil { // A scan does not read the statistics.
			must(t, differ(got, rows))
		} else if !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), reader.path()) {
			t.Fatalf("flipped at %d: %v", at, err)
		}
	}
}

// BenchmarkVariant sets each filter on a path beside that on a column of the same values, with its pages cached and not.
func BenchmarkVariant(b *testing.B) {
	const count = 1 << 18
	table, rows := variants(b, count, requestLog)
	reader := written(b, table, rows)
	scan := func(name string, reader Reader, spec Spec) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				source := reader.Scan(spec, 0, count, nil)
				for batch, err := source.Next(); batch != nil || err != nil; batch, err = source.Next() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			perRow(b, count)
		})
	}
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			w := NewWriter(io.Discard, table)
			must(b, w.Append(rows))
			_, err := w.Finish()
			must(b, err)
		}
		perRow(b, count)
	})
	scan("documents", reader, Spec{Table: table, Columns: []int{0}})
	for _, c := range []struct {
		name   string
		column catalog.Column
	}{
		{"text", pathColumn(table, types.Text, "service")},
		{"integer", castColumn(table, types.Of(types.Int), "http", "status")},
		{"integer-as-text", pathColumn(table, types.Text, "http", "status")},
		{"text-as-jsonb", pathColumn(table, types.JSONB, "service")},
		{"double", castColumn(table, types.Of(types.Double), "http", "ms")},
		{"rare", pathColumn(table, types.Text, "key0")},
	} {
		values := batchOf(variant.Extract(&c.column, rows.Columns[0]))
		bound := filter.Bound{Set: true, Inclusive: true, Value: values.Columns[0].Value(0)}
		byColumn := Spec{Table: tableOf(values, 0), Conditions: []filter.Condition{{Low: bound, High: bound}}}
		byPath := Spec{Table: table.WithPaths(c.column), Conditions: []filter.Condition{{Column: 1, Low: bound, High: bound}}}
		scan(c.name+"/column", written(b, byColumn.Table, values), byColumn)
		scan(c.name+"/path", reader, byPath)
		scan(c.name+"/column-uncached", written(b, byColumn.Table, values).Uncached(), byColumn)
		scan(c.name+"/path-uncached", written(b, table, rows).Uncached(), byPath)
	}
}
