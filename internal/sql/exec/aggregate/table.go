package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/vector"
)

// table is groups and their states.
type table struct {
	index
	tallies []tally // by feed
	// capacity is how many groups the states have room for.
	capacity int
	meter    operator.Meter
}

// tally is what one feed has added to each group.
type tally struct {
	counted  bool
	rows     []int64
	measures []measure // by argument
}

// measure is the states of one argument. They never see a NULL.
type measure struct {
	column int
	// nulls counts the rows that the states did not see. It is nil until there is one.
	nulls  []int64
	states [stateKinds]state
}

// newFirstTable returns a table for any key. It is sparse, since it is small
// and what a probe costs there is mispredicted branches.
func (g *grouping) newFirstTable() *table {
	t := g.newTable(index{fillPercent: 35})
	if len(g.keyTypes) == 0 {
		// The one group exists even if no row does.
		t.makeRoom(1)
		t.findExactly(nil, []int32{0}, 0)
		t.growStates()
	}
	return t
}

// newPartitionTable returns a table for the keys of one partition. Each has a
// limit of its own, so that they do not all grow in the same step.
func (g *grouping) newPartitionTable(partition int) *table {
	return g.newTable(index{skip: partitionBits, fillPercent: 40 + 32*partition/partitions})
}

func (g *grouping) newTable(x index) *table {
	x.keys = vector.NewBatch(g.keyTypes)
	t := &table{index: x, meter: operator.Meter{Account: g.account}}
	for _, feed := range g.feeds {
		measures := make([]measure, len(feed.arguments))
		for i, argument := range feed.arguments {
			measures[i].column = argument.column
			for kind, needed := range argument.needs {
				if needed {
					measures[i].states[kind] = newState(stateKind(kind), argument.t)
				}
			}
		}
		t.tallies = append(t.tallies, tally{counted: feed.counted, measures: measures})
	}
	return t
}

// find is the index's, and gives new groups their states.
func (t *table) find(columns []*vector.Vector, rows []int32, hashes []uint64, s *scratch) ([]int32, error) {
	groups, err := t.index.find(columns, rows, hashes, s)
	t.growStates()
	return groups, err
}

func (t *table) growStates() {
	if t.len() <= t.capacity {
		return
	}
	t.capacity = max(t.len(), 2*t.capacity)
	for i := range t.tallies {
		t.tallies[i].grow(t.capacity)
	}
}

// account reserves what the table has grown by.
func (t *table) account() error {
	size := t.index.sizeBytes()
	for i := range t.tallies {
		size += t.tallies[i].sizeBytes()
	}
	return t.meter.Set(size)
}

// merge adds some groups of another table.
func (t *table) merge(from *table, rows []int32, s *scratch) error {
	groups, err := t.find(from.keys.Columns, rows, s.hash(from.keys.Columns, rows), s)
	if err != nil {
		return err
	}
	for i := range t.tallies {
		if err := t.tallies[i].merge(groups, rows, &from.tallies[i]); err != nil {
			return err
		}
	}
	return t.account()
}

// appendResults appends an aggregate of len(counts) groups to an empty vector. Counts is scratch.
func (t *table) appendResults(out *vector.Vector, o output, from int, counts []int64) error {
	tally := &t.tallies[o.feed]
	copy(counts, tally.rows[from:])
	if o.Args != nil && tally.measures[o.argument].nulls != nil {
		for i, nulls := range tally.measures[o.argument].nulls[from:][:len(counts)] {
			counts[i] -= nulls
		}
	}
	if o.Func == expr.Count {
		out.Ints = append(out.Ints, counts...)
		return nil
	}
	if err := t.stateOf(o).appendResults(out, o.Func, from, counts); err != nil {
		return err
	}
	for i, count := range counts {
		if count == 0 {
			if !out.HasNulls() {
				out.Nulls = append(out.Nulls, make([]bool, len(counts))...)
			}
			out.Nulls[i] = true
		}
	}
	return nil
}

