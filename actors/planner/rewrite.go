package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
)

// fill loads a query's rows into the tablets of a table that only their commit creates.
func (s *statement) fill(b *bind.Fill) {
	create := b.Create
	_, count := create.Build(0)
	s.reserve(count, func(first catalog.ID) {
		create.Reserved = first
		table, _ := create.Build(first)
		s.startLoader(loader.Order{Table: table}, func(m loader.Loaded) {
			s.result.Rows = m.Tally.Loaded
			s.finish(append([]publisher.Step{{Edit: create}}, m.Steps...))
		})
		s.feed(b.Plan, s.toLoader())
	})
}

// rewrite copies a table into new tablets while its writers wait.
func (s *statement) rewrite(b *bind.Rewrite) {
	table := b.New
	s.reserve(len(table.Tablets()), func(first catalog.ID) {
		next := catalog.TabletID(first)
		table.Partitions = slices.Clone(table.Partitions)
		for i, partition := range table.Partitions {
			table.Partitions[i].FirstTablet, next = next, next+catalog.TabletID(partition.Buckets)
		}
		s.claimTable(b.Old, func() { s.copyInto(b, &table) })
	})
}

func (s *statement) copyInto(b *bind.Rewrite, table *catalog.Table) {
	s.startLoader(loader.Order{Table: table, Load: bind.Load{MustBeNew: true}}, func(m loader.Loaded) {
		steps := append(s.confirm(b.Old), publisher.Step{Edit: catalog.ReplaceTable{Table: table}})
		s.finish(append(steps, m.Steps...))
	})
	s.feed(b.Plan, s.toLoader())
}
