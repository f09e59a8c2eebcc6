package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

func (s *statement) insert(b *bind.Insert) {
	if b.OnConflict == nil && b.Returning == nil {
		s.load(loader.Order{Table: b.Table, Load: b.Load})
		s.feed(b.Plan, s.toLoader())
		return
	}
	s.willReturn(b.Returning)
	s.useCounters(b.Table, b.Generate)
	values, isValues := b.Plan.(*plan.Values)
	switch {
	case b.OnConflict == nil:
		s.insertRows(b)
	case isValues && values.Rows.Len > 0 && values.Rows.Len <= bind.MaxClaimedKeys:
		s.generate(b, values.Rows, func(rows *vector.Batch) {
			values.Rows = rows
			s.claimRows(b.Table, tablet.Exclusive, shareKeys(b.Table, rows.Project(b.Table.Key)), func() { s.insertRows(b) })
		})
	default:
		s.claimRows(b.Table, tablet.Exclusive, wholeTable(b.Table), func() { s.insertRows(b) })
	}
}

// insertRows carries out RETURNING, and ON CONFLICT on keys that are claimed.
func (s *statement) insertRows(b *bind.Insert) {
	c, inserter := s.newChanger(), change.NewInserter(b, s.account)
	resolve := func(rows *vector.Batch) {
		if b.OnConflict == nil || rows.Len == 0 {
			c.apply(func() (change.Effect, error) { return inserter.Apply(rows, nil, nil) })
			return
		}
		shares := shareKeys(b.Table, rows.Project(b.Table.Key))
		s.lookUp(shares, func(answers []rowset.Found) {
			c.apply(func() (change.Effect, error) {
				stored, found := align(b.Table, rows.Len, shares, answers)
				return inserter.Apply(rows, stored, found)
			})
		})
	}
	c.start = func(rows *vector.Batch) { s.generate(b, rows, resolve) }
	s.loadChanges(loader.Order{Table: b.Table, Load: bind.Load{MustBeNew: b.MustBeNew, Given: b.Given}})
	s.feed(b.Plan, c.sink())
}

// generate fills in the values that counters give, where the rows lack them.
func (s *statement) generate(b *bind.Insert, rows *vector.Batch, then func(*vector.Batch)) {
	if filled, err := s.env.Loads.Counters.Fill(b.Table, rows, b.Generate); err != nil {
		s.abort(err)
	} else {
		then(filled)
	}
}

// lookUp gets each share's stored rows from its tablet.
func (s *statement) lookUp(shares []keyShare, then func([]rowset.Found)) {
	id, answers := s.self.Unique(), make([]rowset.Found, len(shares))
	awaited := make(map[catalog.TabletID]int, len(shares))
	for i, share := range shares {
		awaited[share.Tablet] = i
	}
	send := func() {
		for _, share := range shares {
			if _, waits := awaited[share.Tablet]; waits {
				s.self.Send(s.env.Tablets, tablet.Lookup{Address: share.Address, ID: id, Keys: share.keys, ReplyTo: s.self.PID()})
			}
		}
	}
	s.ask(id, send, func(answer host.Message) {
		m := answer.(tablet.Found)
		if m.Err != nil {
			s.abort(m.Err)
			return
		}
		if i, waits := awaited[m.Tablet]; waits {
			answers[i] = m.Found
			delete(awaited, m.Tablet)
		}
		if len(awaited) == 0 {
			s.request = nil
			then(answers)
		}
	})
}

// align returns a row for each of the keys that were shared out: the stored one, or else NULLs.
func align(table *catalog.Table, keys int, shares []keyShare, answers []rowset.Found) (stored *vector.Batch, found []bool) {
	nulls := vector.NewBatch(table.StoredTypes())
	nulls.AppendValues(slices.Repeat([]types.Value{types.Null}, len(table.Columns))...)
	picks, found := make([]vector.Pick, keys), make([]bool, keys)
	for i, share := range shares {
		for k, row := range share.rows {
			if at := answers[i].At[k]; at >= 0 {
				picks[row], found[row] = vector.Pick{Source: int32(i + 1), Row: at}, true
			}
		}
	}
	stored = vector.NewBatch(nulls.Types())
	for c, column := range stored.Columns {
		sources := []*vector.Vector{nulls.Columns[c]}
		for _, answer := range answers {
			sources = append(sources, answer.Rows.Columns[c])
		}
		column.AppendPicks(sources, picks)
	}
	stored.Len = keys
	return stored, found
}
