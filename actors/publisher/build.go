package publisher

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Phase is a step of the online build of a table's hidden indexes.
type Phase uint8

const (
	// Open has the publisher keep the writes to them, which it has discarded so far. Snapshots.Opened then has the snapshot to convert.
	Open Phase = iota
	// Fill brings that snapshot's rows, as older than all that have been kept since.
	Fill
	// Mend replaces all the rows of stale tablets, under a claim on the base's.
	Mend
	// Reveal is refused with a Stale unless the indexes equal the base.
	Reveal
)

// BuildStep makes a commit one of a build's.
type BuildStep struct {
	Phase   Phase
	Table   *catalog.Table
	Builder uint64
}

// Stale lists the base's tablets that have had a write which the hidden indexes could not follow.
type Stale []catalog.TabletID

func (Stale) Error() string { return "the hidden indexes lack some writes" }

// build is what the publisher knows of one that is open. It is lost in a restart, which fails the build.
type build struct {
	filled bool
	// stale goes by the base's tablet. The indexes' writes there are discarded.
	stale map[catalog.TabletID]bool
}

// checkBuild also takes out the steps for partitions that have gone.
func (p *publisher) checkBuild(t *txn) error {
	step := t.Build
	if step == nil {
		return nil
	}
	table, b := p.catalog.TableByID(step.Table.ID), p.builds[step.Builder]
	switch {
	case table == nil:
		return errDropped(step.Table)
	case table.Building() == nil || table.Building().Builder != step.Builder || b == nil && step.Phase != Open:
		return sqlerr.New(sqlerr.SerializationFailure, "the publisher restarted while relation %q was being altered", table.Name)
	case step.Phase == Reveal:
		maps.DeleteFunc(b.stale, func(id catalog.TabletID, _ bool) bool { return !table.Holds(id) })
		if len(b.stale) > 0 {
			return Stale(slices.Sorted(maps.Keys(b.stale)))
		}
	default:
		t.Steps = slices.DeleteFunc(slices.Clone(t.Steps), func(s Step) bool { return !table.Holds(s.Tablet.InPlane(table.Plane)) })
	}
	return nil
}

// keeps reports whether a write to a table that has or had rollups is to be published, and notes what it leaves stale.
// A transaction may yet fail, but a needless note only costs a conversion.
func (p *publisher) keeps(t *txn, table *catalog.Table, step Step) bool {
	target, hidden := table.InPlane(step.Tablet.Plane()), table.Building()
	if target == nil || hidden == nil {
		return target != nil
	}
	b, base := p.builds[hidden.Builder], step.Tablet.InPlane(table.Plane)
	switch {
	case !target.IsHidden():
		if b != nil && target == table && step.changesRows() && step.Through < hidden.Plane {
			b.stale[base] = true
		}
		return true
	case b == nil:
		return false
	case t.Build != nil && t.Build.Phase == Mend:
		return true
	case !b.filled && (step.Given != nil || step.MarksAll):
		// These act on the rows that the tablet has, and it has few of them yet.
		b.stale[base] = true
	}
	return !b.stale[base]
}

// advanceBuild follows the commit of a build's step.
func (p *publisher) advanceBuild(t *txn) {
	if t.Build == nil {
		return
	}
	b := p.builds[t.Build.Builder]
	switch {
	case t.Build.Phase == Open:
		p.builds[t.Build.Builder] = &build{stale: map[catalog.TabletID]bool{}}
	case b == nil: // Its builder has ended.
	case t.Build.Phase == Fill:
		b.filled = true
	case t.Build.Phase == Mend:
		for _, step := range t.Steps {
			delete(b.stale, step.Tablet)
		}
	}
}

// forgetBuilds drops those whose builders have ended.
func (p *publisher) forgetBuilds() {
	maps.DeleteFunc(p.builds, func(builder uint64, _ *build) bool { return !p.env.Rowsets.Writing(builder) })
}
