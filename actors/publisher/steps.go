package publisher

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// CheckSteps applies a transaction's edits to a catalog, and returns nil if there are none. It sees that each write is
// to a tablet of its table as the edits before it leave that, and was tested against all its constraints.
func CheckSteps(c *catalog.Catalog, steps []Step) (*catalog.Edited, error) {
	edited, _, err := siftSteps(c, steps, func(*catalog.Table, Step) bool { return true })
	return edited, err
}

// siftSteps is CheckSteps, and also returns the steps without the writes that keeps refuses. It asks only about tables that have or had rollups.
func siftSteps(c *catalog.Catalog, steps []Step, keeps func(*catalog.Table, Step) bool) (*catalog.Edited, []Step, error) {
	var edits []catalog.Edit
	var refused []int
	applied, current := 0, c
	for i, step := range steps {
		if step.Edit != nil {
			edits = append(edits, step.Edit)
			continue
		}
		if applied < len(edits) {
			edited, err := current.Apply(edits[applied:])
			if err != nil {
				return nil, nil, err
			}
			applied, current = len(edits), edited.Catalog
		}
		if err := checkWrite(current, step); err != nil {
			return nil, nil, err
		}
		if table := current.TableByID(step.Table.Root()); table.LastPlane > 0 && !keeps(table, step) {
			refused = append(refused, i)
		}
	}
	if steps = without(steps, refused); len(edits) == 0 {
		return nil, steps, nil
	}
	edited, err := c.Apply(edits) // All at once, for one diff.
	return &edited, steps, err
}

// without leaves out the steps at some positions, which ascend. It does not change the list, which its sender still has.
func without(steps []Step, positions []int) (kept []Step) {
	if positions == nil {
		return steps
	}
	from := 0
	for _, at := range positions {
		kept, from = append(kept, steps[from:at]...), at+1
	}
	return append(kept, steps[from:]...)
}

func checkWrite(c *catalog.Catalog, step Step) error {
	if err := checkLayout(c, step.Address); err != nil || step.Table.Base != 0 {
		return err // The base's write answers for an index's.
	}
	table := c.TableByID(step.Table.ID)
	if err := checkPlanes(table, step); err != nil {
		return err
	}
	// A write to a base that a rewrite has replaced was tested for that rewrite too.
	if tested := cmp.Or(step.Table.InPlane(table.Plane), step.Table); table.Tightened != tested.Tightened {
		if s, _ := c.MirrorOf(table.ID); s != nil && step.changesRows() {
			return errAdopted(table, s)
		} else if len(step.Segments) > 0 {
			return errTightened(table)
		}
	}
	if len(step.Segments) > 0 && table.HasNarrowedDefault(step.Table) && table.DefaultPartition().Holds(step.Tablet.InPlane(table.Plane)) {
		return sqlerr.New(sqlerr.SerializationFailure, "relation %q gained a partition while the transaction ran", table.Name).WithHint("Run the transaction again.")
	}
	return checkPredicate(c, step)
}

// checkPlanes sees that a write to the base, or to one that a rewrite has since replaced, has reached every visible index.
func checkPlanes(table *catalog.Table, step Step) error {
	// A claim on the old base has kept no one out of the new.
	if step.Tablet.Plane() != table.Plane && (step.Through < table.Plane || step.Held != 0) {
		return errRewritten(table)
	}
	if step.changesRows() && slices.ContainsFunc(table.Rollups, func(r catalog.Rollup) bool { return !r.IsHidden() && r.Plane > step.Through }) {
		return sqlerr.New(sqlerr.SerializationFailure, "relation %q gained a rollup while the transaction ran", table.Name).
			WithHint("Run the transaction again.")
	}
	return nil
}

func checkLayout(c *catalog.Catalog, address tablet.Address) error {
	switch table := c.TableByID(address.Table.Root()); {
	case table == nil:
		return errDropped(address.Table)
	case !table.Holds(address.Tablet.InPlane(table.Plane)):
		return errRewritten(table)
	}
	return nil
}

func errTightened(table *catalog.Table) error {
	return sqlerr.New(sqlerr.SerializationFailure, "relation %q gained a constraint while the statement ran", table.Name).WithHint("Run the statement again.")
}

// errAdopted is for deletes too, which no constraint would refuse.
func errAdopted(table *catalog.Table, s *catalog.Subscription) error {
	return sqlerr.New(sqlerr.SerializationFailure, "relation %q became a mirror of subscription %q, or gained a constraint, while the transaction ran", table.Name, s.Name).
		WithHint("Run the transaction again.")
}

func errDropped(table *catalog.Table) error {
	return sqlerr.New(sqlerr.UndefinedTable, "relation %q was dropped by another transaction", table.Name)
}

func errRewritten(table *catalog.Table) error {
	return sqlerr.New(sqlerr.SerializationFailure, "relation %q was rewritten by another transaction", table.Name).WithHint("Run the transaction again.")
}
