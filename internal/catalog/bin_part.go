package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Terms are those on which a table held some rows. They can come back for as long as it asks no more of them.
type Terms struct {
	// Planes has the base's, and then those of its finished rollups.
	Planes []Plane
	// PrimaryKey is the id of that constraint, and Checks those of the ones that all rows meet.
	PrimaryKey ID   `json:",omitzero"`
	Checks     []ID `json:",omitzero"`
	// NotNull are the columns that held no NULL, at the table's Version.
	NotNull []ColumnID `json:",omitzero"`
	Version uint32
	// Lists is set if the rows include the default partition's, which has no key of these partitions. They ascend.
	Lists []ID `json:",omitzero"`
}

func (t *Table) terms() *Terms {
	terms := &Terms{Planes: []Plane{t.Plane}, PrimaryKey: t.KeyObjects.Constraint, Version: t.Version}
	for _, rollup := range t.finished().Rollups {
		terms.Planes = append(terms.Planes, rollup.Plane)
	}
	for _, check := range t.Checks {
		if !check.NotValid {
			terms.Checks = append(terms.Checks, check.ID)
		}
	}
	for i := range t.Columns {
		if t.Columns[i].NotNull {
			terms.NotNull = append(terms.NotNull, t.Columns[i].ID)
		}
	}
	return terms
}

// termsOf returns those of some of the table's partitions.
func (t *Table) termsOf(partitions []Partition) *Terms {
	terms := t.terms()
	if fallback := t.DefaultPartition(); fallback != nil && slices.ContainsFunc(partitions, func(p Partition) bool { return p.ID == fallback.ID }) {
		for _, p := range t.Partitions {
			terms.Lists = append(terms.Lists, p.ID)
		}
		slices.Sort(terms.Lists)
	}
	return terms
}

// breach says what a table asks that rows held on the terms may not give, or nothing.
func (terms *Terms) breach(t *Table) string {
	if t.Plane != terms.Planes[0] || t.KeyObjects.Constraint != terms.PrimaryKey {
		return "the table has been rewritten since"
	}
	for _, rollup := range t.Rollups {
		if !slices.Contains(terms.Planes, rollup.Plane) {
			return fmt.Sprintf("the index %q has been added to the table since", rollup.Name)
		}
	}
	for _, check := range t.Checks {
		if !check.NotValid && !slices.Contains(terms.Checks, check.ID) {
			return fmt.Sprintf("the rows have not been tested against constraint %q", check.Name)
		}
	}
	for i := range t.Columns {
		column := &t.Columns[i]
		isFilled := column.Since > terms.Version && column.Missing != nil
		if column.NotNull && !isFilled && !slices.Contains(terms.NotNull, column.ID) {
			return fmt.Sprintf("column %q has been made NOT NULL since", column.Name)
		}
	}
	for i := 0; terms.Lists != nil && i < len(t.Partitions); i++ {
		if _, isKnown := slices.BinarySearch(terms.Lists, t.Partitions[i].ID); !isKnown {
			return fmt.Sprintf("the default partition may hold rows of partition %q, which has been added since", t.Partitions[i].Name)
		}
	}
	return ""
}

// Successors returns the partitions that a TRUNCATE has put in the place of an entry's.
func (d *Discarded) Successors(table *Table) (found []Partition) {
	if table.Partitioning == nil {
		return table.Partitions
	}
	for _, p := range d.Partitions {
		if successor := table.PartitionByID(p.ID); successor != nil {
			found = append(found, *successor)
		}
	}
	sortPartitions(found)
	return found
}

// Refusal returns the error of a part that cannot go back into its table.
func (d *Discarded) Refusal(table *Table, reason string) *sqlerr.Error {
	if d.Kind == DroppedRows {
		return sqlerr.New(sqlerr.ObjectNotInState, "cannot recover the rows of table %q: %s", table.Name, reason).
			WithHint("RECOVER TABLE ... AS another name makes a table of them.")
	}
	return sqlerr.New(sqlerr.ObjectNotInState, "cannot recover partition %q of table %q: %s", d.Name, table.Name, reason)
}

