package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// groups is some keys, and what each feed has added to them. A key may be there more than once.
type groups struct {
	keys    *vector.Batch
	tallies []*state.Tally
}

func (g *grouping) newGroups() groups {
	made := groups{keys: vector.NewBatch(g.keyTypes)}
	for _, feed := range g.feeds {
		made.tallies = append(made.tallies, feed.NewTally())
	}
	return made
}

func (g groups) sizeBytes() int64 {
	size := g.keys.SizeBytes()
	for _, tally := range g.tallies {
		size += tally.SizeBytes()
	}
	return size
}

// growStates gives new keys their states.
func (g groups) growStates() {
	for _, tally := range g.tallies {
		tally.Grow(g.keys.Len)
	}
}

// mergeStates adds the states rows of from to those of into.
func (g groups) mergeStates(into, rows []int32, from groups) error {
	for i, tally := range g.tallies {
		if err := tally.Merge(into, rows, from.tallies[i]); err != nil {
			return err
		}
	}
	return nil
}

// table is groups that can be found by their keys.
type table struct {
	groups
	index index
	meter operator.Meter
}

func (g *grouping) newTable() *table {
	t := &table{groups: g.newGroups(), meter: operator.Meter{Account: g.env.Account}}
	t.index.keys = t.keys
	if len(g.keyTypes) == 0 {
		// The one group exists even if no row does.
		t.index.makeRoom(1)
		t.index.findExactly(nil, []int32{0}, 0)
		t.growStates()
	}
	return t
}

func (t *table) len() int { return t.keys.Len }

// find returns the group of each of rows, adding those that are new. The list is in s.
func (t *table) find(keys []*vector.Vector, rows []int32, s *scratch) ([]int32, error) {
	found, err := t.index.find(keys, rows, s.Hash(keys, rows), s)
	t.growStates()
	return found, err
}

// add gives each of rows a new group, even if its key is there. The list is in s.
func (t *table) add(keys []*vector.Vector, rows []int32, s *scratch) []int32 {
	added := t.index.add(keys, rows, s)
	t.growStates()
	return added
}

// merge adds some groups of others.
func (t *table) merge(from groups, rows []int32, s *scratch) error {
	into, err := t.find(from.keys.Columns, rows, s)
	if err != nil {
		return err
	}
	if err := t.mergeStates(into, rows, from); err != nil {
		return err
	}
	return t.account()
}

// account reserves what the table has grown by.
func (t *table) account() error { return t.meter.Set(t.sizeBytes() + int64(8*len(t.index.slots))) }

// reset empties the table, and keeps its buffers.
func (t *table) reset() {
	t.index.reset()
	for _, tally := range t.tallies {
		tally.Reset()
	}
}

// scratch is the buffers that the tables of one thread share.
type scratch struct {
	operator.Hasher
	groups []int32
	// fresh lists the rows that started a group, and doubtful the positions whose tag misled.
	fresh, doubtful []int32
	rows            []int32
	seeking         []uint64
}

func (s *scratch) sizeBytes() int64 {
	return s.Hasher.SizeBytes() + int64(4*(cap(s.groups)+cap(s.fresh)+cap(s.doubtful)+cap(s.rows))+8*cap(s.seeking))
}
