package catalog

import (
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
	current := e.Catalog.tables[edit.ID]
	if current == nil {
		return sqlerr.New(sqlerr.UndefinedTable, "the table to alter has been dropped")
	}
	table := *current
	for _, property := range edit.Set {
		if err := table.Tune(property); err != nil {
			return err
		}
	}
	e.putTable(&table)
	return nil
}

// ReserveIDs sets Count ids aside for a later ReplaceTable or CreateTable, which comes with its rows.
// The first is Diff.Added.NextID - Count.
type ReserveIDs struct{ Count int }

func (edit ReserveIDs) apply(e *editor) error {
	e.takeIDs(edit.Count)
	return nil
}

// ReplaceTable puts a table's next version, which has tablets of its own, in its place.
type ReplaceTable struct{ Table *Table }

func (edit ReplaceTable) apply(e *editor) error {
	next := new(*edit.Table)
	current := e.Catalog.tables[next.ID]
	switch {
	case current == nil:
		return sqlerr.New(sqlerr.UndefinedTable, "relation %q has been dropped", next.Name)
	case current.Version+1 != next.Version || !slices.Equal(current.Tunings(), next.Tunings()):
		return sqlerr.New(sqlerr.SerializationFailure, "relation %q was altered while it was being rewritten", next.Name).
			WithHint("Run the statement again.")
	}
	e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, current.Partitions...)
	next.Indexes = current.Indexes
	e.putTable(next)
	return nil
}
