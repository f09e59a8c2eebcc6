package bind

import (
	"fmt"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxCanonicalBytes keeps nested subqueries from each reading a huge text again. Longer ones match only letter for letter.
const maxCanonicalBytes = 16 << 10

// maxSubqueries is more than the optimizer has the time for, and spares binding a flood of them only to have it refused there.
const maxSubqueries = 30_000

// subqueryInfo is what the binder keeps of a subquery.
type subqueryInfo struct {
	// free has a use of each column from around it that its input reads.
	free []*expr.Column
	// name is that of its first column.
	name string
}

func (s scope) newSubquery(subquery *logical.Subquery, info *subqueryInfo) logical.ID {
	if s.subqueries == nil {
		s.subqueries = map[logical.ID]*subqueryInfo{}
	}
	id := s.columns.NewSubquery(subquery)
	s.origins, s.subqueries[id] = append(s.origins, origin{level: s.level, kind: fromSubquery, traits: s.traitsOf(subquery.Value)}), info
	return id
}

// nestedQuery binds a query within an expression.
func (s scope) nestedQuery(n *parse.Select) (*result, error) {
	switch {
	case s.clause == defaultClause:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use subquery in DEFAULT expression")
	case s.refusesSubqueries != "":
		return nil, sqlerr.Unsupported("a subquery in %s", s.refusesSubqueries)
	case len(s.subqueries) >= maxSubqueries:
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "statement has more than %d subqueries in its expressions", maxSubqueries)
	}
	return s.barringRecursion("within a subquery").typedQuery(n, nil)
}

// subquery returns the column for what ask makes of a query's rows. The label and the operands are all else that it depends on.
func (s scope) subquery(n *parse.Nested, label string, operands []expr.Expr, ask func(*result) (*logical.Subquery, error)) (*expr.Column, error) {
	signature, l := "", s.level
	// A subquery in WHERE or FROM has no twin that matters, and may see other names.
	if l.matchesSubqueries && s.clause.allows != 0 {
		text := n.Text
		if len(text) <= maxCanonicalBytes {
			text = parse.Canonical(text)
		}
		signature = l.signature(fmt.Sprint(label, " ", n.Kind, " ", len(text), text), operands)
		if id, ok := l.twins[signature]; ok {
			s.uses = append(s.uses, s.subqueries[id].free...)
			return s.columns.Read(id), nil
		}
	}
	mark, volatiles := len(s.uses), s.volatiles
	r, err := s.nestedQuery(n.Query)
	if err != nil {
		return nil, err
	}
	subquery, err := ask(r)
	if err != nil {
		return nil, err
	}
	info := &subqueryInfo{free: slices.Clone(s.uses[mark:])}
	if len(r.items) > 0 {
		info.name = r.items[0].name
	}
	id := s.newSubquery(subquery, info)
	if signature != "" && s.volatiles == volatiles {
		if l.twins == nil {
			l.twins = map[string]logical.ID{}
		}
		l.twins[signature] = id
	}
	return s.columns.Read(id), nil
}

func (s scope) nested(n *parse.Nested) (expr.Expr, error) {
	column, err := s.subquery(n, "", nil, func(r *result) (*logical.Subquery, error) {
		switch {
		case n.Kind == parse.ExistsQuery:
			return &logical.Subquery{Kind: logical.Exists, Input: r.node}, nil
		case len(r.items) != 1:
			return nil, sqlerr.New(sqlerr.SyntaxError, "subquery must return only one column")
		case n.Kind == parse.ArrayQuery:
			return s.inner().collect(r)
		default:
			return &logical.Subquery{Kind: logical.Scalar, Input: r.node, Value: r.items[0].value}, nil
		}
	})
	if err != nil {
		return nil, err
	}
	if s.nestedNames == nil {
		s.nestedNames = map[*parse.Nested]string{}
	}
	s.nestedNames[n] = [...]string{parse.ScalarQuery: s.subqueries[column.Index].name, parse.ExistsQuery: "exists", parse.ArrayQuery: "array"}[n.Kind]
	return column, nil
}

// collect makes an array of a query's one column.
func (s scope) collect(r *result) (*logical.Subquery, error) {
	call, err := s.build.Aggregate(expr.Aggregate{Func: "array_agg", Args: valuesOf(r.items)})
	if err != nil {
		return nil, err
	}
	empty, err := s.build.Cast(&expr.Const{Value: types.TextValue("{}")}, call.Result, expr.Implicit)
	if err != nil {
		return nil, err
	}
	id := s.newColumn(call.Result, origin{})
	all := &logical.Aggregate{Input: r.node, Calls: []expr.Aggregate{call}, Columns: []logical.ID{id}}
	return &logical.Subquery{Kind: logical.Scalar, Input: all, Value: expr.Coalesce([]expr.Expr{s.columns.Read(id), empty})}, nil
}

// quantifiedSubquery binds IN, ANY and ALL. A test holds for all rows unless it fails for any.
func (s scope) quantifiedSubquery(n *parse.Quantified) (expr.Expr, error) {
	operands, err := s.fields(n.Left)
	if err != nil {
		return nil, err
	}
	operator, negated := n.Op, n.All
	if n.All && operator == "<>" {
		operator, negated = "=", false
	}
	return negatedIf(n.All)(s.comparedSubquery(logical.Any, operator, negated, operands, n.Subquery))
}

// comparedSubquery compares a value or a row with the rows of a subquery.
func (s scope) comparedSubquery(kind logical.SubqueryKind, operator string, negated bool, operands []expr.Expr, n *parse.Nested) (expr.Expr, error) {
	column, err := s.subquery(n, fmt.Sprint(kind, operator, negated), operands, func(r *result) (*logical.Subquery, error) {
		if len(r.items) > len(operands) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "subquery has too many columns")
		} else if len(r.items) < len(operands) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "subquery has too few columns")
		}
		subquery, compared := &logical.Subquery{Kind: kind, Input: r.node}, slices.Clone(operands)
		for i, operand := range operands {
			if expr.IsVolatile(operand) {
				id := s.inner().newColumn(operand.Type(), origin{})
				subquery.Operands, subquery.Columns = append(subquery.Operands, operand), append(subquery.Columns, id)
				compared[i] = s.columns.Read(id)
			}
		}
		var err error
		subquery.Value, err = negatedIf(negated)(s.compareRows(operator, compared, valuesOf(r.items)))
		return subquery, err
	})
	if err != nil {
		return nil, err
	}
	return column, nil
}
