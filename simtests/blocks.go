package simtests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

// block is a transaction of several statements.
type block struct {
	// implicit says that it is gathered and has no BEGIN.
	implicit, repeatable bool
	steps                []*statement
	ending               ending
}

// ending is what a client sends after a block's steps.
type ending string

const (
	commits   ending = "COMMIT"
	rollsBack ending = "ROLLBACK"
	hangsUp   ending = "(hangs up)"
)

// syncs stands for Session.Sync in place of a statement's text.
const syncs = "(sync)"

// control is the sort of a statement that takes no snapshot.
type control string

const (
	configures control = "SET"
	saves      control = "SAVEPOINT"
	returns    control = "ROLLBACK TO"
	releases   control = "RELEASE"
)

// opening returns the text of a block's first statement.
func (b *block) opening() string {
	level := " ISOLATION LEVEL READ COMMITTED"
	if b.repeatable {
		level = " ISOLATION LEVEL REPEATABLE READ"
	}
	if b.implicit {
		return "SET TRANSACTION" + level
	}
	return "BEGIN" + level
}

func (b *block) String() string {
	text := b.opening()
	for i, step := range b.steps {
		if text += fmt.Sprintf("\n    .%d %.600v", i+1, step); step.rival != nil {
			text += fmt.Sprintf("\n    rival: %.600v", step.rival)
		}
	}
	return text + "\n    " + string(b.ending)
}

func (b *block) length() (statements int) {
	for _, step := range b.steps {
		if statements++; step.rival != nil {
			statements++
		}
	}
	return statements
}

// stepOperations are for blocks alone.
var stepOperations = []operation{
	{weight: 2, write: (*author).lock},
	{weight: 1, write: (*author).blunder},
	{weight: 2, write: (*author).declare},
	{weight: 1, write: (*author).rename},
	// They change rows more often than single statements do.
	{weight: 4, write: (*author).update},
	{weight: 3, write: (*author).delete},
}

// contend writes little but blocks and writes, on few keys.
func (a *author) contend() []*statement {
	for _, t := range a.tables {
		t.keys = min(t.keys, 6)
	}
	a.inBlocks = a.newMenu(slices.Concat(writeOperations, stepOperations, []operation{{weight: 4, always: true, write: (*author).read}, {weight: 3, write: (*author).lookUp}}))
	return a.compose(slices.Concat(writeOperations, []operation{{weight: 16, always: true, write: (*author).transaction}, {weight: 2, write: (*author).compact}}))
}

func (a *author) newBlock() *block {
	b := &block{implicit: a.oneIn(5), repeatable: a.IntN(5) < 2, ending: oneOf(a.dice, commits, commits, commits, commits, commits, commits, rollsBack, hangsUp)}
	if b.implicit && b.ending == rollsBack {
		b.ending = commits
	}
	return b
}

func savepoint(verb control, name string) *statement {
	return &statement{sql: string(verb) + " " + name, control: verb, savepoint: name}
}

func (a *author) transaction() *statement {
	// It favours one table, so that it mostly reads what it has written.
	b, tables := a.newBlock(), append([]*table{a.table, a.table}, a.tables...)
	var saved []string
	var fetches []*statement
	for count, hasSavepoints := a.between(2, oneOf(a.dice, 3, 7)), !b.implicit && a.oneIn(2); count > 0; count-- {
		if hasSavepoints && a.oneIn(3) {
			saved = append(saved, oneOf(a.dice, "p", "q"))
			b.steps = append(b.steps, savepoint(saves, saved[len(saved)-1]))
		}
		drawn := a.drawStep(a.inBlocks, tables)
		s := drawn[0]
		if a.oneIn(5) {
			s.rival = a.rivalOf(s)
		}
		if b.steps = append(b.steps, drawn...); s.declares != nil && !s.declares.held {
			fetches = append(fetches, s.declares.fetch())
		}
		if len(saved) > 0 && (a.oneIn(3) || s.want.Failed()) {
			b.steps = append(b.steps, savepoint(oneOf(a.dice, returns, returns, returns, releases), oneOf(a.dice, saved...)))
		}
		if a.oneIn(4) {
			b.steps = append(b.steps, readAll(s.table))
		} else if hasSavepoints && a.oneIn(4) {
			b.steps, count = append(b.steps, a.tryOut(s.table)...), count-1
		}
	}
	b.steps = append(b.steps, fetches...)
	return &statement{block: b}
}

