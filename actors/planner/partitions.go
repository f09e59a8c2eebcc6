package planner

import (
	"errors"
	"slices"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/placement"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/meta"
)

// growingTable is a table that rows are routed by, as it gains automatic partitions.
type growingTable struct {
	table *catalog.Table
	// made counts those that had to be made for it.
	made int
	// unlisted are those of a table that is in no catalog yet. They commit with their rows.
	unlisted []catalog.Partition
}

func (p *planner) loaderLacks(m loader.Lacks) {
	if l := p.loads[m.Writer]; l != nil && !l.user.ended {
		l.user.provide(&l.routes, m.Keys, func() { p.self.Send(l.pid, loader.Partitions{Table: l.routes.table}) })
	}
}

// provideFor gives a table a partition for each of some rows.
func (s *statement) provideFor(g *growingTable, rows *vector.Batch, then func()) {
	if g.table.Partitioning == nil {
		then()
		return
	}
	var lacking placement.Lacking
	switch _, err := placement.Locate(nil, g.table, rows.Project(g.table.PartitionColumns())); {
	case errors.As(err, &lacking):
		s.provide(g, lacking, func() { s.provideFor(g, rows, then) })
	case err != nil:
		s.abort(err)
	default:
		then()
	}
}

// provide gives a table the partitions of some keys. It commits those that are not there apart from
// the statement's transaction, so that no other writer waits for that, unless the transaction has partitions of its own there.
func (s *statement) provide(g *growingTable, keys []catalog.PartitionKey, then func()) {
	again := func() { s.provide(g, keys, then) }
	if earlier := s.afterCommit; s.commit != nil {
		s.afterCommit = func(m publisher.Outcome) {
			if earlier(m); !s.ended {
				again()
			}
		}
		return
	}
	if s.catalog.TableByID(g.table.ID) == nil {
		s.provideUnlisted(g, keys, then)
		return
	}
	newest := s.env.Snapshots.Acquire()
	defer newest.Release()
	current, err := s.txn.catalogAt(newest)
	if err != nil {
		s.abort(err)
		return
	}
	now, committed := current.TableByID(g.table.ID), newest.Catalog.TableByID(g.table.ID)
	if now == nil && s.rerun == nil {
		s.abort(sqlerr.New(sqlerr.UndefinedTable, "relation %q was dropped while the statement ran", g.table.Name))
		return
	} else if now == nil {
		s.abort(changedMeanwhile(g.table))
		return
	}
	switch lacking := now.Lacking(keys); {
	case lacking == nil:
		s.proceedUnless(s.adopt(g, now, keys), then)
	case !s.mayMake(g, lacking):
	case !s.txn.ownsPartitions(committed, now):
		s.commitApart(catalog.EnsurePartitions{Table: now.ID, Keys: keys, Maker: uint64(s.txn.txnID())}, func(publisher.Outcome) { again() })
	default:
		s.reserve(catalog.TabletsIn(lacking), func(first catalog.ID) {
			edit := catalog.AddPartitions{Table: now.ID, Partitions: now.Placed(lacking, first)}
			s.proceedUnless(s.txn.add([]publisher.Step{{Edit: edit}}, false), again)
		})
	}
}

// ownsPartitions reports whether the transaction's edits, which make now of committed, depend on which partitions there are.
func (t *transaction) ownsPartitions(committed, now *catalog.Table) bool {
	gate := t.holdings.byTablet[now.Gate()]
	return committed != now && (committed == nil || !committed.SamePartitions(now) || gate != nil && gate.grant != 0)
}

func (s *statement) provideUnlisted(g *growingTable, keys []catalog.PartitionKey, then func()) {
	if lacking := g.table.Lacking(keys); s.mayMake(g, lacking) {
		s.reserve(catalog.TabletsIn(lacking), func(first catalog.ID) {
			placed := g.table.Placed(lacking, first)
			g.unlisted = append(g.unlisted, placed...)
			s.proceedUnless(g.add(placed), then)
		})
	}
}

