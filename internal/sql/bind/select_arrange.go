package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// arrange computes the outputs, and applies DISTINCT, ORDER BY and LIMIT to them.
func (q *selection) arrange(n *parse.Select) (*result, error) {
	// If they can, sets wait until the rows are sorted, which keeps each set in its own order.
	waits := make([]bool, len(q.outputs))
	for i, output := range q.outputs {
		waits[i] = len(q.level.sets) > 0 && len(q.pendingSets([]expr.Expr{output})) > 0
	}
	if n.Distinct || n.DistinctOn != nil || n.WithTies || slices.ContainsFunc(q.order, func(key logical.SortKey) bool { return waits[key.Column] }) {
		clear(waits)
	}
	// So do volatile calls, so that nextval numbers the rows in their order.
	if len(q.order) > 0 && !n.Distinct && n.DistinctOn == nil && !n.WithTies {
		for i, output := range q.outputs {
			isKey := func(key logical.SortKey) bool { return key.Column == i }
			waits[i] = waits[i] || len(q.level.sets) == 0 && expr.IsVolatile(output) && !slices.ContainsFunc(q.order, isKey)
		}
	}
	q.computeOutputs(func(output int) bool { return !waits[output] })
	order := slices.Clone(q.order)
	for i := range order {
		order[i].Column = q.outputID(order[i].Column)
	}
	if n.Distinct {
		q.node = &logical.Aggregate{Input: q.node, Keys: q.outputIDs(firstPositions(len(q.items)))}
	} else if n.DistinctOn != nil {
		keys := q.outputIDs(q.distinctOn)
		within := slices.DeleteFunc(slices.Clone(order), func(key logical.SortKey) bool { return slices.Contains(keys, key.Column) })
		first, err := q.firstRows(q.node, keys, within)
		if err != nil {
			return nil, err
		}
		q.node = first
	}
	limit, err := q.limit(n, order)
	if err != nil {
		return nil, err
	}
	if len(order) > 0 {
		q.node = &logical.Sort{Input: q.node, Keys: order}
	}
	q.computeOutputs(func(output int) bool { return waits[output] })
	if limit.Offset != nil || limit.Count != nil {
		limit.Input, q.node = q.node, limit
	}
	for i := range q.items {
		q.items[i].value = q.outputs[i]
	}
	return &result{node: q.node, items: q.items, lockable: q.lockable(n)}, nil
}

// computeOutputs makes columns of the chosen outputs, but for those whose type is still unknown.
func (q *selection) computeOutputs(chosen func(output int) bool) {
	var positions []int
	var exprs []expr.Expr
	for i, output := range q.outputs {
		if chosen(i) && output.Type().Kind != types.Unknown {
			positions, exprs = append(positions, i), append(exprs, output)
		}
	}
	var ids []logical.ID
	q.node, ids = q.compute(q.expandSets(q.node, exprs), exprs)
	for i, position := range positions {
		q.outputs[position] = q.columns.Read(ids[i])
	}
}

func (q *selection) outputID(output int) logical.ID { return q.outputs[output].(*expr.Column).Index }

// outputIDs returns no column twice.
func (q *selection) outputIDs(outputs []int) (ids []logical.ID) {
	for _, output := range outputs {
		if id := q.outputID(output); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// numbered adds a column that numbers or ranks the rows.
func (s scope) numbered(input logical.Node, by expr.WindowFunc, partition []logical.ID, order []logical.SortKey) (logical.Node, expr.Expr) {
	call := expr.WindowCall{Func: by, Frame: expr.DefaultFrame(), Result: types.Of(types.BigInt)}
	id := s.newColumn(call.Result, origin{})
	return &logical.Window{Input: input, Partition: partition, Order: order, Calls: []expr.WindowCall{call}, Columns: []logical.ID{id}}, s.columns.Read(id)
}

// firstRows keeps the first row of each partition.
func (s scope) firstRows(input logical.Node, partition []logical.ID, order []logical.SortKey) (*logical.Filter, error) {
	numbered, number := s.numbered(input, expr.RowNumber, partition, order)
	isFirst, err := s.build.Operator("=", number, intConst(1))
	return &logical.Filter{Input: numbered, Condition: isFirst}, err
}

// limit returns a Limit without its input. WITH TIES becomes a filter on the rows' ranks.
func (q *selection) limit(n *parse.Select, order []logical.SortKey) (_ *logical.Limit, err error) {
	limit := &logical.Limit{}
	if limit.Offset, err = q.rowCount(n.Offset, "OFFSET"); err != nil {
		return nil, err
	}
	if limit.Count, err = q.rowCount(n.Limit, "LIMIT"); err != nil || !n.WithTies {
		return limit, err
	}
	if literal, ok := n.Limit.(*parse.Literal); ok && literal.Kind == parse.NullLiteral {
		return nil, sqlerr.New(sqlerr.InvalidLimit, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
	}
	var rank expr.Expr
	q.node, rank = q.numbered(q.node, expr.Rank, nil, order)
	zero := &expr.Const{T: rank.Type()}
	if limit.Offset != nil {
		if rank, err = q.build.Operator("-", rank, expr.Greatest([]expr.Expr{limit.Offset, zero})); err != nil {
			return nil, err
		}
	}
	wanted, err := q.build.Operator("<=", rank, limit.Count)
	if err != nil {
		return nil, err
	}
	q.node = &logical.Filter{Input: q.node, Condition: expr.Or([]expr.Expr{wanted, expr.Is(limit.Count, expr.IsNull)})}
	// A count of 0 has no last row to tie with, and a negative one is still an error.
	none, err := q.build.Operator("<=", limit.Count, zero)
	if err != nil {
		return nil, err
	}
	limit.Count = expr.Case([]expr.Expr{none}, []expr.Expr{limit.Count}, expr.Null(zero.T))
	return limit, nil
}

// rowCount binds the argument of LIMIT or OFFSET, if there is one.
func (s scope) rowCount(node parse.Expr, clause string) (expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	mark := len(s.uses)
	e, err := s.within(clause).typed(node, types.Of(types.BigInt), clause)
	if err != nil {
		return nil, err
	}
	return e, s.checkNoVariables(mark, clause)
}

func (s scope) checkNoVariables(mark int, construct string) error {
	if column := s.usedSince(mark, fromInput); column != nil {
		return sqlerr.New(sqlerr.InvalidColumnReference, "argument of %s must not contain variables", construct).At(s.positions[column])
	}
	return nil
}
