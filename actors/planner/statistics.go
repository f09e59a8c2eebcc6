package planner

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/stats"
)

// briefing is what one statement's optimizer has asked about tables. A job has it while binding, and else the actor.
type briefing struct {
	cache *stats.Cache
	// loaded is true of the tables to which the transaction has written too much for the cache's figures to hold.
	loaded  map[catalog.ID]bool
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
		if one = (&brief{table: table, columns: map[int]bool{}}); !b.loaded[table.ID] {
			one.figures = b.cache.Lookup(table)
		}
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

// resume stops at a step that postpones one of its own, which comes before the rest.
func (b *briefing) resume() error {
	steps := b.postponed
	b.postponed = nil
	for i, step := range steps {
		if err := step(); err != nil || b.postponed != nil {
			b.postponed = append(b.postponed, steps[i+1:]...)
			return err
		}
	}
	return nil
}

// bindInformed binds on the pool, and then calls next. If the optimizer lacks figures, it gets them before the plans are finished.
func (s *statement) bindInformed(env bind.Env, work func(bind.Env) error, next func()) {
	b := &briefing{cache: &s.env.Snapshots.Statistics, loaded: s.txn.tables}
	env.Statistics, env.Postpone, env.Stopped = b.describe, b.postpone, s.stopped.Load
	var inform func()
	inform = func() {
		if len(b.postponed) == 0 {
			next()
			return
		}
		lacking := slices.DeleteFunc(slices.Clone(b.briefs), func(one *brief) bool { return !one.lacking })
		s.measure(lacking, func() { s.offload(b.resume, inform) })
	}
	s.offload(func() error { return work(env) }, inform)
}

// measure gives each brief figures at the statement's snapshot, one table after another.
func (s *statement) measure(briefs []*brief, next func()) {
	if len(briefs) == 0 {
		next()
		return
	}
	one, commit := briefs[0], s.snapshot.Commit
	columns, tablets, isLoaded := slices.Sorted(maps.Keys(one.columns)), s.withoutUnwritten(one.table.Tablets()), s.txn.tables[one.table.ID]
	tally, isShared := stats.Tally{Columns: make([]stats.ColumnTally, len(columns))}, !isLoaded && len(s.txn.edits) == 0 && !one.table.IsNarrowed()
	askEach(s, len(tablets), func(i int, id uint64) tabletRequest {
		m := tablet.Measure{Address: tablet.Address{Tablet: tablets[i], Table: one.table}, ID: id, Snapshot: commit, Columns: columns, ReplyTo: s.self.PID()}
		if isLoaded {
			m.Own = s.own(m.Tablet)
		}
		return tabletRequest{m.Tablet, m}
	}, func(_ int, m tablet.Measured) error {
		// A tablet that fails is left out. Its error shows if the query reads it.
		tally.Add(one.table, columns, &m.Tally)
		isShared = isShared && m.Err == nil
		return nil
	}, func() {
		if one.figures, one.lacking = tally.Figures(one.table, columns), false; isShared {
			s.env.Snapshots.Statistics.Store(one.table, uint64(commit), one.figures)
		}
		s.measure(briefs[1:], next)
	})
}
