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

// Validator tests rows against their table's NOT NULL and CHECK constraints, on one thread at a time.
type Validator struct {
	table *catalog.Table
	load  bind.Load
	// broken has a filter for each of the table's checks.
	broken []*expr.Filter
}

// NewValidator takes a load that was bound for the table.
func NewValidator(table *catalog.Table, load bind.Load) *Validator {
	return newValidator(table, load, expr.CompileFilter)
}

// NewBriefValidator returns one that fails where it would be slow or make much text. The checks must be brief.
func NewBriefValidator(table *catalog.Table, load bind.Load) *Validator {
	return newValidator(table, load, expr.CompileBriefFilter)
}

func newValidator(table *catalog.Table, load bind.Load, compileFilter func(expr.Expr) *expr.Filter) *Validator {
	if len(load.Checks.Broken) != len(table.Checks) {
		panic("change: a load lacks its table's CHECK constraints")
	}
	v := &Validator{table: table, load: load}
	for _, broken := range load.Checks.Broken {
		v.broken = append(v.broken, compileFilter(broken))
	}
	return v
}

// Validate passes over the values of a row with the delete sign, and the NULLs of the columns that a partial update omits.
func (v *Validator) Validate(rows *vector.Batch) error {
	if v.load.Flexible {
		if err := v.validatePatches(rows); err != nil {
			return err
		}
	}
	live := v.withoutSign(rows)
	for i, column := range rows.Columns[:min(len(rows.Columns), len(v.table.Columns))] {
		if !v.table.Columns[i].NotNull || v.load.Given != nil && !v.load.Given[i] || !slices.Contains(column.Nulls, true) {
			continue
		}
		if live == rows || slices.Contains(v.table.Key, i) || slices.ContainsFunc(live.Sel, func(row int32) bool { return column.Nulls[row] }) {
			return v.table.NullError(i)
		}
	}
	var err error
	// As in PostgreSQL, the error is about the first bad row and, by name, the first constraint that it breaks.
	first, name := int32(rows.Len), ""
	for i := 0; i < len(v.broken) && live.Rows() > 0 && err == nil; i++ {
		var bad []int32
		if bad, err = v.broken[i].Select(live); len(bad) > 0 && (bad[0] < first || bad[0] == first && v.table.Checks[i].Name < name) {
			first, name = bad[0], v.table.Checks[i].Name
		}
	}
	if name == "" {
		return err
	}
	return sqlerr.New(sqlerr.CheckViolation, `new row for relation "%s" violates check constraint "%s"`, v.table.Name, name).
		WithDetail("Failing row contains (%s).", v.show(rows, int(first))).OfConstraint(v.table.Name, name)
}

// withoutSign returns rows itself if none has the delete sign.
func (v *Validator) withoutSign(rows *vector.Batch) *vector.Batch {
	sign := v.table.Position(catalog.DeleteSignID)
	if sign < 0 || sign >= len(rows.Columns) {
		return rows
	}
	live := &vector.Batch{Columns: rows.Columns, Len: rows.Len, Sel: []int32{}}
	for row, null := range rows.Columns[sign].Nulls {
		if null {
			live.Sel = append(live.Sel, int32(row))
		}
	}
	return live
}

func (v *Validator) show(rows *vector.Batch, row int) string {
	var shown []string
	for i, column := range v.table.Visible() {
		shown = append(shown, showValue(v.load.Checks.Clock, column.Type, rows.Columns[i].Value(row)))
	}
	return strings.Join(shown, ", ")
}

func showValue(clock types.Clock, t types.Type, value types.Value) string {
	const mostBytes = 64
	if value.Null {
		return "null"
	}
	text := string(clock.AppendText(nil, t, value))
	if len(text) > mostBytes {
		return strings.ToValidUTF8(text[:mostBytes], "") + "..."
	}
	return text
}
