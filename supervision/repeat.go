package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// Repetition stands for the runs of one statement, with parameters of the same types.
type Repetition struct {
	// TextBytes is the length of the SQL that it was parsed from.
	TextBytes int
	// id is 0 until the first run, as most statements have no second.
	id uint64
}

// Repeat is Execute for a statement that may run many times. If that looks rows up by their keys, its plan is kept.
func (s *Session) Repeat(r *Repetition, statement parse.Statement, params []expr.Const) (*Execution, error) {
	if r.id == 0 {
		r.id = s.node.tree.Unique()
	} else if _, isQuery := statement.(*parse.Select); isQuery && s.admit(statement) == nil && !s.isCanceled() {
		return s.relay(r, statement, params)
	}
	return s.Execute(statement, params)
}

// relay is start for a query. A lookup of rows that are in memory has ended by the time that it would wait.
func (s *Session) relay(r *Repetition, query parse.Statement, params []expr.Const) (*Execution, error) {
	e := s.begin(false)
	s.node.tree.Relay(s.planner, planner.Execute{Request: s.request(e), Statement: query, Params: params, Repeated: r.id, TextBytes: r.TextBytes})
	s.repeatCancel()
	if s.await(func() bool { return e.begun || e.hasEnded() }); !e.begun && e.last.Err != nil {
		s.Fail()
		return nil, e.last.Err
	}
	return e, nil
}
