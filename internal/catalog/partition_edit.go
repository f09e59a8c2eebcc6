package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// NotPartitioned refuses a statement about the partitions of a table that has no Partitioning.
func (t *Table) NotPartitioned() *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, "table %q is not partitioned", t.Name)
}

// alterPartitions is alterTable for a partitioned table. change also gets the table as it was, whose lookups are quick.
func (e *editor) alterPartitions(id ID, change func(table, was *Table) error) error {
	was := e.Catalog.tables[id]
	if was != nil && was.Partitioning == nil {
		return was.NotPartitioned()
	}
	return e.alterTable(id, func(table *Table) error { return change(table, was) })
}

// addPartitions gives tablets to those that have none.
func (e *editor) addPartitions(table *Table, added []Partition) error {
	all, err := table.Arranged(table.Partitions, added)
	if err != nil {
		return err
	}
	for i := range all {
		if all[i].FirstTablet == 0 {
			all[i] = table.Placed(all[i:i+1], e.takeIDs(all[i].Buckets))[0]
		}
	}
	table.Partitions = all
	return nil
}

// AddPartitions adds empty partitions. With IfNotExists it skips those whose names are taken.
type AddPartitions struct {
	Table       ID
	Partitions  []Partition
	IfNotExists bool
	// Searched is the default partition, if that is known to have no row which belongs in them.
	Searched ID
}

func (edit AddPartitions) apply(e *editor) error {
	return e.alterPartitions(edit.Table, func(table, was *Table) error {
		added, err := e.untaken(was, edit.Partitions, edit.IfNotExists)
		if err == nil {
			err = e.addPartitions(table, added)
		}
		return cmp.Or(err, table.narrowDefault(was, edit.Searched))
	})
}

// untaken returns the partitions whose names are free in a table. Any other is an error, unless excused.
func (e *editor) untaken(table *Table, partitions []Partition, ifNotExists bool) (free []Partition, _ error) {
	for _, p := range partitions {
		if !table.hasPartition(p.Name) {
			free = append(free, p)
		} else if err := e.exists(ifNotExists, table.DuplicatePartition(p.Name)); err != nil {
			return nil, err
		}
	}
	return free, nil
}

// DropPartitions takes partitions from a table, with their rows. With IfExists it passes over those that have gone.
type DropPartitions struct {
	Table      ID
	Partitions []ID
	IfExists   bool
	Disposal   Disposal
}

func (edit DropPartitions) apply(e *editor) error {
	if err := e.keepMirroredRows(edit.Table, "drop a partition of"); err != nil {
		return err
	}
	return e.alterPartitions(edit.Table, func(table, was *Table) error {
		taken, err := table.takePartitions(edit.Partitions)
		if err != nil && !edit.IfExists {
			return err
		}
		e.discardPartitions(was, taken, edit.Disposal)
		return nil
	})
}

// takePartitions removes and returns partitions. It does so for the others even if one has gone, which is an error.
func (t *Table) takePartitions(ids []ID) (taken []Partition, _ error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	t.Partitions = slices.DeleteFunc(t.Partitions, func(p Partition) bool {
		_, isNamed := slices.BinarySearch(ids, p.ID)
		if isNamed {
			taken = append(taken, p)
		}
		return isNamed
	})
	if len(taken) < len(ids) {
		return taken, t.partitionGone()
	}
	return taken, nil
}

func (t *Table) partitionGone() error {
	return sqlerr.New(sqlerr.SerializationFailure, "a partition of relation %q was dropped by another transaction", t.Name)
}

// RenamePartition gives a partition another name.
type RenamePartition struct {
	Table, Partition ID
	From, Name       string
}

func (edit RenamePartition) apply(e *editor) error {
	return e.alterPartitions(edit.Table, func(table, was *Table) error {
		at, exists := was.lookup().byID[edit.Partition]
		if !exists {
			return was.partitionGone()
		}
		if was.Partitions[at].Name != edit.From {
			return was.alteredMeanwhile()
		}
		if was.hasPartition(edit.Name) && !strings.EqualFold(edit.Name, was.Partitions[at].Name) {
			return was.DuplicatePartition(edit.Name)
		}
		table.Partitions[at].Name = edit.Name
		return nil
	})
}

// SetBuckets sets how many buckets the partitions have that are made from now on.
type SetBuckets struct {
	Table   ID
	Buckets int
}

func (edit SetBuckets) apply(e *editor) error {
	return e.alterPartitions(edit.Table, func(table, _ *Table) error {
		table.Partitioning = new(*table.Partitioning)
		table.Partitioning.Buckets = edit.Buckets
		return nil
	})
}

// ReplacePartitions puts New in place of Old, at once. The new ones may have tablets that ReserveIDs has
// set aside, whose rows come in the same commit. Those without get empty ones. It serves a table without Partitioning too.
type ReplacePartitions struct {
	Table    ID
	Old      []ID
	New      []Partition
	Disposal Disposal
}

func (edit ReplacePartitions) apply(e *editor) error {
	if err := e.keepMirroredRows(edit.Table, "replace the rows of"); err != nil {
		return err
	}
	was := e.Catalog.tables[edit.Table]
	return e.alterTable(edit.Table, func(table *Table) error {
		if slices.ContainsFunc(edit.New, func(p Partition) bool { return p.FirstTablet != 0 && p.FirstTablet.Plane() != table.Plane }) {
			return sqlerr.New(sqlerr.SerializationFailure, "relation %q was rewritten by another transaction", table.Name)
		}
		taken, err := table.takePartitions(edit.Old)
		if err != nil {
			return err
		}
		e.discardPartitions(was, taken, edit.Disposal)
		added := slices.Clone(edit.New)
		for i := range added {
			if former := was.PartitionByID(added[i].ID); former != nil {
				added[i].Name, added[i].StoragePolicy = former.Name, former.StoragePolicy // Either may have changed meanwhile.
			}
		}
		return cmp.Or(e.addPartitions(table, added), table.narrowDefault(was, 0))
	})
}
