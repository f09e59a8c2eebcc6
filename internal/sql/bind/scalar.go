package bind

import (
	"cmp"
	"fmt"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxExprNodes leaves room for lists of 100,000 items, and stops forms that
// repeat an operand, such as BETWEEN, from nesting into an exponential tree.
const maxExprNodes = 2 << 20

func (s scope) scalar(node parse.Expr) (expr.Expr, error) {
	if s.env.Stopped != nil && s.env.Stopped() {
		return nil, sqlerr.New(sqlerr.QueryCanceled, "planning was canceled")
	}
	e, err := s.dispatch(node)
	if err == nil && expr.Size(e) > maxExprNodes {
		err = tooManyOperations()
	}
	if err == nil && expr.IsVolatile(e) {
		s.volatiles++
	}
	return e, pointAt(node, err)
}

func tooManyOperations() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "expression expands to more than %d operations", maxExprNodes)
}

func (s scope) scalars(nodes ...parse.Expr) ([]expr.Expr, error) {
	exprs := make([]expr.Expr, len(nodes))
	for i, node := range nodes {
		var err error
		if exprs[i], err = s.scalar(node); err != nil {
			return nil, err
		}
	}
	return exprs, nil
}

func (s scope) dispatch(node parse.Expr) (expr.Expr, error) {
	switch n := node.(type) {
	case *parse.Literal:
		return literalExpr(n), nil
	case *parse.Param:
		return s.param(n.Number)
	case *parse.ColumnRef:
		if s.mapping != nil {
			return s.mapping.field(n)
		}
		return s.columnRef(n)
	case *parse.Unary:
		return s.operator(n.Op, n.Operand)
	case *parse.Binary:
		return s.binary(n.Op, n.Left, n.Right)
	case *parse.Logical:
		return s.logical(n)
	case *parse.Not:
		return negatedIf(true)(s.condition(n.Operand, "NOT"))
	case *parse.Is:
		if n.Test == parse.IsNull {
			return s.nullTest(n)
		}
		return negatedIf(n.Not)(s.test(n))
	case *parse.IsJSON:
		return negatedIf(n.Not)(s.isJSON(n))
	case *parse.IsDistinct:
		return negatedIf(n.Not)(s.binary(isDistinct, n.Left, n.Right))
	case *parse.Like:
		return negatedIf(n.Not)(s.like(n))
	case *parse.Match:
		return negatedIf(n.Not)(s.match(n))
	case *parse.In:
		return negatedIf(n.Not)(s.in(n))
	case *parse.Between:
		return negatedIf(n.Not)(s.between(n))
	case *parse.Case:
		return s.caseExpr(n)
	case *parse.Cast:
		return s.cast(n)
	case *parse.Call:
		return s.call(n)
	case *parse.Current:
		return s.current(n)
	case *parse.Interval:
		return s.interval(n)
	case *parse.Collate:
		return s.collate(n)
	case *parse.Array:
		return s.array(n, types.Type{})
	case *parse.Subscripted:
		return s.subscripted(n)
	case *parse.Quantified:
		return s.quantified(n)
	case *parse.Row:
		return s.row(n)
	case *parse.Star:
		return s.wholeRow(n)
	case *parse.Field:
		return s.field(n)
	case *parse.Nested:
		return s.nested(n)
	case *parse.Default:
		return nil, sqlerr.New(sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	default:
		panic(fmt.Sprintf("bind: unhandled expression %T", node))
	}
}

func negatedIf(not bool) func(expr.Expr, error) (expr.Expr, error) {
	return func(e expr.Expr, err error) (expr.Expr, error) {
		if err != nil || !not {
			return e, err
		}
		return expr.Not(e), nil
	}
}

func literalExpr(n *parse.Literal) expr.Expr {
	switch n.Kind {
	case parse.NullLiteral:
		return expr.Null(types.Type{})
	case parse.BoolLiteral:
		return expr.Bool(n.Text == "true")
	case parse.StringLiteral:
		return &expr.Const{Value: types.TextValue(n.Text)}
	default:
		return expr.Number(n.Text)
	}
}

// typed binds the argument of a construct that wants one type.
func (s scope) typed(node parse.Expr, t types.Type, construct string) (expr.Expr, error) {
	e, err := s.scalar(node)
	if err != nil {
		return nil, err
	}
	if !expr.CanCast(e.Type(), t, expr.Assignment) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s",
			construct, t, e.Type().Name()).At(parse.Start(node).Position())
	}
	e, err = s.build.Cast(e, t, expr.Assignment)
	return e, pointAt(node, err)
}

