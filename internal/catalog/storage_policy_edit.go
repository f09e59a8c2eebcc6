package catalog

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// UndefinedResource is the error of a name that no resource has.
func UndefinedResource(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `resource "%s" does not exist`, name)
}

// UndefinedStoragePolicy is the error of a name that no policy has.
func UndefinedStoragePolicy(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `storage policy "%s" does not exist`, name)
}

// CreateResource adds a resource, and gives it its ID.
type CreateResource struct {
	Resource    Resource
	IfNotExists bool
}

func (edit CreateResource) apply(e *editor) error {
	resource := edit.Resource
	if e.Catalog.Resource(resource.Name) != nil {
		return e.exists(edit.IfNotExists, sqlerr.New(sqlerr.DuplicateObject, `resource "%s" already exists`, resource.Name))
	}
	resource.ID = e.takeIDs(1)
	e.Catalog.resources[storageKey(resource.Name)] = &resource
	e.Diff.Added.Resources = append(e.Diff.Added.Resources, &resource)
	return nil
}

// DropResource removes one that no policy names.
type DropResource struct {
	Name     string
	IfExists bool
}

func (edit DropResource) apply(e *editor) error {
	resource := e.Catalog.Resource(edit.Name)
	if resource == nil {
		return e.missing(edit.IfExists, UndefinedResource(edit.Name))
	}
	for _, policy := range e.Catalog.StoragePolicies() {
		if policy.Resource == resource.ID {
			return sqlerr.New(sqlerr.DependentObjectsExist, `cannot drop resource "%s" because storage policy "%s" uses it`, resource.Name, policy.Name)
		}
	}
	delete(e.Catalog.resources, storageKey(edit.Name))
	e.Diff.Removed = append(e.Diff.Removed, resource.ID)
	return nil
}

// CreateStoragePolicy adds a policy.
type CreateStoragePolicy struct {
	Name, Resource string
	Cooldown       Cooldown
	IfNotExists    bool
}

func (edit CreateStoragePolicy) apply(e *editor) error {
	if e.Catalog.StoragePolicy(edit.Name) != nil {
		return e.exists(edit.IfNotExists, sqlerr.New(sqlerr.DuplicateObject, `storage policy "%s" already exists`, edit.Name))
	}
	resource := e.Catalog.Resource(edit.Resource)
	if resource == nil {
		return UndefinedResource(edit.Resource)
	}
	e.putStoragePolicy(StoragePolicy{ID: e.takeIDs(1), Name: edit.Name, Resource: resource.ID, Cooldown: edit.Cooldown})
	return nil
}

// AlterStoragePolicy changes when a policy moves rows.
type AlterStoragePolicy struct {
	Name     string
	Cooldown Cooldown
}

func (edit AlterStoragePolicy) apply(e *editor) error {
	old := e.Catalog.StoragePolicy(edit.Name)
	if old == nil {
		return UndefinedStoragePolicy(edit.Name)
	}
	policy := *old
	policy.Version, policy.Cooldown = old.Version+1, edit.Cooldown
	e.putStoragePolicy(policy)
	return nil
}

func (e *editor) putStoragePolicy(policy StoragePolicy) {
	e.Catalog.policies[storageKey(policy.Name)] = &policy
	e.Diff.Added.Policies = append(e.Diff.Added.Policies, &policy)
}

// DropStoragePolicy removes one that no table names. What is in the recycle bin then waits for another of that name.
type DropStoragePolicy struct {
	Name     string
	IfExists bool
}

func (edit DropStoragePolicy) apply(e *editor) error {
	policy := e.Catalog.StoragePolicy(edit.Name)
	if policy == nil {
		return e.missing(edit.IfExists, UndefinedStoragePolicy(edit.Name))
	}
	for _, table := range e.Catalog.AllTables() {
		if isNamed, _ := table.Follows(policy); isNamed {
			return sqlerr.New(sqlerr.DependentObjectsExist, `cannot drop storage policy "%s" because table "%s" uses it`, policy.Name, table.Name).
				WithHint(`SHOW STORAGE POLICY USING lists such tables. Set their "storage_policy" to "" first, which brings their rows back.`)
		}
	}
	delete(e.Catalog.policies, storageKey(edit.Name))
	e.Diff.Removed = append(e.Diff.Removed, policy.ID)
	return nil
}

// SetPartitionPolicy gives partitions a policy of their own or, with no name, their table's.
type SetPartitionPolicy struct {
	Table ID
	// Partitions are all, if nil.
	Partitions []ID
	Policy     string
}

func (edit SetPartitionPolicy) apply(e *editor) error {
	return e.alterPartitions(edit.Table, func(table, was *Table) error {
		for i := 0; edit.Partitions == nil && i < len(table.Partitions); i++ {
			table.Partitions[i].StoragePolicy = edit.Policy
		}
		for _, id := range edit.Partitions {
			at, exists := was.lookup().byID[id]
			if !exists {
				return was.partitionGone()
			}
			table.Partitions[at].StoragePolicy = edit.Policy
		}
		return nil
	})
}

// clearPartitionPolicies has every partition follow the table.
func (t *Table) clearPartitionPolicies() {
	t.Temporary = slices.Clone(t.Temporary)
	for _, partitions := range [][]Partition{t.Partitions, t.Temporary} {
		for i := range partitions {
			partitions[i].StoragePolicy = ""
		}
	}
}

// checkStoragePolicies refuses a table that names a policy which has been dropped: since the edit was bound, or while it was in the recycle bin.
func (c *Catalog) checkStoragePolicies(table *Table) error {
	if c.tables[table.ID] != table {
		return nil // A later edit has dropped it.
	}
	lacks := func(name string) bool { return name != "" && c.StoragePolicy(name) == nil }
	name := table.StoragePolicy
	for _, partitions := range [][]Partition{table.Partitions, table.Temporary} {
		for i := 0; i < len(partitions) && !lacks(name); i++ {
			name = partitions[i].StoragePolicy
		}
	}
	if lacks(name) {
		return UndefinedStoragePolicy(name).WithDetail(`Table "%s" names it.`, table.Name).WithHint("Create a policy of that name first.")
	}
	return nil
}
