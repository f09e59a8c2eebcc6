package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/types"
)

// facts are what holds of an expanded node and all beneath it.
type facts struct {
	outputs set
	// free has the columns that are read from around the node.
	free set
	// size counts the nodes, and height those of the longest path, which goes on into CTEs.
	size, height int

	canFail, volatile bool
	// joins and shares say whether there is a Join, and a CTEScan.
	joins, shares bool
}

func (o *optimizer) outputs(node logical.Node) set { return o.facts(node).outputs }

func (o *optimizer) free(node logical.Node) set { return o.facts(node).free }

func (o *optimizer) facts(node logical.Node) *facts {
	if f := o.known[node]; f != nil {
		return f
	}
	f, below := &facts{size: 1}, inputs(node)
	var available, free []ID
	absorb := func(input *facts) {
		free = append(free, input.free...)
		f.height = max(f.height, input.height+1)
		f.canFail, f.volatile = f.canFail || input.canFail, f.volatile || input.volatile
		f.joins, f.shares = f.joins || input.joins, f.shares || input.shares
	}
	for _, input := range below {
		absorb(o.facts(input))
		f.size += o.facts(input).size
	}
	switch n := node.(type) {
	case *logical.CTEScan:
		absorb(o.facts(n.CTE.Node))
		// All its readers see the same rows.
		f.shares, f.volatile = true, false
	case *logical.WorkScan:
		free = append(free, o.workColumn(n.Table))
	case *logical.Recursive:
		available = []ID{o.workColumn(n.Table)}
	case *logical.SetOp:
	case *logical.Join:
		f.joins = true
		available = o.outputs(n.Left).union(o.outputs(n.Right))
		free = append(free, reads(n)...)
	default:
		if len(below) > 0 {
			available = o.outputs(below[0])
			free = append(free, reads(n)...)
		}
	}
	f.free, f.outputs = setOf(free...).minus(available), o.yields(node, available)
	for _, e := range exprsOf(node) {
		o.spend(2 * expr.Size(e))
		f.volatile = f.volatile || expr.IsVolatile(e)
	}
	f.canFail = f.canFail || canFail(node)
	if o.spend(nodeWork + len(f.outputs)/4); f.height > maxHeight {
		tooComplex()
	}
	o.known[node] = f
	return f
}

func (o *optimizer) workColumn(table *logical.WorkTable) ID {
	if _, ok := o.workColumns[table]; !ok {
		o.workColumns[table] = o.columns.New(boolean)
	}
	return o.workColumns[table]
}

// yields returns a node's outputs, given those of its inputs.
func (o *optimizer) yields(node logical.Node, available set) set {
	switch n := node.(type) {
	case *logical.Filter, *logical.Sort, *logical.Limit:
		return available
	case *logical.Compute, *logical.Window, *logical.Expand:
		return available.union(setOf(defines(n)...))
	case *logical.Aggregate:
		return setOf(slices.Concat(n.Keys, n.Columns)...)
	case *logical.Join:
		if n.Kind == logical.Mark {
			return o.outputs(n.Left).union(set{n.Marker})
		}
		if n.Kind == logical.Semi || n.Kind == logical.Anti {
			return o.outputs(n.Left)
		}
		return available
	default:
		return setOf(defines(n)...)
	}
}

// defines returns the Columns of a node that has such a field.
func defines(node logical.Node) []ID {
	switch n := node.(type) {
	case *logical.Scan:
		return n.Columns
	case *logical.SystemScan:
		return n.Columns
	case *logical.VirtualScan:
		return n.Columns
	case *logical.Values:
		return n.Columns
	case *logical.Compute:
		return n.Columns
	case *logical.Aggregate:
		return n.Columns
	case *logical.Window:
		return n.Columns
	case *logical.Expand:
		return n.Columns
	case *logical.SetOp:
		return n.Columns
	case *logical.CTEScan:
		return n.Columns
	case *logical.Recursive:
		return n.Columns
	case *logical.WorkScan:
		return n.Columns
	default:
		return nil
	}
}

// canFail reports whether a node itself might raise an error for some rows, or never end.
func canFail(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Expand, *logical.Recursive:
		return true
	case *logical.Join:
		if n.Kind == logical.Single {
			return true
		}
	case *logical.Aggregate:
		if slices.ContainsFunc(n.Calls, expr.Aggregate.CanFail) {
			return true
		}
	case *logical.Window:
		if slices.ContainsFunc(n.Calls, func(call expr.WindowCall) bool {
			return len(call.Args) > 1 || call.Func == "ntile" || call.Frame.Start.Offset != nil || call.Frame.End.Offset != nil ||
				call.Func == "" && call.Aggregate.CanFail()
		}) {
			return true
		}
	}
	return slices.ContainsFunc(exprsOf(node), expr.CanFail)
}

