package planner

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/stats"
)

// briefing is what one statement's optimizer has asked about tables. A job has it while binding, and else the actor.
type briefing struct {
	cache   *stats.Cache
	briefs  []*brief
	byTable map[*catalog.Table]*brief
	// postponed are the steps of planning that wait for figures.
	postponed []func() error
}

type brief struct {
	table *catalog.Table
	// figures is nil if the cache had none. columns are the positions asked about.
	figures *stats.Figures
	columns map[int]bool
	// lacking says that something asked was not known.
	lacking bool
}

// describe never waits. It notes what it lacks.
func (b *briefing) describe(table *catalog.Table) *stats.Table {
	one := b.byTable[table]
	if one == nil {
		one = &brief{table: table, figures: b.cache.Lookup(table), columns: map[int]bool{}}
		if b.byTable == nil {
			b.byTable = map[*catalog.Table]*brief{}
		}
		b.briefs, b.byTable[table] = append(b.briefs, one), one
	}
	if one.figures == nil {
		one.figures, one.lacking = &stats.Figures{}, true
	}
	return &stats.Table{Rows: float64(one.figures.Rows), Column: one.column}
}

func (b *brief) column(position int) stats.Column {
	if position >= len(b.table.Columns) {
		return stats.Unknown()
	}
	b.columns[position] = true
	column, isKnown := b.figures.Columns[position]
	if !isKnown {
		b.lacking = true
		return stats.Unknown()
	}
	return column
}

// postpone takes every step from the first that would lack a figure.
func (b *briefing) postpone(step func() error) bool {
	if !slices.ContainsFunc(b.briefs, func(one *brief) bool { return one.lacking }) {
		return false
	}
	b.postponed = append(b.postponed, step)
	return true
}

func (b *briefing) resume() error {
	for _, step := range b.postponed {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// bindInformed binds on the pool, and then calls next. If the optimizer lacks figures, it gets them before the plans are finished.
func (s *statement) bindInformed(env bind.Env, work func(bind.Env) error, next func()) {
	b := &briefing{cache: &s.env.Snapshots.Statistics}
	env.Statistics, env.Postpone, env.Stopped = b.describe, b.postpone, s.stopped.Load
	s.offload(func() error { return work(env) }, func() {
		if len(b.postponed) == 0 {
			next()
			return
		}
		lacking := slices.DeleteFunc(slices.Clone(b.briefs), func(one *brief) bool { return !one.lacking })
		s.measure(lacking, func() { s.offload(b.resume, next) })
	})
}

// measure gives each brief figures at the statement's snapshot, one table after another.
func (s *statement) measure(briefs []*brief, next func()) {
	if len(briefs) == 0 {
		s.request = nil
		next()
		return
	}
	one, id, commit := briefs[0], s.self.Unique(), s.snapshot.Commit
	columns, tablets := slices.Sorted(maps.Keys(one.columns)), one.table.Tablets()
	tally, isWhole := stats.Tally{Columns: make([]stats.ColumnTally, len(columns))}, true
	var awaited []catalog.TabletID
	send := func(ids []catalog.TabletID) {
		for _, asked := range ids {
			address := tablet.Address{Tablet: asked, Table: one.table}
			s.self.Send(s.env.Tablets, tablet.Measure{Address: address, ID: id, Snapshot: commit, Columns: columns, ReplyTo: s.self.PID()})
		}
	}
	admit := func() (admitted []catalog.TabletID) {
		n := min(len(tablets), maxAskedTablets-len(awaited))
		admitted, tablets, awaited = tablets[:n], tablets[n:], append(awaited, tablets[:n]...)
		return admitted
	}
	admit()
	s.ask(id, func() { send(awaited) }, func(answer host.Message) {
		m := answer.(tablet.Measured)
		at := slices.Index(awaited, m.Tablet)
		if at < 0 {
			return
		}
		awaited = slices.Delete(awaited, at, at+1)
		// A tablet that fails is left out. Its error shows if the query reads it.
		tally.Add(one.table, columns, &m.Tally)
		isWhole = isWhole && m.Err == nil
		if send(admit()); len(awaited) > 0 {
			return
		}
		if one.figures = tally.Figures(one.table, columns); isWhole {
			s.env.Snapshots.Statistics.Store(one.table, uint64(commit), one.figures)
		}
		s.measure(briefs[1:], next)
	})
}
