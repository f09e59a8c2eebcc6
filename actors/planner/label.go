package planner

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// The lifetimes are Doris's.
const (
	// LabelLifetime is how long the label of a committed load is kept.
	LabelLifetime = 12 * time.Hour
	// precommitLifetime is how long a precommitted load waits before it is aborted.
	precommitLifetime = 72 * time.Hour
)

// Labels are those that are durable. Any thread may ask.
type Labels interface {
	// LabelNamed returns nil if there is none.
	LabelNamed(database catalog.ID, name string) *meta.Label
}

func (s *statement) after(lifetime time.Duration) int64 { return s.self.Now().Add(lifetime).Unix() }

// checkLabel foresees the publisher's refusal of the transaction's label, if it has one. It passes over
// a commit that does not show yet: a client that heard of it could go on to miss its rows.
func (s *statement) checkLabel() error {
	l := s.txn.label
	if l == nil {
		return nil
	}
	current := s.env.Snapshots.Acquire()
	defer current.Release()
	holder := s.env.Labels.LabelNamed(l.Database, l.Name)
	if holder != nil && holder.Commit > current.Commit && (s.txn.act == publisher.Take || holder.Txn == l.Txn) {
		return nil
	}
	return s.txn.act.Check(l, holder)
}

// takeLabel has the transaction commit under a load's label, if it has one.
func (s *statement) takeLabel(b *bind.CopyFrom) error {
	if b.Label == nil {
		return nil
	}
	if !s.alone() {
		return sqlerr.New(sqlerr.ActiveTransaction, "a load with a label cannot run inside a transaction block")
	}
	s.txn.label = &meta.Label{Txn: s.txn.txnID(), Database: b.Label.Database, Table: b.Table.ID, Name: b.Label.Name}
	return s.checkLabel()
}

// completeLabel follows the load, whose steps a precommit stores in the label.
func (s *statement) completeLabel(b *bind.CopyFrom, steps []publisher.Step) {
	l := s.txn.label
	if !b.Label.Precommit {
		l.Expires = s.after(LabelLifetime)
		return
	}
	l.Expires, l.Precommit = s.after(precommitLifetime), &meta.Precommit{Flexible: b.Flexible, Through: b.Table.NewestPlane()}
	if b.Label.Lifetime != 0 {
		l.Expires = s.after(b.Label.Lifetime) + 1 // The fraction of a second that is dropped could be all of it.
	}
	if b.Given != nil {
		l.Precommit.SchemaVersion = b.Table.Version
	}
	for position, given := range b.Given {
		if !given {
			l.Precommit.Omitted = append(l.Precommit.Omitted, b.Table.Columns[position].ID)
		}
	}
	for _, step := range steps {
		l.Precommit.Writes = append(l.Precommit.Writes, meta.PendingWrite{Tablet: step.Tablet, Segments: step.Segments})
	}
}

func (s *statement) settle(b *bind.Settle) {
	stored, table, err := s.findLabel(b)
	if err != nil {
		s.abort(err)
		return
	}
	finished := *stored
	finished.Precommit, finished.Expires = nil, s.after(LabelLifetime)
	if s.txn.label, s.txn.act = &finished, publisher.Finish; b.Abort {
		s.txn.act = publisher.Abort
	}
	switch err := s.checkLabel(); {
	case err != nil:
		s.abort(err)
	case b.Abort || stored.Precommit == nil || len(stored.Precommit.Writes) == 0:
		// With no Precommit, another's commit is about to show. The publisher refuses this one once it does.
		s.finish(nil)
	case table.Partitioning != nil:
		s.admit(table, func() { s.loadPrecommitted(table, stored.Precommit) })
	default:
		s.loadPrecommitted(table, stored.Precommit)
	}
}

// findLabel returns no table if that was dropped, which no precommitted row lets happen.
func (s *statement) findLabel(b *bind.Settle) (stored *meta.Label, table *catalog.Table, err error) {
	if !s.alone() {
		return nil, nil, sqlerr.New(sqlerr.ActiveTransaction, "%s cannot run inside a transaction block", b.Tag)
	}
	stored = s.env.Labels.LabelNamed(b.Database, b.Name)
	// A precommit that the snapshot lacks came after the statement began.
	if stored == nil || b.Txn != 0 && stored.Txn != meta.TxnID(b.Txn) || stored.Precommit != nil && stored.Commit > s.snapshot.Commit {
		return nil, nil, publisher.NoSuchLabel(b.Name)
	}
	if table = s.catalog.TableByID(stored.Table); table != nil {
		err = b.Permit(table)
	}
	return stored, table, err
}

func (s *statement) loadPrecommitted(table *catalog.Table, rows *meta.Precommit) {
	order := loader.Order{Table: table, Precommitted: rows.Writes, Through: rows.Through}
	if order.Flexible = rows.Flexible; rows.Omitted != nil || rows.Flexible || rows.SchemaVersion != 0 {
		table = table.Before(rows.SchemaVersion)
		order.Table = table
		for i := range table.Columns {
			order.Given = append(order.Given, !slices.Contains(rows.Omitted, table.Columns[i].ID))
		}
	}
	s.loadChanges(order)
	s.self.Send(s.loader.pid, loader.End{})
}