func (s scope) condition(node parse.Expr, construct string) (expr.Expr, error) {
	return s.typed(node, types.Of(types.Bool), construct)
}

// textIfUnknown settles the type of an expression whose context does not.
func (b *binder) textIfUnknown(e expr.Expr) (expr.Expr, error) {
	return b.build.Cast(e, cmp.Or(e.Type(), types.Of(types.Text)), expr.Implicit)
}

func (s scope) operator(name string, operands ...parse.Expr) (expr.Expr, error) {
	args, err := s.operatorArgs(name, operands...)
	if err != nil {
		return nil, err
	}
	if s.mapping != nil {
		s.mapping.settleOperands(name, args...)
	}
	e, err := s.build.Operator(name, args...)
	return e, blame(err, operands...)
}

func (s scope) pair(build func(a, b expr.Expr) (expr.Expr, error), left, right parse.Expr) (expr.Expr, error) {
	args, err := s.scalars(left, right)
	if err != nil {
		return nil, err
	}
	e, err := build(args[0], args[1])
	return e, blame(err, left, right)
}

func (s scope) logical(n *parse.Logical) (expr.Expr, error) {
	name, join := "OR", expr.Or
	if n.And {
		name, join = "AND", expr.And
	}
	operands := make([]expr.Expr, len(n.Operands))
	for i, operand := range n.Operands {
		var err error
		if operands[i], err = s.condition(operand, name); err != nil {
			return nil, err
		}
	}
	return join(operands), nil
}

var truthTests = map[parse.Test]expr.Test{parse.IsUnknown: expr.IsNull, parse.IsTrue: expr.IsTrue, parse.IsFalse: expr.IsFalse}

func (s scope) test(n *parse.Is) (expr.Expr, error) {
	operand, err := s.condition(n.Operand, "IS "+string(n.Test))
	if err != nil {
		return nil, err
	}
	return expr.Is(operand, truthTests[n.Test]), nil
}

func (s scope) isJSON(n *parse.IsJSON) (expr.Expr, error) {
	operand, err := s.scalar(n.Operand)
	if err != nil {
		return nil, err
	}
	return s.build.IsJSON(operand, n.Sort)
}

func (s scope) like(n *parse.Like) (expr.Expr, error) {
	name, pattern := "~~", n.Pattern
	if n.IgnoreCase {
		name = "~~*"
	}
	if n.Escape != nil {
		pattern = &parse.Call{Pos: n.Pos, Name: "like_escape", Args: []parse.Expr{n.Pattern, n.Escape}}
	}
	return s.operator(name, n.Operand, pattern)
}

func (s scope) in(n *parse.In) (expr.Expr, error) {
	if isRow(n.Operand) {
		return s.rowIn(n)
	}
	nodes := append([]parse.Expr{n.Operand}, n.List...)
	args, err := s.operatorArgs("=", nodes...)
	if err != nil {
		return nil, err
	}
	e, err := s.build.In(args[0], args[1:])
	return e, blame(err, nodes...)
}

func (s scope) between(n *parse.Between) (expr.Expr, error) {
	nodes := [...]parse.Expr{n.Operand, n.Low, n.High}
	var args [len(nodes)][]expr.Expr
	if isRow(n.Operand) && isRow(n.Low) && isRow(n.High) {
		for i, node := range nodes {
			var err error
			if args[i], err = s.fields(node); err != nil {
				return nil, err
			}
		}
	} else {
		values, err := s.operatorArgs("<=", nodes[:]...)
		if err != nil {
			return nil, err
		}
		args = [...][]expr.Expr{values[:1], values[1:2], values[2:]}
	}
	within := func(low, high []expr.Expr) (expr.Expr, error) {
		above, err := s.compareRows(">=", args[0], low)
		if err != nil {
			return nil, blame(err, n.Low, n.Operand)
		}
		below, err := s.compareRows("<=", args[0], high)
		if err != nil {
			return nil, blame(err, n.High, n.Operand)
		}
		return expr.And([]expr.Expr{above, below}), nil
	}
	forward, err := within(args[1], args[2])
	if err != nil || !n.Symmetric {
		return forward, err
	}
	backward, err := within(args[2], args[1])
	if err != nil {
		return nil, err
	}
	return expr.Or([]expr.Expr{forward, backward}), nil
}

