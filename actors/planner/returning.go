package planner

import (
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/vector"
)

// returning holds the rows of a RETURNING clause until the commit, so that
// a slow client holds no claim and none hears of a row that is then refused.
type returning struct {
	columns []bind.Column
	rows    []*vector.Batch
}

func (s *statement) willReturn(clause *bind.Returning) {
	if clause != nil {
		s.returning = &returning{columns: clause.Columns}
	}
}

func (s *statement) keepReturned(batch *vector.Batch) error {
	if s.analysis != nil {
		return nil
	}
	s.returning.rows = append(s.returning.rows, batch)
	return s.account.Reserve(batch.SizeBytes())
}

func (s *statement) clientCredited() {
	if s.returning != nil {
		s.sendReturned()
	} else if s.finder != nil {
		s.finder.nextRound()
	} else {
		s.streamCredited()
	}
}

func (s *statement) sendReturned() {
	r := s.returning
	if len(r.rows) > 0 {
		s.account.Release(r.rows[0].SizeBytes())
		s.self.Send(s.client, Rows{s.Ref, r.rows[0]})
		r.rows[0], r.rows = nil, r.rows[1:]
	}
	if len(r.rows) == 0 {
		s.end(Ended{})
	}
}
