package simtests

import (
	"fmt"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

var rollupOperations = []operation{
	{weight: 3, always: true, write: (*author).addIndex},
	{weight: 1, write: (*author).dropIndex},
	{weight: 1, write: (*author).renameIndex},
	{weight: 1, write: func(a *author) *statement { return a.cancelBuild("ROLLUP") }},
	{weight: 7, always: true, write: (*author).readThrough},
}

// index is a rollup or a synchronous view, which some kinds of table can have.
type index struct {
	// columns are a rollup's. A view has a query, with %s for its table.
	columns, query string
	suits          func(*table) bool
	// read returns a query that it can answer, from after SELECT.
	read func(*author) (string, model.Op)
}

const (
	groupsByB = "b, count(*) AS n, sum(a) AS total, max(s) AS most FROM %s GROUP BY b"
	groupsByK = "k, count(*) AS n, sum(a) AS total, max(s) AS most FROM %s GROUP BY k"
)

func keepsBoth(t *table) bool { return t.Keying == model.KeepsBoth }

var indexes = []index{
	{columns: "k, note, s, b, a", suits: func(*table) bool { return true }, read: (*author).someRows},
	{columns: "b, k, a, s, note", suits: keepsBoth, read: (*author).someRows},
	{columns: "k, a", suits: func(t *table) bool { return t.kind == aggregate || !t.Sequenced && !keepsBoth(t) }, read: func(a *author) (string, model.Op) {
		w, condition := a.where(false)
		return "count(*), sum(a) FROM " + a.name + condition, model.Total{Where: w}
	}},
	{query: groupsByB, suits: keepsBoth, read: func(a *author) (string, model.Op) { return fmt.Sprintf(groupsByB, a.name), model.Groups{ByB: true} }},
	{query: groupsByK, suits: keepsBoth, read: func(a *author) (string, model.Op) { return fmt.Sprintf(groupsByK, a.name), model.Groups{} }},
	{query: allColumns + " FROM %s WHERE k >= 2", suits: func(t *table) bool { return t.kind != aggregate }, read: func(a *author) (string, model.Op) {
		return allColumns + " FROM " + a.name + " WHERE k >= 2", model.Read{Where: model.Where{Low: 2, High: model.Everything.High}}
	}},
}

func (a *author) someRows() (string, model.Op) {
	s := a.read()
	return s.sql[len("SELECT "):], s.op
}

// chooseIndexes picks the few that statements about a table name, so that they meet.
func (t *table) chooseIndexes(d dice) {
	for len(t.indexes) < 2 {
		if i := d.IntN(len(indexes)); indexes[i].suits(t) {
			t.indexes = append(t.indexes, int64(i))
		}
	}
}

func (t *table) indexName(i int64) string { return fmt.Sprintf("%s_index%d", t.name, i) }

func (a *author) addIndex() *statement {
	i := oneOf(a.dice, a.indexes...)
	s := a.alter(model.AddIndex{Index: i, IsView: indexes[i].query != ""}, "ADD ROLLUP %s (%s)", a.indexName(i), indexes[i].columns)
	if query := indexes[i].query; query != "" {
		s.sql = fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT "+query, a.indexName(i), a.name)
	}
	s.then = []*statement{a.readingThrough(i)}
	return s
}

func (a *author) dropIndex() *statement {
	i := oneOf(a.dice, a.indexes...)
	s := a.alter(model.DropIndex{Index: i, IsView: indexes[i].query != ""}, "DROP ROLLUP %s", a.indexName(i))
	if indexes[i].query != "" {
		s.sql = fmt.Sprintf("DROP MATERIALIZED VIEW %s ON %s", a.indexName(i), a.name)
	}
	return s
}

// renameIndex mostly frees the new name again.
func (a *author) renameIndex() *statement {
	i := oneOf(a.dice, a.indexes...)
	if indexes[i].query != "" {
		return nil
	}
	renamed := i + model.RenamedIndex
	s := a.alter(model.RenameIndex{Index: i}, "RENAME ROLLUP %s TO %s", a.indexName(i), a.indexName(renamed))
	s.then = append([]*statement{a.readingThrough(renamed)}, when(!a.oneIn(3), a.alter(model.DropIndex{Index: renamed}, "DROP ROLLUP %s", a.indexName(renamed)))...)
	s.then[0].pause = a.pause()
	return s
}

func (a *author) readThrough() *statement {
	if a.indexes == nil {
		return nil
	}
	return a.readingThrough(oneOf(a.dice, a.indexes...))
}

func (a *author) readingThrough(i int64) *statement {
	query, read := indexes[i%model.RenamedIndex].read(a)
	return &statement{sql: fmt.Sprintf("SELECT /*+ USE_MV(%s.%s) */ %s", a.name, a.indexName(i), query), op: model.Through{Index: i, Read: read}}
}

// cancelBuild mostly finds none.
func (a *author) cancelBuild(what string) *statement {
	return &statement{sql: cancelsBuild + " TABLE " + what + " FROM " + a.name, tolerates: []sqlerr.State{sqlerr.ObjectNotInState}}
}
