package bind

import (
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// unifyingForms look like functions, but give all their arguments one type.
var unifyingForms = map[string]func([]expr.Expr) expr.Expr{
	"coalesce": expr.Coalesce, "greatest": expr.Greatest, "least": expr.Least,
}

func (s scope) call(n *parse.Call) (expr.Expr, error) {
	switch {
	case n.Name == string(expr.IntersectCount):
		return s.intersectCount(n)
	case n.Over != nil:
		return s.windowCall(n)
	case n.WithinGroup:
		return s.aggregate(n)
	case expr.IsWindowFunction(n.Name):
		return nil, sqlerr.New(sqlerr.WrongObjectType, "window function %s requires an OVER clause", n.Name)
	case expr.IsAggregate(n.Name):
		return s.aggregate(n)
	case expr.IsSetFunction(n.Name):
		return s.setValue(n)
	case parse.ReadsFiles(n.Name):
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s must stand by itself in FROM", n.Name).WithHint("Write SELECT * FROM %s(...).", n.Name)
	case n.Name == "merge_action" && len(n.Args) == 0:
		e, err := s.mergeActionCall()
		return e, cmp.Or(err, checkPlainCall(n))
	case n.Name == "grouping" && len(n.Args) > 0:
		return s.groupingCall(n)
	}
	e, err := s.function(n)
	return e, cmp.Or(err, checkPlainCall(n))
}

// checkPlainCall refuses what only an aggregate or a window function can have.
func checkPlainCall(n *parse.Call) error {
	var clause string
	switch {
	case n.Star:
		clause = n.Name + "(*)"
	case n.Distinct:
		clause = "DISTINCT"
	case n.WithinGroup:
		clause = "WITHIN GROUP"
	case n.OrderBy != nil:
		clause = "ORDER BY"
	case n.Filter != nil:
		clause = "FILTER"
	case n.Over != nil:
		clause = "OVER"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", clause, n.Name)
}

func (s scope) function(n *parse.Call) (expr.Expr, error) {
	if form := unifyingForms[n.Name]; form != nil && len(n.Args) > 0 {
		mark := len(s.uses)
		args, err := s.unified(strings.ToUpper(n.Name), n.Args)
		if err != nil {
			return nil, err
		}
		if n.Name == "coalesce" {
			err = s.checkNoSets(mark, "COALESCE")
		} else if t := args[0].Type(); !t.IsComparable() {
			err = sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", t.Name())
		}
		return form(args), err
	}
	if n.Name == "nullif" && len(n.Args) == 2 {
		return s.pair(s.build.NullIf, n.Args[0], n.Args[1])
	}
	if name := sequenceLiteral(n); name != nil {
		return s.sequenceCall(n, name)
	}
	args, err := s.scalars(n.Args...)
	if err != nil {
		return nil, err
	}
	e, err := s.build.NamedFunction(n.Name, args, n.Names)
	return e, blame(err, n.Args...)
}

func (s scope) current(n *parse.Current) (expr.Expr, error) {
	var args []expr.Expr
	if n.Precision >= 0 {
		args = append(args, intConst(n.Precision))
	}
	return s.build.Function(n.Name, args...)
}

func intConst(n int) expr.Expr {
	return &expr.Const{Value: types.IntValue(int64(n)), T: types.Of(types.Int)}
}
