package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxGroupingArgs lets the result of GROUPING be an integer.
const maxGroupingArgs = 31

// groupingCall is GROUPING(args).
type groupingCall struct {
	args   []expr.Expr
	nodes  []parse.Expr
	column logical.ID
}

// aggregateCall binds all of a call but its OVER.
func (s scope) aggregateCall(n *parse.Call) (call expr.Aggregate, err error) {
	call = expr.Aggregate{Func: expr.AggregateFunc(n.Name), Distinct: n.Distinct, WithinGroup: n.WithinGroup}
	if n.Names != nil {
		return call, sqlerr.New(sqlerr.FeatureNotSupported, "aggregates cannot use named arguments")
	}
	if call.Args, err = s.scalars(n.Args...); err != nil {
		return call, err
	}
	for _, item := range n.OrderBy {
		key, err := s.scalar(item.Expr)
		if err != nil {
			return call, err
		}
		call.OrderBy = append(call.OrderBy, expr.Ordering{Expr: key, Descending: item.Descending, NullsFirst: item.NullsFirst})
	}
	if n.Filter != nil {
		if call.Filter, err = s.within("FILTER").condition(n.Filter, "FILTER"); err != nil {
			return call, err
		}
	}
	if call, err = s.build.Aggregate(call); err == nil && len(n.Args) == 0 && !n.Star && !n.WithinGroup {
		err = sqlerr.New(sqlerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", n.Name)
	}
	return call, blame(err, n.Args...)
}

func (s scope) aggregate(n *parse.Call) (expr.Expr, error) {
	mark := len(s.uses)
	call, err := s.aggregateCall(n)
	if err != nil {
		return nil, err
	}
	owner, err := s.aggregating(mark, "aggregate functions")
	if err != nil {
		return nil, err
	}
	l := owner.level
	id, err := l.intern(l.aggregateSignature(call), func() logical.ID {
		id := owner.newColumn(call.Result, origin{kind: fromAggregate, name: n.Name})
		l.aggregates.Calls, l.aggregates.Columns = append(l.aggregates.Calls, call), append(l.aggregates.Columns, id)
		if call.WithinGroup {
			l.directArgs = append(l.directArgs, call.Args...)
		}
		return id
	})
	if err != nil {
		return nil, err
	}
	return s.use(id, n), nil
}

func (l *level) aggregateSignature(call expr.Aggregate) string {
	label := fmt.Sprint(call.Func, call.Distinct, call.WithinGroup) + l.orderSignature(call.OrderBy)
	return l.signature(label, call.Args, present(call.Filter))
}

func (l *level) orderSignature(order []expr.Ordering) string {
	var text strings.Builder
	for _, key := range order {
		fmt.Fprint(&text, " ", l.args.Intern(key.Expr), key.Descending, key.NullsFirst)
	}
	return text.String()
}

// present returns those that are not nil.
func present(exprs ...expr.Expr) []expr.Expr {
	return slices.DeleteFunc(exprs, func(e expr.Expr) bool { return e == nil })
}

// aggregating returns the scope of the query that an aggregate belongs to: the
// innermost of those whose columns it has used since a mark, or else its own.
func (s scope) aggregating(mark int, what string) (scope, error) {
	if column := s.usedSince(mark, fromWindow); column != nil {
		return s, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot contain window function calls").At(s.positions[column])
	}
	if column := s.usedSince(mark, fromSet); column != nil {
		return s, sqlerr.New(sqlerr.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls").At(s.positions[column])
	}
	if len(s.uses) > mark {
		depth := 0
		for _, column := range s.uses[mark:] {
			depth = max(depth, s.origins[column.Index].level.depth)
		}
		for s.level.depth > depth {
			s = *s.outer
		}
	}
	if column := s.usedSince(mark, fromAggregate); column != nil {
		return s, sqlerr.New(sqlerr.GroupingError, "aggregate function calls cannot be nested").At(s.positions[column])
	}
	if s.clause.allows&allowAggregates == 0 {
		return s, sqlerr.New(sqlerr.GroupingError, "%s are not allowed in %s", what, s.clause.name)
	}
	if s.level.readsWorkTable {
		return s, sqlerr.New(sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	}
	s.forgetUses(mark)
	return s, nil
}

func (s scope) groupingCall(n *parse.Call) (expr.Expr, error) {
	if len(n.Args) > maxGroupingArgs {
		return nil, sqlerr.New(sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	mark := len(s.uses)
	args, err := s.scalars(n.Args...)
	if err != nil {
		return nil, err
	}
	owner, err := s.aggregating(mark, "grouping operations")
	if err != nil {
		return nil, err
	}
	l := owner.level
	id, err := l.intern(l.signature("GROUPING", args), func() logical.ID {
		id := owner.newColumn(types.Of(types.Int), origin{kind: fromAggregate, name: n.Name})
		l.groupings = append(l.groupings, groupingCall{args, n.Args, id})
		return id
	})
	if err != nil {
		return nil, err
	}
	return s.use(id, n), nil
}
