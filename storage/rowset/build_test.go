package rowset

import (
	"errors"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	_ "github.com/troupe-db/troupe/internal/testheap"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/segment"
)

func TestLoadsFollowTheModel(t *testing.T) {
	forEachKind(t, 12, func(t *testing.T, o *oracle) {
		keys := oneOf(o.random, 10, 2000)
		f, rows := newFolder(t), slices.Concat(o.rows(1+o.random.IntN(3000), 0, keys), o.rows(o.random.IntN(2000), 0, keys))
		f.load(o, rows)
		want := o.fold(rows)
		expectRows(t, "the file", f.read(o.table, f.pieces[0].file), want)

		runs, err := o.route(rows, false)
		succeed(t, err)
		small, err := Inline(o.table, blob.ID{}, runs, false)
		succeed(t, err)
		decoded, err := segment.DecodeInline(o.table, small.Inline)
		succeed(t, err)
		expectRows(t, "the small write", f.drain(vector.Held{Batch: decoded}), want)

		var numbers []uint32
		var wanted []plainRow
		for row := o.random.IntN(3); row < len(want); row += 1 + o.random.IntN(oneOf(o.random, 1, 1, 5, 400)) {
			numbers, wanted = append(numbers, uint32(row)), append(wanted, want[row])
		}
		taken, err := f.store.take(o.table, f.pieces[0].file, everyColumn(o.table), numbers)
		succeed(t, err)
		expectRows(t, "the taken rows", f.drain(vector.Held{Batch: taken}), wanted)
	})
}

// pairsTable has a key of its second and first columns.
func pairsTable() *catalog.Table {
	return &catalog.Table{
		Name: "pairs", Model: catalog.Unique, MergeOnWrite: true, PrimaryKey: "pairs_pkey", Key: []int{1, 0},
		Partitions: []catalog.Partition{{Buckets: 1}},
		Columns: append([]catalog.Column{
			{ID: catalog.DeclaredID(0), Name: "n", Type: types.Of(types.BigInt)},
			{ID: catalog.DeclaredID(1), Name: "s", Type: types.Of(types.Text)},
		}, catalog.HiddenColumns()...),
	}
}

// pairsOf makes a row for each number. A negative one deletes its opposite.
func pairsOf(numbers ...int64) *vector.Batch {
	batch := vector.NewBatch(pairsTable().StoredTypes())
	for _, n := range numbers {
		sign := types.Null
		if n < 0 {
			n, sign = -n, types.IntValue(1)
		}
		batch.AppendValues(types.IntValue(n), types.TextValue("a"), sign, types.Null, sign)
	}
	return batch
}

func TestKeysThatMustBeNew(t *testing.T) {
	table, f := pairsTable(), newFolder(t)
	for _, c := range []struct {
		batches   [][]int64
		conflicts bool
	}{
		{nil, false},
		{[][]int64{{1, 2}, {3}}, false},
		{[][]int64{{2, 1, 2}}, true},
		{[][]int64{{1, 2}, {3}, {2, 4}}, true},
		{[][]int64{{2, -2, -2, 2}}, false},
		{[][]int64{{1, 2}, {-2}, {2, 3}}, false},
		{[][]int64{{-2}, {2}, {2}}, true},
	} {
		var runs []*vector.Batch
		var routeErr error
		for _, numbers := range c.batches {
			routed, err := NewRouter(table, true).Route(pairsOf(numbers...), 0)
			if routeErr = errors.Join(routeErr, err); err == nil {
				runs = append(runs, routed[0].Rows)
			}
		}
		_, inlineErr := Inline(table, blob.ID{}, runs, true)
		_, fileErr := f.build(table, runs, true)
		for _, err := range []error{errors.Join(routeErr, inlineErr), errors.Join(routeErr, fileErr)} {
			e, failed := errors.AsType[*sqlerr.Error](err)
			if failed != c.conflicts || failed && (e.State != sqlerr.UniqueViolation || e.Detail != "Key (s, n)=(a, 2) already exists.") {
				t.Errorf("%v gave %#v", c.batches, err)
			}
		}
	}
}

func TestBucketsAreThoseOfRuns(t *testing.T) {
	for _, hashedOn := range [][]int{nil, {0}, {0, 1}, {1, 0}} {
		table := pairsTable()
		table.HashedOn, table.Partitions[0].Buckets = hashedOn, 3
		router := NewRouter(table, false)
		runs, err := router.Route(pairsOf(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12), 0)
		if succeed(t, err); len(runs) < 2 {
			t.Fatalf("hashed on %v, the rows make %d runs", hashedOn, len(runs))
		}
		for _, run := range runs {
			if got := router.Tablets(run.Rows.Project(table.Key)); !slices.Equal(got, slices.Repeat([]catalog.TabletID{run.Tablet}, run.Rows.Len)) {
				t.Errorf("hashed on %v, the keys of bucket %d have the buckets %v", hashedOn, run.Tablet, got)
			}
		}
	}
}
