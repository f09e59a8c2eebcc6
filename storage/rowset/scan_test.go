package rowset

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/segment"
)

const scannedTablet = 7

func (f *folder) view() *View { return &View{store: f.store, tablet: scannedTablet, pieces: f.pieces} }

func sortedByFirst(rows []plainRow) []plainRow {
	slices.SortFunc(rows, func(a, b plainRow) int { return cmp.Compare(a[0].Int.Int64(), b[0].Int.Int64()) })
	return rows
}

// rowIDs returns the values of Table.RowID for each stored row, by its tag.
func (f *folder) rowIDs(o *oracle) map[int64]plainRow {
	ids := map[int64]plainRow{}
	for i, p := range f.pieces {
		for number, row := range f.rows[i] {
			id, at := p.file.ID, uint32(number)
			if p.span != nil {
				id, at = p.span.rowID(int32(number))
			}
			ids[o.tagOf(row)] = rowIDOf(id, at)
		}
	}
	return ids
}

func rowIDOf(id blob.ID, row uint32) plainRow {
	return plainRow{types.IntValue(scannedTablet), types.IntValue(int64(id.Writer)), types.IntValue(int64(id.Seq)<<32 | int64(row))}
}

func TestScansAgreeWithTheOracle(t *testing.T) {
	forEachKind(t, 25, func(t *testing.T, o *oracle) {
		f, r := newFolder(t), o.random
		f.fill(o, true)
		content, ids, choices := f.content(o), f.rowIDs(o), everyColumn(o.table)
		if !o.table.MergesOnRead() {
			choices = append(choices, o.table.RowID()...)
		}
		for range 6 {
			columns := []int{o.tag}
			for range r.IntN(6) {
				columns = append(columns, oneOf(r, choices...))
			}
			conditions, showDeleted := o.conditions(r.IntN(3), everyColumn(o.table)[:len(o.table.Visible())], content), r.IntN(3) == 0
			var want, wantIDs []plainRow
			for _, row := range content {
				if o.countMet(conditions, row) == len(conditions) && (showDeleted || !o.hasSign(row)) {
					whole, projected := slices.Concat(row, ids[o.tagOf(row)]), plainRow{}
					for _, column := range columns {
						projected = append(projected, whole[column])
					}
					want, wantIDs = append(want, projected), append(wantIDs, ids[o.tagOf(row)])
				}
			}
			expectRows(t, "the scan", sortedByFirst(f.drain(f.view().Scan(o.table, columns, conditions, showDeleted))), sortedByFirst(want))
			if got := f.drain(f.view().Scan(o.table, nil, conditions, showDeleted)); len(got) != len(want) {
				t.Fatalf("counted %d rows, want %d", len(got), len(want))
			}
			if !o.table.MergesOnRead() {
				byID := func(a, b plainRow) int { return cmp.Or(a[1].Int.Cmp(b[1].Int), a[2].Int.Cmp(b[2].Int)) }
				got := f.drain(f.view().Scan(o.table, o.table.RowID(), conditions, showDeleted))
				var striped []plainRow
				for stripe := range 3 {
					striped = append(striped, f.drain(f.view().Within(Stripe{stripe, 3}).Scan(o.table, columns, conditions, showDeleted))...)
				}
				expectRows(t, "the stripes", sortedByFirst(striped), want)
				expectRows(t, "the row ids", slices.SortedFunc(slices.Values(got), byID), slices.SortedFunc(slices.Values(wantIDs), byID))
			}
		}
	})
}

func TestMergingScanInKeyRanges(t *testing.T) {
	table, f := pairsTable(), newFolder(t)
	table.MergeOnWrite, table.PrimaryKey, table.Key = false, "", []int{0}
	const keys = 2 * partRows
	var all, thirds []int64
	for n := int64(1); n <= keys; n++ {
		if all = append(all, n); n%3 == 0 {
			thirds = append(thirds, -n)
		}
	}
	f.add(table, pairsOf(all...))
	f.add(table, pairsOf(thirds...))
	scan := f.view().Scan(table, []int{0}, nil, false)
	got := f.drain(scan)
	if scan.Parts() < 3 || len(got) != keys-len(thirds) || slices.ContainsFunc(got, func(row plainRow) bool { return row[0].Int.Low%3 == 0 }) {
		t.Errorf("%d parts have %d rows, want %d that are not deleted", scan.Parts(), len(got), keys-len(thirds))
	}
}

func TestAScanMasksManyMarksAndLetsThemGo(t *testing.T) {
	const rows = 2*partRows + 77
	f, r := filesOfALoad(t, 1, rows, false), rand.New(rand.NewPCG(1, 2))
	folded, recent := roaring.New(), roaring.New()
	// Between them these make every kind of container, and reach the last row.
	for range rows / 8 {
		folded.AddInt(r.IntN(partRows / 2))
		recent.AddInt(r.IntN(rows) &^ 31)
	}
	folded.AddRange(partRows-5, partRows+1000)
	folded.AddInt(rows - 1)
	folded.RunOptimize()
	dead := deleteBitmap{folded, []meta.Marks{{Rows: recent}}}
	if f.pieces[0].dead = dead; dead.mask(rows) == nil {
		t.Fatal("the marks are too few for a mask")
	}
	scan := newDirectScan(f.view(), segment.Spec{Table: pairsTable(), Columns: []int{0}})
	got := f.drain(scan)
	if len(got) != rows-int(dead.rows().GetCardinality()) || slices.ContainsFunc(got, func(row plainRow) bool { return dead.contains(uint32(row[0].Int.Low - 1)) }) {
		t.Errorf("%d rows are not the live ones", len(got))
	}
	if scan.dead[0].united.Load() != nil {
		t.Error("the scan keeps the marks of a file that it has read")
	}
}

func TestStripesShareAFileEvenly(t *testing.T) {
	const rows = 2*partRows + 77
	f, seen := filesOfALoad(t, 1, rows, false), roaring.New()
	for stripe := range 2 {
		scan := f.view().Within(Stripe{stripe, 2}).Scan(pairsTable(), []int{0}, nil, false)
		got := f.drain(scan)
		if len(got) != scan.(vector.Sized).MaxRows || len(got) < rows/2 || len(got) > rows/2+1 {
			t.Errorf("stripe %d has %d rows, and says %d", stripe, len(got), scan.(vector.Sized).MaxRows)
		}
		for _, row := range got {
			seen.Add(uint32(row[0].Int.Low))
		}
	}
	if seen.GetCardinality() != rows {
		t.Errorf("the stripes have %d different rows", seen.GetCardinality())
	}
}

func TestMarksAreWalkedAsTheyAreSearched(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 80 {
		marked, span := roaring.New(), oneOf(r, 100, 70_000, 300_000)
		for range r.IntN(oneOf(r, 2, 50, 10_000)) {
			from := uint64(r.IntN(span))
			marked.AddRange(from, from+uint64(oneOf(r, 1, 1, 1, 30)))
		}
		if r.IntN(2) == 0 {
			marked.RunOptimize()
		}
		var hits []hit
		for row, stride := r.IntN(span), oneOf(r, 2, 50, 5000); len(hits) < 200; row += 1 + r.IntN(stride) {
			hits = append(hits, hit{row: uint32(row)})
		}
		want := slices.DeleteFunc(slices.Clone(hits), func(h hit) bool { return marked.Contains(h.row) })
		if got := withoutMarked(hits, marked); !slices.Equal(got, want) {
			t.Fatalf("%v are left, want %v", got, want)
		}
	}
}
