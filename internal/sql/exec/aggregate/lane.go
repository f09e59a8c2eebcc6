package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// A hash's top bits pick its partition. More partitions would leave each too few rows of a batch.
	partitionBits = 6
	partitions    = 1 << partitionBits

	// A lane's first table is full once it is about to outgrow the CPU's cache.
	firstTableGroups = 1 << 16
	firstTableBytes  = 16 << 20

	// Up to fewGroups, it pays to list each group's rows and to fold them in
	// registers: an add to memory would often wait for the one before it.
	fewGroups = 24
	// foldRows is the shortest list, on average, that is worth a call for each state.
	foldRows = 16

	// pauseRows is about a millisecond of rows whose every probe misses the cache.
	pauseRows = 12 * vector.BatchRows
)

// lane is one thread's share of a grouping.
type lane struct {
	grouping *grouping
	first    *table
	// partitions take every row after first is full, so a group may be in both.
	partitions   []*table
	unpausedRows int

	scratch
	direct directMap
	meter  operator.Meter
	keys   []*vector.Vector
	// lists has the rows of a batch by group or by partition, and listHashes their hashes.
	lists      []int32
	listHashes []uint64
}

func newLane(g *grouping) *lane {
	return &lane{
		grouping: g,
		first:    g.newFirstTable(),
		meter:    operator.Meter{Account: g.account},
		keys:     make([]*vector.Vector, len(g.keyColumns)),
	}
}

// add takes a batch of one feed.
func (l *lane) add(feed int, b *vector.Batch) (pause bool, err error) {
	for i, column := range l.grouping.keyColumns {
		l.keys[i] = b.Columns[column]
	}
	rows := operator.Rows(b)
	if l.partitions == nil {
		err = l.addToFirst(feed, b, rows)
	} else {
		err = l.addToPartitions(feed, b, rows)
		l.unpausedRows += len(rows)
		if pause = l.unpausedRows >= pauseRows; pause {
			l.unpausedRows = 0
		}
	}
	if err != nil {
		return false, err
	}
	return pause, l.meter.Set(l.scratch.sizeBytes() + l.direct.sizeBytes() + int64(4*cap(l.lists)+8*cap(l.listHashes)))
}

func (l *lane) addToFirst(feed int, b *vector.Batch, rows []int32) error {
	t := l.first
	tally := &t.tallies[feed]
	if len(l.keys) == 0 {
		if err := tally.fold(0, rows, b, &l.scratch); err != nil {
			return err
		}
		return t.account()
	}
	groups, err := l.direct.find(t, l.keys, rows, &l.scratch)
	if err != nil {
		return err
	}
	if t.len() <= min(fewGroups, len(rows)/foldRows) && len(tally.measures) > 0 {
		err = l.foldByGroup(tally, t.len(), groups, rows, b)
	} else {
		err = tally.scatter(groups, rows, b, &l.scratch)
	}
	if err != nil {
		return err
	}
	if t.len() >= firstTableGroups || t.meter.HeldBytes() >= firstTableBytes {
		l.direct, l.partitions = directMap{}, make([]*table, partitions)
	}
	return t.account()
}

func (l *lane) foldByGroup(tally *tally, count int, groups, rows []int32, b *vector.Batch) error {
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
			if err := tally.fold(int32(group), list, b, &l.scratch); err != nil {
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

func (l *lane) addToPartitions(feed int, b *vector.Batch, rows []int32) error {
	from := 0
	for p, to := range l.listByPartition(rows, l.hash(l.keys, rows)) {
		if from == to {
			continue
		}
		if l.partitions[p] == nil {
			l.partitions[p] = l.grouping.newPartitionTable(p)
		}
		t, list := l.partitions[p], l.lists[from:to]
		groups, err := t.find(l.keys, list, l.listHashes[from:to], &l.scratch)
		if err != nil {
			return err
		}
		if err := t.tallies[feed].scatter(groups, list, b, &l.scratch); err != nil {
			return err
		}
		if err := t.account(); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// listByPartition fills lists and listHashes, and returns where each partition ends in them.
func (l *lane) listByPartition(rows []int32, hashes []uint64) (ends [partitions]int) {
	for _, hash := range hashes {
		ends[partitionOf(hash)]++
	}
	total := 0
	for p, count := range ends {
		ends[p] = total
		total += count
	}
	lists, listHashes := operator.Resized(l.lists, total), operator.Resized(l.listHashes, total)
	for i, hash := range hashes {
		end := &ends[partitionOf(hash)]
		lists[*end], listHashes[*end] = rows[i], hash
		*end++
	}
	l.lists, l.listHashes = lists, listHashes
	return ends
}

func partitionOf(hash uint64) int { return int(hash >> (64 - partitionBits)) }

// scratch is the buffers that the tables of one thread share.
type scratch struct {
	hasher
	groups []int32
	// fresh lists the rows that started a group, and doubtful the positions whose tag misled.
	fresh, doubtful []int32
	// The rows whose argument is not NULL, and their groups.
	presentRows, presentGroups []int32
}

func (s *scratch) sizeBytes() int64 {
	return s.hasher.sizeBytes() +
		int64(4*(cap(s.groups)+cap(s.fresh)+cap(s.doubtful)+cap(s.presentRows)+cap(s.presentGroups)))
}
