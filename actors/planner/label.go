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

// Labels are those that are durable. Any thread may ask. Each is nil if there is none.
type Labels interface {
	LabelNamed(database catalog.ID, name string) *meta.Label
	LabelOf(txn meta.TxnID) *meta.Label
}

// checkLabel spares a load that the publisher would refuse. It leaves to that a holder whose rows do not show yet.
func (s *statement) checkLabel(label *bind.Label) error {
	if !s.alone() {
		return sqlerr.New(sqlerr.ActiveTransaction, "a load with a label cannot run inside a transaction block")
	}
	if holder := s.env.Labels.LabelNamed(label.Database, label.Name); holder != nil && holder.Commit <= s.snapshot.Commit {
		return publisher.CheckFree(holder)
	}
	return nil
}

func (s *statement) after(lifetime time.Duration) int64 { return s.self.Now().Add(lifetime).Unix() }

// takeLabel has the transaction commit under a load's label, or precommit its steps.
func (s *statement) takeLabel(b *bind.CopyFrom, steps []publisher.Step) {
	l := &meta.Label{Txn: s.txn.txnID(), Database: b.Label.Database, Table: b.Table.ID, Name: b.Label.Name, Expires: s.after(bind.LabelLifetime)}
	if s.txn.label = l; b.Label.Precommit == 0 {
		return
	}
	l.Expires, l.Precommit = s.after(b.Label.Precommit), new(meta.Precommit)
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
	stored, table, err := s.precommitted(b)
	if err != nil {
		s.abort(err)
		return
	}
	finished := *stored
	finished.Precommit, finished.Expires = nil, s.after(bind.LabelLifetime)
	s.result.Txn, s.txn.label, s.txn.act = stored.Txn, &finished, publisher.Finish
	if b.Abort {
		s.txn.act = publisher.Abort
	}
	if b.Abort || len(stored.Precommit.Writes) == 0 {
		s.finish(nil)
		return
	}
	order := loader.Order{Table: table, Precommitted: stored.Precommit.Writes}
	for i := 0; i < len(table.Columns) && stored.Precommit.Omitted != nil; i++ {
		order.Given = append(order.Given, !slices.Contains(stored.Precommit.Omitted, table.Columns[i].ID))
	}
	s.loadChanges(order)
	s.self.Send(s.loader.pid, loader.End{})
}

// precommitted finds the load to settle. Its table is nil if that was dropped, as it may be under a load with no rows.
func (s *statement) precommitted(b *bind.Settle) (stored *meta.Label, table *catalog.Table, err error) {
	if !s.alone() {
		return nil, nil, sqlerr.New(sqlerr.ActiveTransaction, "%s cannot run inside a transaction block", b.Tag)
	}
	txn := meta.TxnID(b.Txn)
	if txn == 0 {
		if stored = s.env.Labels.LabelNamed(b.Database, b.Name); stored == nil {
			return nil, nil, sqlerr.New(sqlerr.UndefinedObject, "transaction with label [%.140s] not found", b.Name)
		}
	} else if stored = s.env.Labels.LabelOf(txn); stored == nil || stored.Database != b.Database {
		return nil, nil, publisher.CheckPrecommitted(txn, nil)
	}
	if stored.Commit > s.snapshot.Commit {
		return nil, nil, errNotYetVisible
	}
	if table = s.catalog.TableByID(stored.Table); table != nil {
		err = b.Permit(table)
	} else if stored.Precommit != nil && len(stored.Precommit.Writes) > 0 && !b.Abort {
		err = sqlerr.New(sqlerr.UndefinedTable, "the table of transaction [%d] was dropped after its time was up", stored.Txn)
	}
	if err == nil {
		err = publisher.CheckPrecommitted(stored.Txn, stored)
	}
	return stored, table, err
}

// errNotYetVisible runs the statement again, on a newer snapshot.
var errNotYetVisible = sqlerr.New(sqlerr.SerializationFailure, "another commit of the load is under way")
