package bind

import (
	"maps"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// regrouper restates expressions over the keys and the calls of an Aggregate.
type regrouper struct {
	*selection
	node *logical.Aggregate
	// keyIDs has a column for each of keys.
	keyIDs []logical.ID
	// inSets counts the grouping sets that each key is in.
	inSets map[logical.ID]int
	// restated has the subqueries that have been checked.
	restated map[logical.ID]expr.Expr
	// err is about the first column that is not grouped.
	err error
}

// group puts an Aggregate and HAVING under the outputs, if the query is grouped.
func (q *selection) group(hasClause bool) error {
	l := q.level
	if !hasClause && q.having == nil && l.aggregates.Calls == nil && l.groupings == nil {
		return nil
	}
	g := &regrouper{selection: q, node: &l.aggregates, inSets: map[logical.ID]int{}, restated: map[logical.ID]expr.Expr{}}
	g.node.Input, g.keyIDs = q.compute(q.expandSets(q.node, q.keys.Exprs), q.keys.Exprs)
	g.node.Keys = slices.Clone(g.keyIDs)
	for _, set := range q.sets {
		ids := make([]logical.ID, len(set))
		for i, key := range set {
			ids[i] = g.keyIDs[key]
			g.inSets[ids[i]]++
		}
		if len(q.sets) > 1 {
			g.node.Sets = append(g.node.Sets, ids)
		}
	}
	if g.node.Sets != nil {
		g.node.SetNumber = q.newColumn(types.Of(types.Int), origin{})
	}
	q.node = g.node
	if err := g.computeGroupings(); err != nil {
		return err
	}
	for i, output := range q.outputs {
		q.outputs[i] = g.whole(output)
	}
	for _, window := range l.windows {
		window.mapExprs(g.whole)
	}
	for _, set := range l.sets {
		if !set.expanded {
			set.call.Args = expr.MapAll(set.call.Args, g.regroup)
		}
	}
	expr.MapAll(l.directArgs, g.regroup)
	if q.having != nil {
		q.node = &logical.Filter{Input: q.node, Condition: g.regroup(q.having)}
	}
	return g.err
}

// whole is regroup for all of an output. Only that can be a constant key, which some grouping sets make NULL.
func (g *regrouper) whole(e expr.Expr) expr.Expr {
	if key, ok := g.keys.Find(e); ok && g.node.Sets != nil {
		return g.columns.Read(g.keyIDs[key])
	}
	return g.regroup(e)
}

func (g *regrouper) regroup(e expr.Expr) expr.Expr {
	switch e.(type) {
	case *expr.Const, *expr.Param:
		return e
	}
	if key, ok := g.keys.Find(e); ok {
		return g.columns.Read(g.keyIDs[key])
	}
	column, ok := e.(*expr.Column)
	switch {
	case !ok:
		return expr.MapArgs(e, g.regroup)
	case g.columns.Subquery(column.Index) != nil:
		return g.subquery(column)
	default:
		g.check(column, `column "%s.%s" must appear in the GROUP BY clause or be used in an aggregate function`)
		return e
	}
}

// subquery checks the columns that one reads. Those that are keys keep their IDs, so its input stays as it is.
func (g *regrouper) subquery(column *expr.Column) expr.Expr {
	if restated, ok := g.restated[column.Index]; ok {
		return restated
	}
	subquery, info := *g.columns.Subquery(column.Index), g.subqueries[column.Index]
	for _, free := range info.free {
		g.check(free, `subquery uses ungrouped column "%s.%s" from outer query`)
	}
	restated := column
	if subquery.Value != nil {
		value, operands := g.regroup(subquery.Value), expr.MapAll(subquery.Operands, g.regroup)
		if !expr.Equal(value, subquery.Value) || !slices.Equal(operands, subquery.Operands) {
			subquery.Value, subquery.Operands = value, operands
			restated = g.columns.Read(g.newSubquery(&subquery, info))
		}
	}
	g.restated[column.Index] = restated
	return restated
}

// check notes an error for an input that is no key. One that a primary key among the keys decides becomes a key.
func (g *regrouper) check(column *expr.Column, message string) {
	id := column.Index
	from := &g.origins[id]
	switch isInput := from.kind == fromInput || from.kind == fromSet && from.set.expanded; {
	case from.level != g.level || !isInput || g.inSets[id] > 0:
	case g.hasPrimaryKey(from.source):
		if id := from.source.table.ID; !slices.Contains(g.views.keyed, id) {
			g.views.keyed = append(g.views.keyed, id)
		}
		g.node.Keys, g.inSets[id] = append(g.node.Keys, id), len(g.sets)
		for i, set := range g.node.Sets {
			g.node.Sets[i] = append(set, id)
		}
	case g.err == nil:
		g.err = sqlerr.New(sqlerr.GroupingError, message, from.sourceName(), from.name).At(g.positions[column])
	}
}

func (g *regrouper) hasPrimaryKey(s *source) bool {
	return s != nil && s.table != nil && s.table.PrimaryKey != "" &&
		!slices.ContainsFunc(s.table.Key, func(position int) bool { return g.inSets[s.stored[position]] < len(g.sets) })
}

// computeGroupings adds the value of each call of GROUPING, which follows from the number of a row's set.
func (g *regrouper) computeGroupings() error {
	compute := &logical.Compute{Input: g.node}
	for _, call := range g.level.groupings {
		masks := make([]int, len(g.sets))
		for i, arg := range call.args {
			key, ok := g.keys.Find(arg)
			if !ok {
				return sqlerr.New(sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level").
					At(parse.Start(call.nodes[i]).Position())
			}
			for number, set := range g.sets {
				if _, grouped := slices.BinarySearch(set, key); !grouped {
					masks[number] |= 1 << (len(call.args) - 1 - i)
				}
			}
		}
		value, err := g.bySet(masks)
		if err != nil {
			return err
		}
		compute.Exprs, compute.Columns = append(compute.Exprs, value), append(compute.Columns, call.column)
		g.selection.node = compute
	}
	return nil
}

// bySet returns an expression that has the given value for each grouping set.
func (g *regrouper) bySet(values []int) (expr.Expr, error) {
	numbers := map[int][]expr.Expr{}
	for number, value := range values {
		if value != values[0] {
			numbers[value] = append(numbers[value], intConst(number))
		}
	}
	var conditions, results []expr.Expr
	for _, value := range slices.Sorted(maps.Keys(numbers)) {
		condition, err := g.build.In(g.columns.Read(g.node.SetNumber), numbers[value])
		if err != nil {
			return nil, err
		}
		conditions, results = append(conditions, condition), append(results, intConst(value))
	}
	return expr.Case(conditions, results, intConst(values[0])), nil
}
