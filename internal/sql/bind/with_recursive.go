package bind

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func (c *cte) hasRecursiveForm() bool {
	return c.Query.Combined != nil && c.Query.Combined.Operator == parse.Union
}

// recursive binds a UNION whose last operand may read the query itself.
func (c *cte) recursive(around scope) (*result, error) {
	n, op := c.Query, c.Query.Combined
	around, err := around.with(n.With)
	if err != nil {
		return nil, err
	}
	s, last := around.inner(), len(op.Operands)-1
	defer s.forgetUses(len(s.uses))
	operands, err := s.operands(op, op.Operands[:last])
	if err != nil {
		return nil, err
	}
	seed, err := s.combine(op, operands)
	if err != nil {
		return nil, err
	}
	workTypes, work := settledTypes(seed.items, nil), slices.Clone(seed.items)
	for i := range work {
		workTypes[i] = loosened(workTypes[i])
		work[i].value = expr.Null(workTypes[i])
	}
	if err := c.name(work); err != nil {
		return nil, err
	}
	c.work, c.seed = &logical.WorkTable{Name: c.Name.Text}, valuesOf(seed.items)
	step, err := s.query(op.Operands[last])
	if err != nil {
		return nil, err
	}
	if !c.readItself {
		c.work = nil
		r, err := s.combine(op, []*result{seed, step})
		if err != nil {
			return nil, err
		}
		return s.arrangeCombined(r, n)
	}
	if err := cmp.Or(refuseArranging(n), c.checkStep(s, work, step)); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.castResult(seed, workTypes), s.castResult(step, workTypes)); err != nil {
		return nil, err
	}
	node := &logical.Recursive{Table: c.work, Seed: seed.relation(), Step: step.relation(), Distinct: !op.All, Columns: s.newColumns(workTypes)}
	s.shareTraits(node.Columns, node.Seed, node.Step)
	return s.resultOf(node, node.Columns, work), nil
}

// loosened gives up what later rounds would outgrow: the digits that are known of a literal such as 1.0, and a record's fields.
func loosened(t types.Type) types.Type {
	t.Shape = 0
	switch numeric := types.Of(types.Numeric); {
	case t.Kind == types.Decimal:
		return numeric
	case t.Of == types.Decimal:
		return types.ArrayOf(numeric)
	default:
		return t
	}
}

func refuseArranging(n *parse.Select) error {
	refuse := func(clause string, at parse.Node) error {
		return sqlerr.New(sqlerr.FeatureNotSupported, "%s in a recursive query is not implemented", clause).At(at.Position())
	}
	switch {
	case n.OrderBy != nil:
		return refuse("ORDER BY", n.OrderBy[0].Expr)
	case n.Offset != nil:
		return refuse("OFFSET", n.Offset)
	case n.Limit != nil:
		return refuse("LIMIT", n.Limit)
	default:
		return nil
	}
}

// checkStep refuses a recursive term that would widen a column of the work table.
func (c *cte) checkStep(s scope, work []selectItem, step *result) error {
	common, err := s.matchTypes(c.Query.Combined, work, step.items)
	if err != nil {
		return err
	}
	for i, item := range work {
		if t, overall := item.value.Type(), common[i].value.Type(); t != overall {
			return sqlerr.New(sqlerr.DatatypeMismatch, `recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				c.Name.Text, i+1, t, overall).At(parse.Start(item.node).Position()).WithHint("Cast the output of the non-recursive term to that type.")
		}
	}
	return nil
}

// readWorkTable binds the name of a query within itself. The barrier, unless empty, lies between the two.
func (s scope) readWorkTable(c *cte, barrier string) (*result, error) {
	misplaced := func(where string) error {
		return sqlerr.New(sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear %s`, c.Name.Text, where)
	}
	switch {
	case c.clause.binding != c:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "mutual recursion between WITH items is not implemented").At(c.Name.Position())
	case !c.hasRecursiveForm():
		return nil, sqlerr.New(sqlerr.InvalidRecursion, `recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`,
			c.Name.Text).At(c.Name.Position())
	case c.work == nil:
		return nil, misplaced("within its non-recursive term")
	case barrier != "":
		return nil, misplaced(barrier)
	case c.readItself:
		return nil, misplaced("more than once")
	}
	c.readItself, s.level.readsWorkTable = true, true
	scan := &logical.WorkScan{Table: c.work, Columns: s.newColumns(expr.Types(valuesOf(c.items)))}
	for i, value := range c.seed {
		s.origins[scan.Columns[i]].traits = s.traitsOf(value)
	}
	return s.resultOf(scan, scan.Columns, c.items), nil
}