func (s *statement) proceedUnless(err error, then func()) {
	if err != nil {
		s.abort(err)
	} else {
		then()
	}
}

// mayMake counts partitions, and fails the statement if they are too many.
func (s *statement) mayMake(g *growingTable, lacking []catalog.Partition) bool {
	if g.made += len(lacking); g.made > catalog.MaxAutoPartitions {
		s.abort(sqlerr.New(sqlerr.ProgramLimitExceeded, "the load would make more than %d partitions of relation %q", catalog.MaxAutoPartitions, g.table.Name).
			WithHint("Check the partition column's values, or load the rows in parts."))
	}
	return g.made <= catalog.MaxAutoPartitions
}

func (g *growingTable) add(partitions []catalog.Partition) error {
	all, err := g.table.Arranged(g.table.Partitions, partitions)
	if err == nil {
		g.table = g.table.WithPartitions(all)
	}
	return err
}

// adopt takes over the partitions that some keys have now. A transaction that keeps its snapshot sees them from here on too.
func (s *statement) adopt(g *growingTable, now *catalog.Table, keys []catalog.PartitionKey) error {
	var positions []int
	for _, key := range keys {
		if g.table.Locate(key) < 0 {
			positions = append(positions, now.Locate(key))
		}
	}
	slices.Sort(positions)
	var found []catalog.Partition
	for _, at := range slices.Compact(positions) {
		found = append(found, now.Partitions[at].InPlane(g.table.Plane))
	}
	if g.add(found) != nil || s.txn.repeatable && s.txn.adopt(g.table.ID, found) != nil {
		return changedMeanwhile(g.table)
	}
	return nil
}

// adoptsLater lets a REPEATABLE READ transaction write to the partitions that a table has gained since its snapshot.
// It reports whether there were any, and so whether the statement must be bound again.
func (s *statement) adoptsLater(table *catalog.Table) bool {
	if !s.txn.repeatable || s.rerun == nil || table == nil || table.Partitioning == nil {
		return false
	}
	newest := s.env.Snapshots.Acquire()
	defer newest.Release()
	seen := s.txn.unedited(s.txn.snapshot)
	later := newest.Catalog.PartitionsSince(seen, table.ID)
	// If they clash with the snapshot's, a row for one fails as it would without them.
	return later != nil && s.txn.adopt(table.ID, later) == nil && s.txn.unedited(s.txn.snapshot) != seen
}

// adopt adds partitions to the catalog of a REPEATABLE READ transaction's snapshot, at which they are empty.
func (t *transaction) adopt(table catalog.ID, partitions []catalog.Partition) error {
	seen, err := t.catalogAt(t.snapshot)
	if err != nil {
		return err
	}
	unseen := slices.DeleteFunc(partitions, func(p catalog.Partition) bool { return seen.TableByID(table).PartitionByID(p.ID) != nil })
	if len(unseen) == 0 {
		return nil
	}
	edited, err := t.unedited(t.snapshot).Apply([]catalog.Edit{catalog.AddPartitions{Table: table, Partitions: unseen}})
	if err == nil {
		t.adopted = edited.Catalog
	}
	return err
}

// unedited returns the catalog that the transaction's edits apply to at a snapshot.
func (t *transaction) unedited(snapshot *publisher.Snapshot) *catalog.Catalog {
	if t.adopted != nil && snapshot == t.snapshot {
		return t.adopted
	}
	return snapshot.Catalog
}

// commitApart commits an edit by itself, whatever becomes of the statement's transaction.
func (s *statement) commitApart(edit catalog.Edit, then func(publisher.Outcome)) {
	commit := &publisher.Commit{Txn: meta.TxnID(s.txn.newWriter()), Steps: []publisher.Step{{Edit: edit}}}
	s.startCommit(commit, func(m publisher.Outcome) { s.proceedUnless(s.interruption, func() { then(m) }) })
}
