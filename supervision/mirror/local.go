package mirror

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// local is a session in the database that has the mirrors. Closing it rolls back.
type local struct {
	*supervision.Session
	database *catalog.Database
}

// connect gives the session the right to write a subscription's mirrors, unless that is 0.
func (s *Service) connect(role, database, subscription catalog.ID, name string) (local, error) {
	session, err := s.node.ConnectMirror(role, database, subscription, []settings.Setting{{Name: "application_name", Value: "subscription " + name}})
	return local{session, s.node.Catalog().DatabaseByID(database)}, err
}

func (l local) run(statement parse.Statement) (supervision.Result, error) {
	e, err := l.Execute(statement, nil)
	if err != nil {
		return supervision.Result{}, err
	}
	defer e.Close()
	return e.Finish()
}

func (l local) runSQL(texts ...string) error {
	for _, text := range texts {
		statements, err := parse.Parse(text)
		if err != nil {
			return err
		}
		if _, err := l.run(statements[0]); err != nil {
			return err
		}
	}
	return nil
}

func (l local) amend(edits ...catalog.Edit) error {
	_, err := l.run(&parse.Amend{Edits: edits})
	return err
}

// begin opens a transaction, unless one is open.
func (l local) begin() (err error) {
	if !l.InBlock() {
		_, err = l.run(&parse.Transaction{Verb: parse.Begin})
	}
	return err
}

func (l local) commit() error {
	result, err := l.run(&parse.Transaction{Verb: parse.Commit})
	if err == nil && result.Command != string(parse.Commit) {
		return sqlerr.New(sqlerr.SerializationFailure, "the transaction was rolled back")
	}
	return err
}

// nameOf has all three parts, as the first of two could also be a database.
func (l local) nameOf(t *catalog.SourceTable) parse.Name {
	return parse.Name{Parts: []string{l.database.Name, t.Schema, t.Name}}
}

func (l local) spell(t *catalog.SourceTable) string {
	return parse.QuoteName(l.database.Name) + "." + spellTable(t)
}

// tableIn returns the table that has a source's name, or nil.
func (l local) tableIn(c *catalog.Catalog, t *catalog.SourceTable) *catalog.Table {
	if schema := c.Schema(l.database.ID, t.Schema); schema != nil {
		return c.Table(schema.ID, t.Name)
	}
	return nil
}
