package planner

import (
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/bind"
)

// valueBytes is what a value takes in memory, unless it is text.
const valueBytes = 8

func (s *statement) copyFrom(b *bind.CopyFrom) {
	if b.Label != nil {
		if err := s.takeLabel(b); err != nil {
			s.abort(err)
			return
		}
	}
	loaded := func(m loader.Loaded) {
		if s.result.Rows = m.Rows; b.Label != nil {
			s.completeLabel(b, m.Steps)
		}
		s.finish(m.Steps)
	}
	s.admit(b.Table, func() {
		s.startLoader(loader.Order{Table: b.Table, Load: b.Load, Copy: b}, loaded)
		s.tellBegun(Begun{CopyInFields: len(b.Fields), CopyInBinary: b.Options.Kind == format.Binary, CopyInGrowth: max(weight(b.Table.Visible())/weight(b.Fields), 1)})
	})
}

func weight(columns []catalog.Column) (sizeBytes int) {
	for i := range columns {
		sizeBytes += valueBytes + len(columns[i].Default.SQL)
	}
	return sizeBytes
}
