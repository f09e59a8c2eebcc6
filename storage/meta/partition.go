package meta

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
)

// storedPartition is an object apart from its partitioned table, so that adding one writes no other.
type storedPartition struct {
	Table catalog.ID
	catalog.Partition
}

// partitionID is that of the partition's first tablet, which no other object has.
func partitionID(p *catalog.Partition) catalog.ID { return catalog.ID(p.FirstTablet.InPlane(0)) }

// withoutPartitions returns a table as its own object has it.
func withoutPartitions(table *catalog.Table) *catalog.Table {
	if table.Partitioning == nil {
		return table
	}
	return table.WithPartitions(nil)
}

// unshared calls visit for each partition of some partitioned tables that the version of its table among others lacks.
func unshared(tables, others []*catalog.Table, visit func(catalog.ID, *catalog.Partition)) {
	byID := map[catalog.ID]*catalog.Table{}
	for _, other := range others {
		byID[other.ID] = other
	}
	for _, table := range tables {
		other := byID[table.ID]
		for i := 0; i < len(table.Partitions) && table.Partitioning != nil; i++ {
			p := &table.Partitions[i]
			if other == nil || other.PartitionByID(p.ID) == nil || !other.PartitionByID(p.ID).Equal(p) {
				visit(table.ID, p)
			}
		}
	}
}

// addPartitions removes first, since a partition may move to another table.
func (b *batch) addPartitions(diff *catalog.Diff, current *state, add func(catalog.ID, object)) {
	removed := slices.Sorted(slices.Values(diff.Removed))
	kept := slices.DeleteFunc(slices.Clone(diff.Added.Tables), func(table *catalog.Table) bool {
		_, isRemoved := slices.BinarySearch(removed, table.ID)
		return isRemoved
	})
	unshared(diff.Superseded, kept, func(_ catalog.ID, p *catalog.Partition) { b.replace(kindObject, partitionID(p), nil, current) })
	unshared(kept, diff.Superseded, func(table catalog.ID, p *catalog.Partition) {
		add(partitionID(p), object{Partition: &storedPartition{table, *p}})
	})
}

// attach gives tables the partitions that were read beside them.
func attach(tables []*catalog.Table, partitions map[catalog.ID][]catalog.Partition) (err error) {
	for _, table := range tables {
		if stored := partitions[table.ID]; stored != nil {
			if table.Partitions, err = table.Arranged(stored, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
