package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

// copyClaimed rewrites a table by an ordinary load into new tablets, while its writers wait.
func (b *builder) copyClaimed() {
	var err error
	if b.catalog, err = b.txn.catalogAt(b.snapshot); err != nil {
		b.abort(err)
		return
	}
	// The tablets' ids are new, so their plane needs no reservation.
	notices, renew := b.result.Notices, catalog.RenewTablets{Bound: b.bound.Table, Plane: b.takePlanes(1)}
	b.fixEdits(editSteps(append([]catalog.Edit{renew}, b.bound.Edits...)...), func(fixed []publisher.Step) {
		b.result.Notices = notices // The commit brings those of the edits.
		if edited, err := b.catalog.Apply([]catalog.Edit{fixed[0].Edit}); err != nil {
			b.abort(err)
		} else {
			b.copyInto(b.catalog.TableByID(b.bound.Table.ID), edited.Catalog.TableByID(b.bound.Table.ID), fixed)
		}
	})
}

func (b *builder) copyInto(old, next *catalog.Table, edits []publisher.Step) {
	checks := b.bound.Checks
	bound := checks.Mirrors[0]
	// The loader tests the rows, once they have their counters' values.
	loaded, index := *next, *bound.Index
	loaded.Checks, index.Checks = index.Checks, nil
	load := bind.Load{Generate: b.bound.Generate, MustBeNew: next.Model == catalog.Unique, Checks: bind.Checks{Broken: bound.Broken, Clock: checks.Clock}}
	bound.Index, bound.Broken = &index, nil

	c, columns := b.newChanger(), bound.Reads(old)
	if len(columns) == 0 {
		columns = []int{0} // A batch's rows are counted by its columns.
	}
	mirror := change.NewMirror(old, bind.Load{Checks: checks}, bound, nil)
	c.start = func(batch *vector.Batch) {
		b.progress.Rows += int64(batch.Len)
		b.show(activity.BuildRunning)
		c.apply(func() (effect change.Effect, err error) {
			effect.Rows, err = mirror.Apply(batch, columns)
			return effect, err
		})
	}
	// All tablets are read at once, and so are done at once.
	b.progress.Tablets = len(b.writtenTablets(old))
	b.startLoader(loader.Order{Table: &loaded, Load: load}, func(m loader.Loaded) {
		b.progress.Converted = b.progress.Tablets
		b.finish(slices.Concat(b.confirm(old), edits, m.Steps))
	})
	// Only where rows rank by sequence does a delete sign still do anything.
	b.feed(&plan.Scan{Table: old, Columns: columns, ShowDeleted: old.Sequence != 0}, c.sink())
}
