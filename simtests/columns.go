package simtests

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/simtests/model"
)

// columnOperations add and drop columns, and use those that may be there.
var columnOperations = []operation{
	{weight: 3, always: true, write: (*author).addColumn},
	{weight: 2, write: (*author).dropColumn},
	{weight: 1, write: (*author).renameColumn},
	{weight: 5, always: true, write: (*author).readAdded},
	{weight: 5, always: true, write: (*author).loadAdded},
	{weight: 3, write: (*author).changeByAdded},
}

var rewriteOperations = []operation{
	{weight: 3, write: (*author).retype},
	{weight: 1, write: (*author).setNotNull},
	{weight: 2, write: (*author).reorder},
	{weight: 1, write: func(a *author) *statement { return a.cancelBuild("COLUMN") }},
}

// addedName favours one, so that it is mostly there.
func (a *author) addedName() string { return model.AddedNames[oneOf(a.dice, 0, 0, 0, 1)] }

func (a *author) addColumn() *statement { return a.addingColumn(a.addedName()) }

func (a *author) addingColumn(name string) *statement {
	op, combines := model.AddColumn{Name: name, Default: a.value(5)}, ""
	if a.kind == aggregate {
		combines = " REPLACE"
	}
	return a.alter(op, "ADD COLUMN %s INT%s DEFAULT %s%s", name, combines, model.Text(op.Default), oneOf(a.dice, "", "", " AFTER k", " AFTER b"))
}

func (a *author) dropColumn() *statement {
	name := a.addedName()
	s := a.alter(model.DropColumn{}, "DROP COLUMN %s", name)
	if s.column = name; !a.oneIn(3) {
		s.then = []*statement{a.addingColumn(name)}
	}
	return s
}

func (a *author) renameColumn() *statement {
	from := a.IntN(2)
	op := model.RenameColumn{To: model.AddedNames[1-from]}
	s := a.alter(op, "RENAME COLUMN %s TO %s", model.AddedNames[from], op.To)
	s.column = model.AddedNames[from]
	return s
}

func (a *author) whereAdded(name string) (model.Where, string) {
	w, condition := a.where(false)
	w.BelowAdded = int64(a.between(1, 5))
	return w, fmt.Sprintf("%s AND %s < %d", condition, name, w.BelowAdded)
}

func (a *author) readAdded() *statement {
	name, w, condition := a.addedName(), model.Everything, ""
	if a.oneIn(3) {
		w, condition = a.whereAdded(name)
	}
	return &statement{sql: fmt.Sprintf("SELECT %s, %s FROM %s%s", allColumns, name, a.name, condition), op: model.ReadAdded{Where: w}, column: name}
}

// loadAdded gives whole rows, or updates that column alone.
func (a *author) loadAdded() *statement {
	rows, name := a.rows(), a.addedName()
	fields, op, isPartial := []int{0, 1, 2, 3, 4, addedField}, model.Op(model.Load{Rows: rows}), a.Keying == model.Replaces && !a.mergesReads && a.oneIn(2)
	if isPartial {
		fields, op = []int{0, addedField}, patches(rows, [5]bool{true})
	}
	s := a.send(rows, fields, a.oneIn(2))
	s.sql, s.op, s.column, s.partial = strings.Replace(s.sql, addedPlaceholder, name, 1), op, name, isPartial
	return s
}

// changeByAdded may leave a delete predicate on a column that is dropped later.
func (a *author) changeByAdded() *statement {
	if a.kind == aggregate {
		return nil
	}
	name := a.addedName()
	w, condition := a.whereAdded(name)
	if a.oneIn(3) {
		return &statement{sql: fmt.Sprintf("UPDATE %s SET %s = %[2]s + 1%s", a.name, name, condition), op: model.Change{Where: w, AddNamed: 1}, column: name}
	}
	return &statement{sql: "DELETE FROM " + a.name + condition, op: model.Change{Where: w, Deletes: true}, column: name}
}

// retype fails if it narrows the column under a wide value.
func (a *author) retype() *statement {
	to := oneOf(a.dice, "INT", "BIGINT", "SMALLINT")
	s := a.alter(model.Retype{Narrow: to == "SMALLINT"}, "ALTER COLUMN b TYPE %s", to)
	s.then = []*statement{readAll(a.table)}
	return s
}

func (a *author) reorder() *statement {
	if a.kind != duplicate {
		return nil
	}
	return a.alter(model.Alter{}, "ORDER BY (%s)", oneOf(a.dice, "k", "s, k", "note"))
}

// setNotNull soon takes it back, as most loads fail meanwhile.
func (a *author) setNotNull() *statement {
	if a.kind == aggregate {
		return nil
	}
	s, undo := a.alter(model.SetNotNull{NotNull: true}, "ALTER COLUMN b SET NOT NULL"), a.alter(model.SetNotNull{}, "ALTER COLUMN b DROP NOT NULL")
	undo.pause, s.then = a.pause(), []*statement{undo}
	return s
}
