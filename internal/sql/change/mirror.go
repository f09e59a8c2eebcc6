package change

import (
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// Mirror turns a table's rows into those of one of its indexes, on one thread at a time.
type Mirror struct {
	bind.Mirror
	table     *catalog.Table
	clock     types.Clock
	flexible  bool
	where     *expr.Filter
	row       *expr.Program
	validator *Validator
	// hidden has the table's position for each of the index's hidden columns.
	hidden []int
	// inputs are those of each of the index's columns, in a flexible load.
	inputs [][]catalog.ColumnID
}

// NewMirror takes a load that was bound for the table, and what that gives the index if it is a partial update.
func NewMirror(table *catalog.Table, load bind.Load, mirror bind.Mirror, given []bool) *Mirror {
	index := mirror.Index
	m := &Mirror{
		Mirror: mirror, table: table, clock: load.Checks.Clock, flexible: load.Flexible, where: optionalFilter(mirror.Where),
		row: expr.Compile(mirror.Row), validator: NewValidator(index, bind.Load{
			Given: given, Flexible: load.Flexible, Checks: bind.Checks{Broken: mirror.Broken, Clock: load.Checks.Clock},
		}),
	}
	for i, column := range index.Columns {
		if column.Hidden() {
			m.hidden = append(m.hidden, table.Position(table.Inputs(index, i)[0]))
		}
		if load.Flexible {
			m.inputs = append(m.inputs, table.Inputs(index, i))
		}
	}
	return m
}

// Apply takes rows with no Sel and no Dict, and the table's position of each of their columns, or nil if those are its first.
// The result may share their vectors. An error names its row.
func (m *Mirror) Apply(rows *vector.Batch, positions []int) (*vector.Batch, error) {
	if positions == nil {
		positions = make([]int, len(rows.Columns))
		for i := range positions {
			positions[i] = i
		}
	}
	var all *vector.Batch
	for _, batch := range batches(rows) {
		mirrored, err := m.apply(m.spread(batch, positions))
		if err != nil {
			return nil, m.blame(batch, positions, err)
		}
		if rows.Len <= vector.BatchRows {
			return mirrored, nil
		} else if all == nil {
			all = vector.NewBatch(mirrored.Types())
		}
		all.Append(mirrored)
	}
	return all, nil
}

// spread puts each column at its position. Those that the rows lack are NULL, and are read only if they are hidden.
func (m *Mirror) spread(rows *vector.Batch, positions []int) *vector.Batch {
	wide := &vector.Batch{Len: rows.Len, Columns: slices.Repeat([]*vector.Vector{nullInts.Slice(0, rows.Len)}, len(m.table.Columns)+1)}
	for i, position := range positions {
		wide.Columns[position] = rows.Columns[i]
	}
	return wide
}

var nullInts = vector.Vector{Type: types.Of(types.BigInt), Nulls: slices.Repeat([]bool{true}, vector.BatchRows), Ints: make([]int64, vector.BatchRows)}

func (m *Mirror) apply(wide *vector.Batch) (_ *vector.Batch, err error) {
	if m.where != nil {
		if wide.Sel, err = m.where.Select(wide); err != nil {
			return nil, err
		}
	}
	computed, err := m.row.Eval(wide)
	if err != nil {
		return nil, err
	}
	rows := &vector.Batch{Len: wide.Rows()}
	keep := func(v *vector.Vector, isOurs bool) {
		if !isOurs || wide.Sel != nil {
			v = (&vector.Batch{Columns: []*vector.Vector{v}, Len: wide.Len, Sel: wide.Sel}).Clone().Columns[0]
		}
		rows.Columns = append(rows.Columns, v)
	}
	for i, e := range m.Row {
		if column, isCopy := e.(*expr.Column); isCopy {
			keep(wide.Columns[column.Index], true)
		} else {
			keep(computed.Columns[i], false)
		}
	}
	for _, position := range m.hidden {
		keep(wide.Columns[position], true)
	}
	if m.flexible {
		keep(wide.Columns[len(m.table.Columns)], true)
		last := len(rows.Columns) - 1
		if rows.Columns[last], err = m.absentColumns(rows.Columns[last]); err != nil {
			return nil, err
		}
	}
	return rows, m.validator.Validate(rows)
}

// absentColumns turns the sets of the table's columns that patches lack into those of the index's.
func (m *Mirror) absentColumns(lacked *vector.Vector) (*vector.Vector, error) {
	sets := vector.New(catalog.AbsentColumn.Type)
	var set catalog.ColumnSet
	for row := range lacked.Len() {
		absent := catalog.ColumnSet(lacked.Text(row))
		set = set[:0]
		for i, inputs := range m.inputs {
			gives, err := m.Index.Gives(i, inputs, func(id catalog.ColumnID) bool { return !absent.Has(id) })
			if err != nil {
				return nil, err
			} else if !gives {
				set = set.With(m.Index.Columns[i].ID)
			}
		}
		sets.AppendText(set)
	}
	return sets, nil
}

// blame finds the first row that fails, as expressions fail for a whole batch.
func (m *Mirror) blame(rows *vector.Batch, positions []int, cause error) error {
	for row := 0; row < rows.Len && isAboutRow(cause); row++ {
		one := m.spread(rows.Slice(row, row+1), positions)
		if _, err := m.apply(one); err != nil {
			blamed := *sqlerr.From(err)
			blamed.Detail = "Failing row has " + m.show(one) + "."
			blamed.Where = "converting a row for " + m.Index.Title()
			return &blamed
		}
	}
	return cause
}

func (m *Mirror) show(row *vector.Batch) string {
	const mostColumns = 32
	var names, values []string
	for _, position := range m.Reads(m.table) {
		if column := &m.table.Columns[position]; !column.Hidden() && len(names) < mostColumns {
			names, values = append(names, column.Name), append(values, showValue(m.clock, column.StoredType(), row.Columns[position].Value(0)))
		}
	}
	return "(" + strings.Join(names, ", ") + ")=(" + strings.Join(values, ", ") + ")"
}
