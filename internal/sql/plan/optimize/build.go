package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// filtered puts a Filter of the conjuncts over a node, if there are any.
func filtered(node logical.Node, conjuncts ...expr.Expr) logical.Node {
	if condition := expr.And(conjuncts); !expr.IsTrueConst(condition) {
		return &logical.Filter{Input: node, Condition: condition}
	}
	return node
}

// conjunctsOf is expr.Conjuncts, but TRUE has none.
func conjunctsOf(e expr.Expr) []expr.Expr {
	if expr.IsTrueConst(e) {
		return nil
	}
	return expr.Conjuncts(e)
}

// studied returns as many of the expressions as are worth drawing conclusions from.
func studied(exprs []expr.Expr) []expr.Expr { return exprs[:min(len(exprs), maxStudied)] }

// divide parts the expressions that pass a test from those that fail it.
func divide(exprs []expr.Expr, test func(expr.Expr) bool) (passed, failed []expr.Expr) {
	for _, e := range exprs {
		if test(e) {
			passed = append(passed, e)
		} else {
			failed = append(failed, e)
		}
	}
	return passed, failed
}

func join(kind logical.JoinKind, left, right logical.Node, conjuncts ...expr.Expr) *logical.Join {
	return &logical.Join{Kind: kind, Left: left, Right: right, Condition: expr.And(conjuncts)}
}

// computed returns a node that yields each expression, which is node itself if they are its own columns.
func (o *optimizer) computed(node logical.Node, exprs ...expr.Expr) (logical.Node, []ID) {
	compute, columns := &logical.Compute{Input: node}, make([]ID, len(exprs))
	for i, e := range exprs {
		if column, ok := e.(*expr.Column); ok && o.outputs(node).has(column.Index) && column.T == o.columns.Type(column.Index) {
			columns[i] = column.Index
			continue
		}
		columns[i] = o.columns.New(e.Type())
		compute.Exprs, compute.Columns = append(compute.Exprs, e), append(compute.Columns, columns[i])
	}
	if len(compute.Exprs) == 0 {
		return node, columns
	}
	return compute, columns
}

// fresh returns new columns of the types of the given ones.
func (o *optimizer) fresh(like []ID) []ID {
	columns := make([]ID, len(like))
	for i, column := range like {
		columns[i] = o.columns.New(o.columns.Type(column))
	}
	return columns
}

func (o *optimizer) typesOf(columns []ID) []types.Type {
	all := make([]types.Type, len(columns))
	for i, column := range columns {
		all[i] = o.columns.Type(column)
	}
	return all
}

func (o *optimizer) read(column ID) expr.Expr { return o.columns.Read(column) }

// sameIn returns the conjuncts that pair two lists of columns, NULLs too.
func (o *optimizer) sameIn(left, right []ID) (conjuncts []expr.Expr) {
	for i, column := range left {
		conjuncts = append(conjuncts, expr.Same(o.read(column), o.read(right[i])))
	}
	return conjuncts
}

var (
	bigint  = types.Of(types.BigInt)
	boolean = types.Of(types.Bool)
)

func count(n int64) expr.Expr { return &expr.Const{Value: types.IntValue(n), T: bigint} }

// numbered adds each row's number within its partition.
func (o *optimizer) numbered(node logical.Node, partition []ID, order []logical.SortKey) (logical.Node, ID) {
	number := o.columns.New(bigint)
	call := expr.WindowCall{Func: expr.RowNumber, Frame: expr.DefaultFrame(), Result: bigint}
	return &logical.Window{Input: node, Partition: distinct(partition), Order: order, Calls: []expr.WindowCall{call}, Columns: []ID{number}}, number
}

// maxInlinedSize bounds an expression that grows by taking in those of its
// columns. Nested subqueries could otherwise double it at each level.
const maxInlinedSize = 128

// inlined restates e over the input of a Compute, unless that would make it large or evaluate something volatile anew.
func inlined(e expr.Expr, n *logical.Compute) (expr.Expr, bool) {
	definitions := map[ID]expr.Expr{}
	for _, column := range columnsOf(e) {
		if i := slices.Index(n.Columns, column); i >= 0 {
			definitions[column] = n.Exprs[i]
		}
	}
	if len(definitions) == 0 {
		return e, true
	}
	size, volatile := expr.Size(e), false
	expr.Walk(e, func(e expr.Expr) {
		if column, ok := e.(*expr.Column); ok && definitions[column.Index] != nil {
			size += expr.Size(definitions[column.Index]) - 1
			volatile = volatile || expr.IsVolatile(definitions[column.Index])
		}
	})
	if volatile || size > max(expr.Size(e), maxInlinedSize) {
		return nil, false
	}
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if column, ok := e.(*expr.Column); ok && definitions[column.Index] != nil {
			return definitions[column.Index]
		}
		return e
	}), true
}

// replaced returns e with another expression in place of one of its own nodes.
func replaced(e, old, replacement expr.Expr) expr.Expr {
	if e == old {
		return replacement
	}
	return expr.MapArgs(e, func(arg expr.Expr) expr.Expr { return replaced(arg, old, replacement) })
}
