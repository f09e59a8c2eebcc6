package model

import (
	"maps"
	"slices"
)

// The errors of partitions.
const (
	// FitsNowhere is for a row, and the others are for DDL.
	FitsNowhere     Result = "error 23514"
	NoPartition     Result = "error 42704"
	PartitionExists Result = "error 42710"
)

const mostPartitions = 12

// Layout says which partition a key belongs in. Without a Count all belong in the first.
type Layout struct {
	// Each of Count partitions has Width keys, and the last has all that are greater.
	Count, Width int64
	// Listed, unless 0, deals the keys below it out in turn. No other key fits.
	Listed int64
}

// Of returns a key's partition, or Count if it has none.
func (l Layout) Of(key int64) int64 {
	switch {
	case l.Count == 0:
		return 0
	case l.Listed == 0:
		return min(key/l.Width, l.Count-1)
	case key < l.Listed:
		return key % l.Count
	default:
		return l.Count
	}
}

// Set has a bit for each of some partitions.
type Set uint64

// Only returns the set of one.
func Only(member int64) Set { return 1 << member }

func (s Set) has(member int64) bool { return s&Only(member) != 0 }

func (t *table) hasPartition(p int64) bool { return !t.absent.has(p) && p < max(t.Count, 1) }

// take removes the rows of a partition, delete signs too, and returns them.
func (t *table) take(p int64) (taken []Row) {
	t.rows = slices.DeleteFunc(t.rows, func(r Row) bool {
		if t.Of(r.K) == p {
			taken = append(taken, r)
		}
		return t.Of(r.K) == p
	})
	return taken
}

// fill gives rows to a partition that has none.
func (t *table) fill(rows []Row) {
	for _, r := range rows {
		i, _ := t.place(r)
		t.rows = slices.Insert(t.rows, i, r)
	}
}

type (
	// AddPartition makes one that is empty.
	AddPartition struct{ Partition int64 }
	// ClearPartition is TRUNCATE of one, or DROP PARTITION.
	ClearPartition struct {
		Partition    int64
		Drops, Force bool
	}
	// ReadPartition returns the rows of one, which it calls by its first name or by its second.
	ReadPartition struct {
		Partition int64
		Renamed   bool
	}
	// RenamePartition gives one its second name, or its first again. No op but these two may name it meanwhile.
	RenamePartition struct {
		Partition int64
		Back      bool
	}
)

func (op AddPartition) apply(t *table) Result {
	if t.hasPartition(op.Partition) {
		return PartitionExists
	}
	t.absent, t.made[op.Partition] = t.absent&^Only(op.Partition), t.running.begin
	return done
}

func (op ClearPartition) apply(t *table) Result {
	if !t.hasPartition(op.Partition) {
		return NoPartition
	}
	if !op.Force {
		t.parts = t.shelve(t.parts, op.Partition)
	}
	if t.take(op.Partition); op.Drops {
		t.absent |= Only(op.Partition)
	}
	return done
}

func (t *table) hasNamed(p int64, renamed bool) bool {
	return t.hasPartition(p) && t.renamed.has(p) == renamed
}

func (op RenamePartition) apply(t *table) Result {
	if !t.hasNamed(op.Partition, op.Back) {
		return NoPartition
	}
	t.renamed ^= Only(op.Partition)
	return done
}

func (op ReadPartition) apply(t *table) Result {
	if !t.hasNamed(op.Partition, op.Renamed) {
		return NoPartition
	}
	return success(slices.DeleteFunc(t.matching(Everything), func(r Row) bool { return t.Of(r.K) != op.Partition }), true)
}

// Overwrite is INSERT OVERWRITE of some partitions, or of all if Partitions is empty. The rows belong in those.
type Overwrite struct {
	Partitions Set
	Rows       []Row
}

func (op Overwrite) apply(t *table) Result {
	for p := range max(t.Count, 1) {
		switch {
		case op.Partitions.has(p) && !t.hasPartition(p):
			return NoPartition
		case op.Partitions.has(p), op.Partitions == 0 && t.hasPartition(p):
			t.take(p)
		}
	}
	return Load{Rows: op.Rows}.apply(t)
}

// OverwriteWritten is INSERT OVERWRITE of the partitions that get a row. With PerKey each key has its own.
type OverwriteWritten struct {
	Rows   []Row
	PerKey bool
}

func (op OverwriteWritten) apply(t *table) Result {
	t.rows = slices.DeleteFunc(t.rows, func(old Row) bool {
		return slices.ContainsFunc(op.Rows, func(r Row) bool { return r.K == old.K || !op.PerKey && t.Of(r.K) == t.Of(old.K) })
	})
	return Load{Rows: op.Rows}.apply(t)
}

// Each partition may have a temporary one of the same keys.
type (
	AddTemporary  struct{ Partition int64 }
	DropTemporary struct{ Partition int64 }
	// InTemporary is a Load or a Read of one. A load that is under way goes with it when it replaces another.
	InTemporary struct {
		Partition int64
		Op        Op

		picked []Row
	}
	// Replace puts one in its partition's place.
	Replace struct {
		Partition int64
		Force     bool
	}
)

func (op AddTemporary) apply(t *table) Result {
	if _, exists := t.temporary[op.Partition]; exists {
		return PartitionExists
	}
	t.temporary, t.madeTemporary[op.Partition] = with(t.temporary, op.Partition, nil), t.running.begin
	return done
}

func (op DropTemporary) apply(t *table) Result {
	if _, exists := t.temporary[op.Partition]; !exists {
		return NoPartition
	}
	t.temporary = maps.Clone(t.temporary)
	delete(t.temporary, op.Partition)
	return done
}

// pick lets a row stand for the partition.
func (op InTemporary) pick(t *table) []Row {
	if _, exists := t.temporary[op.Partition]; exists {
		return []Row{{Note: t.madeTemporary[op.Partition]}}
	}
	return nil
}

func (op InTemporary) having(picked []Row) Op {
	op.picked = picked
	return op
}

func (op InTemporary) apply(t *table) Result {
	switch {
	case op.picked == nil:
		return NoPartition
	case !Reads(op) && t.hasPartition(op.Partition) && t.made[op.Partition] == op.picked[0].Note:
		return op.Op.apply(t)
	case !slices.Equal(op.pick(t), op.picked):
		return NoPartition
	}
	apart := *t
	apart.rows, apart.absent = slices.Clone(t.temporary[op.Partition]), 0
	result := op.Op.apply(&apart)
	t.temporary = with(t.temporary, op.Partition, apart.rows)
	return result
}

func (op Replace) apply(t *table) Result {
	if result := (ClearPartition{Partition: op.Partition, Force: op.Force}).apply(t); result.Failed() {
		return result
	}
	t.fill(t.temporary[op.Partition])
	t.made[op.Partition] = t.madeTemporary[op.Partition]
	return DropTemporary{op.Partition}.apply(t)
}
