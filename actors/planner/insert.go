package planner

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

func (s *statement) insert(b *bind.Insert) {
	if s.willReturn(b.Returning); s.mayReplace(b) {
		plain := *b
		b, plain.OnConflict, s.replaces = &plain, nil, true
	}
	start := func() {
		if isPlain(b) {
			s.insertPlain(b)
		} else {
			s.insertRows(b)
		}
	}
	switch {
	case s.alone() && b.OnConflict == nil && b.Table.Partitioning == nil:
		start()
	case s.alone() && b.OnConflict == nil:
		s.admit(b.Table, start)
	case isListed(b.Plan):
		s.collect(b.Plan, func(rows *vector.Batch) {
			s.generate(b, rows, func(rows *vector.Batch) { s.placeListed(b, rows) })
		})
	case b.OnConflict == nil, b.Table.Partitioning != nil:
		s.admit(b.Table, start)
	default:
		s.claimRows(b.Table, tablet.Exclusive, wholeTable(b.Table), start)
	}
}

// mayReplace reports whether an ON CONFLICT comes to the same as a Unique table's own upsert, which claims and reads nothing.
// In a longer transaction it must hold its keys, and a key that comes twice is an error.
func (s *statement) mayReplace(b *bind.Insert) bool {
	values, isValues := b.Plan.(*plan.Values)
	if b.OnConflict == nil || !b.OnConflict.Replaces || b.Returning != nil || len(b.Generate) > 0 || len(b.Table.Rollups) > 0 ||
		!isValues || !isListed(values) || !s.alone() || s.reruns > 0 || s.rerun == nil {
		return false
	} else if values.Rows.Len == 1 {
		return true
	}
	keys := rowset.EncodeKeys(values.Rows, b.Table.Key)
	slices.Sort(keys)
	return len(slices.Compact(keys)) == values.Rows.Len
}

// isPlain reports whether an insert's rows go to the loader as they are.
func isPlain(b *bind.Insert) bool { return b.OnConflict == nil && b.Returning == nil }

func (s *statement) insertPlain(b *bind.Insert) {
	if rows := s.fewRows(b.Plan); rows != nil {
		s.result.Rows = int64(rows.Len)
		s.generate(b, rows, func(rows *vector.Batch) {
			s.loadRows(loader.Order{Table: b.Table, Load: generated(b.Load)}, rows, s.finish)
		})
		return
	}
	s.startLoader(loader.Order{Table: b.Table, Load: b.Load}, func(m loader.Loaded) {
		s.result.Rows = m.Tally.Loaded
		s.finish(m.Steps)
	})
	s.feed(b.Plan, s.toLoader())
}

// isListed reports whether a plan reads no table, and yields few enough rows to claim one by one.
func isListed(root plan.Node) bool {
	rows, pending := 0, []plan.Node{root}
	for ; len(pending) > 0 && rows <= bind.MaxClaimedKeys; pending = pending[1:] {
		switch n := pending[0].(type) {
		case *plan.Values:
			rows += n.Rows.Len
		case *plan.Project, *plan.Union, *plan.Sort:
			pending = append(pending, plan.Inputs(n)...)
		default:
			return false
		}
	}
	return rows > 0 && rows <= bind.MaxClaimedKeys
}

// placeListed sees that a few rows have partitions, in which their keys can be claimed.
func (s *statement) placeListed(b *bind.Insert, rows *vector.Batch) {
	if b.Table.Partitioning == nil {
		s.insertListed(b, rows)
		return
	}
	s.admit(b.Table, func() {
		g, placed := &growingTable{table: b.Table}, *b
		s.provideFor(g, rows, func() {
			placed.Table = g.table
			s.insertListed(&placed, rows)
		})
	})
}

// insertListed adds a few rows to the transaction's batch. It claims their keys if it depends on what those hold.
func (s *statement) insertListed(b *bind.Insert, rows *vector.Batch) {
	var shares []keyShare
	if b.OnConflict != nil || b.MustBeNew {
		shares = shareKeys(b.Table, rows.Project(b.Table.Key))
	}
	add := func(answers []rowset.Found) {
		if isPlain(b) {
			s.result.Rows = int64(rows.Len)
			s.addToBatch(b, shares, rows)
			return
		}
		s.resolveListed(b, rows, shares, answers, func(effect change.Effect) {
			if !s.count(effect) {
				return
			} else if effect.Rows == nil {
				s.finish(nil)
			} else {
				s.addToBatch(b, shares, effect.Rows)
			}
		})
	}
	s.makeWay(b, shares, func() {
		switch {
		case b.OnConflict != nil:
			s.claimRows(b.Table, tablet.Exclusive, shares, func() { s.lookUp(shares, add) })
		case b.MustBeNew:
			s.claimIn(b.Table, tablet.Exclusive, shares, func() { s.checkNew(b.Table, rows, shares, func() { add(nil) }) })
		default:
			s.admit(b.Table, func() { add(nil) })
		}
	})
}

