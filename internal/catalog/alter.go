package catalog

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// AlterTable sets tunable properties of the table as it is at commit, so that
// concurrent changes of different properties all survive.
type AlterTable struct {
	ID  ID
	Set []Property
}

func (edit AlterTable) apply(e *editor) error {
	return e.alterTable(edit.ID, func(table *Table) error {
		for _, property := range edit.Set {
			if err := table.Tune(property); err != nil {
				return err
			}
			if property.Name == StoragePolicyProperty {
				table.clearPartitionPolicies()
			}
		}
		return nil
	})
}

// alterTable has change work on a copy of a table, whose lists of columns, constraints, indexes and partitions are its own.
func (e *editor) alterTable(id ID, change func(*Table) error) error {
	was := e.Catalog.tables[id]
	if was == nil {
		return dropped("table")
	}
	table := *was
	table.Columns, table.Checks = slices.Clone(table.Columns), slices.Clone(table.Checks)
	table.Indexes, table.Partitions = slices.Clone(table.Indexes), slices.Clone(table.Partitions)
	if err := change(&table); err != nil {
		return err
	}
	if err := cmp.Or(was.checkRewriting(&table), e.keepMirroredShape(was, &table)); err != nil {
		return err
	}
	e.putTable(&table)
	return nil
}

// dropped is the error of an edit whose object has gone since it was bound.
func dropped(kind string) error {
	return sqlerr.New(sqlerr.UndefinedTable, "a %s that the statement names has been dropped", kind)
}

// TruncateTable gives a table new tablets, and with Restart puts the sequences that it owns back to their start.
type TruncateTable struct {
	ID      ID
	Restart bool
	// Partitions, unless nil, are the only ones to empty.
	Partitions []ID
	Disposal   Disposal
}

func (edit TruncateTable) apply(e *editor) error {
	if err := e.keepMirroredRows(edit.ID, "truncate"); err != nil {
		return err
	}
	var restarted []*Sequence
	if edit.Restart {
		restarted = e.Catalog.OwnedSequences(edit.ID)
	}
	for _, old := range restarted {
		sequence := *old
		e.restart(&sequence, sequence.Start)
		e.putSequence(&sequence)
	}
	was := e.Catalog.tables[edit.ID]
	return e.alterTable(edit.ID, func(table *Table) (err error) {
		emptied := table.Partitions
		if edit.Partitions == nil {
			table.Partitions = nil
			e.discardRows(was, restarted, edit.Disposal)
		} else if emptied, err = table.takePartitions(edit.Partitions); err != nil {
			return err
		} else {
			e.discardPartitions(was, emptied, edit.Disposal)
		}
		return e.addPartitions(table, table.Placed(emptied, e.takeIDs(TabletsIn(emptied))))
	})
}

// ReserveIDs sets Count ids aside for a later edit, which comes with its rows.
// The first is Diff.Added.NextID - Count.
type ReserveIDs struct{ Count int }

func (edit ReserveIDs) apply(e *editor) error {
	e.takeIDs(edit.Count)
	return nil
}
