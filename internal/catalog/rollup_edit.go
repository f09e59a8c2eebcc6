package catalog

import (
	"reflect"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// MaxRollups bounds how many times over a write is stored.
	MaxRollups = 64
	// maxPlane keeps a tablet's id within a bigint.
	maxPlane Plane = 1<<(63-placeBits) - 1
)

// BeingBuilt refuses a change of a table that has a hidden rollup. It is nil for any other.
func (t *Table) BeingBuilt() error {
	if t.Building() == nil {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectInUse, "table %q is being altered by another statement", t.Name).
		WithHint("SHOW ALTER TABLE has its progress, and CANCEL ALTER TABLE stops it.")
}

// AddRollups adds rollups that have no rows: visible ones to an empty table, or hidden
// ones that RevealRollups will follow. Those without an id or a plane get one.
type AddRollups struct {
	Table ID
	// Bound, unless nil, is the table that they were made for.
	Bound   *Table
	Rollups []Rollup
}

func (edit AddRollups) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		if err := table.BeingBuilt(); err != nil {
			return err
		}
		for _, r := range edit.Rollups {
			if r.ID == 0 {
				r.ID = e.takeIDs(1)
			}
			if r.Plane == 0 {
				r.Plane = table.LastPlane + 1
			}
			if edit.Bound != nil && !sameRows(edit.Bound, table) || r.Plane <= table.NewestPlane() {
				return table.alteredMeanwhile()
			}
			if err := table.admitRollup(&r); err != nil {
				return err
			}
			table.Rollups, table.LastPlane = append(slices.Clip(table.Rollups), r.shaped(table)), max(table.LastPlane, r.Plane)
		}
		return nil
	})
}

// sameRows reports whether two versions of a table agree in all that a rewrite carries over.
func sameRows(a, b *Table) bool {
	same := func(a, b Column) bool { return reflect.DeepEqual(a, b) }
	sameCheck := func(a, b Check) bool { return a.ID == b.ID && a.NotValid == b.NotValid }
	return a.Plane == b.Plane && a.Tightened == b.Tightened && len(a.Indexes) == len(b.Indexes) && a.parserSignature() == b.parserSignature() &&
		slices.Equal(a.Key, b.Key) && slices.EqualFunc(a.Columns, b.Columns, same) && slices.EqualFunc(a.Checks, b.Checks, sameCheck)
}

// checkRewriting refuses a change that a rewrite which is under way would undo, or would not have checked.
func (t *Table) checkRewriting(next *Table) error {
	if r := t.Building(); r == nil || r.Purpose != ForRewrite || next.Building() == nil || sameRows(t, next) {
		return nil
	}
	return t.BeingBuilt()
}

func (t *Table) alteredMeanwhile() error {
	return sqlerr.New(sqlerr.SerializationFailure, "relation %q was altered by another transaction", t.Name).WithHint("Run the statement again.")
}

func (t *Table) admitRollup(r *Rollup) error {
	switch {
	case r.Plane > maxPlane:
		return t.outOfPlanes()
	case r.Purpose == ForRewrite:
		return t.admitRewrite(r)
	case len(t.Rollups) >= MaxRollups:
		return TooManyRollups()
	case r.Purpose == ForView && t.checkRollupName(r.Name) != nil:
		return Duplicated(r.Name)
	default:
		return t.checkRollupName(r.Name)
	}
}

func (t *Table) outOfPlanes() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "table %q has had %d rollups and rewrites, and can have no more", t.Name, maxPlane)
}

// TooManyRollups is the error of passing MaxRollups.
func TooManyRollups() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a table can have at most %d rollups and synchronous views", MaxRollups)
}

// admitRewrite sees that the other rollups will still be what the rewritten rows give.
func (t *Table) admitRewrite(next *Rollup) error {
	for _, r := range t.Rollups {
		if len(next.Key) != len(t.Key) && t.Model != Duplicate {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot change the key of table %q because %s %q depends on it", t.Name, r.Purpose, r.Name).
				WithHint("Drop the %s first.", r.Purpose)
		}
		for _, old := range t.Columns {
			at := slices.IndexFunc(next.Columns, func(c Column) bool { return c.ID == old.ID })
			isKept := at >= 0 && next.Columns[at].Type == old.Type && (at >= len(next.Sources) || next.Sources[at].SoleColumn() == old.ID)
			if !isKept && (r.Needs(old.ID) || old.ID == t.Sequence) {
				return sqlerr.New(sqlerr.DependentObjectsExist, "cannot alter column %q of table %q because %s %q depends on it", old.Name, t.Name, r.Purpose, r.Name).
					WithHint("Drop the %s first.", r.Purpose)
			}
		}
	}
	return nil
}

