package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// StoragePolicyProperty names the policy of a table or a partition.
const StoragePolicyProperty = "storage_policy"

// Resource is a place in S3 that policies may move files to. It holds no key, and never changes.
type Resource struct {
	ID       ID
	Name     string
	Endpoint string `json:",omitzero"`
	Region   string `json:",omitzero"`
	Bucket   string
	Root     string `json:",omitzero"`
}

// StoragePolicy says when rows move to a resource. Once in a catalog, it never changes.
type StoragePolicy struct {
	ID       ID
	Name     string
	Resource ID
	// Version counts the times that it has been altered.
	Version int `json:",omitzero"`
	Cooldown
}

// Cooldown is a moment for all rows or, if At is zero, an age.
type Cooldown struct {
	At      time.Time `json:",omitzero"`
	Seconds int64     `json:",omitzero"`
}

// Due returns when the rows of a write are to move.
func (c Cooldown) Due(written time.Time) time.Time {
	if c.At.IsZero() {
		return written.Add(time.Duration(c.Seconds) * time.Second)
	}
	return c.At
}

// storageKey lets letter case make no difference, since these names are written both as identifiers and as strings.
func storageKey(name string) string { return strings.ToLower(name) }

// Resource returns the one of that name, or nil.
func (c *Catalog) Resource(name string) *Resource { return c.resources[storageKey(name)] }

// ResourceOf returns where a policy moves files.
func (c *Catalog) ResourceOf(policy *StoragePolicy) *Resource {
	for _, resource := range c.resources {
		if resource.ID == policy.Resource {
			return resource
		}
	}
	return nil
}

// Resources returns them all, oldest first.
func (c *Catalog) Resources() []*Resource {
	return slices.SortedFunc(maps.Values(c.resources), func(a, b *Resource) int { return cmp.Compare(a.ID, b.ID) })
}

// StoragePolicy returns the one of that name, or nil.
func (c *Catalog) StoragePolicy(name string) *StoragePolicy { return c.policies[storageKey(name)] }

// StoragePolicies returns them all, oldest first.
func (c *Catalog) StoragePolicies() []*StoragePolicy {
	return slices.SortedFunc(maps.Values(c.policies), func(a, b *StoragePolicy) int { return cmp.Compare(a.ID, b.ID) })
}

// StoragePolicyAt returns the one that a tablet of a table or an index follows, or nil.
func (c *Catalog) StoragePolicyAt(table *Table, tablet TabletID) *StoragePolicy {
	if len(c.policies) == 0 {
		return nil
	}
	if p := cmp.Or(table.PartitionOf(tablet), table.TemporaryOf(tablet)); p != nil {
		return c.StoragePolicy(table.StoragePolicyOf(p))
	}
	return nil
}

// StoragePolicyOf returns the name of the one that a partition follows, or "".
func (t *Table) StoragePolicyOf(p *Partition) string { return cmp.Or(p.StoragePolicy, t.StoragePolicy) }

// Follows reports whether a table names a policy, and returns the partitions that follow it.
func (t *Table) Follows(policy *StoragePolicy) (isNamed bool, partitions []string) {
	key := storageKey(policy.Name)
	for _, p := range slices.Concat(t.Partitions, t.Temporary) {
		if storageKey(t.StoragePolicyOf(&p)) == key {
			partitions = append(partitions, p.Name)
		}
	}
	return partitions != nil || storageKey(t.StoragePolicy) == key, partitions
}
