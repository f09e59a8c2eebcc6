// Package change works out what an INSERT, an UPDATE, a DELETE or a MERGE does with each
// batch of its rows. It reads and writes nothing itself.
package change

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/bind"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/vector"
)

// Effect is what one batch does. Each of its batches is nil if it would be
// empty, has no Sel and no Dict, and is the caller's to keep.
type Effect struct {
	// Rows are to be loaded.
	Rows *vector.Batch
	// RowIDs are the Table.RowID() columns of the rows to mark.
	RowIDs    *vector.Batch
	Returning *vector.Batch
	// Count is how many rows the command tag counts.
	Count int
}

// projection computes columns that outlive their input. The zero projection computes nothing.
type projection struct {
	exprs   []expr.Expr
	program *expr.Program
}

func newProjection(exprs []expr.Expr) projection {
	if exprs == nil {
		return projection{}
	}
	return projection{exprs, expr.Compile(exprs)}
}

func newReturning(r *bind.Returning) projection {
	if r == nil {
		return projection{}
	}
	return newProjection(r.Exprs)
}

func (p projection) of(in *vector.Batch) (*vector.Batch, error) {
	if p.program == nil {
		return nil, nil
	}
	computed, err := p.program.Eval(in)
	if err != nil {
		return nil, err
	}
	out := vector.NewBatch(expr.Types(p.exprs))
	out.Append(computed)
	return out, nil
}

// where is of for the rows that pass a filter, which may be nil.
func (p projection) where(filter *expr.Filter, in *vector.Batch) (*vector.Batch, error) {
	if filter == nil || p.program == nil {
		return p.of(in)
	}
	passed, err := filter.Select(in)
	if err != nil || len(passed) == 0 {
		return nil, err
	}
	return p.of(&vector.Batch{Columns: in.Columns, Len: in.Len, Sel: passed})
}

// optionalFilter returns nil for no condition.
func optionalFilter(condition expr.Expr) *expr.Filter {
	if condition == nil {
		return nil
	}
	return expr.CompileFilter(condition)
}

// checkSequence refuses updated rows that would lose to the rows that they are to replace. lowers may be nil.
func checkSequence(table *catalog.Table, lowers *expr.Filter, rows *vector.Batch) error {
	if lowers == nil {
		return nil
	}
	lowered, err := lowers.Select(rows)
	if err != nil || len(lowered) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.CheckViolation, `cannot lower the sequence column "%s" of a row of relation "%s"`,
		table.Columns[table.Position(table.Sequence)].Name, table.Name).
		WithDetail("The row with the greater sequence wins, and NULL ranks lowest, so the update would be lost.").
		WithHint("Leave such rows out with a WHERE clause.")
}

// dense returns b, or a copy of the rows that count if it has a Sel.
func dense(b *vector.Batch) *vector.Batch {
	if b.Sel != nil {
		return b.Clone()
	}
	return b
}
