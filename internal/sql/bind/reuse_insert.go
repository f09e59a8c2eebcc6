package bind

import (
	"errors"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// maxKeptTextBytes bounds the text of a kept INSERT's arguments, and that of its rows.
const maxKeptTextBytes = 64 << 10

// reuseState has the cells of an INSERT's VALUES, row after row, while it is bound for reuse.
type reuseState struct{ cells []expr.Expr }

var errNotReusable = errors.New("the statement must be bound for each run")

// takeRow refuses a DEFAULT for a counter among several rows, as a NULL argument in another row could not be told from it.
func (r *reuseState) takeRow(cells []expr.Expr, mixesDefaults bool) error {
	if r.cells = append(r.cells, cells...); mixesDefaults || len(r.cells) > maxBriefNodes {
		return errNotReusable
	}
	return nil
}

// keptInsert is an Insert without its Plan. Its expressions read $n as the column at -n.
type keptInsert struct {
	Insert
	cells []expr.Expr
	width int
	// clausesVary says that ON CONFLICT or RETURNING reads an argument.
	clausesVary bool
}

func (b *binder) reusableInsert(n *parse.Insert) Reusable {
	if n.Values == nil || n.With != nil || n.Overwrite {
		return nil
	}
	bound, err := b.bindInsert(n)
	if err != nil {
		return nil
	}
	k := &keptInsert{Insert: *bound, cells: b.params.allPositional(b.reuse.cells, 0), width: len(b.reuse.cells) / len(n.Values.Rows)}
	// Any other column in a cell is the result of a set function.
	if k.width == 0 || !areBrief(k.cells) || anyReads(k.cells, func(position int) bool { return !isArgument(position) }) || !mayKeep(k.Table, k.expressions()) {
		return nil
	}
	k.clausesVary = anyReads(k.expressions(), isArgument)
	return k
}

// checkReusable refuses rows that need a plan: for a subquery, or to store a delete sign.
func (in *insertion) checkReusable() error {
	if len(in.subqueries) > 0 || in.place != nil || in.givesSign() {
		return errNotReusable
	}
	return nil
}

func isArgument(position int) bool { return position < 0 }

func anyReads(exprs []expr.Expr, matches func(position int) bool) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool { return expr.ReadsAny(e, matches) })
}

// expressions returns those that the statement evaluates on its plan's rows.
func (i *Insert) expressions() []expr.Expr {
	all := slices.Clone(i.Checks.Broken)
	if c := i.OnConflict; c != nil {
		all = slices.Concat(all, c.Row, []expr.Expr{c.Where, c.Lowers})
	}
	if i.Returning != nil {
		all = slices.Concat(all, i.Returning.Exprs)
	}
	return slices.DeleteFunc(all, func(e expr.Expr) bool { return e == nil })
}

// IsBrief reports whether an actor may carry out the statement's clauses for a few rows, and may do so twice.
func (i *Insert) IsBrief() bool { return areBrief(i.expressions()) }

func (k *keptInsert) SizeBytes() int { return sizeBytes(k.cells) + sizeBytes(k.expressions()) }

func (k *keptInsert) With(arguments []expr.Const) Statement {
	textBytes := 0
	for i := range arguments {
		textBytes += len(arguments[i].Value.Text)
	}
	if textBytes > maxKeptTextBytes {
		return nil
	}
	rows := k.rows(arguments)
	if rows == nil {
		return nil
	}
	bound := k.Insert
	if bound.Plan = (&plan.Values{Rows: rows}); !k.clausesVary {
		return &bound
	}
	given := func(e expr.Expr) expr.Expr { return withArguments(e, arguments) }
	if c := k.OnConflict; c != nil && c.Row != nil {
		bound.OnConflict = &OnConflict{Row: expr.MapAll(c.Row, given), Where: given(c.Where), Lowers: given(c.Lowers), Replaces: c.Replaces}
	}
	if r := k.Returning; r != nil {
		bound.Returning = &Returning{Columns: r.Columns, Exprs: expr.MapAll(r.Exprs, given)}
	}
	// A part that could not be folded is no longer brief.
	if !bound.IsBrief() {
		return nil
	}
	return &bound
}

// rows returns nil if a cell fails, or they have too much text.
func (k *keptInsert) rows(arguments []expr.Const) *vector.Batch {
	count, textBytes := len(k.cells)/k.width, 0
	rows := &vector.Batch{Columns: make([]*vector.Vector, k.width), Len: count}
	vectors, ints := make([]vector.Vector, k.width), make([]int64, len(k.cells))
	for i := range vectors {
		v := &vectors[i]
		if rows.Columns[i], v.Type = v, k.Table.Columns[i].Type; v.Type.Class() == types.Integral {
			v.Ints = ints[i*count : i*count : (i+1)*count]
		}
	}
	for i, cell := range k.cells {
		value, isFolded := withArguments(expr.Relabelled(cell), arguments).(*expr.Const)
		if !isFolded {
			return nil
		} else if textBytes += len(value.Value.Text); textBytes > maxKeptTextBytes {
			return nil
		}
		vectors[i%k.width].Append(value.Value)
	}
	return rows
}

// withArguments folds what it can of e, which may be nil.
func withArguments(e expr.Expr, arguments []expr.Const) expr.Expr {
	if e == nil {
		return nil
	}
	return expr.Rewrite(e, func(part expr.Expr) expr.Expr {
		if column, isColumn := part.(*expr.Column); isColumn && isArgument(column.Index) {
			return &arguments[-column.Index-1]
		}
		return part
	})
}
