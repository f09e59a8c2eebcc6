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

// Defaulted returns those of a list's keys that the table now puts in its default partition.
func (t *Table) Defaulted(list *Partition) []PartitionKey {
	if t.DefaultPartition() == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(list.Values), func(key PartitionKey) bool { return t.Locate(key) != len(t.Partitions)-1 })
}

// HasNarrowedDefault reports whether the default partition has lost keys since an earlier version of the table.
func (t *Table) HasNarrowedDefault(earlier *Table) bool {
	return t.DefaultPartition() != nil && t.Partitioning.Narrowed != earlier.Partitioning.Narrowed
}

// narrowDefault follows a change of the table's lists. It refuses one that takes keys from the default partition, unless its rows were searched for those.
func (t *Table) narrowDefault(was *Table, searched ID) error {
	fallback := was.DefaultPartition()
	if fallback == nil || t.DefaultPartition() == nil || t.DefaultPartition().FirstTablet != fallback.FirstTablet {
		return nil
	}
	at := slices.IndexFunc(t.Partitions, func(p Partition) bool { return len(was.Defaulted(&p)) > 0 })
	if at < 0 {
		return nil
	} else if fallback.ID != searched {
		return sqlerr.New(sqlerr.ObjectNotInState, "the default partition %q may hold rows that belong in partition %q", fallback.Name, t.Partitions[at].Name).
			WithHint("Add an empty partition for those values by ALTER TABLE ... ADD PARTITION, and replace that.")
	}
	t.Partitioning = new(*t.Partitioning)
	t.Partitioning.Narrowed++
	return nil
}
