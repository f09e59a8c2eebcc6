package bind

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

var setOperators = map[parse.SetOperator]logical.SetOperator{
	parse.Union: logical.Union, parse.Intersect: logical.Intersect, parse.Except: logical.Except,
}

// combined binds UNION, INTERSECT or EXCEPT, and the clauses after it, in the scope of its own level.
func (s scope) combined(n *parse.Select) (*result, error) {
	operands, err := s.operands(n.Combined, n.Combined.Operands)
	if err != nil {
		return nil, err
	}
	r, err := s.combine(n.Combined, operands)
	if err != nil {
		return nil, err
	}
	return s.arrangeCombined(r, n)
}

func (s scope) operands(op *parse.SetOperation, written []*parse.Select) ([]*result, error) {
	operands := make([]*result, len(written))
	for i, n := range written {
		around := s
		if op.Operator != parse.Union && op.All || op.Operator == parse.Except && i > 0 {
			around = s.barringRecursion("within " + string(op.Operator))
		}
		if n.Locks != nil {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported, "%s is not allowed with UNION/INTERSECT/EXCEPT", n.Locks[0].Strength).At(n.Locks[0].Position())
		}
		var err error
		if operands[i], err = around.query(n); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

// combine settles the types a pair at a time, from left to right, as PostgreSQL does.
func (s scope) combine(op *parse.SetOperation, operands []*result) (*result, error) {
	if len(operands) == 1 {
		return operands[0], nil
	}
	run, common := operands[:1:1], operands[0].items
	for _, next := range operands[1:] {
		widened, err := s.matchTypes(op, common, next.items)
		if err != nil {
			return nil, err
		}
		// Values that differ so far may be equal in the wider type.
		sameKind := func(a, b selectItem) bool { return a.value.Type().Kind == b.value.Type().Kind }
		if len(run) > 1 && !(op.All && op.Operator == parse.Union) && !slices.EqualFunc(common, widened, sameKind) {
			merged, err := s.setOp(op, run, common)
			if err != nil {
				return nil, err
			}
			run = []*result{merged}
		}
		run, common = append(run, next), widened
	}
	return s.setOp(op, run, common)
}

// matchTypes returns the left items with NULLs of the common types. It casts, in place, the literals of unknown type.
func (s scope) matchTypes(op *parse.SetOperation, left, right []selectItem) ([]selectItem, error) {
	if len(left) != len(right) {
		err := sqlerr.New(sqlerr.SyntaxError, "each %s query must have the same number of columns", op.Operator)
		if len(right) > 0 {
			err = err.At(parse.Start(right[0].node).Position())
		}
		return nil, err
	}
	common := slices.Clone(left)
	for i := range common {
		sides := [...]*selectItem{&left[i], &right[i]}
		pair := []expr.Expr{left[i].value, right[i].value}
		if culprit, err := s.build.Unify(string(op.Operator), pair); err != nil {
			return nil, pointAtStart(sides[culprit].node, err)
		}
		for j, side := range sides {
			if side.value.Type().Kind == types.Unknown {
				side.value = pair[j]
			}
		}
		if common[i].value = expr.Null(pair[0].Type()); !op.All || op.Operator != parse.Union {
			if err := checkGroupable(pair[0], left[i].node); err != nil {
				return nil, err
			}
		}
	}
	return common, nil
}

func (s scope) setOp(op *parse.SetOperation, operands []*result, common []selectItem) (*result, error) {
	to := expr.Types(valuesOf(common))
	node := &logical.SetOp{Operator: setOperators[op.Operator], All: op.All, Columns: s.newColumns(to)}
	for _, operand := range operands {
		if err := s.castResult(operand, to); err != nil {
			return nil, err
		}
		node.Inputs = append(node.Inputs, operand.relation())
	}
	s.shareTraits(node.Columns, node.Inputs...)
	return s.resultOf(node, node.Columns, common), nil
}

// arrangeCombined applies ORDER BY, which can only name outputs, and LIMIT.
func (s scope) arrangeCombined(r *result, n *parse.Select) (*result, error) {
	s.names = &namespace{}
	for i, id := range r.ids() {
		s.names.fields = append(s.names.fields, field{name: r.items[i].name, id: id})
	}
	q := &selection{scope: s.within("ORDER BY", allowAll), node: r.node}
	q.setItems(r.items)
	if err := q.orderBy(n.OrderBy); err != nil {
		return nil, err
	}
	if extra := slices.IndexFunc(q.order, func(key logical.SortKey) bool { return key.Column >= len(q.items) }); extra >= 0 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			At(parse.Start(q.orderNodes[extra]).Position()).WithDetail("It can name only the result's columns, and no expression.")
	}
	q.names = nil
	return q.arrange(n)
}
