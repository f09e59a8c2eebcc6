package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// inputs returns the nodes that a node reads. A CTE's is not among them.
func inputs(node logical.Node) (all []logical.Node) {
	mapInputs(node, func(input logical.Node) logical.Node {
		all = append(all, input)
		return input
	})
	return all
}

// mapInputs returns node with each input passed through replace: itself, if none changes.
func mapInputs(node logical.Node, replace func(logical.Node) logical.Node) logical.Node {
	switch n := node.(type) {
	case *logical.Filter:
		return withInput(n, func(n *logical.Filter) *logical.Node { return &n.Input }, replace)
	case *logical.Compute:
		return withInput(n, func(n *logical.Compute) *logical.Node { return &n.Input }, replace)
	case *logical.Aggregate:
		return withInput(n, func(n *logical.Aggregate) *logical.Node { return &n.Input }, replace)
	case *logical.Window:
		return withInput(n, func(n *logical.Window) *logical.Node { return &n.Input }, replace)
	case *logical.Expand:
		return withInput(n, func(n *logical.Expand) *logical.Node { return &n.Input }, replace)
	case *logical.Sort:
		return withInput(n, func(n *logical.Sort) *logical.Node { return &n.Input }, replace)
	case *logical.Limit:
		return withInput(n, func(n *logical.Limit) *logical.Node { return &n.Input }, replace)
	case *logical.Join:
		n = withInput(n, func(n *logical.Join) *logical.Node { return &n.Left }, replace)
		return withInput(n, func(n *logical.Join) *logical.Node { return &n.Right }, replace)
	case *logical.Recursive:
		n = withInput(n, func(n *logical.Recursive) *logical.Node { return &n.Seed.Node }, replace)
		return withInput(n, func(n *logical.Recursive) *logical.Node { return &n.Step.Node }, replace)
	case *logical.SetOp:
		changed := n
		for i, input := range n.Inputs {
			if replaced := replace(input.Node); replaced != input.Node {
				if changed == n {
					changed = copyOf(n)
					changed.Inputs = slices.Clone(n.Inputs)
				}
				changed.Inputs[i].Node = replaced
			}
		}
		return changed
	default:
		return node
	}
}

type branchNode interface {
	logical.Filter | logical.Compute | logical.Aggregate | logical.Window | logical.Expand |
		logical.Sort | logical.Limit | logical.Join | logical.Recursive | logical.SetOp
}

func copyOf[N branchNode](n *N) *N {
	copied := *n
	return &copied
}

func withInput[N branchNode](n *N, input func(*N) *logical.Node, replace func(logical.Node) logical.Node) *N {
	if replaced := replace(*input(n)); replaced != *input(n) {
		n = copyOf(n)
		*input(n) = replaced
	}
	return n
}

// over returns a node that has one input with another in its place.
func over(node, input logical.Node) logical.Node {
	return mapInputs(node, func(logical.Node) logical.Node { return input })
}

// mapExprs returns node with each of its own expressions passed through replace.
func mapExprs(node logical.Node, replace func(expr.Expr) expr.Expr) logical.Node {
	optional := func(e expr.Expr) expr.Expr {
		if e == nil {
			return nil
		}
		return replace(e)
	}
	switch n := node.(type) {
	case *logical.Filter:
		return &logical.Filter{Input: n.Input, Condition: replace(n.Condition)}
	case *logical.Compute:
		return &logical.Compute{Input: n.Input, Exprs: expr.MapAll(n.Exprs, replace), Columns: n.Columns}
	case *logical.Limit:
		return &logical.Limit{Input: n.Input, Offset: optional(n.Offset), Count: optional(n.Count)}
	case *logical.Join:
		n = copyOf(n)
		n.Guard, n.Condition = optional(n.Guard), replace(n.Condition)
		return n
	case *logical.Aggregate:
		n = copyOf(n)
		n.Calls = slices.Clone(n.Calls)
		for i, call := range n.Calls {
			n.Calls[i] = call.Map(replace)
		}
		return n
	case *logical.Window:
		n = copyOf(n)
		n.Calls = slices.Clone(n.Calls)
		for i, call := range n.Calls {
			n.Calls[i] = call.Map(replace)
		}
		return n
	case *logical.Expand:
		n = copyOf(n)
		n.Calls = slices.Clone(n.Calls)
		for i, call := range n.Calls {
			n.Calls[i].Args = expr.MapAll(call.Args, replace)
		}
		return n
	default:
		return node
	}
}

// exprsOf returns a node's own expressions.
func exprsOf(node logical.Node) (all []expr.Expr) {
	mapExprs(node, func(e expr.Expr) expr.Expr {
		all = append(all, e)
		return e
	})
	return all
}

// reads returns the columns that a node itself reads, of its inputs or from around it.
func reads(node logical.Node) set {
	var named []ID
	switch n := node.(type) {
	case *logical.Aggregate:
		named = n.Keys
	case *logical.Window:
		named = append(sortColumns(n.Order), n.Partition...)
	case *logical.Sort:
		named = sortColumns(n.Keys)
	case *logical.Recursive:
		named = slices.Concat(n.Seed.Columns, n.Step.Columns)
	case *logical.SetOp:
		for _, input := range n.Inputs {
			named = append(named, input.Columns...)
		}
	}
	return columnsOf(exprsOf(node)...).union(setOf(named...))
}

func sortColumns(keys []logical.SortKey) (columns []ID) {
	for _, key := range keys {
		columns = append(columns, key.Column)
	}
	return columns
}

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
