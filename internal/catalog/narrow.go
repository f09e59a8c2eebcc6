package catalog

import (
	"cmp"
	"slices"
)

// Only returns the table as a statement that names some of its partitions sees it: it has no others, and makes none.
// They are all temporary, or none is.
func (t *Table) Only(partitions []Partition) *Table {
	if t.Partitioning == nil {
		return t
	}
	chosen := slices.Clone(partitions)
	sortPartitions(chosen)
	table := t.WithPartitions(chosen)
	table.Partitioning, table.Temporary, table.whole = new(*t.Partitioning), nil, cmp.Or(t.whole, t.lookup())
	table.Partitioning.Auto = false
	return table
}

// IsNarrowed reports whether the table is from Only.
func (t *Table) IsNarrowed() bool { return t.whole != nil }
