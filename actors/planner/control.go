package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// These are the statements that begin and end transactions, and what an error does to one.

var (
	errFailed = sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	errLost   = sqlerr.New(sqlerr.InternalError, "the transaction was rolled back by a failure; the server's log has the cause")
)

// transactionFor returns the transaction of a request. One that the client takes for open, and a predecessor had, has failed.
func (p *planner) transactionFor(m Request) (*transaction, error) {
	switch {
	case p.open != nil:
	case m.Status == Gathering:
		return p.newTransaction(Idle, m.Settings), errLost
	case m.Status != Idle:
		p.open = p.newTransaction(Failed, m.Settings)
	case m.Gather:
		p.open = p.newTransaction(Gathering, m.Settings)
	default:
		return p.newTransaction(Idle, m.Settings), nil
	}
	return p.open, nil
}

// Admits refuses a statement that a failed transaction does not take.
func (status Status) Admits(statement parse.Statement) error {
	c, isControl := statement.(*parse.Transaction)
	if status != Failed || isControl && (c.Verb == parse.Commit || c.Verb == parse.Rollback || c.Verb == parse.RollbackTo) {
		return nil
	}
	return errFailed
}

func (p *planner) standing() Standing {
	if p.open == nil {
		return Standing{Status: Idle, Era: p.era}
	}
	return Standing{p.open.status, p.era, len(p.open.savepoints)}
}

// failTransaction frees at once what no ROLLBACK TO could keep. It returns the settings, if they change.
func (s *statement) failTransaction() *settings.Settings {
	t := s.txn
	switch {
	case t != s.open:
		return nil
	case t.status == Gathering || s.concludes:
		return s.abandonTransaction()
	}
	last := t.lastMark()
	t.status = Failed
	t.rollBack(last, s)
	// The modes stay, for an AND CHAIN.
	return last.settings.Chained(s.settings)
}

func (s *statement) abandonTransaction() *settings.Settings {
	s.txn.rollBack(s.txn.start, s)
	s.txn.end()
	return s.txn.start.settings
}

func (s *statement) control(c *parse.Transaction) {
	s.result.Command = string(c.Verb)
	inBlock := s.txn.status == InBlock || s.txn.status == Failed
	switch c.Verb {
	case parse.Begin, parse.StartTransaction:
		if inBlock {
			s.warn(sqlerr.ActiveTransaction, "there is already a transaction in progress")
		}
		s.setModes(s.settings.Begin(), c.Modes, true)
	case parse.SetTransaction:
		if s.result.Command = "SET"; s.alone() {
			s.warn(sqlerr.NoActiveTransaction, "SET TRANSACTION can only be used in transaction blocks")
		}
		s.setModes(s.settings, c.Modes, false)
	case parse.SetCharacteristics:
		s.result.Command = "SET"
		s.setModes(s.settings, c.Modes, false)
	case parse.Commit, parse.Rollback:
		if !inBlock && c.Chain {
			s.abort(sqlerr.New(sqlerr.NoActiveTransaction, "%s AND CHAIN can only be used in transaction blocks", c.Verb))
			return
		} else if !inBlock {
			s.warn(sqlerr.NoActiveTransaction, "there is no transaction in progress")
		}
		s.conclude(c.Verb == parse.Commit && s.txn.status != Failed, c.Chain)
	default:
		if inBlock {
			s.useSavepoint(c)
		} else {
			s.abort(sqlerr.New(sqlerr.NoActiveTransaction, "%s can only be used in transaction blocks", c.Verb))
		}
	}
}

func (s *statement) warn(state sqlerr.State, message string) {
	s.result.Notices = append(s.result.Notices, sqlerr.Notice{State: state, Message: message, Warning: true})
}

func (s *statement) setModes(changed *settings.Settings, modes []parse.Mode, opens bool) {
	var err error
	for i := 0; i < len(modes) && err == nil; i++ {
		changed, err = changed.Set(modes[i].Variable, []string{modes[i].Value})
	}
	if err != nil {
		s.abort(err)
		return
	}
	if opens {
		s.txn.status, s.open = InBlock, s.txn
	}
	s.set(changed)
}

// set ends a statement that changes the settings, unless it is too late for that.
func (s *statement) set(changed *settings.Settings) {
	if err := s.settings.CheckModes(changed, s.txn.hasRead, len(s.txn.savepoints) > 0); err != nil {
		s.abort(err)
		return
	}
	if s.changed = changed; s.alone() {
		s.changed = changed.Concluded()
	}
	s.end(Ended{})
}

// conclude commits or rolls back. If chain, another transaction begins, with the same modes.
func (s *statement) conclude(commits, chain bool) {
	s.concludes = true
	goOn := func(after *settings.Settings) {
		if s.changed = after; chain {
			s.open = s.newTransaction(InBlock, after)
			s.changed = after.Chained(s.settings)
		}
	}
	if !commits {
		s.result.Command = string(parse.Rollback)
		goOn(s.abandonTransaction())
		s.end(Ended{})
		return
	}
	s.commitTransaction(func(m publisher.Outcome) {
		s.txn.end()
		goOn(s.settings.Concluded())
		s.committed(m)
	})
}

// lastMark returns the newest savepoint, or else the transaction's start.
func (t *transaction) lastMark() savepoint {
	if len(t.savepoints) > 0 {
		return t.savepoints[len(t.savepoints)-1]
	}
	return t.start
}

// unsavedBytes returns what a new savepoint would keep of the settings, beyond what the last one does.
func (t *transaction) unsavedBytes(current *settings.Settings) int64 {
	if current == t.lastMark().settings {
		return 0
	}
	return current.ChangedBytes()
}

func (s *statement) useSavepoint(c *parse.Transaction) {
	t := s.txn
	if c.Verb == parse.Savepoint {
		s.sealAll(func() {
			const savepointBytes = 128
			if err := t.reserve(savepointBytes + int64(len(c.Savepoint.Text)) + t.unsavedBytes(s.settings)); err != nil {
				s.abort(err)
				return
			}
			t.savepoints = append(t.savepoints, t.mark(c.Savepoint.Text, s.settings))
			s.end(Ended{})
		})
		return
	}
	for i, found := range slices.Backward(t.savepoints) {
		if found.name != c.Savepoint.Text {
			continue
		}
		if c.Verb == parse.Release {
			s.result.Command, t.savepoints = "RELEASE", t.savepoints[:i]
		} else {
			s.result.Command, t.savepoints = string(parse.Rollback), t.savepoints[:i+1]
			t.status, s.changed = InBlock, found.settings
			t.rollBack(found, s)
		}
		s.end(Ended{})
		return
	}
	s.abort(sqlerr.New(sqlerr.InvalidSavepoint, `savepoint "%s" does not exist`, c.Savepoint.Text))
}