func (t *Table) checkRollupName(name string) error {
	if name == t.Name || t.findRollup(func(r *Rollup) bool { return r.Name == name }) != nil {
		return sqlerr.New(sqlerr.DuplicateObject, "rollup %q of table %q already exists", name, t.Name)
	}
	return nil
}

// ReservePlanes sets the planes after one aside, for rollups that a transaction may yet roll back. A table that it has created needs none.
type ReservePlanes struct {
	Table       ID
	After, Last Plane
}

func (edit ReservePlanes) apply(e *editor) error {
	if e.Catalog.tables[edit.Table] == nil {
		return nil
	}
	return e.alterTable(edit.Table, func(table *Table) error {
		if table.LastPlane > edit.After {
			return table.alteredMeanwhile()
		}
		table.LastPlane = edit.Last
		return nil
	})
}

// RevealRollups makes a builder's rollups visible, now that they have all the rows. A rewrite's tablets become the base's,
// and the edits that follow in the commit must give the table its columns and its key.
type RevealRollups struct {
	Table   ID
	Builder uint64
}

func (edit RevealRollups) apply(e *editor) error {
	was := e.Catalog.tables[edit.Table]
	return e.alterTable(edit.Table, func(table *Table) error {
		if r := table.Building(); r == nil || r.Builder != edit.Builder {
			return table.alteredMeanwhile()
		}
		table.Rollups = nil
		for _, r := range was.Rollups {
			if r.Builder = 0; r.Purpose != ForRewrite {
				table.Rollups = append(table.Rollups, r)
				continue
			}
			e.dropPlane(was, was.Plane)
			table.Plane, table.Partitions = r.Plane, inPlane(was.Partitions, r.Plane)
			table.Version += 2 // Past that of the Index, which its tablets have known so far.
		}
		return nil
	})
}

// AbandonRollups removes a builder's hidden rollups, if they are still there.
type AbandonRollups struct {
	Table   ID
	Builder uint64
}

func (edit AbandonRollups) apply(e *editor) error {
	if table := e.Catalog.tables[edit.Table]; table == nil || table.Building() == nil {
		return nil
	}
	return e.dropRollups(edit.Table, func(r *Rollup) bool { return r.Builder == edit.Builder })
}

// DropRollup removes a rollup and frees its rows.
type DropRollup struct{ Table, Rollup ID }

func (edit DropRollup) apply(e *editor) error {
	if table := e.Catalog.tables[edit.Table]; table != nil && table.RollupByID(edit.Rollup) == nil {
		return table.alteredMeanwhile()
	}
	return e.dropRollups(edit.Table, func(r *Rollup) bool { return r.ID == edit.Rollup })
}

func (e *editor) dropRollups(id ID, matches func(*Rollup) bool) error {
	return e.alterTable(id, func(table *Table) error {
		table.Rollups = slices.DeleteFunc(slices.Clone(table.Rollups), func(r Rollup) bool {
			if matches(&r) {
				e.dropPlane(table, r.Plane)
			}
			return matches(&r)
		})
		return nil
	})
}

func (e *editor) dropPlane(table *Table, plane Plane) {
	e.Diff.DroppedTablets = append(e.Diff.DroppedTablets, inPlane(slices.Concat(table.Partitions, table.Temporary), plane)...)
}

// RenameRollup gives a rollup another name.
type RenameRollup struct {
	Table, Rollup ID
	Name          string
}

func (edit RenameRollup) apply(e *editor) error {
	return e.alterTable(edit.Table, func(table *Table) error {
		if table.RollupByID(edit.Rollup) == nil {
			return table.alteredMeanwhile()
		}
		if err := table.checkRollupName(edit.Name); err != nil {
			return err
		}
		table.Rollups = slices.Clone(table.Rollups)
		table.RollupByID(edit.Rollup).Name = edit.Name
		return nil
	})
}
