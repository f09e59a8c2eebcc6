package bind

import (
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/types"
)

// array binds ARRAY[...]. Unless it is Unknown, wanted is the type of a cast around it.
func (s scope) array(n *parse.Array, wanted types.Type) (e expr.Expr, err error) {
	items := make([]expr.Expr, len(n.Items))
	for i, item := range n.Items {
		if inner, ok := item.(*parse.Array); ok {
			items[i], err = s.array(inner, wanted)
		} else {
			items[i], err = s.scalar(item)
		}
		if err != nil {
			return nil, err
		}
	}
	e, err = s.build.Array(items, wanted)
	return e, pointAt(n, blame(err, n.Items...))
}

func (s scope) subscripted(n *parse.Subscripted) (expr.Expr, error) {
	operand, err := s.scalar(n.Operand)
	if err != nil {
		return nil, err
	}
	return s.subscriptsOf(operand, n)
}

func (s scope) subscriptsOf(operand expr.Expr, n *parse.Subscripted) (_ expr.Expr, err error) {
	subscripts := make([]expr.Subscript, len(n.Subscripts))
	var bounds []parse.Expr
	for i, written := range n.Subscripts {
		bounds = append(bounds, written.Low, written.High)
		subscripts[i].IsSlice = written.IsSlice
		if subscripts[i].Low, err = s.optional(written.Low); err != nil {
			return nil, err
		}
		if subscripts[i].High, err = s.optional(written.High); err != nil {
			return nil, err
		}
	}
	e, err := s.build.Subscripts(operand, subscripts)
	return e, blame(err, bounds...)
}

// optional returns nil for nil.
func (s scope) optional(node parse.Expr) (expr.Expr, error) {
	if node == nil {
		return nil, nil
	}
	return s.scalar(node)
}

func (s scope) quantified(n *parse.Quantified) (expr.Expr, error) {
	if n.Subquery != nil {
		return s.quantifiedSubquery(n)
	}
	return s.pair(func(x, array expr.Expr) (expr.Expr, error) { return s.quantify(n, x, array) }, n.Left, n.Array)
}

func (b *binder) quantify(n *parse.Quantified, x, array expr.Expr) (expr.Expr, error) {
	if like, ok := negatedLikes[n.Op]; ok {
		return negatedIf(true)(b.build.Quantified(like, x, array, !n.All))
	}
	return b.build.Quantified(n.Op, x, array, n.All)
}
