package simtests

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
)

const allColumns = "k, a, b, s, note"

// statement is one thing that a client sends.
type statement struct {
	number, client int
	table          *table
	sql            string
	// arguments, unless nil, make it a prepared statement.
	arguments []int64
	// load, unless nil, is what is run, and sql only describes it.
	load *parse.Load
	// batch is set in place of all else for a consumer's turn.
	batch *batch
	// errand, unless 0, is done in place of all else.
	errand errand
	// input is the text of a COPY or a load.
	input string
	// op is what the model makes of it, or nil if it changes and shows no row.
	op model.Op
	// column is the added one that it names, if any.
	column string
	// passes, unless 0, is a move of the clock in place of all else.
	passes time.Duration
	// refreshes, shows and defers are for a statement about an asynchronous view. The last creates one with no rows.
	refreshes, shows, defers *materialized
	// tolerates are errors that depend on more than the model knows. They must leave nothing changed.
	tolerates []sqlerr.State
	// drains is the machine whose node it removes. It is sent until that is gone.
	drains *machine
	// join is set in place of op for a read of two tables.
	join *leftJoin
	// makes or reads is set in place of op for a statement about a copy of the table.
	makes, reads *tableCopy
	// throughView says that there may be nothing to read even though the table is there.
	throughView bool
	// drawsTickets says that its rows are values of the sequence.
	drawsTickets bool
	// want, unless empty, is the only right result.
	want model.Result
	// partial says that enable_unique_key_partial_update must be on.
	partial bool
	// timeout is its statement_timeout, and lockTimeout its lock_timeout.
	timeout, lockTimeout time.Duration
	// staleness is its max_staleness.
	staleness time.Duration
	// block is set in place of all else for a whole transaction. control and savepoint are for some of its steps.
	block     *block
	control   control
	savepoint string
	// then are the steps that must follow it at once.
	then []*statement
	// rival is sent on a connection of its own once this step has ended.
	rival *statement
	// declares is the cursor that it opens, and fetches the one that it reads to the end.
	declares, fetches *cursor

	// pause comes before the statement.
	pause  time.Duration
	manner manner
}

// String has the form of a script's line, but for the client.
func (s *statement) String() string {
	text := s.sql
	if s.block != nil {
		text = s.block.String()
	}
	if s.arguments != nil {
		text += fmt.Sprint(" with ", s.arguments)
	}
	if s.input != "" {
		text += " < " + strings.ReplaceAll(s.input, "\n", " ")
	}
	if s.partial {
		text = "(partial) " + text
	}
	if s.timeout > 0 {
		text = fmt.Sprintf("(within %v) %s", s.timeout, text)
	}
	if s.staleness > 0 {
		text = fmt.Sprintf("(stale by %v) %s", s.staleness, text)
	}
	if s.lockTimeout > 0 {
		text = fmt.Sprintf("(waits %v) %s", s.lockTimeout, text)
	}
	return [...]string{dawdles: "(dawdles) ", abandons: "(abandons) ", vanishes: "(vanishes) "}[s.manner] + text
}

// manner is how a client behaves in the middle of a COPY or a result.
type manner int

const (
	prompt manner = iota
	dawdles
	abandons
	vanishes
)

// operation is a sort of statement. Its write returns nil for a table that does not take it.
type operation struct {
	weight int
	always bool
	write  func(*author) *statement
}

// All but loneOperations may stand in a block.
var (
	writeOperations = []operation{
		{weight: 8, always: true, write: (*author).load},
		{weight: 3, write: (*author).partialUpdate},
		{weight: 3, write: (*author).onConflict},
		{weight: 4, write: (*author).update},
		{weight: 3, write: (*author).delete},
	}
	otherOperations = []operation{
		{weight: 6, always: true, write: (*author).read},
		{weight: 4, write: (*author).lookUp},
		{weight: 3, write: (*author).reread},
		{weight: 2, write: (*author).join},
		{weight: 1, write: (*author).total},
		{weight: 3, write: (*author).readThrough},
		{weight: 1, write: (*author).selfCheck},
		{weight: 2, write: (*author).define},
		{weight: 1, write: (*author).drawTickets},
	}
	loneOperations = []operation{
		{weight: 6, write: (*author).transaction},
		{weight: 5, write: (*author).streamLoad},
		{weight: 2, write: (*author).compact},
		{weight: 1, write: (*author).tune},
		{weight: 2, write: (*author).copyTable},
		{weight: 1, write: (*author).rereadCopy},
		{weight: 1, write: (*author).view},
	}
)

// author writes the statements of a plan.
type author struct {
	dice
	*table
	tables   []*table
	copies   []*tableCopy
	labelled []*labelledLoad
	// mirrored are the tables of the source.
	mirrored []string
	lastNote int64
	// passes counts the moves of the clock.
	passes int
	// longestPause is the most that a client waits before a statement.
	longestPause time.Duration
	// inBlocks is what the steps of transactions are drawn from.
	inBlocks *menu
}

// menu is some operations, and how often a run draws each.
type menu struct {
	operations []operation
	weights    []int
}

