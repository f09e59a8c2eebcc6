package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/parse"
)

// Gather makes the statements from here to the next Sync one transaction.
func (s *Session) Gather() { s.gathers, s.isInScript = true, true }

// GatherAny is Gather where the next statement may be the only one. So that may be one which cannot run in a transaction.
func (s *Session) GatherAny() { s.gathers = true }

// Sync commits what Gather began, unless a BEGIN has taken it over.
func (s *Session) Sync() error {
	s.gathers, s.isInScript = false, false
	switch s.standing.Status {
	case planner.Idle:
		s.eras++
		s.expirePortals()
	case planner.Gathering:
		s.noted = noted{sql: "COMMIT", clipped: "COMMIT"}
		e, err := s.Execute(&parse.Transaction{Verb: parse.Commit}, nil)
		if err == nil {
			e.Close()
		}
		return err
	}
	return nil
}

// Fail fails the open transaction, for an error that is not a statement's.
func (s *Session) Fail() {
	if s.standing.Status == planner.InBlock || s.standing.Status == planner.Gathering {
		e := s.begin(false)
		s.send(planner.Fail{Request: s.request(e)})
		s.await(e.hasEnded)
	}
	s.expirePortals()
}

// Status returns Idle, InBlock or Failed, as ReadyForQuery says it.
func (s *Session) Status() planner.Status {
	if s.standing.Status == planner.Gathering {
		return planner.Idle
	}
	return s.standing.Status
}

// InBlock reports whether a BEGIN awaits its end.
func (s *Session) InBlock() bool { return s.Status() != planner.Idle }

// Era grows whenever a transaction ends, so that a holder of portals can tell.
func (s *Session) Era() uint64 { return s.eras + s.standing.Era }

func (s *Session) request(e *Execution) planner.Request {
	if s.standing.Status == planner.Idle {
		s.outside = s.settings
	}
	return planner.Request{Ref: e.ref, Settings: s.settings, Activity: &e.outlook, Status: s.standing.Status, Gather: s.gathers}
}

// mayCommit reports whether a statement that is sent now could commit.
func (s *Session) mayCommit(statement parse.Statement) bool {
	switch statement := statement.(type) {
	case *parse.Select, *parse.Find, *parse.CheckTable:
		return false
	case *parse.Transaction:
		return statement.Verb == parse.Commit
	default:
		return s.standing.Status == planner.Idle && !s.gathers
	}
}

// loseTransaction follows a restart of the planner. The successor fails the next request of a transaction that was open.
func (s *Session) loseTransaction() {
	if s.standing.Status == planner.Idle {
		s.eras, s.standing.Era = s.Era(), 0
		return
	}
	s.eras, s.standing.Era, s.settings = s.Era()+1, 0, s.outside
	if s.standing.Status == planner.InBlock {
		s.standing.Status = planner.Failed
	}
	for _, e := range s.running {
		if e.concludes {
			s.standing.Status = planner.Idle
		}
	}
}
