package planner

import (
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/stats"
)

// measureSizes asks the tablets of the tables whose sizes the statement shows.
func (s *statement) measureSizes(next func()) {
	if !s.sizes.AreWanted() {
		next()
		return
	}
	var tablets []tablet.Address
	measured := make(map[catalog.ID]stats.Size, len(s.sizes.Wanted))
	for _, table := range catalog.WithIndexes(s.sizes.Wanted...) {
		measured[table.Root()] = stats.Size{}
		for _, id := range s.withoutUnwritten(table.Tablets()) {
			tablets = append(tablets, tablet.Address{Tablet: id, Table: table})
		}
	}
	askEach(s, len(tablets), func(i int, id uint64) tabletRequest {
		m := tablet.Measure{Address: tablets[i], ID: id, Snapshot: s.snapshot.Commit, Own: s.own(tablets[i].Tablet), ReplyTo: s.self.PID()}
		return tabletRequest{m.Tablet, m}
	}, func(i int, m tablet.Measured) error {
		table := tablets[i].Table
		size := measured[table.Root()]
		if size.Bytes += m.Tally.Bytes; table.Base == 0 {
			size.Rows += m.Tally.LiveRows
			size.DeadRows += max(m.Tally.StoredRows-m.Tally.LiveRows, 0)
		}
		measured[table.Root()] = size
		return m.Err
	}, func() {
		s.sizes.Measured = measured
		next()
	})
}