func (a *author) drawStep(m *menu, tables []*table) []*statement {
	drawn := a.draw(m, tables)
	s := drawn[0]
	// What a write with RETURNING did would stay unknown.
	if s.manner == abandons && s.input == "" && !strings.HasPrefix(s.sql, "SELECT") || s.manner == vanishes && !a.oneIn(3) {
		s.manner = prompt
	}
	if a.oneIn(4) {
		s.pause += oneOf(a.dice, 2*ms, 10*ms, 40*ms)
	}
	return drawn
}

// rivalOf returns a write to a step's table, perhaps of its very keys. Other clients' writes seldom come at just that moment.
func (a *author) rivalOf(step *statement) *statement {
	load, isLoad := step.op.(model.Load)
	if !isLoad || step.table.kind == keyless || a.oneIn(3) {
		return a.draw(a.newMenu(writeOperations), []*table{step.table})[0]
	}
	a.table = step.table
	s := a.insert(a.entry(int(oneOf(a.dice, load.Rows...).K), 1))
	s.table = step.table
	return s
}

// tryOut writes to a table, and then reads it before and after it takes further writes back.
func (a *author) tryOut(t *table) []*statement {
	m := a.newMenu(writeOperations)
	write := func() *statement { return a.drawStep(m, []*table{t})[0] }
	steps := []*statement{write(), savepoint(saves, "r")}
	for range oneOf(a.dice, 1, 1, 2) {
		steps = append(steps, write(), readAll(t), savepoint(returns, "r"))
	}
	return append(steps, readAll(t))
}

// cursor is a read that goes on beside the later statements of its block or, if held, beyond the commit.
type cursor struct {
	name string
	read *statement
	held bool
}

func (a *author) declare() *statement {
	c := &cursor{name: fmt.Sprint("cursor", a.IntN(1<<30)), read: oneOf(a.dice, (*author).read, (*author).reread)(a), held: a.oneIn(3)}
	hold := ""
	if c.held {
		hold = "WITH HOLD "
	}
	return &statement{sql: "DECLARE " + c.name + " CURSOR " + hold + "FOR " + c.read.sql, declares: c}
}

func (c *cursor) fetch() *statement { return &statement{sql: "FETCH ALL FROM " + c.name, fetches: c} }

func (a *author) lock() *statement {
	w, condition := a.where(true)
	clause := oneOf(a.dice, " FOR UPDATE", " FOR UPDATE", " FOR SHARE", " FOR UPDATE NOWAIT")
	return &statement{sql: readAll(a.table).sql + condition + clause, op: model.Lock{Where: w}}
}

// rename reads a table under another name, which no other transaction ever sees.
func (a *author) rename() *statement {
	away, read := a.name+"_away", readAll(a.table)
	read.sql += "_away"
	back := &statement{table: a.table, sql: "ALTER TABLE " + away + " RENAME TO " + a.name, op: model.Alter{}}
	return &statement{sql: "ALTER TABLE " + a.name + " RENAME TO " + away, op: model.Alter{}, then: []*statement{read, back}}
}

// blunder fails after it has done some work.
func (a *author) blunder() *statement {
	if a.oneIn(2) {
		return &statement{sql: "SELECT 1 / (count(*) - count(k)) FROM " + a.name, want: errorResult(sqlerr.DivisionByZero)}
	}
	s := a.send(a.rows()[:1], []int{0, 1, 2, 3, 4}, true)
	s.input, s.want = s.input+"\nkey,1,1,1,note", errorResult(sqlerr.InvalidTextRepresentation)
	return s
}
