package planner

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
)

func (s *statement) compact(b *bind.Compact) {
	if !s.standsOutside(b.Tag) {
		return
	}
	// The snapshot would keep every file that the merges replace.
	s.releaseSnapshot()
	s.askCompactors(b.Table, b.Kind, func(err error) { s.end(Ended{Err: err}) })
}

// standsOutside fails a command that is in a block, or follows a write that has not committed.
func (s *statement) standsOutside(command string) bool {
	isInside := s.txn.status == InBlock || len(s.txn.steps) > 0
	if isInside {
		s.abort(sqlerr.New(sqlerr.ActiveTransaction, "%s cannot run inside a transaction block", command))
	}
	return !isInside
}

// askCompactors has each node see to the tablets that it owns.
func (s *statement) askCompactors(table *catalog.Table, kind string, then func(error)) {
	c := &canvass[compactor.Compacted]{s: s, name: compactor.Name, alone: s.env.Compactor}
	c.build = func(id uint64, to cluster.Post) host.Message {
		return compactor.Compact{ID: id, Post: to, Table: table, Kind: kind, ReplyTo: s.self.PID()}
	}
	c.settles = func(m compactor.Compacted) bool { return m.Err != nil }
	c.then = func(answers []compactor.Compacted) { then(answers[len(answers)-1].Err) }
	c.withdraw = func() {
		for _, a := range c.asked {
			if !a.answered {
				s.self.Send(a.pid, compactor.Withdraw{ID: c.id})
			}
		}
	}
	c.start()
}

// newlyIndexed returns the tables that have gained a structure by the statement's commit.
func (s *statement) newlyIndexed(edited *catalog.Edited) (tables []*catalog.Table) {
	if edited == nil {
		return nil
	}
	for _, table := range edited.Diff.Added.Tables {
		was := s.unedited.TableByID(table.ID)
		if rowset.HasStructures(table) && (was == nil || was.Indexed < table.Indexed) && !slices.Contains(edited.Diff.Removed, table.ID) {
			tables = append(tables, table)
		}
	}
	return tables
}

// awaitStructures answers the client once the tables' files have all their structures. The statement has
// committed, so whatever ends the wait early is only a warning, as it is when PostgreSQL waits for a standby.
func (s *statement) awaitStructures(tables []*catalog.Table) {
	s.endWait = func(err error) {
		s.endWait = nil
		s.dropRequest()
		switch {
		case err != nil:
			s.result.Notices = append(s.result.Notices, sqlerr.Notice{
				State: sqlerr.Warning, Warning: true, Message: fmt.Sprintf("stopped waiting for the indexes of table %q: %v", tables[0].Name, err),
				Detail: "The statement has committed, and queries give the same answers meanwhile. SHOW BUILD INDEX has the progress, and BUILD INDEX waits again.",
			})
			s.acknowledge()
		case len(tables) > 1:
			s.awaitStructures(tables[1:])
		default:
			s.acknowledge()
		}
	}
	if s.interruption != nil {
		s.endWait(s.interruption)
	} else {
		s.askCompactors(tables[0], compactor.Index, s.endWait)
	}
}