// resolveListed works out in Receive what a few rows do. Whatever is too much for that, or fails, is left to the pool.
func (s *statement) resolveListed(b *bind.Insert, rows *vector.Batch, shares []keyShare, answers []rowset.Found, then func(change.Effect)) {
	areFew := loader.AreFew(rows) && !slices.ContainsFunc(answers, func(found rowset.Found) bool { return !loader.AreFew(found.Rows) })
	if areFew && b.IsBrief() {
		if effect, err := resolve(b.Table, change.NewBriefInserter(b, s.account), rows, shares, answers); err == nil {
			then(effect)
			return
		}
	}
	var effect change.Effect
	s.offload(func() (err error) {
		effect, err = resolve(b.Table, change.NewInserter(b, s.account), rows, shares, answers)
		return err
	}, func() { then(effect) })
}

// checkNew fails the statement if one of its claimed keys is there already, or comes twice.
func (s *statement) checkNew(table *catalog.Table, rows *vector.Batch, shares []keyShare, then func()) {
	s.lookUp(shares, func(answers []rowset.Found) {
		first, seen := int32(rows.Len), make(map[string]bool, rows.Len)
		for i, share := range shares {
			for k, key := range share.keys {
				if seen[key] || answers[i].At[k] >= 0 {
					first = min(first, share.rows[k])
				}
				seen[key] = true
			}
		}
		if int(first) == rows.Len {
			then()
			return
		}
		var key []types.Value
		for _, position := range table.Key {
			key = append(key, rows.Columns[position].Value(int(first)))
		}
		s.abort(rowset.DuplicateKey(table, key))
	})
}

// insertRows carries out RETURNING and ON CONFLICT on any number of rows. For the latter, a table without partitions is claimed already.
func (s *statement) insertRows(b *bind.Insert) {
	c, inserter, g := s.newChanger(), change.NewInserter(b, s.account), &growingTable{table: b.Table}
	claimed := map[catalog.TabletID]bool{}
	apply := func(rows *vector.Batch, shares []keyShare) {
		s.lookUp(shares, func(answers []rowset.Found) {
			c.apply(func() (change.Effect, error) { return resolve(b.Table, inserter, rows, shares, answers) })
		})
	}
	c.start = func(rows *vector.Batch) {
		s.generate(b, rows, func(rows *vector.Batch) {
			if b.OnConflict == nil || rows.Len == 0 {
				apply(rows, nil)
				return
			}
			s.provideFor(g, rows, func() {
				shares := shareKeys(g.table, rows.Project(b.Table.Key))
				s.claimOnTheWay(g.table, shares, claimed, func() { apply(rows, shares) })
			})
		})
	}
	s.loadChanges(loader.Order{Table: b.Table, Load: generated(b.Load)})
	s.feed(b.Plan, c.sink())
}

// resolve takes the answers for the keys of an ON CONFLICT, and otherwise none.
func resolve(table *catalog.Table, inserter *change.Inserter, rows *vector.Batch, shares []keyShare, answers []rowset.Found) (change.Effect, error) {
	if len(answers) == 0 {
		return inserter.Apply(rows, nil, nil)
	}
	stored, found := align(table, rows.Len, shares, answers)
	return inserter.Apply(rows, stored, found)
}

// generate fills in the values that counters give, where the rows lack them. In a cluster only a job may ask for those.
func (s *statement) generate(b *bind.Insert, rows *vector.Batch, then func(*vector.Batch)) {
	if s.env.Seat != nil && len(b.Generate) > 0 {
		s.generateInJob(b, rows, then)
	} else if filled, err := s.sequences.Fill(b.Table, rows, b.Generate); err != nil {
		s.abort(err)
	} else {
		then(filled)
	}
}

func (s *statement) generateInJob(b *bind.Insert, rows *vector.Batch, then func(*vector.Batch)) {
	var filled *vector.Batch
	s.offload(func() (err error) {
		filled, err = s.sequences.Fill(b.Table, rows, b.Generate)
		return err
	}, func() { then(filled) })
}

// lookUp gets each share's newest rows from its tablet.
func (s *statement) lookUp(shares []keyShare, then func([]rowset.Found)) {
	answers, snapshot := make([]rowset.Found, len(shares)), cmp.Or(s.latest, s.snapshot).Commit
	askEach(s, len(shares), func(i int, id uint64) tabletRequest {
		share := shares[i]
		return tabletRequest{share.Tablet, tablet.Lookup{
			Address: share.Address, ID: id, Keys: share.keys, Snapshot: snapshot, Own: s.own(share.Tablet),
			Under: tablet.Held{Txn: s.txn.id, Grant: s.txn.holdings.grant(share.Tablet)}, ReplyTo: s.self.PID(),
		}}
	}, func(i int, m tablet.Found) error {
		answers[i] = m.Found
		return m.Err
	}, func() { then(answers) })
}

// align returns a row for each of the keys that were shared out: the stored one, or else NULLs.
func align(table *catalog.Table, keys int, shares []keyShare, answers []rowset.Found) (stored *vector.Batch, found []bool) {
	if keys == 1 && answers[0].At[0] == 0 && answers[0].Rows.Len == 1 {
		return answers[0].Rows, []bool{true}
	}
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
