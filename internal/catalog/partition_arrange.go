package catalog

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Arranged returns a new list of the partitions that exist and those that are added, in the order of their keys.
// It gives the added ones the lower bounds and the buckets that they lack, and refuses any clash.
func (t *Table) Arranged(existing, added []Partition) ([]Partition, error) {
	all := slices.Concat(existing, added)
	if t.Partitioning == nil {
		return all, nil
	}
	for i := len(existing); i < len(all); i++ {
		if all[i].Buckets == 0 {
			all[i].Buckets = t.Partitioning.Buckets
		}
	}
	if len(all) > MaxPartitions || TabletsIn(all) > MaxTablets {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a table can have at most %d partitions and %d tablets", MaxPartitions, MaxTablets)
	}
	names := make(map[string]bool, len(all))
	for i := range all {
		name := strings.ToLower(all[i].Name)
		if names[name] {
			return nil, t.DuplicatePartition(all[i].Name)
		}
		names[name] = true
	}
	if t.Partitioning.Kind == ByList {
		return all, t.arrangeLists(all)
	}
	return all, t.arrangeRanges(all)
}

// DuplicatePartition is the error of a partition whose name is taken.
func (t *Table) DuplicatePartition(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateObject, "partition %q of relation %q already exists", name, t.Name)
}

// startRanges gives each range without a lower bound the greatest end below its own, among those before it in the list.
func (t *Table) startRanges(all []Partition) {
	ends := make([]PartitionKey, 0, len(all))
	for i := range all {
		p := &all[i]
		at := len(ends)
		if at > 0 && ends[at-1].Compare(p.High) >= 0 {
			at, _ = slices.BinarySearchFunc(ends, p.High, PartitionKey.Compare)
		}
		if p.Low == nil && at == 0 {
			p.Low = t.Partitioning.LeastKey()
		} else if p.Low == nil {
			p.Low = ends[at-1]
		}
		ends = slices.Insert(ends, at, p.High)
	}
}

func (t *Table) arrangeRanges(all []Partition) error {
	if slices.ContainsFunc(all, func(p Partition) bool { return p.Low == nil }) {
		t.startRanges(all)
	}
	for i := range all {
		if p := &all[i]; p.Low.Compare(p.High) >= 0 {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "empty range bound specified for partition %q", p.Name).
				WithDetail("Specified lower bound %s is greater than or equal to upper bound %s.", t.KeySQL(p.Low), t.KeySQL(p.High))
		}
	}
	sortPartitions(all)
	for i := 1; i < len(all); i++ {
		if all[i].Low.Compare(all[i-1].High) < 0 {
			return t.overlap(&all[i], &all[i-1], all[i].Low)
		}
	}
	return nil
}

func (t *Table) arrangeLists(all []Partition) error {
	sortPartitions(all)
	if n := len(all); n > 1 && all[n-2].IsDefault() {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "partition %q conflicts with existing default partition %q", all[n-1].Name, all[n-2].Name)
	}
	listed := newPartitionLookup(all).listed
	for i := 1; i < len(listed); i++ {
		if a, b := listed[i], listed[i-1]; a.partition != b.partition && a.key.Compare(b.key) == 0 {
			return t.overlap(&all[max(a.partition, b.partition)], &all[min(a.partition, b.partition)], a.key)
		}
	}
	return nil
}

// sortPartitions puts ranges in ascending order, and lists in that of their first values, with the default one last.
func sortPartitions(all []Partition) {
	slices.SortStableFunc(all, func(a, b Partition) int {
		switch {
		case a.High != nil:
			return a.Low.Compare(b.Low)
		case a.IsDefault() || b.IsDefault():
			return min(len(b.Values), 1) - min(len(a.Values), 1)
		default:
			return a.Values[0].Compare(b.Values[0])
		}
	})
}

// overlap names the newer partition first.
func (t *Table) overlap(p, q *Partition, shared PartitionKey) error {
	if q.ID == 0 && p.ID != 0 {
		p, q = q, p
	}
	return sqlerr.New(sqlerr.InvalidObjectDefinition, "partition %q would overlap partition %q", p.Name, q.Name).
		WithDetail("Both would hold %s.", t.KeySQL(shared))
}
