package planner

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The binder checks privileges. This file keeps what a statement tells of rows within them.

func (s *statement) changedSinceSnapshot() bind.Changed {
	if !s.txn.repeatable {
		return bind.Changed{}
	}
	current := s.env.Snapshots.Acquire()
	defer current.Release()
	return bind.Changed{Then: s.txn.snapshot.Catalog, Now: current.Catalog}
}

func (s *statement) mayRead(table *catalog.Table) bool {
	return bind.Env{Catalog: s.catalog, Settings: s.settings, Since: s.changedSinceSnapshot()}.MayRead(table.ID)
}

// visibleTables returns those that the views of sys tell of, whose delete predicates hold values.
func (s *statement) visibleTables() []*catalog.Table {
	all := s.catalog.VisibleTables(s.settings.Database(), s.connection)
	return slices.DeleteFunc(all, func(table *catalog.Table) bool { return !s.mayRead(table) })
}

func (s *statement) noteTarget(bound bind.Statement) {
	table := targetOf(bound)
	s.txn.isBlind = s.txn.isBlind || table != nil && !s.mayRead(table)
}

// targetOf returns the table whose rows a statement writes, or nil.
func targetOf(bound bind.Statement) *catalog.Table {
	switch b := bound.(type) {
	case *bind.Insert:
		return b.Table
	case *bind.Overwrite:
		return b.Table
	case *bind.CopyFrom:
		return b.Table
	case *bind.Modify:
		return b.Table
	}
	return nil
}

// withoutValues takes the key or the row out of the error of a constraint or a conversion, which may come as late as the commit.
func (t *transaction) withoutValues(err error) error {
	const dataClass, constraintClass = "22", "23"
	if err == nil || !t.isBlind || !slices.Contains([]sqlerr.State{dataClass, constraintClass}, sqlerr.From(err).State[:2]) {
		return err
	}
	bare := *sqlerr.From(err)
	bare.Detail = ""
	return &bare
}
