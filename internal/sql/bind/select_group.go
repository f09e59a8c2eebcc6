package bind

import (
	"cmp"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// aggregates are the distinct calls of aggregates in one SELECT. Until it is
// regrouped, an expression reads each as a column after those of the source.
type aggregates struct {
	calls   []expr.Aggregate
	args    expr.List
	numbers map[aggregateKey]int
}

type aggregateKey struct {
	fn       expr.AggregateFunc
	distinct bool
	// arg is a position in args, or -1.
	arg int
}

func (a *aggregates) intern(call expr.Aggregate) int {
	key := aggregateKey{fn: call.Func, distinct: call.Distinct, arg: -1}
	if call.Args != nil {
		key.arg = a.args.Intern(call.Args[0])
	}
	if a.numbers == nil {
		a.numbers = map[aggregateKey]int{}
	}
	if _, ok := a.numbers[key]; !ok {
		a.numbers[key] = len(a.calls)
		a.calls = append(a.calls, call)
	}
	return a.numbers[key]
}

const aggregateArgument = "the argument of an aggregate"

func aggregateForbidden(clause string) *sqlerr.Error {
	if clause == aggregateArgument {
		return sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested")
	}
	return sqlerr.New(sqlerr.GroupingError, "aggregate functions are not allowed in %s", clause)
}

func (s scope) aggregate(n *parse.Call) (expr.Expr, error) {
	args, err := s.within(aggregateArgument).scalars(n.Args...)
	if err != nil {
		return nil, err
	}
	if n.Over != nil || n.Filter != nil || n.OrderBy != nil || len(args) > 1 {
		return nil, sqlerr.Unsupported("this form of aggregate")
	}
	call, err := s.build.Aggregate(expr.Aggregate{Func: expr.AggregateFunc(n.Name), Args: args, Distinct: n.Distinct})
	switch {
	case err != nil:
		return nil, err
	case len(args) == 0 && !n.Star:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	case s.aggregates == nil:
		return nil, aggregateForbidden(s.clause)
	}
	number := s.aggregates.intern(call)
	if number >= maxOutputs {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "a query can have at most %d different aggregates", maxOutputs)
	}
	return &expr.Column{Index: len(s.from.columns) + number, T: call.Result}, nil
}

func (s *selection) groupBy(nodes []parse.Expr) error {
	for _, node := range nodes {
		key, err := s.groupKey(node)
		if err != nil {
			return err
		}
		if s.keys.Intern(key) >= maxOutputs {
			return tooManyOutputs()
		}
	}
	return nil
}

func (s *selection) groupKey(node parse.Expr) (expr.Expr, error) {
	const clause = "GROUP BY"
	// Unlike in ORDER BY, an input's name goes before an output's.
	if ref, ok := node.(*parse.ColumnRef); ok && s.from.hasColumn(ref.Column) {
		return s.within(clause).key(node)
	}
	output, err := s.findOutput(node, clause)
	if err != nil {
		return nil, err
	}
	if output < 0 {
		return s.within(clause).key(node)
	}
	expr.Walk(s.outputs.Exprs[output], func(e expr.Expr) {
		if column, ok := e.(*expr.Column); ok && column.Index >= len(s.from.columns) {
			err = aggregateForbidden(clause).At(node.Position())
		}
	})
	return s.outputs.Exprs[output], err
}

// compute yields the outputs, from the rows of node or, if the query is grouped, from their groups.
func (s *selection) compute(node plan.Node) (plan.Node, error) {
	if len(s.keys.Exprs) == 0 && len(s.aggregates.calls) == 0 && s.having == nil {
		return &plan.Project{Input: node, Exprs: s.outputs.Exprs}, nil
	}
	node = &plan.Aggregate{Input: node, Keys: s.keys.Exprs, Aggregates: s.aggregates.calls}
	var ungrouped *expr.Column
	outputs := make([]expr.Expr, len(s.outputs.Exprs))
	for i, output := range s.outputs.Exprs {
		outputs[i] = s.regroup(output, &ungrouped)
	}
	if s.having != nil {
		node = &plan.Filter{Input: node, Condition: s.regroup(s.having, &ungrouped)}
	}
	if ungrouped != nil {
		return nil, sqlerr.New(sqlerr.GroupingError, `column "%s.%s" must appear in the GROUP BY clause or be used in an aggregate function`,
			s.from.name, s.from.columns[ungrouped.Index].Name).At(s.from.positions[ungrouped])
	}
	return &plan.Project{Input: node, Exprs: outputs}, nil
}

// regroup restates e over the keys and the aggregates. It notes the first column that is neither.
func (s *selection) regroup(e expr.Expr, ungrouped **expr.Column) expr.Expr {
	if _, ok := e.(*expr.Const); ok {
		return e
	}
	if key, ok := s.keys.Find(e); ok {
		return &expr.Column{Index: key, T: e.Type()}
	}
	column, ok := e.(*expr.Column)
	if !ok {
		return expr.MapArgs(e, func(arg expr.Expr) expr.Expr { return s.regroup(arg, ungrouped) })
	}
	if number := column.Index - len(s.from.columns); number >= 0 {
		return &expr.Column{Index: len(s.keys.Exprs) + number, T: column.T}
	}
	*ungrouped = cmp.Or(*ungrouped, column)
	return e
}
