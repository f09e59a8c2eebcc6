package simtests

import (
	"fmt"

	"github.com/troupe-db/troupe/simtests/model"
)

// A bank is two tables of accounts, between which every transaction moves amounts that add up to nothing.
const (
	accounts       = 3
	openingBalance = 100
)

var banking = []operation{
	{weight: 6, always: true, write: (*author).transfer},
	{weight: 4, always: true, write: (*author).audit},
	{weight: 2, write: (*author).slowAudit},
	{weight: 3, write: (*author).touchAccounts},
	{weight: 1, write: (*author).compact},
}

func (a *author) entry(account int, amount int64) model.Row {
	a.lastNote++
	return model.Row{K: int64(account), A: amount, B: 1, S: 1, Note: a.lastNote}
}

func (a *author) insert(rows ...model.Row) *statement {
	s := a.send(rows, []int{0, 1, 2, 3, 4}, a.oneIn(2))
	s.op = model.Load{Rows: rows}
	return s
}

func (a *author) openAccounts() (statements []*statement) {
	for _, a.table = range a.tables {
		var rows []model.Row
		for account := range accounts {
			rows = append(rows, a.entry(account, openingBalance))
		}
		s := a.insert(rows...)
		s.table, statements = a.table, append(statements, s)
	}
	return statements
}

// book adds an amount to a table's total, in one of the ways that its model has.
func (a *author) book(t *table, amount int64) (s *statement) {
	account := a.IntN(accounts)
	switch a.table = t; {
	case a.kind == aggregate:
		s = a.insert(a.entry(account, amount))
	case a.Keying == model.KeepsBoth && a.oneIn(2):
		s = a.insert(a.entry(accounts, amount)) // No UPDATE is about this key.
	case a.Keying != model.KeepsBoth && a.oneIn(3):
		s = a.upsert(model.OnConflict{Rows: []model.Row{a.entry(account, amount)}, Adds: true})
	default:
		s = &statement{
			sql: fmt.Sprintf("UPDATE %s SET a = a + %d WHERE k = %d", a.name, amount, account),
			op:  model.Change{Where: model.Where{Low: int64(account), High: int64(account)}, AddA: amount},
		}
	}
	s.table, s.pause = t, a.pause()
	return s
}

func (a *author) transfer() *statement {
	b, from, amount := a.newBlock(), a.table, int64(a.between(1, 50))
	other := a.tables[1-from.place]
	to := oneOf(a.dice, other, other, from)
	b.steps = append(b.steps, a.book(from, -amount))
	if !b.implicit && a.oneIn(3) {
		b.steps = append(b.steps, savepoint(saves, "p"), a.book(oneOf(a.dice, from, to), 1000), savepoint(returns, "p"))
	}
	credit := a.book(to, amount)
	credit.pause += oneOf(a.dice, 0, 2*ms, 10*ms)
	if b.steps = append(b.steps, credit); a.oneIn(3) {
		b.steps = append(b.steps, a.audit())
	}
	return &statement{block: b}
}

// touchAccounts holds some rows while it waits for others, and so is a single statement that can be in a deadlock.
func (a *author) touchAccounts() *statement {
	if a.kind == aggregate {
		return nil
	}
	return &statement{sql: "UPDATE " + a.name + " SET a = a + 0", op: model.Change{Where: model.Everything}}
}

func (a *author) audit() *statement {
	return &statement{
		sql:  oneOf(a.dice, "SELECT sum(a) FROM (SELECT a FROM t1 UNION ALL SELECT a FROM t2) every", "SELECT (SELECT sum(a) FROM t1) + (SELECT sum(a) FROM t2)"),
		want: model.Success(1, []string{fmt.Sprint(2 * accounts * openingBalance)}),
	}
}

// slowAudit reads the tables one after the other, in one snapshot.
func (a *author) slowAudit() *statement {
	b := a.newBlock()
	for _, t := range a.tables {
		s := readAll(t)
		s.pause, b.repeatable, b.steps = a.pause(), true, append(b.steps, s)
	}
	return &statement{block: b}
}
