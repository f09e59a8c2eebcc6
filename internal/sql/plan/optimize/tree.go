package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// inputs returns the nodes that a node reads. A CTE's is not among them.
func inputs(node logical.Node) (all []logical.Node) {
	mapInputs(node, func(input logical.Node) logical.Node {
		all = append(all, input)
		return input
	})
	return all
}

// eachNode visits those of a tree, and of the CTEs that it reads.
func (o *optimizer) eachNode(root logical.Node, visit func(logical.Node)) {
	var walk func(logical.Node) logical.Node
	walk = func(node logical.Node) logical.Node {
		visit(node)
		return mapInputs(node, walk)
	}
	o.everywhere(root, walk)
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

// over returns a node with another in place of its only input, or of a join's left.
func over(node, input logical.Node) logical.Node {
	if n, ok := node.(*logical.Join); ok {
		n = copyOf(n)
		n.Left = input
		return n
	}
	return mapInputs(node, func(logical.Node) logical.Node { return input })
}

func mapCalls[C interface {
	Map(func(expr.Expr) expr.Expr) C
}](calls []C, replace func(expr.Expr) expr.Expr) []C {
	calls = slices.Clone(calls)
	for i, call := range calls {
		calls[i] = call.Map(replace)
	}
	return calls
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
		n.Calls = mapCalls(n.Calls, replace)
		return n
	case *logical.Window:
		n = copyOf(n)
		n.Calls = mapCalls(n.Calls, replace)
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

func hasVolatile(node logical.Node) bool { return slices.ContainsFunc(exprsOf(node), expr.IsVolatile) }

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
