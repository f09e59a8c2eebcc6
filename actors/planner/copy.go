package planner

import (
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
)

// valueBytes is what a value takes in memory, unless it is text.
const valueBytes = 8

func (s *statement) copyFrom(b *bind.CopyFrom) {
	begin := func() {
		s.loading, s.claims = s.claims, nil
		s.load(loader.Order{Table: b.Table, Load: b.Load, Copy: b})
		s.tellBegun(Begun{CopyInFields: len(b.Fields), CopyInBinary: b.Options.Binary, CopyInGrowth: max(weight(b.Table.Visible())/weight(b.Fields), 1)})
	}
	// Only a Duplicate table is ever rewritten, and a rewrite claims the first tablet first.
	if b.Table.Model == catalog.Duplicate {
		first := tablet.Address{Tablet: b.Table.Partitions[0].FirstTablet, Table: b.Table}
		s.claimRows(b.Table, tablet.Loading, []keyShare{{Address: first}}, begin)
	} else {
		begin()
	}
}

func weight(columns []catalog.Column) (sizeBytes int) {
	for i := range columns {
		sizeBytes += valueBytes + len(columns[i].Default.SQL)
	}
	return sizeBytes
}
