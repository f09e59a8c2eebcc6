package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

func (s *statement) define(b *bind.Define) {
	if b.Advance != nil {
		if earlier := s.txn.advance; earlier != nil && earlier.Job != b.Advance.Job {
			s.abort(sqlerr.Unsupported("moving two positions in one transaction"))
			return
		}
		s.txn.advance = b.Advance
	}
	if b.Probes != nil {
		s.probeAndDefine(b)
		return
	}
	if b.Online != nil && s.alone() {
		s.prove(b.Proofs, func() {
			s.finish(append(s.stepsFor(wholeTable(b.Excludes[0]), rowset.Write{ScannedAt: s.snapshot.Commit}), editSteps(b.Online...)...))
		})
		return
	}
	s.excludeFor(b, func() {
		s.prove(b.Proofs, func() {
			var steps []publisher.Step
			for i := 0; i < len(b.Excludes) && len(b.Proofs) > 0; i++ {
				steps = append(steps, s.confirm(b.Excludes[i])...)
			}
			s.finish(append(steps, editSteps(b.Edits...)...))
		})
	})
}

func (s *statement) excludeFor(b *bind.Define, then func()) {
	claim, next := s.keepOut, then
	if len(b.Proofs) > 0 {
		claim = s.claimTable
	}
	if b.Enters != nil {
		next = func() { s.claimTable(b.Enters.Only(b.Empties), then) }
	}
	claimAll(b.Excludes, claim, next)
}

// exclude waits for the tables' writers to end, and keeps others out.
func (s *statement) exclude(tables []*catalog.Table, then func()) { claimAll(tables, s.keepOut, then) }

func claimAll(tables []*catalog.Table, claim func(*catalog.Table, func()), then func()) {
	if len(tables) == 0 {
		then()
		return
	}
	claim(tables[0], func() { claimAll(tables[1:], claim, then) })
}

// confirm returns empty writes, by which each of a table's tablets attests at commit that a claim has kept all others out.
func (s *statement) confirm(table *catalog.Table) []publisher.Step {
	steps := s.stepsFor(wholeTable(table), rowset.Write{})
	for i := range steps {
		steps[i].Confirms = true
	}
	return steps
}

// reconfirm fails a statement that would read what its transaction has made of a table, such as a copy or a rollup,
// if others may have written to the table since. Only a restart loses the claim that keeps them out, or in a cluster what this node has yet to hear of.
func (s *statement) reconfirm(then func()) {
	t, restarts := s.txn, s.self.Restarts()
	if t.confirmedAfter == restarts && s.env.Seat == nil || t.repeatable || len(t.edits) == 0 {
		then()
		return
	}
	confirming := slices.DeleteFunc(slices.Clone(t.steps), func(step publisher.Step) bool { return !step.Confirms || step.Grant == 0 })
	askEach(s, len(confirming), func(i int, id uint64) tabletRequest {
		step := confirming[i]
		return tabletRequest{step.Tablet, tablet.Verify{
			Address: step.Address, ID: id, Snapshot: s.snapshot.Commit, Under: tablet.Held{Txn: t.id, Grant: step.Grant}, ReplyTo: s.self.PID(),
		}}
	}, checked, func() {
		t.confirmedAfter = restarts
		then()
	})
}

// stepsFor gives each of some tablets the same write.
func (s *statement) stepsFor(tablets []keyShare, write rowset.Write) []publisher.Step {
	write.Writer = s.txn.newWriter()
	var steps []publisher.Step
	for _, share := range tablets {
		write.Table = share.Table
		steps = append(steps, publisher.Step{Address: share.Address, Write: tablet.Write{Write: write}, Through: share.Table.NewestPlane()})
	}
	return steps
}

func (s *statement) prove(proofs []bind.Proof, then func()) {
	if len(proofs) == 0 {
		then()
		return
	}
	take := func(rows *vector.Batch) {
		switch proof := proofs[0]; {
		case rows.Rows() == 0:
			s.credited()
		case proof.Blame != nil:
			s.abort(proof.Blame(rows.Clone()))
		default:
			s.abort(proof.Err)
		}
	}
	s.feed(proofs[0].Plan, sink{take, func() { s.prove(proofs[1:], then) }})
}

// reservation is the ids that a transaction has set aside. Of them, so many as are left from next on are unused.
type reservation struct {
	next        catalog.ID
	left, total int
}

// reserve takes ids ahead of the objects that will have them. It commits them apart from the statement's
// transaction, and more each time: each such commit costs a sync, and makes a catalog on which all edits are applied anew.
func (s *statement) reserve(count int, then func(first catalog.ID)) {
	r := &s.txn.ids
	if count <= r.left {
		r.next, r.left = r.next+catalog.ID(count), r.left-count
		then(r.next - catalog.ID(count))
		return
	}
	more := max(count, r.total)
	s.commitApart(catalog.ReserveIDs{Count: more}, func(m publisher.Outcome) {
		switch {
		case m.Edited == nil:
			s.abort(sqlerr.New(sqlerr.SerializationFailure, "the publisher restarted while the statement ran"))
		default:
			*r = reservation{m.Edited.Diff.Added.NextID - catalog.ID(more), more, r.total + more}
			s.reserve(count, then)
		}
	})
}

// fixEdits tries a statement's edits, which are consecutive steps, and makes them one
// that gives out the same ids whenever it is applied: the transaction's later steps name those.
func (s *statement) fixEdits(steps []publisher.Step, then func([]publisher.Step)) {
	from := slices.IndexFunc(steps, func(step publisher.Step) bool { return step.Edit != nil })
	if from < 0 {
		then(steps)
		return
	}
	var fixed catalog.WithIDs
	for i := from; i < len(steps) && steps[i].Edit != nil; i++ {
		fixed.Edits = append(fixed.Edits, steps[i].Edit)
	}
	tried, err := s.catalog.Apply(fixed.Edits)
	if err != nil {
		s.abort(err)
		return
	}
	fixed.Count, fixed.Removes = tried.IDs, slices.Sorted(slices.Values(tried.Diff.Removed))
	for _, table := range tried.Diff.Added.Tables {
		if was := s.catalog.TableByID(table.ID); was != nil {
			fixed.Alters = append(fixed.Alters, was)
		}
	}
	s.exclude(displaced(s.catalog, tried.Diff), func() {
		s.reserve(fixed.Count, func(first catalog.ID) {
			fixed.First, s.result.Notices = first, append(s.result.Notices, tried.Notices...)
			then(slices.Replace(steps, from, from+len(fixed.Edits), publisher.Step{Edit: fixed}))
		})
	})
}

// displaced returns the tables that lose their names by a change, oldest first. The
// transaction may go on to copy their rows to a successor, which would lack any that others wrote later.
func displaced(before *catalog.Catalog, diff catalog.Diff) (tables []*catalog.Table) {
	ids := slices.Clone(diff.Removed)
	for _, table := range diff.Added.Tables {
		if before.Table(table.Schema, table.Name) != before.TableByID(table.ID) {
			ids = append(ids, table.ID)
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if table := before.TableByID(id); table != nil {
			tables = append(tables, table)
		}
	}
	return tables
}
