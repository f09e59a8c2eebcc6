package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
)

// reserve commits ids ahead of the table that will have them, since files are written for its tablets.
func (s *statement) reserve(count int, then func(first catalog.ID)) {
	s.beginTransaction()
	s.startCommit([]publisher.Step{{Edit: catalog.ReserveIDs{Count: count}}}, func(m publisher.Outcome) {
		switch {
		case s.interruption != nil:
			s.abort(s.interruption)
		case m.Edited == nil:
			s.abort(sqlerr.New(sqlerr.SerializationFailure, "the publisher restarted while the statement ran"))
		default:
			then(m.Edited.Diff.Added.NextID - catalog.ID(count))
		}
	})
}

// fill loads a query's rows into the tablets of a table that only their commit creates.
func (s *statement) fill(b *bind.Fill) {
	create := b.Create
	_, count := create.Build(0)
	s.reserve(count, func(first catalog.ID) {
		create.Reserved = first
		table, _ := create.Build(first)
		s.startLoader(loader.Order{Table: table}, func(m loader.Loaded) {
			s.result.Rows = m.Rows
			s.startCommit(append([]publisher.Step{{Edit: create}}, m.Steps...), s.committed)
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
		s.claimRows(b.Old, tablet.Rewriting, wholeTable(b.Old), func() { s.copyInto(b, &table) })
	})
}

func (s *statement) copyInto(b *bind.Rewrite, table *catalog.Table) {
	s.startLoader(loader.Order{Table: table, Load: bind.Load{MustBeNew: true}}, func(m loader.Loaded) {
		// An empty write has each old tablet confirm that the claim has kept all others out.
		steps := append(stepsFor(b.Old, rowset.Write{}), publisher.Step{Edit: catalog.ReplaceTable{Table: table}})
		s.startCommit(append(steps, m.Steps...), s.committed)
	})
	s.feed(b.Plan, s.toLoader())
}
