package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

const (
	// MaxPartitions keeps a change of a table's definition, which copies their list, to milliseconds.
	MaxPartitions = 50_000
	// MaxTablets bounds a statement that must visit every tablet of a table.
	MaxTablets = 4_000_000
	// MaxBuckets bounds the fan-out of one load or scan in a partition.
	MaxBuckets = 4096
)

// PartitionKind is how a partition says which rows are its own.
type PartitionKind string

const (
	ByRange PartitionKind = "RANGE"
	ByList  PartitionKind = "LIST"
)

// Partitioning is how a table's rows are divided among its partitions. It never changes in place.
type Partitioning struct {
	Kind    PartitionKind
	Columns []ColumnID
	// Auto has a write make the partitions that its rows lack: one for each listed value, or for each Unit of time.
	Auto bool   `json:",omitzero"`
	Unit string `json:",omitzero"`
	// Zone is the one in which a timestamptz column's units begin. Other columns have one only if it was named, for their Rotation.
	Zone string `json:",omitzero"`
	// Buckets is how many a new partition has, unless it says otherwise.
	Buckets int
	// Narrowed counts the times that a list has taken keys from the default partition. Rows that were put there before must not commit.
	Narrowed uint32 `json:",omitzero"`
}

// Partition is a set of tablets whose ids are consecutive, so that a tablet needs no record to exist.
type Partition struct {
	// ID outlasts a TRUNCATE and a new name. It is 0 in a table without Partitioning.
	ID          ID `json:",omitzero"`
	Name        string
	FirstTablet TabletID
	Buckets     int
	// A range has the keys from Low on that are below High. In an edit, a nil Low is where the range before it ends.
	Low, High PartitionKey `json:",omitzero"`
	// Values are a list's keys, ascending. The default partition has none, and takes the keys that no other lists.
	Values []PartitionKey `json:",omitzero"`
	// StoragePolicy, unless empty, takes the place of the table's.
	StoragePolicy string `json:",omitzero"`
	// Maker is the writer whose rows made an automatic partition. None outlives the process, so it is not stored.
	Maker uint64 `json:"-"`
}

// Tablet returns the tablet of a bucket.
func (p Partition) Tablet(bucket int) TabletID { return p.FirstTablet + TabletID(bucket) }

// Holds reports whether a tablet is one of the partition's.
func (p *Partition) Holds(tablet TabletID) bool {
	return tablet >= p.FirstTablet && tablet < p.FirstTablet+TabletID(p.Buckets)
}

// Takes reports whether a key is in the partition's range or list.
func (p *Partition) Takes(key PartitionKey) bool {
	if p.High != nil {
		return p.Low.Compare(key) <= 0 && key.Compare(p.High) < 0
	}
	_, isListed := slices.BinarySearchFunc(p.Values, key, PartitionKey.Compare)
	return isListed
}

// InPlane returns the same partition of another index.
func (p Partition) InPlane(plane Plane) Partition {
	p.FirstTablet = p.FirstTablet.InPlane(plane)
	return p
}

// IsDefault reports whether the partition of a list takes the keys that no other has.
func (p *Partition) IsDefault() bool { return p.High == nil && p.Values == nil }

// Equal reports whether two partitions are the same in every way.
func (p *Partition) Equal(q *Partition) bool {
	return p.ID == q.ID && p.Name == q.Name && p.FirstTablet == q.FirstTablet && p.Buckets == q.Buckets && p.StoragePolicy == q.StoragePolicy && p.SameKeys(q)
}

// SameKeys reports whether two partitions have the same bounds or values.
func (p *Partition) SameKeys(q *Partition) bool {
	return slices.Equal(p.Low, q.Low) && slices.Equal(p.High, q.High) && slices.EqualFunc(p.Values, q.Values, slices.Equal)
}

// PartitionColumns returns the positions of the columns that pick a row's partition.
func (t *Table) PartitionColumns() (positions []int) {
	if t.Partitioning == nil {
		return nil
	}
	for _, id := range t.Partitioning.Columns {
		positions = append(positions, t.Position(id))
	}
	return positions
}

// PartitionType returns the type of the i-th of the PartitionColumns.
func (t *Table) PartitionType(i int) types.Type {
	return t.Columns[t.Position(t.Partitioning.Columns[i])].Type
}

// Buckets returns how many the table's next partition gets, or its only one has.
func (t *Table) Buckets() int {
	if t.Partitioning == nil {
		return t.Partitions[0].Buckets
	}
	return t.Partitioning.Buckets
}

// TabletsIn counts the tablets of some partitions, and so the ids that they take.
func TabletsIn(partitions []Partition) (count int) {
	for i := range partitions {
		count += partitions[i].Buckets
	}
	return count
}

// Placed returns partitions with new tablets of the table's base, which take the TabletsIn ids from first on.
// A partition without an ID gets its first tablet's.
func (t *Table) Placed(partitions []Partition, first ID) []Partition {
	placed := slices.Clone(partitions)
	for i := range placed {
		p := &placed[i]
		if p.ID == 0 && t.Partitioning != nil {
			p.ID = first
		}
		p.FirstTablet, first = TabletID(first).InPlane(t.Plane), first+ID(p.Buckets)
	}
	return placed
}
