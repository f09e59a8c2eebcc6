package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// DefaultPartition returns the one that takes the keys which no list has, or nil.
func (t *Table) DefaultPartition() *Partition {
	if last := len(t.Partitions) - 1; t.Partitioning != nil && last >= 0 && t.Partitions[last].IsDefault() {
		return &t.Partitions[last]
	}
	return nil
}

// checkDefault refuses a change that lists a key which the default partition's rows may have, unless those were searched for it.
func checkDefault(was, now *Table, searched ID) error {
	fallback := was.DefaultPartition()
	if fallback == nil || fallback.ID == searched || now.DefaultPartition() == nil || now.DefaultPartition().FirstTablet != fallback.FirstTablet {
		return nil
	}
	for i := range now.Partitions {
		p := &now.Partitions[i]
		if slices.ContainsFunc(p.Values, func(key PartitionKey) bool { return was.Locate(key) == len(was.Partitions)-1 }) {
			return sqlerr.New(sqlerr.ObjectNotInState, "the default partition %q may hold rows that belong in partition %q", fallback.Name, p.Name).
				WithHint("Add an empty partition for those values by ALTER TABLE ... ADD PARTITION, and replace that.")
		}
	}
	return nil
}
