package supervision

import (
	"cmp"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Portal is a statement with its arguments, and how far its client has read it. A cursor is a portal that DECLARE opened.
type Portal struct {
	activity.Cursor
	// Columns is nil if it returns no rows.
	Columns []bind.Column
	// Formats is the protocol's to set and to read.
	Formats []int16

	session    *Session
	statement  parse.Statement
	arguments  []expr.Const
	repetition *Repetition
	// serial orders the session's portals. lasting is set for a holdable one once its transaction has committed.
	serial  uint64
	lasting bool
	// era is its transaction's, which then had so many savepoints.
	era        uint64
	savepoints int
	ran        bool
	cursor
}

// Bind opens a portal, which lasts until the transaction ends. The one with the empty name is replaced by the next.
func (s *Session) Bind(name string, prepared *Prepared, arguments []expr.Const) (*Portal, error) {
	s.Note(prepared.SQL)
	if err := s.admit(prepared.Statement); err != nil {
		s.listRefusal(prepared.Statement, err)
		return nil, err
	}
	p := &Portal{Cursor: activity.Cursor{Name: name, SQL: prepared.SQL}, Columns: prepared.Described, statement: prepared.Statement, arguments: arguments}
	p.repetition = &prepared.repetition
	err := s.open(p)
	if err != nil {
		return nil, err
	}
	if prepared.StartsWhenBound() {
		err = p.start()
	} else {
		p.Columns, err = s.Result(prepared)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (s *Session) open(p *Portal) error {
	if old := s.held.portals[p.Name]; old != nil && p.Name == "" {
		old.Close()
	} else if old != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, p.Name)
	}
	s.portalsOpened++
	p.session, p.serial, p.Time = s, s.portalsOpened, s.noted.at
	p.era, p.savepoints = s.Era(), s.standing.Savepoints
	return s.held.addPortal(p)
}

func (p *Portal) start() (err error) {
	p.ran = true
	if p.source, err = p.session.Repeat(p.repetition, p.statement, p.arguments); err != nil {
		return err
	}
	if p.Name != "" {
		p.source.becomeCursor()
	}
	if p.Columns == nil {
		return nil
	}
	if err = checkResult(p.Columns, p.source.Columns); err != nil {
		p.end(err)
	}
	return err
}

// Portal returns the portal or cursor of that name, or nil.
func (s *Session) Portal(name string) *Portal { return s.held.portals[name] }

// Result returns the portal's columns, which a failed transaction does not describe.
func (p *Portal) Result() ([]bind.Column, error) {
	if p.Columns == nil {
		return nil, nil
	}
	return p.Columns, p.session.admit(p.statement)
}

// IsEmpty reports whether the portal's text had no statement.
func (p *Portal) IsEmpty() bool { return p.statement == nil }

// Run starts the statement, or goes on with its rows: with as many as limit, if that is positive.
func (p *Portal) Run(limit int64) (*Execution, error) {
	s := p.session
	s.Note(p.SQL)
	switch err := s.admit(p.statement); {
	case err != nil:
		s.listRefusal(p.statement, err)
		return nil, err
	case p.Columns == nil && p.ran:
		return nil, p.spent()
	case p.Columns == nil:
		p.ran = true
		return s.Repeat(p.repetition, p.statement, p.arguments)
	case !p.ran:
		if err := p.start(); err != nil {
			return nil, err
		}
	}
	if s.noted.spend(); limit <= 0 {
		limit = math.MaxInt64
	}
	return p.read(0, limit, "")
}

func (p *Portal) spent() error {
	return sqlerr.New(sqlerr.ObjectNotInState, `portal "%s" cannot be run`, p.Name)
}

// Close abandons the portal's statement, and frees its name.
func (p *Portal) Close() {
	p.session.held.removePortal(p)
	p.end(errClosed)
}

var errClosed = sqlerr.New(sqlerr.InvalidCursorName, "the cursor was closed")

// expirePortals closes those whose transaction has ended.
func (s *Session) expirePortals() {
	s.closePortals(func(p *Portal) bool { return !p.lasting && p.era != s.Era() })
}

func (s *Session) closeAllPortals() { s.closePortals(func(*Portal) bool { return true }) }

// closePortals closes those that match, oldest first.
func (s *Session) closePortals(matches func(*Portal) bool) {
	var closing []*Portal
	for _, p := range s.held.portals {
		if matches(p) {
			closing = append(closing, p)
		}
	}
	slices.SortFunc(closing, func(a, b *Portal) int { return cmp.Compare(a.serial, b.serial) })
	for _, p := range closing {
		p.Close()
	}
}
