package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// builder is a statement that gives a table rollups, or rewrites it.
type builder struct {
	*statement
	bound *bind.Build
	// writer is the Builder of its rollups, and ends with the statement.
	writer uint64
	// table has them hidden, once they have their planes.
	table *catalog.Table
	// isOnline is set once it may have committed them so.
	isOnline bool
	// hiddenAt is a commit from just after that, and retreats counts the claims that it has given up.
	hiddenAt meta.CommitNumber
	retreats int
	progress activity.Build
}

func (s *statement) build(bound *bind.Build) {
	b := &builder{statement: s, bound: bound, writer: s.env.Loads.Rowsets.NewWriter()}
	s.builder = b
	b.progress = activity.Build{ID: b.writer, Table: bound.Table.ID, Rollups: bound.Rollups, Started: s.self.Now()}
	b.show(activity.BuildWaiting)
	switch {
	case bound.ByCopy:
		s.claimTable(bound.Table, b.copyClaimed)
	case s.alone() && !bound.UnderClaim:
		b.hide()
	default:
		s.claimTable(bound.Table, func() { b.reservePlanes(b.convertClaimed) })
	}
}

func (b *builder) show(state activity.BuildState) {
	b.progress.State = state
	b.activity.ShowBuild(b.progress)
}

var errBuildStopped = sqlerr.New(sqlerr.QueryCanceled, "the statement lost its connection, or started again")

// conclude lists the statement's end. The janitor removes any rollup that it leaves hidden.
func (b *builder) conclude(err error) {
	if !b.progress.Ended.IsZero() {
		return
	}
	b.env.Loads.Rowsets.EndWriter(b.writer)
	if b.progress.Ended = b.self.Now(); err == nil || b.done {
		b.show(activity.BuildFinished)
		return
	}
	b.progress.Error = sqlerr.From(err).Message
	b.show(activity.BuildCancelled)
}

// adding returns the edits that add the rollups as hidden. They get ids and planes from the given ones on, unless those are 0.
func (b *builder) adding(now *catalog.Table, id catalog.ID, plane catalog.Plane) (edits []catalog.Edit) {
	if left := now.Building(); left != nil && !b.env.Loads.Rowsets.Writing(left.Builder) {
		edits = append(edits, catalog.AbandonRollups{Table: now.ID, Builder: left.Builder})
	}
	rollups := slices.Clone(b.bound.Rollups)
	for i := range rollups {
		if rollups[i].Builder = b.writer; id != 0 {
			rollups[i].ID, rollups[i].Plane = id+catalog.ID(i), plane+catalog.Plane(i)
		}
	}
	return append(edits, catalog.AddRollups{Table: now.ID, Bound: b.bound.Table, Rollups: rollups})
}

func (b *builder) revealing() []catalog.Edit {
	return append([]catalog.Edit{catalog.RevealRollups{Table: b.table.ID, Builder: b.writer}}, b.bound.Edits...)
}

func editSteps(edits ...catalog.Edit) (steps []publisher.Step) {
	for _, edit := range edits {
		steps = append(steps, publisher.Step{Edit: edit})
	}
	return steps
}

// conversion returns that of some tablets into the new indexes, which are the table's last.
func (b *builder) conversion(tablets []catalog.TabletID) conversion {
	checks := b.bound.Checks
	checks.Mirrors = slices.Clone(checks.Mirrors)
	for i, index := range b.table.IndexTables()[len(b.table.Rollups)-len(checks.Mirrors):] {
		checks.Mirrors[i].Index = index
	}
	b.progress.Rollups = b.table.Rollups[len(b.table.Rollups)-len(checks.Mirrors):]
	b.progress.Tablets += len(tablets)
	b.show(activity.BuildRunning)
	return conversion{table: b.table, tablets: tablets, load: bind.Load{Checks: checks}, advanced: func(rows, tablets int) {
		b.progress.Rows, b.progress.Converted = b.progress.Rows+int64(rows), b.progress.Converted+tablets
		b.show(activity.BuildRunning)
	}}
}

