package optimize

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
)

// decorrelate rewrites each join whose right side reads its left, outermost first, by the method of Neumann
// and Kemper's "Unnesting Arbitrary Queries". The right side is computed once for the whole domain, the different
// values that it reads, and carries those as further columns. The join then matches them.
func (o *optimizer) decorrelate(node logical.Node) logical.Node {
	if !o.hasJoins(node) {
		return node
	}
	n, ok := node.(*logical.Join)
	if !ok || !o.isLateral(n) {
		return mapInputs(node, o.decorrelate)
	}
	if n.Guard == nil && !o.Literal {
		if simpler, ok := o.withoutDomain(n); ok {
			return o.decorrelate(simpler)
		}
	}
	left, params := o.identified(o.decorrelate(n.Left), n.Right)
	left, again := o.forkOnce(left)
	rows, names := again()
	conjuncts := conjunctsOf(n.Condition)
	if n.Guard != nil {
		rows, conjuncts = filtered(rows, names.expr(n.Guard)), append([]expr.Expr{n.Guard}, conjuncts...)
	}
	right, gate := n.Right, rows
	if len(params) > 0 {
		d := &domain{optimizer: o, params: params, columns: names.ids(params)}
		gate, d.again = o.forkOnce(&logical.Aggregate{Input: rows, Keys: d.columns})
		var carried []ID
		right, carried = d.push(right)
		conjuncts = append(conjuncts, o.sameIn(params, carried)...)
	}
	if right = o.decorrelate(right); n.Guard != nil {
		// A join whose build side is empty does not run its other side.
		right = join(logical.Semi, right, gate)
	}
	return &logical.Join{Kind: n.Kind, Left: left, Right: right, Condition: expr.And(conjuncts), Marker: n.Marker}
}

// identified returns the columns of left that right reads. It adds some that tell
// apart what right could: equal values that print differently or, if it is volatile, any two rows.
func (o *optimizer) identified(left, right logical.Node) (logical.Node, set) {
	params := o.free(right).intersection(o.outputs(left))
	if len(params) > 0 && o.facts(right).volatile {
		numbered, number := o.numbered(left, nil, nil)
		return numbered, params.union(set{number})
	}
	var texts []expr.Expr
	for _, param := range params {
		if !equalMeansIdentical(o.columns.Type(param)) {
			texts = append(texts, must(expr.Builder{}.Function("concat", o.read(param))))
		}
	}
	left, added := o.computed(left, texts...)
	return left, params.union(added)
}

// domain is the different values of some outer columns.
type domain struct {
	*optimizer
	params set
	// again reads the values, in the columns that it gives for columns.
	again   func() (logical.Node, renaming)
	columns []ID
}

func (d *domain) scan() (logical.Node, []ID) {
	node, names := d.again()
	return node, names.ids(d.columns)
}

func (d *domain) isReadBy(node logical.Node) bool { return d.free(node).meets(d.params) }

// push returns the rows that a node yields for each value of the domain, and the columns that hold that value.
func (d *domain) push(node logical.Node) (logical.Node, []ID) {
	if !d.isReadBy(node) {
		values, carried := d.scan()
		if isOneRow(node) {
			return values, carried
		}
		return join(logical.Inner, node, values), carried
	}
	switch n := node.(type) {
	case *logical.Join:
		return d.pushJoin(n)
	case *logical.Recursive:
		return d.pushRecursive(n)
	case *logical.SetOp:
		union, carried := &logical.SetOp{All: true}, d.fresh(d.params)
		for _, input := range n.Inputs {
			union.Inputs = append(union.Inputs, d.pushRelation(input))
		}
		union.Columns = slices.Concat(n.Columns, carried)
		return union, carried
	}
	input, carried := d.push(inputs(node)[0])
	switch n := over(mapExprs(node, pairing(d.params, carried).expr), input).(type) {
	case *logical.Limit:
		return d.limitEach(n, carried), carried
	case *logical.Window:
		n.Partition = slices.Concat(n.Partition, carried)
		return n, carried
	case *logical.Aggregate:
		if len(n.Keys) > 0 {
			n.Keys = slices.Concat(n.Keys, carried)
			return n, carried
		}
		values, all := d.scan()
		return d.aggregateEach(values, n, carried, d.sameIn(all, carried)), all
	default:
		return n, carried
	}
}

