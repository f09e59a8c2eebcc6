package supervision

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/pgtype"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Prepared is a prepared statement. Its parameter and result types never change.
type Prepared struct {
	activity.Prepared
	// Described is nil if it returns no rows.
	Described []bind.Column
	// isShelved is set if Statement must be parsed again.
	isShelved  bool
	repetition Repetition
}

// StartsWhenBound reports whether it is a query, which as in PostgreSQL takes its snapshot then. Anything else waits until its portal runs.
func (p *Prepared) StartsWhenBound() bool {
	_, isQuery := p.Statement.(*parse.Select)
	return isQuery
}

// Prepare parses and describes a text of at most one statement, and keeps it under a name.
// It lasts until it is deallocated.
func (s *Session) Prepare(name, sql string, declared []types.Type) (*Prepared, error) {
	parsed, err := s.Parse(sql)
	if err != nil {
		return nil, err
	}
	if len(parsed) > 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	p := &Prepared{Prepared: activity.Prepared{Name: name, SQL: sql, Params: declared}}
	if len(parsed) == 1 {
		p.Statement = parsed[0]
		if err := s.describePrepared(p); err != nil {
			return nil, err
		}
	}
	return p, s.keep(p)
}

// prepareCommand carries out a PREPARE.
func (s *Session) prepareCommand(command *parse.Prepare) error {
	declared, err := bind.DeclaredTypes(command)
	if err != nil {
		return err
	}
	p := &Prepared{Prepared: activity.Prepared{Statement: command.Statement, Params: declared, FromSQL: true}}
	if err := s.describePrepared(p); err != nil {
		return err
	}
	// A tree points into its text, so one that is kept gets a text of its own in place of the whole script.
	p.SQL = strings.Clone(command.SQL)
	alone, err := parse.Parse(p.SQL)
	if err != nil {
		return err
	}
	own := alone[0].(*parse.Prepare)
	p.Name, p.Statement = own.Name.Text, own.Statement
	return s.keep(p)
}

func (s *Session) describePrepared(p *Prepared) error {
	description, err := s.Describe(p.Statement, p.Params)
	if p.Params, p.Described = description.Params, description.Columns; p.Described != nil {
		p.Columns = make([]activity.Column, len(p.Described))
	}
	for i, column := range p.Described {
		p.Columns[i] = activity.Column{Name: column.Name, Type: column.Type}
	}
	return err
}

func (s *Session) keep(p *Prepared) error {
	if s.held.statements[p.Name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, p.Name)
	}
	p.Time, p.repetition.TextBytes = s.node.host.Now(), len(p.SQL)
	return s.held.addStatement(p)
}

// Prepared returns the statement of that name.
func (s *Session) Prepared(name string) (*Prepared, error) {
	p, err := s.held.statement(name)
	if err != nil || !p.isShelved {
		return p, err
	}
	parsed, err := s.Parse(p.SQL)
	if err != nil {
		return nil, err
	}
	whole := *p
	whole.Statement, whole.isShelved = parsed[0], false
	s.Deallocate(name)
	return &whole, s.held.addStatement(&whole)
}

// Deallocate forgets a statement, if there is one of that name. Its portals stay.
func (s *Session) Deallocate(name string) { s.held.removeStatement(name) }

// deallocateCommand carries out a DEALLOCATE, which never reaches the unnamed statement.
func (s *Session) deallocateCommand(name string) error {
	if name == "" {
		s.deallocateAll()
		return nil
	}
	_, err := s.Prepared(name)
	s.Deallocate(name)
	return err
}

func (s *Session) deallocateAll() {
	for name := range s.held.statements {
		if name != "" {
			s.Deallocate(name)
		}
	}
}

// Result returns the columns that a run of the statement would yield now. If DDL has changed them, that is an error.
func (s *Session) Result(p *Prepared) ([]bind.Column, error) {
	if p.Described == nil && !p.followsAnother() {
		return nil, nil
	}
	current, err := s.Describe(p.Statement, p.Params)
	if err != nil || p.followsAnother() {
		return current.Columns, err
	}
	return p.Described, checkResult(p.Described, current.Columns)
}

// followsAnother reports whether the result is that of whatever goes by some name when the statement runs.
func (p *Prepared) followsAnother() bool {
	switch p.Statement.(type) {
	case *parse.Fetch, *parse.Execute:
		return true
	default:
		return false
	}
}

// checkResult keeps a client from reading rows by a description that DDL has outdated.
func checkResult(described, current []bind.Column) error {
	same := func(a, b bind.Column) bool { return a.Name == b.Name && pgtype.OID(a.Type) == pgtype.OID(b.Type) }
	if !slices.EqualFunc(described, current, same) {
		// The routine tells asyncpg and pgjdbc to prepare the statement again.
		return &sqlerr.Error{State: sqlerr.FeatureNotSupported, Message: "cached plan must not change result type", Routine: "RevalidateCachedQuery"}
	}
	return nil
}
