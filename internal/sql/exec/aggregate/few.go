package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// Up to fewGroups, it pays to list each group's rows and to fold them in
	// registers: an add to memory would often wait for the one before it.
	fewGroups = 24
	// fewCells is the largest direct map whose cells each get a list.
	fewCells = 32
	// foldRows is the shortest list, on average, that is worth a call for each state.
	foldRows = 16
	// The lists are not a power of two apart, or their ends would contend for one set of the cache.
	listStride = vector.BatchRows + 16
)

func areFew(groups int, rows []int32) bool { return groups <= min(fewGroups, len(rows)/foldRows) }

// rowLists deals the rows of a batch out among at most fewCells lists.
type rowLists struct {
	rows []int32
	ends [fewCells]int32
}

func (r *rowLists) start(lists int) {
	r.rows = operator.Resized(r.rows, lists*listStride)
	for list := range lists {
		r.ends[list] = int32(list * listStride)
	}
}

func (r *rowLists) at(list int) []int32 { return r.rows[list*listStride : r.ends[list]] }

// deal adds rows[i] to the list lists[i].
//
//go:noinline
func (r *rowLists) deal(lists, rows []int32) {
	out, rows := r.rows, rows[:len(lists)]
	for i, list := range lists {
		end := &r.ends[uint32(list)%fewCells]
		at := *end
		*end, out[at] = at+1, rows[i]
	}
}

// dealByValue adds each of rows to the list of its value less low, and reports whether all those were below size.
//
//go:noinline
func (r *rowLists) dealByValue(values []int64, rows []int32, low int64, size uint64) bool {
	out := r.rows
	for _, row := range rows {
		list := uint64(values[row] - low)
		if list >= size {
			return false
		}
		end := &r.ends[list%fewCells]
		at := *end
		*end, out[at] = at+1, row
	}
	return true
}

// foldByGroup adds rows to their groups, which are few.
func (l *lane) foldByGroup(tally *state.Tally, groups, rows []int32, b *vector.Batch) error {
	l.lists.start(l.table.len())
	l.lists.deal(groups, rows)
	for group := range l.table.len() {
		if list := l.lists.at(group); len(list) > 0 {
			if err := tally.Fold(int32(group), list, b.Columns); err != nil {
				return err
			}
		}
	}
	return nil
}

// foldByCell adds rows whose keys fit a tiny direct map, and reports whether they did.
// It lists them by cell, and so finds a group for each list and not for each row.
func (l *lane) foldByCell(tally *state.Tally, rows []int32, b *vector.Batch) (done bool, err error) {
	if l.shelf != nil || len(rows) < directRows || !areFew(l.table.len(), rows) || !l.listByCell(rows) {
		return false, nil
	}
	if distinct, err := l.findListed(); err != nil || !distinct {
		return false, err
	}
	l.policy.lookups += len(rows)
	for cell, group := range l.direct.cells {
		if list := l.lists.at(cell); len(list) > 0 {
			if err := tally.Fold(group, list, b.Columns); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (l *lane) listByCell(rows []int32) bool {
	d := &l.direct
	if !d.followDictionaries(l.keys, fewCells) {
		return false
	}
	l.lists.start(len(d.cells))
	if v, a := l.keys[0], d.axes[0]; len(l.keys) == 1 && !v.HasNulls() && !v.IsWide() {
		return l.lists.dealByValue(v.Ints, rows, a.low, a.size)
	}
	if !d.place(l.keys, rows) {
		return false
	}
	l.lists.deal(d.places, rows)
	return true
}

// findListed gives a group to each cell that has rows, and reports whether no two have the same.
// A dictionary may repeat an entry, and then the lists would not keep the order of its group's rows.
func (l *lane) findListed() (distinct bool, err error) {
	d := &l.direct
	d.missing, d.missingPlaces = d.missing[:0], d.missingPlaces[:0]
	for cell, group := range d.cells {
		if list := l.lists.at(cell); len(list) > 0 && group == unknownGroup {
			at, _ := slices.BinarySearch(d.missing, list[0])
			d.missing, d.missingPlaces = slices.Insert(d.missing, at, list[0]), slices.Insert(d.missingPlaces, at, int32(cell))
		}
	}
	if len(d.missing) > 0 {
		if err := d.findMissing(l.table, l.keys, &l.scratch); err != nil {
			return false, err
		}
	}
	var taken [fewGroups + fewCells]bool
	for cell, group := range d.cells {
		if len(l.lists.at(cell)) > 0 {
			if taken[group] {
				return false, nil
			}
			taken[group] = true
		}
	}
	return true, nil
}