// newMenu leans on some operations and leaves others out, which reaches further than an even mix.
func (a *author) newMenu(operations []operation) *menu {
	weights := make([]int, len(operations))
	for i, op := range operations {
		if weights[i] = op.weight * oneOf(a.dice, 0, 1, 1, 3); op.always {
			weights[i] = max(weights[i], op.weight)
		}
	}
	return &menu{operations, weights}
}

// draw returns a statement, and any that go with it.
func (a *author) draw(m *menu, tables []*table) []*statement {
	var s *statement
	var t *table
	for s == nil {
		t = oneOf(a.dice, tables...)
		a.table = t
		s = m.operations[a.weighted(m.weights)].write(a)
	}
	if s.table, s.pause = t, a.pause(); s.block == nil && a.oneIn(6) {
		s.manner = oneOf(a.dice, dawdles, dawdles, abandons, vanishes)
	}
	if model.IsDrop(s.op) {
		s.then = append(s.then, t.creating())
	}
	for _, next := range s.then {
		next.table = cmp.Or(next.table, t)
	}
	if s.makes != nil {
		return []*statement{s, readCopy(s.makes)}
	}
	return append([]*statement{s}, s.then...)
}

// on makes a statement one about the author's table.
func (a *author) on(s *statement) *statement {
	s.table = a.table
	return s
}

func (a *author) pause() time.Duration { return time.Duration(a.Int64N(int64(a.longestPause) + 1)) }

// compose writes what the clients send. The steps of blocks count towards its length.
func (a *author) compose(operations []operation) (statements []*statement) {
	m, clients, hasTimeouts := a.newMenu(operations), a.between(2, 5), a.oneIn(4)
	a.longestPause = oneOf(a.dice, 0, 2*ms, 30*ms)
	for left := a.between(20, 80); left > 0; {
		drawn, client := a.draw(m, a.tables), a.IntN(clients)
		if first := drawn[0]; hasTimeouts && a.oneIn(4) {
			first.timeout = oneOf(a.dice, ms, 3*ms, 20*ms)
		} else if hasTimeouts && a.oneIn(3) {
			first.lockTimeout = oneOf(a.dice, 2*ms, 20*ms, 70*ms)
		}
		for _, s := range drawn {
			if s.client, left = client, left-1; s.block != nil {
				left -= s.block.length() - 1
			}
		}
		statements = append(statements, drawn...)
	}
	return statements
}

// fillTables gives most tables some rows to begin with.
func (a *author) fillTables() (statements []*statement) {
	for _, a.table = range a.tables {
		if !a.oneIn(4) {
			statements = append(statements, a.on(a.load()))
		}
		if a.indexes != nil && a.oneIn(2) {
			statements = append(statements, a.on(a.addIndex()))
		}
	}
	return statements
}

// closing writes to every table once more.
func (a *author) closing() (statements []*statement) {
	for _, a.table = range a.tables {
		for _, s := range []*statement{a.load(), a.update(), a.load(), a.delete()} {
			if s != nil {
				statements = append(statements, a.on(s))
			}
		}
	}
	return statements
}

func readAll(t *table) *statement {
	return &statement{table: t, sql: "SELECT " + allColumns + " FROM " + t.name, op: model.Read{Where: model.Everything}}
}

func (a *author) read() *statement {
	s := readAll(a.table)
	if a.oneIn(3) {
		w, condition := a.where(true)
		s.sql, s.op = s.sql+condition, model.Read{Where: w}
	}
	return s
}

func (a *author) total() *statement {
	w, condition := a.where(true)
	return &statement{sql: "SELECT count(*), sum(a) FROM " + a.name + condition, op: model.Total{Where: w}}
}

// selfCheck asks for what must never be: a generated value twice, or a gap or an overlap between a tablet's versions.
func (a *author) selfCheck() *statement {
	if a.kind == keyless && a.oneIn(2) {
		return &statement{sql: "SELECT id FROM " + a.name + " GROUP BY id HAVING count(*) > 1", want: model.Success(0, nil)}
	}
	const gaps = "SELECT tablet_id FROM sys.rowsets GROUP BY tablet_id HAVING sum(end_version - start_version + 1) <> max(end_version) + 1"
	return &statement{sql: gaps, want: model.Success(0, nil)}
}

func (a *author) compact() *statement {
	return &statement{sql: fmt.Sprintf("ADMIN COMPACT TABLE %s WHERE TYPE = '%s'", a.name, oneOf(a.dice, "CUMULATIVE", "BASE", "FULL", "FULL"))}
}

func (a *author) define() *statement {
	switch {
	case a.kind == keyless && a.oneIn(2):
		return &statement{sql: "ALTER TABLE " + a.name + " ADD PRIMARY KEY (k)", op: model.AddPrimaryKey{}}
	case a.oneIn(4):
		return a.truncate()
	case a.oneIn(4):
		// No row breaks it, so all that shows is whether the writes around it get through.
		return &statement{sql: "ALTER TABLE " + a.name + " ADD CHECK (k >= 0)", op: model.Alter{}}
	case a.oneIn(3):
		return a.drop()
	default:
		return nil
	}
}

func (a *author) tune() *statement {
	return &statement{sql: fmt.Sprintf(`ALTER TABLE %s SET ("disable_auto_compaction" = "%t")`, a.name, a.oneIn(3)), op: model.Alter{}}
}
