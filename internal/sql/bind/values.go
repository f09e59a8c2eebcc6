package bind

import (
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxValuesTextBytes keeps a column of VALUES, which a long default can swell, far from where its offsets would wrap.
const maxValuesTextBytes = 1 << 30

// valueRows gathers rows of VALUES: each run of constant rows in one batch, and each other row by itself.
type valueRows struct {
	scope
	types []types.Type
	// runsOnce lets a volatile cell be computed at once.
	runsOnce bool
	run      *vector.Batch
	// parts have a last column that numbers the rows.
	parts []logical.Relation
	count int
}

func (v *valueRows) isConstant(e expr.Expr) bool {
	if _, ok := e.(*expr.Const); ok {
		return true
	}
	// Sizes are measured once the statement is bound.
	return expr.FirstColumn(e) == nil && !v.env.Sizes.AreWanted() && (v.runsOnce || !expr.IsVolatile(e))
}

// add does not keep the slice.
func (v *valueRows) add(row []expr.Expr) error {
	for _, e := range row {
		if !v.isConstant(e) {
			v.endRun()
			node, ids := v.computeAnew(v.expandSets(logical.OneRow(), row), append(slices.Clone(row), intConst(v.count))...)
			v.parts = append(v.parts, logical.Relation{Node: node, Columns: ids})
			v.count++
			return nil
		}
	}
	if v.run == nil {
		// One allocation serves all columns, since small INSERTs come by the thousand.
		vectors := make([]vector.Vector, len(row))
		v.run = &vector.Batch{Columns: make([]*vector.Vector, len(row))}
		for i := range vectors {
			vectors[i].Type, v.run.Columns[i] = v.types[i], &vectors[i]
		}
	}
	for i, e := range row {
		value, err := v.params.evaluate(e)
		if err != nil {
			return err
		}
		column := v.run.Columns[i]
		if len(column.Bytes)+len(value.Text) > maxValuesTextBytes {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a column of VALUES exceeds %d GiB", maxValuesTextBytes>>30)
		}
		column.Append(value)
	}
	v.run.Len++
	v.count++
	return nil
}

func (v *valueRows) endRun() {
	if v.run == nil {
		return
	}
	numbers := vector.New(types.Of(types.Int))
	for number := v.count - v.run.Len; number < v.count; number++ {
		numbers.Append(types.IntValue(int64(number)))
	}
	v.run.Columns = append(v.run.Columns, numbers)
	ids := v.newColumns(v.run.Types())
	v.parts, v.run = append(v.parts, logical.Relation{Node: &logical.Values{Rows: v.run, Columns: ids}, Columns: ids}), nil
}

// relation yields the rows in the order in which they were written.
func (v *valueRows) relation() (logical.Node, []logical.ID) {
	width := len(v.types)
	if v.parts == nil {
		ids := v.newColumns(v.types)
		return &logical.Values{Rows: v.run, Columns: ids}, ids
	}
	if v.endRun(); len(v.parts) == 1 {
		return v.parts[0].Node, v.parts[0].Columns[:width]
	}
	all := &logical.SetOp{Operator: logical.Union, All: true, Inputs: v.parts, Columns: v.newColumns(append(v.types, types.Of(types.Int)))}
	return &logical.Sort{Input: all, Keys: []logical.SortKey{{Column: all.Columns[width]}}}, all.Columns[:width]
}

func (s scope) values(n *parse.Values) (*fromItem, error) {
	width := len(n.Rows[0])
	if width > maxOutputs {
		return nil, pointAt(n, tooManyOutputs())
	}
	rows := valueRows{scope: s.within("VALUES")}
	columns, cells := make([][]expr.Expr, width), make([]parse.Expr, len(n.Rows))
	for i := range columns {
		for j, row := range n.Rows {
			cells[j] = row[i]
		}
		var err error
		if columns[i], err = rows.unified("VALUES", cells); err != nil {
			return nil, err
		}
		rows.types = append(rows.types, columns[i][0].Type())
	}
	row := make([]expr.Expr, width)
	for j := range n.Rows {
		for i := range row {
			row[i] = columns[i][j]
		}
		if err := rows.add(row); err != nil {
			return nil, err
		}
	}
	node, ids := rows.relation()
	source := &source{name: "*VALUES*"}
	for i, id := range ids {
		source.fields = append(source.fields, field{name: "column" + strconv.Itoa(i+1), id: id})
	}
	return s.item(node, source, parse.Alias{})
}