func isOneRow(node logical.Node) bool {
	values, ok := node.(*logical.Values)
	return ok && values.Rows.Len == 1 && len(values.Columns) == 0
}

func (d *domain) pushRelation(r logical.Relation) logical.Relation {
	node, carried := d.push(r.Node)
	return logical.Relation{Node: node, Columns: slices.Concat(r.Columns, carried)}
}

// aggregateEach gives each left row the values of an Aggregate that has no keys, over the rows that the conjuncts
// select by the given keys. A row that selects none gets what the calls make of no rows, such as a count of 0.
func (o *optimizer) aggregateEach(left logical.Node, n *logical.Aggregate, keys []ID, conjuncts []expr.Expr) logical.Node {
	grouped := &logical.Aggregate{Input: n.Input, Keys: keys, Calls: n.Calls, Columns: slices.Clone(n.Columns)}
	filled := &logical.Compute{Input: join(logical.Left, left, grouped, conjuncts...)}
	for i, call := range n.Calls {
		if empty, ok := call.OfNoRows().(*expr.Const); !ok || !empty.Value.Null {
			grouped.Columns[i] = o.columns.New(call.Result)
			filled.Exprs = append(filled.Exprs, expr.Coalesce([]expr.Expr{o.read(grouped.Columns[i]), call.OfNoRows()}))
			filled.Columns = append(filled.Columns, n.Columns[i])
		}
	}
	return filled
}

func (d *domain) pushJoin(n *logical.Join) (logical.Node, []ID) {
	n = copyOf(n)
	var carried []ID
	var conjuncts []expr.Expr
	switch {
	case d.isLateral(n) || n.Kind != logical.Full && !d.isReadBy(n.Right):
		// A right side that is correlated anyway gets the values from the left, and has its own turn later.
		n.Left, carried = d.push(n.Left)
		n.Right = d.substituted(n.Right, pairing(d.params, carried))
	case n.Kind == logical.Inner && !d.isReadBy(n.Left):
		n.Right, carried = d.push(n.Right)
	default:
		var right []ID
		n.Left, carried = d.push(n.Left)
		n.Right, right = d.push(n.Right)
		if conjuncts = d.sameIn(carried, right); n.Kind == logical.Full {
			n.Condition = expr.And(append(conjuncts, pairing(d.params, carried).expr(n.Condition)))
			var either []expr.Expr
			for i := range carried {
				either = append(either, expr.Coalesce([]expr.Expr{d.read(carried[i]), d.read(right[i])}))
			}
			return d.computed(n, either...)
		}
	}
	n.Condition = expr.And(append(conjuncts, n.Condition))
	return mapExprs(n, pairing(d.params, carried).expr), carried
}

// substituted returns a node that reads other columns in place of the parameters.
func (d *domain) substituted(node logical.Node, names renaming) logical.Node {
	if !d.isReadBy(node) {
		return node
	}
	node = mapInputs(node, func(input logical.Node) logical.Node { return d.substituted(input, names) })
	return mapExprs(node, names.expr)
}

// pushRecursive runs the recursions for all values side by side, in one work table.
func (d *domain) pushRecursive(n *logical.Recursive) (logical.Node, []ID) {
	work := d.workColumn(n.Table)
	var widened func(logical.Node) logical.Node
	widened = func(node logical.Node) logical.Node {
		if !d.free(node).has(work) {
			return node
		}
		scan, ok := node.(*logical.WorkScan)
		if !ok {
			return mapInputs(node, widened)
		}
		carried := d.fresh(d.params)
		return filtered(&logical.WorkScan{Table: n.Table, Columns: slices.Concat(scan.Columns, carried)}, d.sameIn(carried, d.params)...)
	}
	n, carried := copyOf(n), d.fresh(d.params)
	n.Step.Node = widened(n.Step.Node)
	n.Seed, n.Step, n.Columns = d.pushRelation(n.Seed), d.pushRelation(n.Step), slices.Concat(n.Columns, carried)
	return n, carried
}
