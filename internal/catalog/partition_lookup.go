package catalog

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// partitionLookup finds partitions in logarithmic time. Its numbers are positions in of.
type partitionLookup struct {
	of       []Partition
	byTablet []int32
	byName   map[string]int32
	byID     map[ID]int32
	// listed ascends by key. fallback is the default partition, or -1.
	listed   []listedKey
	fallback int
	tablets  int
}

type listedKey struct {
	key       PartitionKey
	partition int
}

func newPartitionLookup(partitions []Partition) *partitionLookup {
	n := len(partitions)
	l := &partitionLookup{
		of: partitions, byTablet: make([]int32, n), byName: make(map[string]int32, n), byID: make(map[ID]int32, n),
		fallback: -1, tablets: TabletsIn(partitions),
	}
	for i := range partitions {
		p := &partitions[i]
		l.byTablet[i], l.byName[strings.ToLower(p.Name)], l.byID[p.ID] = int32(i), int32(i), int32(i)
		for _, key := range p.Values {
			l.listed = append(l.listed, listedKey{key, i})
		}
		if p.IsDefault() {
			l.fallback = i
		}
	}
	slices.SortFunc(l.byTablet, func(a, b int32) int { return cmp.Compare(partitions[a].FirstTablet, partitions[b].FirstTablet) })
	slices.SortFunc(l.listed, func(a, b listedKey) int { return a.key.Compare(b.key) })
	return l
}

// lookup is at hand in a table that is from a catalog or from WithPartitions. Any other pays for it each time.
func (t *Table) lookup() *partitionLookup {
	if l := t.partitionLookup; l != nil && len(l.of) == len(t.Partitions) && (len(l.of) == 0 || &l.of[0] == &t.Partitions[0]) {
		return l
	}
	return newPartitionLookup(t.Partitions)
}

// deriveLookup is for a table that no one else sees yet.
func (t *Table) deriveLookup() {
	if t.Partitioning == nil && len(t.Partitions) == 1 {
		return
	}
	if l := t.lookup(); l != t.partitionLookup {
		t.partitionLookup = l
	}
}

// WithPartitions returns a copy of the table that has other partitions, which are in order and no longer change.
func (t *Table) WithPartitions(partitions []Partition) *Table {
	table := *t
	table.Partitions = partitions
	table.deriveLookup()
	return &table
}

// Holds reports whether a tablet is one of the table's, which may be of a temporary partition.
func (t *Table) Holds(tablet TabletID) bool {
	return t.PartitionOf(tablet) != nil || t.TemporaryOf(tablet) != nil
}

// PartitionOf returns the partition that holds a tablet, or nil.
func (t *Table) PartitionOf(tablet TabletID) *Partition {
	at := 0
	if len(t.Partitions) != 1 {
		byTablet := t.lookup().byTablet
		after := sort.Search(len(byTablet), func(i int) bool { return t.Partitions[byTablet[i]].FirstTablet > tablet })
		if after == 0 {
			return nil
		}
		at = int(byTablet[after-1])
	}
	if p := &t.Partitions[at]; p.Holds(tablet) {
		return p
	}
	return nil
}

// PartitionNamed returns the partition of a name, or nil. Letter case tells no two apart, since a name without quotes loses it.
func (t *Table) PartitionNamed(name string) *Partition {
	if at, exists := t.lookup().byName[strings.ToLower(name)]; exists {
		return &t.Partitions[at]
	}
	return nil
}

// PartitionByID returns a partition, or nil.
func (t *Table) PartitionByID(id ID) *Partition {
	if at, exists := t.lookup().byID[id]; exists {
		return &t.Partitions[at]
	}
	return nil
}

// SamePartitions reports whether two versions of a table have the same tablets for the same keys.
func (t *Table) SamePartitions(other *Table) bool {
	return t == other || len(t.Partitions) == len(other.Partitions) &&
		!slices.ContainsFunc(other.Partitions, func(p Partition) bool { return t.PartitionOf(p.FirstTablet) == nil })
}

// HasAll reports whether the table has all the tablets that an earlier version of it has.
func (t *Table) HasAll(earlier *Table) bool {
	return t == earlier || !slices.ContainsFunc(earlier.Partitions, func(p Partition) bool { return !t.Holds(p.FirstTablet) })
}

// PartitionsSince returns those that a table has gained since an earlier catalog, and whose tablets did not exist then.
func (c *Catalog) PartitionsSince(earlier *Catalog, table ID) (later []Partition) {
	was, now := earlier.tables[table], c.tables[table]
	if was == nil || now == nil || was == now || was.Plane != now.Plane {
		return nil
	}
	for _, p := range now.Partitions {
		if was.PartitionByID(p.ID) == nil && ID(p.FirstTablet.InPlane(0)) >= earlier.nextID {
			later = append(later, p)
		}
	}
	return later
}

// NoPartitionNamed is the error of a name that PartitionNamed does not find.
func (t *Table) NoPartitionNamed(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "partition %q of relation %q does not exist", name, t.Name)
}

// Locate returns the position of the partition that a key belongs in, or -1.
func (t *Table) Locate(key PartitionKey) int {
	if t.Partitioning.Kind == ByList {
		l := t.lookup()
		if at := l.listing(key); at >= 0 || t.whole != nil && t.whole.listing(key) >= 0 {
			return at
		}
		return l.fallback
	}
	at := t.firstEndingAfter(key)
	if at == len(t.Partitions) || t.Partitions[at].Low.Compare(key) > 0 {
		return -1
	}
	return at
}

// listing returns the position of the partition that lists a key, or -1.
func (l *partitionLookup) listing(key PartitionKey) int {
	if at, isListed := slices.BinarySearchFunc(l.listed, key, func(e listedKey, key PartitionKey) int { return e.key.Compare(key) }); isListed {
		return l.listed[at].partition
	}
	return -1
}

func (t *Table) firstEndingAfter(key PartitionKey) int {
	return sort.Search(len(t.Partitions), func(i int) bool { return t.Partitions[i].High.Compare(key) > 0 })
}

// TabletCount returns how many Tablets there are.
func (t *Table) TabletCount() int {
	if len(t.Partitions) == 1 {
		return t.Partitions[0].Buckets
	}
	return t.lookup().tablets
}

// Tablets returns the ids of all the table's tablets, in order.
func (t *Table) Tablets() []TabletID { return TabletsOf(t.Partitions) }

// TabletsOf returns the ids of some partitions' tablets, in order.
func TabletsOf(partitions []Partition) []TabletID {
	tablets := make([]TabletID, 0, TabletsIn(partitions))
	for i := range partitions {
		for bucket := range partitions[i].Buckets {
			tablets = append(tablets, partitions[i].FirstTablet+TabletID(bucket))
		}
	}
	slices.Sort(tablets)
	return tablets
}
