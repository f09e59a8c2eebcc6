package rowset

import (
	"slices"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/filter/filtertest"
)

// drainNarrowing gives each source a cutoff after some of its batches.
func (f *folder) drainNarrowing(scan vector.Scan, cutoff filter.Condition, after int) (rows []plainRow, pages vector.Pages) {
	for part := range scan.Parts() {
		source := scan.Open(part)
		for batches := 0; ; batches++ {
			if batches == after {
				source.(filter.Narrower).Narrow(cutoff)
			}
			batch, err := source.Next()
			if succeed(f.t, err); batch == nil {
				break
			}
			rows = append(rows, plainRows(batch)...)
		}
		more := source.(vector.Paged).Pages()
		pages.Read, pages.Skipped = pages.Read+more.Read, pages.Skipped+more.Skipped
		source.Close()
	}
	return rows, pages
}

func TestHintsAndCutoffsLoseNoMatchAndInventNoRow(t *testing.T) {
	forEachKind(t, 25, func(t *testing.T, o *oracle) {
		f, r := newFolder(t), o.random
		f.fill(o, true)
		columns := everyColumn(o.table)[:len(o.table.Visible())]
		all := f.drain(f.view().Scan(o.table, columns, nil, false))
		same := func(a, b plainRow) bool { return slices.EqualFunc(a, b, filtertest.Same) }
		for range 4 {
			joined := oneOf(r, columns...)
			values := vector.New(o.table.Columns[joined].Type)
			for _, row := range all {
				values.Append(row[joined])
			}
			hints, exact := filtertest.Keys(r, values)
			for i := range hints {
				hints[i].Column = joined
			}
			exact.Column = joined
			cutoff := o.conditions(1, columns, f.content(o))
			got, _ := f.drainNarrowing(f.view().Scan(o.table, columns, hints, false), cutoff[0], r.IntN(3))
			yielded := map[int64]plainRow{}
			for _, row := range got {
				yielded[o.tagOf(row)] = row
			}
			for _, row := range all {
				needed := o.countMet([]filter.Condition{exact}, row) == 1 && (row[cutoff[0].Column].Null || o.countMet(cutoff, row) == 1)
				if same(yielded[o.tagOf(row)], row) {
					delete(yielded, o.tagOf(row))
				} else if needed {
					t.Fatalf("lost %v", row)
				}
			}
			if len(yielded) > 0 {
				t.Fatalf("invented %v", yielded)
			}
		}
	})
}

func TestCutoffSkipsPagesOfAMerge(t *testing.T) {
	table, f := pairsTable(), newFolder(t)
	table.MergeOnWrite, table.PrimaryKey, table.Key = false, "", []int{0}
	var all, deleted []int64
	for n := int64(1); n <= 100_000; n++ {
		if all = append(all, n); n%3 == 0 {
			deleted = append(deleted, -n)
		}
	}
	f.add(table, pairsOf(all...))
	f.add(table, pairsOf(deleted...))
	cutoff := filter.Condition{High: filter.Bound{Set: true, Value: types.IntValue(10)}}
	got, pages := f.drainNarrowing(f.view().Scan(table, []int{0}, nil, false), cutoff, 1)
	if slices.ContainsFunc(got, func(row plainRow) bool { return row[0].Int.Low%3 == 0 }) || pages.Read == 0 || pages.Skipped < 3*pages.Read {
		t.Errorf("%d rows, which must have no deleted one, took %+v", len(got), pages)
	}
}

func TestTallyAgreesWithAScan(t *testing.T) {
	forEachKind(t, 10, func(t *testing.T, o *oracle) {
		f := newFolder(t)
		f.fill(o, true)
		columns := everyColumn(o.table)
		tallier := f.view().Tallier(o.table, columns)
		for done := false; !done; {
			var err error
			done, err = tallier.Step()
			succeed(t, err)
		}
		stored := *o.table
		stored.Model = catalog.Duplicate
		rows := f.drain(f.view().Scan(&stored, []int{o.tag}, nil, true))
		if tallier.Tally.LiveRows != int64(len(rows)) {
			t.Fatalf("tallied %d rows, want %d", tallier.Tally.LiveRows, len(rows))
		}
		for _, row := range rows {
			if zone := tallier.Tally.Columns[o.tag].Zone; row[0].Int.Cmp(zone.Min.Int) < 0 || row[0].Int.Cmp(zone.Max.Int) > 0 {
				t.Fatalf("%v is outside %+v", row, zone)
			}
		}
	})
}

func TestPruningKeepsTheTabletOfEveryMatch(t *testing.T) {
	pruned := 0
	forEachKind(t, 10, func(t *testing.T, o *oracle) {
		table := *o.table
		table.Partitions, table.HashedOn = []catalog.Partition{{FirstTablet: 100, Buckets: 7}}, table.Key[:o.random.IntN(len(table.Key)+1)]
		rows := o.rows(40, 0, 20)
		runs, err := NewRouter(&table, false).Route(o.batch(rows), 0)
		succeed(t, err)
		for i := 0; i < 20 && len(table.Key) > 0; i++ {
			conditions := o.conditions(3, table.Key, rows)
			tablets := placement.TabletsFor(&table, conditions, nil)
			for _, run := range runs {
				if slices.Contains(tablets, run.Tablet) {
					continue
				}
				pruned++
				if slices.ContainsFunc(plainRows(run.Rows), func(row plainRow) bool { return o.countMet(conditions, row) == len(conditions) }) {
					t.Fatalf("tablet %d has a row that meets %+v", run.Tablet, conditions)
				}
			}
		}
	})
	if pruned == 0 {
		t.Error("no bucket was pruned")
	}
}

func TestStoredPredicateKeepsAnyBytes(t *testing.T) {
	value := types.TextValue("\x00\xff\xc3é")
	bound := filter.Bound{Set: true, Value: value}
	data, err := encodePredicate(pairsTable(), &filter.Predicate{Match: []filter.Condition{{Low: bound, High: bound, Values: []types.Value{value}}}})
	succeed(t, err)
	p, err := decodePredicate(pairsTable(), data)
	if succeed(t, err); p.Match[0].Low != bound || p.Match[0].High != bound || p.Match[0].Values[0] != value {
		t.Errorf("got %+v", p.Match)
	}
}
