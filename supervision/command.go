package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Execute starts a statement. It returns once that is ready to yield or take rows, or has ended.
func (s *Session) Execute(statement parse.Statement, params []expr.Const) (e *Execution, err error) {
	s.turnTo(statement)
	if err = s.admit(statement); err == nil {
		e, err = s.dispatch(statement, params)
	}
	if err != nil {
		s.listRefusal(statement, err)
		s.Fail()
		return nil, err
	}
	return e, nil
}

// admit refuses what an ended session or a failed transaction does not take.
func (s *Session) admit(statement parse.Statement) error {
	if s.gone != nil {
		return s.gone
	}
	return s.standing.Status.Admits(statement)
}

// dispatch carries out the statements about what the session holds, and gives the planner all others.
func (s *Session) dispatch(statement parse.Statement, params []expr.Const) (*Execution, error) {
	switch command := statement.(type) {
	case *parse.Prepare:
		return s.done(Result{Command: "PREPARE"}, s.prepareCommand(command))
	case *parse.Deallocate:
		return s.done(Result{Command: orAll("DEALLOCATE", command.Name)}, s.deallocateCommand(command.Name.Text))
	case *parse.Declare:
		return s.done(Result{Command: "DECLARE CURSOR"}, s.declare(command, params))
	case *parse.Close:
		return s.done(Result{Command: orAll("CLOSE CURSOR", command.Cursor)}, s.closeCommand(command.Cursor.Text))
	case *parse.Fetch:
		return s.fetch(command)
	case *parse.DiscardAll:
		return s.discardAll(command)
	case *parse.Transaction:
		return s.control(command)
	case parse.SubscriptionCommand:
		return s.subscriptionCommand(command)
	case *parse.Execute:
		if p := s.held.statements[command.Name.Text]; p != nil {
			if _, err := s.Result(p); err != nil {
				return nil, err
			}
		}
	}
	return s.start(statement, params)
}

func orAll(tag string, name parse.Ident) string {
	if name.Text == "" {
		return tag + " ALL"
	}
	return tag
}

// done returns the execution of a statement that has ended.
func (s *Session) done(result Result, err error) (*Execution, error) {
	return &Execution{session: s, last: &planner.Ended{Result: result}}, err
}

// control runs a statement about the transaction, and has the portals follow it.
func (s *Session) control(command *parse.Transaction) (*Execution, error) {
	e, err := s.start(command, nil)
	if err != nil {
		return nil, err
	}
	depth := s.standing.Savepoints
	switch command.Verb {
	case parse.Commit:
		for _, p := range s.held.portals {
			p.lasting = p.lasting || p.Holdable && p.source != nil && e.last.Command == string(parse.Commit)
		}
	case parse.Release:
		for _, p := range s.held.portals {
			p.savepoints = min(p.savepoints, depth)
		}
	case parse.RollbackTo:
		s.closePortals(func(p *Portal) bool { return !p.lasting && p.savepoints >= depth })
	}
	s.expirePortals()
	return e, nil
}

func (s *Session) discardAll(command *parse.DiscardAll) (*Execution, error) {
	if s.standing.Status != planner.Idle {
		return nil, sqlerr.New(sqlerr.ActiveTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	// What it drops cannot come back, so it is never a part of a longer transaction.
	defer func(gathers bool) { s.gathers = gathers }(s.gathers)
	s.gathers = false
	s.closeAllPortals()
	s.deallocateAll()
	e, err := s.start(command, nil)
	if err == nil && s.node.Catalog().Temporary(s.connection) != nil {
		_, err = s.start(&parse.DiscardTemporary{}, nil)
	}
	return e, err
}
