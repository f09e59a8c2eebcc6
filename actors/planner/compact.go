package planner

import (
	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func (s *statement) compact(b *bind.Compact) {
	if s.txn.status == InBlock || len(s.txn.steps) > 0 {
		s.abort(sqlerr.New(sqlerr.ActiveTransaction, "ADMIN COMPACT cannot run inside a transaction block"))
		return
	}
	// The snapshot would keep every file that the merges replace.
	s.releaseSnapshot()
	id := s.self.Unique()
	send := func() {
		s.self.Send(s.env.Compactor, compactor.Compact{ID: id, Table: b.Table, Kind: b.Kind, ReplyTo: s.self.PID()})
	}
	s.ask(id, send, func(answer host.Message) {
		s.request = nil
		s.end(Ended{Err: answer.(compactor.Compacted).Err})
	})
	s.request.withdraw = func() { s.self.Send(s.env.Compactor, compactor.Withdraw{ID: id}) }
}