// unified binds expressions and casts them to their common type.
func (s scope) unified(construct string, nodes []parse.Expr) ([]expr.Expr, error) {
	exprs, err := s.scalars(nodes...)
	if err != nil {
		return nil, err
	}
	culprit, err := s.build.Unify(construct, exprs)
	return exprs, pointAtStart(nodes[culprit], err)
}

func (s scope) caseExpr(n *parse.Case) (expr.Expr, error) {
	mark := len(s.uses)
	conditions, err := s.caseConditions(n)
	if err != nil {
		return nil, err
	}
	// ELSE has the first say in the type, as in PostgreSQL.
	nodes := []parse.Expr{n.Else}
	if n.Else == nil {
		nodes[0] = &parse.Literal{Pos: n.Pos, Kind: parse.NullLiteral}
	}
	for _, when := range n.Whens {
		nodes = append(nodes, when.Result)
	}
	results, err := s.unified("CASE", nodes)
	if err != nil {
		return nil, err
	}
	return expr.Case(conditions, results[1:], results[0]), s.checkNoSets(mark, "CASE")
}

func (s scope) caseConditions(n *parse.Case) (conditions []expr.Expr, err error) {
	var operand expr.Expr
	if n.Operand != nil {
		if operand, err = s.scalar(n.Operand); err != nil {
			return nil, err
		}
		if operand, err = s.textIfUnknown(operand); err != nil {
			return nil, err
		}
	}
	conditions = make([]expr.Expr, len(n.Whens))
	for i, when := range n.Whens {
		if operand == nil {
			conditions[i], err = s.condition(when.Condition, "CASE/WHEN")
		} else if conditions[i], err = s.scalar(when.Condition); err == nil {
			conditions[i], err = s.build.Operator("=", operand, conditions[i])
		}
		if err != nil {
			return nil, pointAt(when.Condition, err)
		}
	}
	return conditions, nil
}

func (s scope) cast(n *parse.Cast) (expr.Expr, error) {
	if n.Type.Name == "jsonpath" && !n.Type.Array { // Functions take their paths as text.
		return s.typed(n.Operand, types.Of(types.Text), "a cast to jsonpath")
	}
	to, err := resolveType(n.Type)
	if err != nil {
		return nil, err
	}
	if text := s.mapping.looseText(n.Operand); text != nil {
		return s.mapping.read(text, to)
	}
	var operand expr.Expr
	if array, ok := n.Operand.(*parse.Array); ok && to.Kind == types.Array {
		operand, err = s.array(array, to)
	} else if subscripted, ok := n.Operand.(*parse.Subscripted); ok {
		operand, err = s.castSubscript(subscripted, n.Type, to)
	} else {
		operand, err = s.scalar(n.Operand)
	}
	if err != nil {
		return nil, err
	}
	e, err := s.build.Cast(operand, to, expr.Explicit)
	return e, blame(err, n.Operand)
}

func (s scope) interval(n *parse.Interval) (expr.Expr, error) {
	value, err := s.scalar(n.Value)
	if err != nil {
		return nil, err
	}
	if n.IsCast {
		if n.Last == "second" {
			return value, nil
		}
		return s.build.Function("date_trunc", &expr.Const{Value: types.TextValue(n.Last)}, value)
	}
	e, err := s.build.IntervalOf(value, n.First, n.Last)
	return e, blame(err, n.Value)
}

// collate accepts the names of the one collation that there is, which compares bytes.
func (s scope) collate(n *parse.Collate) (expr.Expr, error) {
	e, err := s.scalar(n.Operand)
	if err != nil {
		return nil, err
	}
	switch t := e.Type(); {
	case !t.IsText() && (t.Kind != types.Array || !t.Element().IsText()):
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "collations are not supported by type %s", t.Name())
	case n.Name != "C" && n.Name != "POSIX" && n.Name != "default" && n.Name != "ucs_basic":
		return nil, sqlerr.Unsupported(`the collation "%s"`, n.Name).WithHint(`Text is compared by its bytes, as with "C".`)
	}
	return e, nil
}
