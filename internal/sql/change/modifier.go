package change

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// ErrUnclaimed says that a row has come to match since the statement found its keys. It may be one of those rows, under a new key.
var ErrUnclaimed = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update")

// Modifier carries out an UPDATE, a DELETE or a MERGE, on one thread at a time.
type Modifier struct {
	table *catalog.Table
	// claimed holds encoded keys, and is nil if the whole table is claimed.
	claimed                       map[string]bool
	key                           *expr.Program
	keys                          keys.Block
	lowers, loads, marks, repeats *expr.Filter
	row, rowID, returning         projection
}

// NewModifier takes the key columns of the claimed rows, or nil if the whole table is claimed.
func NewModifier(m *bind.Modify, claimed *vector.Batch) *Modifier {
	modifier := &Modifier{
		table:     m.Table,
		lowers:    optionalFilter(m.Lowers),
		loads:     optionalFilter(m.Loads),
		marks:     optionalFilter(m.Marks),
		repeats:   optionalFilter(m.Repeats),
		row:       newProjection(m.Row),
		rowID:     newProjection(m.RowID),
		returning: newReturning(m.Returning),
	}
	if claimed != nil {
		claimed = dense(claimed)
		modifier.key, modifier.claimed = expr.Compile(m.Key), make(map[string]bool, claimed.Len)
		modifier.keys.Encode(claimed.Columns, nil, claimed.Len)
		for row := range claimed.Len {
			modifier.claimed[string(modifier.keys.At(row))] = true
		}
	}
	return modifier
}

// Apply takes rows of the statement's plan.
func (m *Modifier) Apply(rows *vector.Batch) (Effect, error) {
	err := m.checkClaimed(rows)
	if err != nil || rows.Rows() == 0 {
		return Effect{}, err
	}
	if err := cmp.Or(m.checkOnce(rows), checkSequence(m.table, m.lowers, rows)); err != nil {
		return Effect{}, err
	}
	effect := Effect{Count: rows.Rows()}
	if effect.Rows, err = m.row.where(m.loads, rows); err != nil {
		return Effect{}, err
	}
	if effect.RowIDs, err = m.rowID.where(m.marks, rows); err != nil {
		return Effect{}, err
	}
	effect.Returning, err = m.returning.of(rows)
	return effect, err
}

func (m *Modifier) checkOnce(rows *vector.Batch) error {
	if m.repeats == nil {
		return nil
	}
	repeated, err := m.repeats.Select(rows)
	if err != nil || len(repeated) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.CardinalityViolation, "MERGE command cannot affect row a second time").
		WithHint("Let at most one row of the source match each row of the table.")
}

func (m *Modifier) checkClaimed(rows *vector.Batch) error {
	if m.claimed == nil || rows.Rows() == 0 {
		return nil
	}
	rows = dense(rows)
	key, err := m.key.Eval(rows)
	if err != nil {
		return err
	}
	m.keys.Encode(key.Columns, nil, rows.Len)
	for row := range rows.Len {
		if !m.claimed[string(m.keys.At(row))] {
			return ErrUnclaimed
		}
	}
	return nil
}