// stateOf returns the state behind an aggregate, or nil for a count.
func (t *table) stateOf(o output) state {
	if o.Func == expr.Count {
		return nil
	}
	return t.tallies[o.feed].measures[o.argument].states[stateKindOf(o.Func)]
}

func (y *tally) grow(capacity int) {
	if !y.counted {
		return
	}
	y.rows = grown(y.rows, capacity)
	for i := range y.measures {
		m := &y.measures[i]
		if m.nulls != nil {
			m.nulls = grown(m.nulls, capacity)
		}
		for _, state := range m.states {
			if state != nil {
				state.grow(capacity)
			}
		}
	}
}

func (y *tally) sizeBytes() int64 {
	size := int64(8 * len(y.rows))
	for i := range y.measures {
		size += int64(8 * len(y.measures[i].nulls))
		for _, state := range y.measures[i].states {
			if state != nil {
				size += state.sizeBytes()
			}
		}
	}
	return size
}

func (y *tally) nullsOf(m *measure) []int64 {
	if m.nulls == nil {
		m.nulls = make([]int64, len(y.rows))
	}
	return m.nulls
}

// scatter adds each of rows to its group.
func (y *tally) scatter(groups, rows []int32, b *vector.Batch, s *scratch) error {
	if !y.counted {
		return nil
	}
	counts := y.rows
	for _, group := range groups {
		counts[group]++
	}
	for i := range y.measures {
		m := &y.measures[i]
		v, groups, rows := b.Columns[m.column], groups, rows
		if v.HasNulls() {
			nulls := y.nullsOf(m)
			for i, row := range rows {
				nulls[groups[i]] += int64(asInt(v.Nulls[row]))
			}
			s.presentGroups = whereNotNull(s.presentGroups, groups, rows, v.Nulls)
			s.presentRows = whereNotNull(s.presentRows, rows, rows, v.Nulls)
			groups, rows = s.presentGroups, s.presentRows
		}
		for _, state := range m.states {
			if state == nil {
				continue
			}
			if err := state.scatter(groups, rows, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// fold adds all of rows to one group.
func (y *tally) fold(group int32, rows []int32, b *vector.Batch, s *scratch) error {
	if !y.counted {
		return nil
	}
	y.rows[group] += int64(len(rows))
	for i := range y.measures {
		m := &y.measures[i]
		v, present := b.Columns[m.column], rows
		if v.HasNulls() {
			s.presentRows = whereNotNull(s.presentRows, rows, rows, v.Nulls)
			present = s.presentRows
			y.nullsOf(m)[group] += int64(len(rows) - len(present))
		}
		for _, state := range m.states {
			if state == nil {
				continue
			}
			if err := state.fold(group, present, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// merge adds the groups rows of another tally to groups.
func (y *tally) merge(groups, rows []int32, from *tally) error {
	if !y.counted {
		return nil
	}
	addCounts(y.rows, groups, from.rows, rows)
	for i := range y.measures {
		m, other := &y.measures[i], &from.measures[i]
		if other.nulls != nil {
			addCounts(y.nullsOf(m), groups, other.nulls, rows)
		}
		for kind, state := range m.states {
			if state == nil {
				continue
			}
			if err := state.merge(groups, rows, other.states[kind]); err != nil {
				return err
			}
		}
	}
	return nil
}

func addCounts(counts []int64, groups []int32, from []int64, rows []int32) {
	for i, row := range rows {
		counts[groups[i]] += from[row]
	}
}

// whereNotNull lists in scratch the items whose rows are not NULL, with no branch to mispredict.
func whereNotNull(scratch, items, rows []int32, nulls []bool) []int32 {
	kept, count := operator.Resized(scratch, len(rows)), 0
	for i, row := range rows {
		kept[count] = items[i]
		count += asInt(!nulls[row])
	}
	return kept[:count]
}

func asInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
