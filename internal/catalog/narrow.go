package catalog

import "slices"

// Only returns the table as a statement that names some of its partitions sees it: it has no others, and makes none.
// They are all temporary, or none is.
func (t *Table) Only(partitions []Partition) *Table {
	if t.Partitioning == nil {
		return t
	}
	chosen := slices.Clone(partitions)
	sortPartitions(chosen)
	table := t.WithPartitions(slices.CompactFunc(chosen, func(a, b Partition) bool { return a.ID == b.ID }))
	table.Partitioning, table.Temporary, table.isNarrowed = new(*t.Partitioning), nil, true
	table.Partitioning.Auto = false
	return table
}

// IsNarrowed reports whether the table is from Only.
func (t *Table) IsNarrowed() bool { return t.isNarrowed }
