package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// Up to fewGroups, it pays to list each group's rows and to fold them in
	// registers: an add to memory would often wait for the one before it.
	fewGroups = 24
	// foldRows is the shortest list, on average, that is worth a call for each state.
	foldRows = 16
	// From manyGroups on, a lookup is dear enough to look for stretches of equal keys first.
	manyGroups = 4096

	// pauseRows is about a millisecond of rows whose every probe misses the cache.
	pauseRows = 16 * vector.BatchRows
)

// lane is one thread's share of a grouping.
type lane struct {
	grouping *grouping
	table    *table
	// shelf has the groups of earlier tables. It is nil until there is one.
	shelf        *shelf
	policy       policy
	unpausedRows int

	scratch   scratch
	direct    directMap
	stretches stretches
	meter     operator.Meter
	keys      []*vector.Vector
	// lists has the rows of a batch by group.
	lists []int32
}

func newLane(g *grouping) *lane {
	return &lane{
		grouping: g,
		table:    g.newTable(),
		direct:   directMap{mayRepeat: !g.keepsOrder},
		meter:    operator.Meter{Account: g.env.Account},
		keys:     make([]*vector.Vector, len(g.keyColumns)),
	}
}

// add takes a batch of one feed.
func (l *lane) add(feed int, b *vector.Batch) (pause bool, err error) {
	t, rows := l.table, operator.Rows(b)
	if len(l.keys) == 0 {
		if feed != noFeed {
			err = t.tallies[feed].Fold(0, rows, b.Columns)
		}
		if err != nil {
			return false, err
		}
		return false, t.account()
	}
	for i, column := range l.grouping.keyColumns {
		l.keys[i] = b.Columns[column]
	}
	groups, dense, err := l.find(rows)
	if err == nil && feed != noFeed {
		err = l.update(t.tallies[feed], groups, rows, b)
	}
	if err == nil {
		err = t.account()
	}
	if err != nil {
		return false, err
	}
	if t.len() > manyGroups {
		l.unpausedRows += len(rows)
	}
	if pause, err = l.makeRoom(dense); err != nil {
		return false, err
	}
	if pause = pause || l.unpausedRows >= pauseRows; pause {
		l.unpausedRows = 0
	}
	return pause, l.meter.Set(l.scratch.sizeBytes() + l.direct.sizeBytes() + l.stretches.sizeBytes() + int64(4*cap(l.lists)))
}

// find returns the group of each of rows, and whether the keys stay within the direct map.
func (l *lane) find(rows []int32) (groups []int32, dense bool, err error) {
	// The direct map looks up each entry of a dictionary once, wherever its rows are.
	isCoded := len(l.keys) == 1 && l.keys[0].Dict != nil && l.keys[0].Dict.Len() < vector.BatchRows && !l.policy.bypasses()
	if !isCoded && (l.shelf != nil || l.table.len() > manyGroups) {
		if heads := l.stretches.split(l.keys, rows); heads != nil {
			if groups, err = l.lookUp(heads); err != nil {
				return nil, false, err
			}
			return l.stretches.spread(groups), false, nil
		}
	}
	if l.policy.bypasses() || !l.direct.locate(l.keys, rows) {
		groups, err = l.lookUp(rows)
		return groups, false, err
	}
	l.policy.lookups += len(rows)
	groups, err = l.direct.find(l.table, l.keys, rows, &l.scratch)
	return groups, l.direct.settled, err
}

func (l *lane) lookUp(rows []int32) ([]int32, error) {
	if l.policy.bypasses() {
		return l.table.add(l.keys, rows, &l.scratch), nil
	}
	l.policy.lookups += len(rows)
	return l.table.find(l.keys, rows, &l.scratch)
}

func (l *lane) update(tally *state.Tally, groups, rows []int32, b *vector.Batch) error {
	count := l.table.len()
	if count > min(fewGroups, len(rows)/foldRows) || !tally.HasStates() {
		return tally.Scatter(groups, rows, b.Columns)
	}
	// The lists are not a power of two apart, or their ends would contend for one set of the cache.
	const stride = vector.BatchRows + 16
	l.lists = operator.Resized(l.lists, count*stride)
	var ends [256]int32
	for group := range count {
		ends[group] = int32(group * stride)
	}
	listByGroup(l.lists, &ends, groups, rows)
	for group := range count {
		if list := l.lists[group*stride : ends[group]]; len(list) > 0 {
			if err := tally.Fold(int32(group), list, b.Columns); err != nil {
				return err
			}
		}
	}
	return nil
}

func listByGroup(lists []int32, ends *[256]int32, groups, rows []int32) {
	rows = rows[:len(groups)]
	for i, group := range groups {
		end := ends[uint8(group)]
		lists[end] = rows[i]
		ends[uint8(group)] = end + 1
	}
}

// makeRoom starts another table if this one is full, and does some of the shelf's work if it has any.
func (l *lane) makeRoom(dense bool) (worked bool, err error) {
	count, size := l.table.len(), l.table.meter.HeldBytes()
	if tight := l.grouping.shouldSpill(size); tight || l.policy.isFull(count, size, dense) {
		l.shelve(!tight && count <= runGroups && size < l.policy.tableBytes())
		l.policy.review(count, &l.shelf.sample)
		l.direct.forget()
	}
	if l.shelf == nil {
		return false, nil
	}
	if worked, err = l.shelf.step(); l.table == nil {
		l.table = l.shelf.emptyTable()
	}
	return worked, err
}

// shelve gives the table up.
func (l *lane) shelve(reuse bool) {
	if l.shelf == nil {
		l.shelf = newShelf(l.grouping, 0)
	}
	l.shelf.retire(l.table, reuse)
	l.table = nil
}

func (l *lane) dropScratch() {
	l.meter.Release()
	*l = lane{grouping: l.grouping, table: l.table, shelf: l.shelf, meter: l.meter}
}

func (l *lane) release() {
	l.meter.Release()
	if l.table != nil {
		l.table.meter.Release()
	}
	if l.shelf != nil {
		l.shelf.release()
	}
}
