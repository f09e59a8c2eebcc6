package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// conversion is the rows of some of a table's tablets, to be loaded into the indexes of some mirrors.
type conversion struct {
	table   *catalog.Table
	tablets []catalog.TabletID
	load    bind.Load
	// oldest is that of rowset.Mode. With replaces, the rows take the place of all that the indexes hold there.
	oldest, replaces bool
	// advanced, unless nil, hears of each batch and each finished tablet.
	advanced func(rows, tablets int)
}

// convert reads at the statement's snapshot. It takes one tablet at a time, since rows must stay in their bucket, and each on all threads.
func (s *statement) convert(c conversion, then func([]publisher.Step)) {
	var columns []int
	var steps []publisher.Step
	for _, mirror := range c.load.Checks.Mirrors {
		columns = append(columns, mirror.Reads(c.table)...)
		if c.replaces {
			steps = append(steps, s.stepsAt(mirror.Index, c.tablets, rowset.Clearing(mirror.Index.MergeOnWrite))...)
		}
	}
	slices.Sort(columns)
	if columns = slices.Compact(columns); len(columns) == 0 {
		columns = []int{0} // A batch's rows are counted by its columns.
	}
	s.later = nil // Its tablets are chosen, whatever partitions have come since.
	if c.advanced == nil {
		c.advanced = func(int, int) {}
	}
	order := loader.Order{Table: c.table, Load: c.load, Converts: &loader.Conversion{Columns: columns, Oldest: c.oldest, Unrivalled: c.replaces}}
	s.startLoader(order, func(m loader.Loaded) { then(append(steps, m.Steps...)) })
	// The next tablet waits for the last one's credits, or small ones could fill the loader's mailbox without bound.
	var next func()
	unanswered, isBetween := 0, false
	s.loader.credited = func() {
		if unanswered--; !isBetween {
			s.credited()
		} else if unanswered == 0 {
			next()
		}
	}
	next = func() {
		if isBetween = false; len(c.tablets) == 0 {
			s.self.Send(s.loader.pid, loader.End{})
			return
		}
		id := c.tablets[0]
		c.tablets = c.tablets[1:]
		s.startQuery(&plan.Scan{Table: c.table.Confined(id), Columns: columns, ShowDeleted: true}, sink{func(batch *vector.Batch) {
			unanswered++
			c.advanced(batch.Len, 0)
			s.self.Send(s.loader.pid, loader.Stored{Tablet: id, Batch: batch})
		}, func() {
			c.advanced(0, 1)
			if isBetween = true; unanswered == 0 {
				next()
			}
		}})
	}
	next()
}

// stepsAt gives the same write to an index's tablets that are parallel to some of the base's.
func (s *statement) stepsAt(index *catalog.Table, tablets []catalog.TabletID, write rowset.Write) (steps []publisher.Step) {
	write.Writer, write.Table = s.txn.newWriter(), index
	for _, id := range tablets {
		steps = append(steps, publisher.Step{Address: tablet.Address{Tablet: id.InPlane(index.Plane), Table: index}, Write: tablet.Write{Write: write}})
	}
	return steps
}

// finishModify keeps a table's indexes equal to it where a statement's steps remove rows. An index takes a predicate
// if it has the columns. Otherwise its tablets are computed anew, which the statement's claim on the base's makes safe.
func (s *statement) finishModify(b *bind.Modify, steps []publisher.Step) {
	c := conversion{table: b.Table, replaces: true, load: bind.Load{Checks: bind.Checks{Clock: b.Checks.Clock}}}
	if len(b.Checks.Mirrors) > 0 && !b.MarksReplaced {
		s.unfinished = map[catalog.TabletID]rowset.Write{}
		for _, step := range steps {
			if step.Predicate != nil || len(step.Deletes) > 0 {
				step.Txn = s.txn.txnID()
				c.tablets, s.unfinished[step.Tablet] = append(c.tablets, step.Tablet), step.Write.Write
			}
		}
	}
	for i := 0; i < len(b.Checks.Mirrors) && c.tablets != nil; i++ {
		mirror := b.Checks.Mirrors[i]
		if moved := mirror.Predicate(b.Table, b.Predicate); moved != nil {
			steps = append(steps, s.stepsAt(mirror.Index, c.tablets, rowset.Write{Predicate: moved})...)
		} else {
			c.load.Checks.Mirrors = append(c.load.Checks.Mirrors, mirror)
		}
	}
	if c.load.Checks.Mirrors == nil {
		s.finish(steps)
		return
	}
	steps = slices.DeleteFunc(steps, func(step publisher.Step) bool {
		_, isRedone := s.unfinished[step.Tablet.InPlane(b.Table.Plane)]
		return isRedone && step.Table.Base != 0 && step.Predicate == nil
	})
	s.verifyUnwritten(b.Table, c.tablets, func() {
		s.convert(c, func(converted []publisher.Step) {
			s.unfinished = nil
			s.finish(append(steps, converted...))
		})
	})
}

// verifyUnwritten fails a transaction under REPEATABLE READ if claimed tablets have had a write that
// it does not see. An index cannot equal the base both in its snapshot and at its commit.
func (s *statement) verifyUnwritten(table *catalog.Table, tablets []catalog.TabletID, then func()) {
	if !s.txn.repeatable {
		then()
		return
	}
	askEach(s, len(tablets), func(i int, id uint64) tabletRequest {
		address := tablet.Address{Tablet: tablets[i], Table: table}
		return tabletRequest{tablets[i], tablet.Verify{Address: address, ID: id, Snapshot: s.txn.snapshot.Commit, Unwritten: true, ReplyTo: s.self.PID()}}
	}, checked, then)
}
