package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// Repetition stands for the runs of one statement on one node, with parameters of the same types.
type Repetition struct {
	// TextBytes is the length of the SQL that it was parsed from.
	TextBytes int
	// id is 0 until the first run, as most statements have no second.
	id uint64
}

// Repeat is Execute for a statement that may run many times. If that reads or writes a few rows by their keys, its plan is kept.
func (s *Session) Repeat(r *Repetition, statement parse.Statement, params []expr.Const) (*Execution, error) {
	if r.id == 0 {
		r.id = s.node.tree.Unique()
	} else if mayBeKept(statement) && s.admit(statement) == nil && !s.isCanceled() {
		return s.relay(r, statement, params)
	}
	return s.Execute(statement, params)
}

func mayBeKept(statement parse.Statement) bool {
	switch statement.(type) {
	case *parse.Select, *parse.Insert, *parse.Update:
		return true
	default:
		return false
	}
}

// relay is start for such a statement. If its rows are in memory and its actors idle, it has ended by the time that it would wait.
func (s *Session) relay(r *Repetition, statement parse.Statement, params []expr.Const) (*Execution, error) {
	if err := s.freshen(statement); err != nil {
		s.listRefusal(statement, err)
		s.Fail()
		return nil, err
	}
	e := s.begin(s.mayCommit(statement))
	s.list(e, statement)
	execute := planner.Execute{Request: s.request(e), Statement: statement, Params: params, Repeated: r.id, TextBytes: r.TextBytes}
	if e.mayCommit {
		s.node.tree.RelayCommit(s.planner, execute)
	} else {
		s.node.tree.Relay(s.planner, execute)
	}
	s.repeatCancel()
	if s.await(func() bool { return e.begun || e.hasEnded() }); !e.begun && e.last.Err != nil {
		s.Fail()
		return nil, e.last.Err
	}
	return e, nil
}