// recoverPart puts partitions back in their table, in the place of their successors if they have any.
func (e *editor) recoverPart(d *Discarded, edit Recover) error {
	was := e.Catalog.tables[d.Parent]
	if err := cmp.Or(e.keepMirroredRows(was.ID, "recover rows into"), was.BeingBuilt()); err != nil {
		return err
	}
	if breach := d.Terms.breach(was); breach != "" {
		return d.Refusal(was, breach)
	}
	successors := d.Successors(was)
	if !slices.EqualFunc(successors, edit.Empty, func(p, q Partition) bool { return p.FirstTablet == q.FirstTablet }) {
		return sqlerr.New(sqlerr.SerializationFailure, "relation %q was altered while the statement ran", was.Name)
	}
	planes := was.terms().Planes
	unused := slices.DeleteFunc(slices.Clone(d.Terms.Planes), func(p Plane) bool { return slices.Contains(planes, p) })
	e.Diff.DroppedTablets = slices.Concat(e.Diff.DroppedTablets, was.AllPlanes(successors), inPlanes(d.Partitions, unused))
	e.unshelve([]*Discarded{d})
	for _, kept := range d.Content.Sequences {
		e.resume(kept)
	}
	return e.alterTable(was.ID, func(table *Table) error {
		back, replaced := slices.Clone(d.Partitions), make([]ID, 0, len(successors))
		for i := range back {
			if successor := was.PartitionByID(back[i].ID); successor != nil {
				back[i].Name, replaced = successor.Name, append(replaced, successor.ID)
			}
		}
		if _, err := table.takePartitions(replaced); err != nil {
			return err
		}
		if p := &back[0]; d.Kind == DroppedPartition {
			if p.Name = cmp.Or(edit.Name, p.Name); table.hasPartition(p.Name) {
				return was.DuplicatePartition(p.Name).WithHint("Give it another name with RECOVER PARTITION ... AS.")
			}
		}
		return cmp.Or(e.addPartitions(table, back), table.narrowDefault(was, edit.Searched))
	})
}

// resume undoes the restart of a sequence, or gives up its old state if the sequence has gone.
func (e *editor) resume(kept *Sequence) {
	unused := kept.State
	if current := e.Catalog.sequences[kept.ID]; current != nil {
		sequence := *current
		sequence.State, sequence.First, unused = kept.State, kept.First, current.State
		e.putSequence(&sequence)
	}
	e.Diff.Removed = append(e.Diff.Removed, unused)
}

// recoverAsTable makes a table of the rows that another once held. As with CREATE TABLE AS, it shares no object with that one.
func (e *editor) recoverAsTable(d *Discarded, name string) error {
	source := e.Catalog.tables[d.Parent]
	if e.Catalog.KindOf(source.Schema, name) != "" {
		return Duplicated(name)
	}
	table := d.Content.Tables[0].WithPartitions(d.Partitions).named(name)
	// A tablet that is running takes the definition of a higher version.
	table.ID, table.Schema, table.Version = e.takeIDs(1), source.Schema, table.Version+1
	table.Columns, table.Indexes, table.Checks, table.Rollups, table.Rotation = slices.Clone(table.Columns), nil, nil, nil, nil
	for i := range table.Columns {
		column := &table.Columns[i]
		if column.Counter = nil; column.Default.Sequences() != nil {
			column.Default = Text{}
		}
	}
	e.unshelve([]*Discarded{d})
	e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, inPlanes(d.Partitions, d.Terms.Planes[1:])...)
	for _, sequence := range d.Content.Sequences {
		e.Diff.Removed = append(e.Diff.Removed, sequence.State)
	}
	if table.PrimaryKey != "" {
		table.PrimaryKey = table.KeyName()
	}
	return e.addTable(table)
}
