package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

// home is the sort of object, named home, that a run's one table has to itself. It is empty in most runs.
type home string

const (
	ownSchema   home = "SCHEMA"
	ownDatabase home = "DATABASE"
)

// moveTo gives a table a home.
func (t *table) moveTo(h home) {
	t.home, t.name = h, map[home]string{ownSchema: "home.", ownDatabase: "home.public."}[h]+t.name
}

func (t *table) bareName() string { return t.name[strings.LastIndexByte(t.name, '.')+1:] }

func (t *table) creatingHome() *statement {
	return &statement{table: t, sql: fmt.Sprintf("CREATE %s IF NOT EXISTS home", t.home), op: model.CreateHome{}}
}

// undoHome drops it, mostly recovers it, and makes a new one if that has failed.
func (a *author) undoHome() *statement {
	op := model.DropHome{Force: a.oneIn(4)}
	cascade := map[home]string{ownSchema: " CASCADE"}[a.home]
	back := recovery(fmt.Sprint(a.home, " home"), model.Home)
	back.pause = a.pause()
	return &statement{
		sql: fmt.Sprintf("DROP %s IF EXISTS home%s%s", a.home, cascade, force(op.Force)), op: op,
		then: append(when(!a.oneIn(4), back), a.creatingHome()),
	}
}

// failure returns the model's name for an error.
func (p *plan) failure(err error) model.Result {
	switch state := sqlerr.From(err).State; {
	case !slices.ContainsFunc(p.tables, func(t *table) bool { return t.home != "" }):
		return errorResult(state)
	case state == sqlerr.InvalidSchemaName, state == sqlerr.InvalidDatabaseName:
		return model.NoTable
	case state == sqlerr.DuplicateSchema, state == sqlerr.DuplicateDatabase:
		return model.TableExists
	default:
		return errorResult(state)
	}
}

// enterHome is for the checks at rest, as the views of sys cover only the connection's database.
func (c *client) enterHome() {
	for _, t := range c.tables {
		if t.home == ownDatabase {
			c.perform(t.creatingHome())
			c.disconnect()
			c.database = "home"
		}
	}
}

// swap puts the other of two like tables in a table's place.
func (a *author) swap() *statement {
	other := a.tables[1-a.place]
	op := model.Swap{With: other.place, Drops: a.oneIn(3)}
	s := a.alter(op, "REPLACE WITH TABLE %s", other.name)
	if op.Drops {
		s.sql += ` PROPERTIES ("swap" = "false")` + force(a.oneIn(2))
		s.then = []*statement{other.creating()}
	}
	return s
}
