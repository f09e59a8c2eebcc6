package model

import (
	"slices"
	"strconv"
)

// The errors of columns.
const (
	NoColumn     Result = "error 42703"
	ColumnExists Result = "error 42701"
	OutOfRange   Result = "error 22003"
	NullRefused  Result = "error 23502"
)

// AddedNames are the names that added columns may have.
var AddedNames = [...]string{"x", "y"}

// column is one that ALTER TABLE has added. It is zero where there is none.
type column struct {
	name string
	// id tells it from all others that have had its name or its place.
	id int64
	// fallback is its default, and the value of the rows that were there before it.
	fallback int64
}

// cell is a value that a row was given for an added column.
type cell struct{ column, value int64 }

func (t *table) placeOf(name string) int {
	return slices.IndexFunc(t.added[:], func(c column) bool { return c.name == name })
}

func (t *table) column(name string) column {
	if i := t.placeOf(name); i >= 0 && name != "" {
		return t.added[i]
	}
	return column{}
}

// placeOfNamed finds the column that the running statement names, whatever it is called by now.
func (t *table) placeOfNamed() int {
	return slices.IndexFunc(t.added[:], func(c column) bool { return c.id != 0 && c.id == t.running.column.id })
}

// namedValue returns what a row has for the column that the running statement names.
func (t *table) namedValue(r Row) int64 {
	named := t.running.column
	if i := slices.IndexFunc(r.cells[:], func(c cell) bool { return c.column == named.id }); i >= 0 {
		return r.cells[i].value
	}
	return named.fallback
}

// give sets that value, unless the statement names no column or that has been dropped since.
func (t *table) give(r Row, value int64) Row {
	if i := t.placeOfNamed(); i >= 0 {
		r.cells[i] = cell{t.added[i].id, value}
	}
	return r
}

type (
	AddColumn struct {
		Name    string
		Default int64
	}
	// DropColumn, RenameColumn and IndexColumn are about the call's Column.
	DropColumn   struct{}
	RenameColumn struct{ To string }
	IndexColumn  struct{}
	// ReadAdded returns the rows that meet a condition, each followed by its value for the call's Column.
	ReadAdded struct{ Where Where }
)

func (op AddColumn) apply(t *table) Result {
	if t.placeOf(op.Name) >= 0 {
		return ColumnExists
	}
	t.added[t.placeOf("")] = column{op.Name, t.running.begin, op.Default}
	return done
}

func (DropColumn) apply(t *table) Result {
	i := t.placeOfNamed()
	if i < 0 {
		return NoColumn
	}
	t.added[i] = column{}
	return done
}

func (op RenameColumn) apply(t *table) Result {
	i := t.placeOfNamed()
	if i < 0 {
		return NoColumn
	} else if t.placeOf(op.To) >= 0 {
		return ColumnExists
	}
	t.added[i].name = op.To
	return done
}

func (IndexColumn) apply(t *table) Result {
	if t.placeOfNamed() < 0 {
		return NoColumn
	}
	return done
}

func (op ReadAdded) apply(t *table) Result {
	var lines []string
	for _, r := range t.matching(op.Where) {
		lines = append(lines, r.line()+" "+Text(t.namedValue(r)))
	}
	return Success(len(lines), lines)
}

// Text writes a value as SQL does.
func Text(value int64) string {
	if value == Null {
		return "NULL"
	}
	return strconv.FormatInt(value, 10)
}

// Wide is a value of b that does not fit a SMALLINT.
const Wide = 40_000

// Changes of the column b, which rewrite the table.
type (
	// Retype makes it a SMALLINT, or something that Wide fits.
	Retype     struct{ Narrow bool }
	SetNotNull struct{ NotNull bool }
)

func (op Retype) apply(t *table) Result {
	t.narrow = op.Narrow
	return t.validate()
}

func (op SetNotNull) apply(t *table) Result {
	t.notNull = op.NotNull
	return t.validate()
}

// noteOvertaken finds the writes that may have been bound under the looser rule. The new one then tests only the
// rows that they store, and not one that a later row of the same write replaces.
func noteOvertaken(calls []*Call) {
	for _, ddl := range calls {
		if ddl.Op != (Retype{Narrow: true}) && ddl.Op != (SetNotNull{NotNull: true}) {
			continue
		}
		for _, call := range calls {
			call.overtaken = call.overtaken || !call.Result.Failed() && call.Begin < ddl.End && ddl.Begin < call.End
		}
	}
}

func (t *table) validate() Result {
	for _, r := range t.matching(Everything) {
		if refusal := t.refusal(r); refusal != "" {
			return refusal
		}
	}
	return done
}
