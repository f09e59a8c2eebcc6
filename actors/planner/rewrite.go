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

// rewrite copies a table into new tablets while its writers wait. The tablets' ids are committed first, since files are written for them.
func (s *statement) rewrite(b *bind.Rewrite) {
	table, count := b.New, len(b.New.Tablets())
	s.beginTransaction()
	s.startCommit([]publisher.Step{{Edit: catalog.ReserveTablets{Count: count}}}, func(m publisher.Outcome) {
		if m.Edited == nil {
			s.abort(sqlerr.New(sqlerr.SerializationFailure, "the publisher restarted while relation %q was being rewritten", table.Name))
			return
		}
		next := catalog.TabletID(m.Edited.Diff.Added.NextID) - catalog.TabletID(count)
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
