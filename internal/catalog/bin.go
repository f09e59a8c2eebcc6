package catalog

// Disposal says what becomes of the rows that an edit takes from the catalog.
type Disposal struct {
	// Force frees them at once. Otherwise they stay in the recycle bin.
	Force bool
	// At is the statement's time, in microseconds of Unix time.
	At int64
}

// discardPartitions disposes of the tablets of partitions that leave a table, in all its planes. The table is as it was with them.
func (e *editor) discardPartitions(table *Table, partitions []Partition, _ Disposal) {
	e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, table.AllPlanes(partitions)...)
}

// discardTable disposes of the tablets of a table that leaves the catalog.
func (e *editor) discardTable(table *Table, disposal Disposal) {
	e.discardPartitions(table, table.Partitions, disposal)
}
