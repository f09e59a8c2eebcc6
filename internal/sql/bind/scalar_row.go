package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// isDistinct stands where an operator's name does.
const isDistinct = "IS DISTINCT FROM"

// negatedLikes gives the operator that each denies.
var negatedLikes = map[string]string{"!~~": "~~", "!~~*": "~~*"}

func isRow(node parse.Expr) bool {
	_, ok := node.(*parse.Row)
	return ok
}

// fields binds those of a row, with its stars expanded. Any other expression is one field.
func (s scope) fields(node parse.Expr) (fields []expr.Expr, err error) {
	row, ok := node.(*parse.Row)
	if !ok {
		return s.scalars(node)
	}
	items := make([]parse.SelectItem, len(row.Fields))
	for i, field := range row.Fields {
		items[i].Expr = field
	}
	list, err := s.selectList(items)
	for _, item := range list {
		fields = append(fields, item.value)
	}
	return fields, err
}

func (s scope) row(n *parse.Row) (expr.Expr, error) {
	fields, err := s.fields(n)
	if err != nil {
		return nil, err
	}
	return s.record(numberedFields(n, fields))
}

// binary binds an operator, or isDistinct. Rows that are written out compare field by field.
func (s scope) binary(operator string, left, right parse.Expr) (expr.Expr, error) {
	nested, _ := right.(*parse.Nested)
	switch {
	case isRow(left) && isRow(right):
		x, err := s.fields(left)
		if err != nil {
			return nil, err
		}
		y, err := s.fields(right)
		if err != nil {
			return nil, err
		}
		return s.compareRows(operator, x, y)
	case isRow(left) && nested != nil && nested.Kind == parse.ScalarQuery && operator != isDistinct:
		x, err := s.fields(left)
		if err != nil {
			return nil, err
		}
		return s.comparedSubquery(logical.Scalar, operator, false, x, nested)
	default:
		args, err := s.operatorArgs(operator, left, right)
		if err != nil {
			return nil, err
		}
		e, err := s.compare(operator, args[0], args[1])
		return e, blame(err, left, right)
	}
}

func (b *binder) compare(operator string, x, y expr.Expr) (expr.Expr, error) {
	if b.mapping != nil {
		b.mapping.settleOperands(operator, x, y)
	}
	if operator == isDistinct {
		return b.build.IsDistinct(x, y)
	}
	if like, ok := negatedLikes[operator]; ok {
		return negatedIf(true)(b.build.Operator(like, x, y))
	}
	return b.build.Operator(operator, x, y)
}

func (b *binder) compareRows(operator string, x, y []expr.Expr) (expr.Expr, error) {
	switch {
	case len(x) != len(y):
		return nil, sqlerr.New(sqlerr.SyntaxError, "unequal number of entries in row expressions")
	case len(x) == 0 && operator == isDistinct:
		return expr.Bool(false), nil
	case len(x) == 0:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot compare rows of zero length")
	}
	tests, err := b.compareFields(operator, x, y)
	switch {
	case err != nil:
		return nil, err
	case len(tests) == 1:
		return tests[0], nil
	case operator == "=":
		return expr.And(tests), nil
	case operator == "<>", operator == isDistinct:
		return expr.Or(tests), nil
	case !slices.Contains([]string{"<", "<=", ">", ">="}, operator):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", operator)
	}
	decides, err := b.compareFields(operator[:1], x, y)
	if err != nil {
		return nil, err
	}
	ties, err := b.compareFields("=", x, y)
	if err != nil {
		return nil, err
	}
	rest := tests[len(tests)-1]
	for i := len(tests) - 2; i >= 0; i-- {
		rest = expr.Or([]expr.Expr{decides[i], expr.And([]expr.Expr{ties[i], rest})})
	}
	return rest, nil
}

func (b *binder) compareFields(operator string, x, y []expr.Expr) (tests []expr.Expr, err error) {
	tests = make([]expr.Expr, len(x))
	for i := range x {
		if tests[i], err = b.compare(operator, x[i], y[i]); err != nil {
			return nil, err
		}
		if t := tests[i].Type(); t.Kind != types.Bool {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", t.Name())
		}
	}
	return tests, nil
}

// rowIn binds IN for a row that is written out.
func (s scope) rowIn(n *parse.In) (expr.Expr, error) {
	x, err := s.fields(n.Operand)
	if err != nil {
		return nil, err
	}
	tests, size := make([]expr.Expr, len(n.List)), 0
	for i, item := range n.List {
		y, err := s.fields(item)
		if err != nil {
			return nil, err
		}
		if isRow(item) {
			tests[i], err = s.compareRows("=", x, y)
		} else if tests[i], err = s.record(numberedFields(n, x)); err == nil {
			tests[i], err = s.compare("=", tests[i], y[0])
		}
		if err != nil {
			return nil, err
		}
		if size += len(x); size > maxExprNodes {
			return nil, tooManyOperations()
		}
	}
	return expr.Or(tests), nil
}

// nullTest binds IS [NOT] NULL, which asks a row about all its fields.
func (s scope) nullTest(n *parse.Is) (expr.Expr, error) {
	operand := n.Operand
	if star := s.asStar(operand); star != nil {
		operand = &parse.Row{Fields: []parse.Expr{star}}
	}
	tests, err := s.fields(operand)
	if err != nil {
		return nil, err
	}
	if !isRow(operand) && tests[0].Type().Shape != 0 && tests[0].Type().Kind == types.Record {
		if fields, _ := s.fieldsOf(tests[0], n); len(fields) > 0 {
			tests = valuesOf(fields)
		}
	}
	for i, field := range tests {
		if tests[i] = expr.Is(field, expr.IsNull); n.Not {
			tests[i] = expr.Not(tests[i])
		}
	}
	return expr.And(tests), nil
}