// writtenTablets returns those of a table that may have rows in the statement's snapshot or its transaction.
func (s *statement) writtenTablets(table *catalog.Table) []catalog.TabletID {
	tablets := slices.DeleteFunc(s.env.Written(), func(id catalog.TabletID) bool { return !table.Holds(id) })
	for id := range s.txn.written {
		if table.Holds(id) {
			tablets = append(tablets, id)
		}
	}
	slices.Sort(tablets)
	return slices.Compact(tablets)
}

// takePlanes returns the first of some that neither the table nor the transaction has had.
func (b *builder) takePlanes(count int) catalog.Plane {
	last := max(b.bound.Table.LastPlane, b.txn.lastPlane)
	if committed := b.snapshot.Catalog.TableByID(b.bound.Table.ID); committed != nil {
		last = max(last, committed.LastPlane)
	}
	b.txn.lastPlane = last + catalog.Plane(count)
	return last + 1
}

// reservePlanes commits them apart from the transaction. Tablets remember their table, so one that was rolled back must not recur.
func (b *builder) reservePlanes(then func(first catalog.Plane)) {
	first := b.takePlanes(len(b.bound.Rollups))
	b.commitApart(catalog.ReservePlanes{Table: b.bound.Table.ID, After: first - 1, Last: b.txn.lastPlane}, func(publisher.Outcome) { then(first) })
}

// convertClaimed makes the build one step of its transaction, while the table's writers wait.
func (b *builder) convertClaimed(plane catalog.Plane) {
	b.reserve(len(b.bound.Rollups), func(id catalog.ID) {
		edits, err := b.tryAdding(id, plane)
		if err != nil {
			b.abort(err)
			return
		}
		c := b.conversion(b.writtenTablets(b.table))
		c.load.MustBeNew = b.table.Model == catalog.Unique
		b.verifyUnwritten(b.table, c.tablets, func() {
			b.convert(c, func(rows []publisher.Step) {
				b.finish(slices.Concat(b.confirm(b.table), editSteps(edits...), editSteps(b.revealing()...), rows))
			})
		})
	})
}

// tryAdding sets the table as the edits of adding leave it.
func (b *builder) tryAdding(id catalog.ID, plane catalog.Plane) ([]catalog.Edit, error) {
	now, err := b.txn.catalogAt(b.snapshot)
	if err != nil {
		return nil, err
	}
	edits := b.adding(cmp.Or(now.TableByID(b.bound.Table.ID), b.bound.Table), id, plane)
	tried, err := now.Apply(edits)
	if err == nil {
		b.table = tried.Catalog.TableByID(b.bound.Table.ID)
	}
	return edits, err
}

// cancelPoll is how often CANCEL ALTER TABLE looks whether the build has ended, which takes about one sync.
const cancelPoll = 5 * time.Millisecond

func (s *statement) cancelBuild(b *bind.CancelBuild) {
	s.listBuilds(0, func(builds []activity.Build) {
		if id, err := b.Pick(builds); err != nil {
			s.abort(err)
		} else {
			s.stopBuild(id, b.Table)
		}
	})
}

func (s *statement) stopBuild(id uint64, table *catalog.Table) {
	s.listBuilds(id, func(builds []activity.Build) {
		switch at := slices.IndexFunc(builds, func(build activity.Build) bool { return build.ID == id }); {
		case at < 0:
			s.abort(sqlerr.New(sqlerr.ObjectNotInState, "the change of table %q is no longer listed, and may have finished", table.Name).
				WithHint("Its node may be absent: see sys.nodes."))
		case builds[at].State == activity.BuildFinished:
			s.abort(sqlerr.New(sqlerr.ObjectNotInState, "the change of table %q has finished already", table.Name))
		case builds[at].Ended.IsZero():
			s.pause(cancelPoll, func() { s.stopBuild(id, table) })
		default:
			s.end(Ended{})
		}
	})
}
