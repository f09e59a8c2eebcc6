package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
)

// overwrite loads rows into new tablets, which one commit puts in place of the old ones.
// The writers of those wait meanwhile, and then write to the new ones or fail.
func (s *statement) overwrite(b *bind.Overwrite) {
	old := b.Table
	s.reserve(old.TabletCount(), func(first catalog.ID) {
		next := old.WithPartitions(old.Placed(old.Partitions, first))
		s.claimOverwritten(old, func() {
			s.startLoader(loader.Order{Table: next, Load: b.Load}, func(m loader.Loaded) {
				s.result.Rows = m.Tally.Loaded
				s.finish(append(s.replacement(b, next, m.Steps), m.Steps...))
			})
			s.feed(b.Plan, s.toLoader())
		})
	})
}

// claimOverwritten keeps writers out of the partitions that a statement names, or else out of the table and any that it may gain.
func (s *statement) claimOverwritten(table *catalog.Table, then func()) {
	if table.Partitioning == nil || table.IsNarrowed() {
		s.claimRows(table, tablet.Rewriting, wholeTable(table), then)
		return
	}
	s.claimRows(table, tablet.Rewriting, append([]keyShare{{Address: gateOf(table)}}, wholeTable(table)...), s.ifSamePartitions(table, then))
}

// replacement returns the steps that come before an overwrite's writes to the tablets of next.
func (s *statement) replacement(b *bind.Overwrite, next *catalog.Table, writes []publisher.Step) []publisher.Step {
	isWritten := map[*catalog.Partition]bool{}
	for _, write := range writes {
		isWritten[next.PartitionOf(write.Tablet)] = true
	}
	replace := catalog.ReplacePartitions{Table: next.ID, Disposal: catalog.Disposal{Force: true}}
	var replaced []catalog.Partition
	for i, old := range b.Table.Partitions {
		if p := &next.Partitions[i]; isWritten[p] || !b.OnlyWritten {
			replaced, replace.Old, replace.New = append(replaced, old), append(replace.Old, old.ID), append(replace.New, *p)
		}
	}
	steps := s.confirm(b.Table.WithPartitions(replaced))
	for _, edit := range slices.Concat(b.Before, []catalog.Edit{replace}, b.After) {
		steps = append(steps, publisher.Step{Edit: edit})
	}
	return steps
}
