package planner

import (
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
			steps := []publisher.Step{{Edit: create}}
			if made := s.loader.routes.unlisted; made != nil {
				steps = append(steps, publisher.Step{Edit: catalog.AddPartitions{Table: table.ID, Partitions: made}})
			}
			s.finish(append(steps, m.Steps...))
		})
		s.feed(b.Plan, s.toLoader())
	})
}
