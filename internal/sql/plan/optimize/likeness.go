package optimize

import (
	"reflect"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// likeness compares a part of a query, q, with one of a view's definition, v.
type likeness struct {
	*optimizer
	// names has the query's column for each of the view's that is known to have the same values.
	names  renaming
	tables map[*logical.WorkTable]*logical.WorkTable
}

// link names each of the view's columns after the first of the query's that is alike. It forgets what an earlier try has named them.
func (l *likeness) link(q, v []ID, alike func(i, j int) bool) {
	l.spend(len(q) * len(v))
	for j, column := range v {
		delete(l.names, column)
		for i := range q {
			if alike(i, j) {
				l.names[column] = q[i]
				break
			}
		}
	}
}

func samePlace(i, j int) bool { return i == j }

// pairLeaves finds a different leaf of q for each of v, in every way until one is accepted. accept gets those that are left.
func (l *likeness) pairLeaves(q, v []logical.Node, accept func(rest []logical.Node) bool) bool {
	if len(v) == 0 {
		return accept(q)
	}
	for i := range q {
		if l.sameLeaf(q[i], v[0]) && l.pairLeaves(slices.Concat(q[:i], q[i+1:]), v[1:], accept) {
			return true
		}
	}
	return false
}

// narrowing takes the conjuncts of a query and a view. If the view has all the query's rows, it returns holdings
// that have only the view's conjuncts, and the query's own. Both are in terms of the twins that the view's rows have.
func (l *likeness) narrowing(q, v []expr.Expr) (h *holdings, t twins, wanted []expr.Expr) {
	l.spend(conjunctWork * (1 + len(q)) * (1 + len(v)))
	v = expr.MapAll(v, l.names.expr)
	t, rest := twinsBy(v)
	if own, _ := twinsBy(q); slices.ContainsFunc(v, func(e expr.Expr) bool { return t.imply(e) && !own.imply(e) }) {
		return nil, t, nil
	}
	h = &holdings{optimizer: l.optimizer, conjuncts: expr.MapAll(rest, t.canonical)}
	if wanted = expr.MapAll(slices.DeleteFunc(slices.Clone(q), t.imply), t.canonical); !h.contains(wanted) {
		return nil, t, nil
	}
	return h, t, wanted
}

func (l *likeness) sameConjuncts(q, v []expr.Expr) bool {
	h, _, wanted := l.narrowing(q, v)
	return h != nil && !slices.ContainsFunc(wanted, func(e expr.Expr) bool { return !l.implies(h.conjuncts, e) })
}

// same reports whether two nodes yield the same rows, whatever their columns.
func (l *likeness) same(q, v logical.Node) bool {
	qb, vb := l.blockAt(q), l.blockAt(v)
	if len(qb.leaves) != len(vb.leaves) || !l.pairLeaves(qb.leaves, vb.leaves, func([]logical.Node) bool { return l.sameConjuncts(qb.conjuncts, vb.conjuncts) }) {
		return false
	}
	l.link(qb.computed, vb.computed, func(i, j int) bool { return l.sameExpr(qb.definitions[qb.computed[i]], vb.definitions[vb.computed[j]]) })
	return true
}

// sameExpr also takes nil.
func (l *likeness) sameExpr(q, v expr.Expr) bool {
	if q == nil || v == nil {
		return q == v
	}
	l.spend(expr.Size(v))
	return expr.Equal(q, l.names.expr(v))
}

func (l *likeness) sameRelation(q, v logical.Relation) bool {
	return l.same(q.Node, v.Node) && slices.Equal(q.Columns, l.names.ids(v.Columns))
}

func (l *likeness) sameOrder(q, v []logical.SortKey) bool {
	return slices.Equal(q, l.names.sortKeys(v))
}

func (l *likeness) sameLeaf(q, v logical.Node) bool {
	if l.spend(nodeWork); reflect.TypeOf(q) != reflect.TypeOf(v) {
		return false
	}
	var alike func(i, j int) bool
	switch q := q.(type) {
	case *logical.Scan:
		// A table that is narrowed to some partitions is another *Table.
		if v := v.(*logical.Scan); q.Table == v.Table && q.ShowDeleted == v.ShowDeleted {
			alike = func(i, j int) bool { return q.Positions[i] == v.Positions[j] }
		}
	case *logical.Values:
		if reflect.DeepEqual(q.Rows, v.(*logical.Values).Rows) {
			alike = samePlace
		}
	case *logical.Sort:
		v := v.(*logical.Sort)
		return l.same(q.Input, v.Input) && l.sameOrder(q.Keys, v.Keys)
	case *logical.Limit:
		v := v.(*logical.Limit)
		return l.sameExpr(q.Offset, v.Offset) && l.sameExpr(q.Count, v.Count) && l.same(q.Input, v.Input)
	case *logical.Join:
		return l.sameJoin(q, v.(*logical.Join))
	case *logical.Aggregate:
		if v := v.(*logical.Aggregate); l.same(q.Input, v.Input) && slices.Equal(setOf(q.Keys...), setOf(l.names.ids(v.Keys)...)) {
			alike = func(i, j int) bool { return sameAggregate(q.Calls[i], v.Calls[j].Map(l.names.expr)) }
		}
	case *logical.Window:
		if v := v.(*logical.Window); l.same(q.Input, v.Input) && slices.Equal(q.Partition, l.names.ids(v.Partition)) && l.sameOrder(q.Order, v.Order) {
			alike = func(i, j int) bool { return sameCall(q.Calls[i], v.Calls[j].Map(l.names.expr)) }
		}
	case *logical.Expand:
		if v := v.(*logical.Expand); q.Ordinality == v.Ordinality && l.same(q.Input, v.Input) && slices.EqualFunc(q.Calls, v.Calls, l.sameSetCall) {
			alike = samePlace
		}
	case *logical.SetOp:
		if v := v.(*logical.SetOp); slices.EqualFunc(q.Inputs, v.Inputs, func(q, v logical.Relation) bool { return l.same(q.Node, v.Node) }) {
			alike = func(i, j int) bool {
				return slices.EqualFunc(q.Inputs, v.Inputs, func(q, v logical.Relation) bool { return q.Columns[i] == l.names.id(v.Columns[j]) })
			}
		}
	case *logical.CTEScan:
		if v := v.(*logical.CTEScan); l.same(q.CTE.Node, v.CTE.Node) {
			alike = func(i, j int) bool { return q.CTE.Columns[i] == l.names.id(v.CTE.Columns[j]) }
		}
	case *logical.Recursive:
		v := v.(*logical.Recursive)
		if l.tables[v.Table] = q.Table; q.Distinct == v.Distinct && l.sameRelation(q.Seed, v.Seed) && l.sameRelation(q.Step, v.Step) {
			alike = samePlace
		}
	case *logical.WorkScan:
		if l.tables[v.(*logical.WorkScan).Table] == q.Table {
			alike = samePlace
		}
	}
	if alike != nil {
		l.link(defines(q), defines(v), alike)
	}
	return alike != nil
}

func (l *likeness) sameJoin(q, v *logical.Join) bool {
	if q.Kind != v.Kind || !l.same(q.Left, v.Left) || !l.same(q.Right, v.Right) || !l.sameExpr(q.Guard, v.Guard) {
		return false
	}
	if q.Kind == logical.Mark {
		l.names[v.Marker] = q.Marker
	}
	return l.sameConjuncts(conjunctsOf(q.Condition), conjunctsOf(v.Condition))
}

func (l *likeness) sameSetCall(q, v expr.SetCall) bool {
	return q.Name == v.Name && slices.Equal(q.Columns, v.Columns) && slices.Equal(q.Names, v.Names) && slices.EqualFunc(q.Args, v.Args, l.sameExpr)
}

// sameAggregate leaves the time zone aside: no view that depends on it is a candidate in another.
func sameAggregate(a, b expr.Aggregate) bool {
	b.Clock = a.Clock
	return sameCall(a, b)
}

// sameCall compares two calls of an aggregate or a window function: their expressions, and then all else.
func sameCall[C interface {
	Map(func(expr.Expr) expr.Expr) C
}](a, b C) bool {
	var exprs [2][]expr.Expr
	bare := func(call C, side int) C {
		return call.Map(func(e expr.Expr) expr.Expr {
			exprs[side] = append(exprs[side], e)
			return expr.Null(e.Type())
		})
	}
	a, b = bare(a, 0), bare(b, 1)
	return slices.EqualFunc(exprs[0], exprs[1], expr.Equal) && reflect.DeepEqual(a, b)
}
