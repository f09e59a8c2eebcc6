package rowset

import (
	"cmp"
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/storage/blob"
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
