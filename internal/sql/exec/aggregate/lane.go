package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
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
	lists     rowLists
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
		if feed != noFeed && l.grouping.phase == plan.Final {
			_, err = l.absorb(rows, b)
		} else if feed != noFeed {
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
	dense, err := l.update(feed, rows, b)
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
	return pause, l.meter.Set(l.scratch.sizeBytes() + l.direct.sizeBytes() + l.stretches.sizeBytes() + int64(4*cap(l.lists.rows)))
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

// update adds rows to their groups, and reports whether the keys stay within the direct map.
func (l *lane) update(feed int, rows []int32, b *vector.Batch) (dense bool, err error) {
	if feed == noFeed {
		_, dense, err = l.find(rows)
		return dense, err
	}
	if l.grouping.phase == plan.Final {
		return l.absorb(rows, b)
	}
	tally := l.table.tallies[feed]
	if done, err := l.foldByCell(tally, rows, b); done || err != nil {
		return false, err
	}
	groups, dense, err := l.find(rows)
	if err != nil {
		return false, err
	}
	if areFew(l.table.len(), rows) && tally.HasStates() {
		return dense, l.foldByGroup(tally, groups, rows, b)
	}
	return dense, tally.Scatter(groups, rows, b.Columns)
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