// neverNull reports whether a node yields a column that is sure to have a value.
func (o *optimizer) neverNull(node logical.Node, column ID) bool {
	o.spend(1)
	if !o.outputs(node).has(column) {
		return false
	}
	i := slices.Index(defines(node), column)
	switch n := node.(type) {
	case *logical.Scan:
		// A delete sign has no values.
		return n.Table.Column(n.Positions[i]).NotNull && !n.ShowDeleted
	case *logical.Values:
		return !n.Rows.Columns[i].HasNulls()
	case *logical.CTEScan:
		return o.neverNull(n.CTE.Node, n.CTE.Columns[i])
	case *logical.Join:
		return n.Kind != logical.Full && o.neverNull(n.Left, column) || n.Kind == logical.Inner && o.neverNull(n.Right, column)
	case *logical.Filter:
		return slices.Contains(expr.NullRejecting(n.Condition), column) || o.neverNull(n.Input, column)
	case *logical.Compute:
		if i >= 0 {
			return expr.NeverNull(n.Exprs[i], func(column ID) bool { return o.neverNull(n.Input, column) })
		}
	}
	return i < 0 && o.neverNull(inputs(node)[0], column)
}

// isUnique reports whether no two rows of a node agree on all the columns. With none, it has at most one row.
func (o *optimizer) isUnique(node logical.Node, columns set) bool {
	switch n := node.(type) {
	case *logical.Scan:
		// A rollup may have a key in each of its tablets.
		return n.Table.Model != catalog.Duplicate && n.Table.Base == 0 && !slices.ContainsFunc(n.Table.Key, func(position int) bool {
			i := slices.Index(n.Positions, position)
			return i < 0 || !columns.has(n.Columns[i])
		})
	case *logical.Values:
		return n.Rows.Len <= 1
	case *logical.Aggregate:
		return setOf(n.Keys...).within(columns)
	case *logical.Limit:
		_, most := limitOf(n)
		return most == 0 || most == 1 || o.isUnique(n.Input, columns)
	case *logical.Join:
		return o.keepsRowsSingle(n) && o.isUnique(n.Left, columns)
	case *logical.Filter, *logical.Compute, *logical.Sort, *logical.Window:
		return o.isUnique(inputs(n)[0], columns)
	default:
		return false
	}
}

// isLateral reports whether a join's right side depends on its left.
func (o *optimizer) isLateral(n *logical.Join) bool {
	return n.Guard != nil || o.free(n.Right).meets(o.outputs(n.Left))
}

// keepsRowsSingle reports whether a join yields each left row at most once, and no other row.
func (o *optimizer) keepsRowsSingle(n *logical.Join) bool {
	return n.Kind != logical.Full && (n.Kind != logical.Inner && n.Kind != logical.Left || o.matchesOnce(n))
}

// matchesOnce reports whether a left row can have at most one match.
func (o *optimizer) matchesOnce(n *logical.Join) bool {
	var fixed []ID
	for _, e := range conjunctsOf(n.Condition) {
		if pair, ok := equating(e, o.outputs(n.Right)); ok {
			if column, ok := expr.Relabelled(pair.Right).(*expr.Column); ok {
				fixed = append(fixed, column.Index)
			}
		}
	}
	return o.isUnique(n.Right, setOf(fixed...))
}

// equating returns e as an equality whose Right reads only some of the given columns, and whose Left reads none of them.
func equating(e expr.Expr, columns set) (expr.Comparison, bool) {
	pair, ok := expr.AsComparison(e)
	if !ok || pair.Operator != "=" || expr.IsVolatile(e) {
		return pair, false
	}
	if expr.ReadsAny(pair.Left, columns.has) {
		pair.Left, pair.Right = pair.Right, pair.Left
	}
	return pair, !expr.ReadsAny(pair.Left, columns.has) && expr.FirstColumn(pair.Right) != nil && readsOnly(pair.Right, columns)
}

// equalMeansIdentical is false where a cast to text tells equal values apart: 0 and -0, or 1.0 and 1.00.
func equalMeansIdentical(t types.Type) bool {
	return t.IsPlain() && t.Class() != types.Floating && t.Kind != types.Numeric
}
