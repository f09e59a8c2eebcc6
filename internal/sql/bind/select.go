package bind

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// maxOutputs lets SELECT * read the widest table.
const maxOutputs = maxTableColumns

// selection is a SELECT while it is being bound.
type selection struct {
	scope
	columns []Column
	// outputs holds an expression for each of columns, and then those that only ORDER BY needs.
	outputs expr.List
	keys    expr.List
	// having is nil if there is none.
	having   expr.Expr
	sortKeys []plan.SortKey
}

func (b *binder) bindQuery(n *parse.Select) (*Query, error) { return b.bindSelect(n, nil) }

// bindSelect gives each output whose type is unknown the one that is wanted in its place, or else text.
func (b *binder) bindSelect(n *parse.Select, wanted []types.Type) (*Query, error) {
	if n.With != nil || n.Combined != nil || n.DistinctOn != nil || n.Windows != nil || n.WithTies {
		return nil, sqlerr.Unsupported("this form of query")
	}
	from, err := b.bindSource(n.From)
	if err != nil {
		return nil, err
	}
	s := &selection{scope: scope{binder: b, from: from, aggregates: &aggregates{}}}
	items, err := s.selectList(n.Items)
	if err != nil {
		return nil, err
	}
	node := from.node
	if n.Where != nil {
		where, err := s.within("WHERE").condition(n.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		node = &plan.Filter{Input: node, Condition: where}
	}
	if n.Having != nil {
		if s.having, err = s.condition(n.Having, "HAVING"); err != nil {
			return nil, err
		}
	}
	if err := s.settleOutputs(items, wanted); err != nil {
		return nil, err
	}
	if err := s.orderBy(n.OrderBy, n.Distinct); err != nil {
		return nil, err
	}
	if err := s.groupBy(n.GroupBy); err != nil {
		return nil, err
	}
	if node, err = s.compute(node); err != nil {
		return nil, err
	}
	if node, err = s.arrange(node, n); err != nil {
		return nil, err
	}
	return &Query{Plan: node, Columns: s.columns, Tag: "SELECT"}, nil
}

// within returns the scope of a clause that allows no aggregates.
func (s scope) within(clause string) scope {
	s.clause, s.aggregates = clause, nil
	return s
}

// selectItem is one output, after stars are expanded.
type selectItem struct {
	node  parse.Node
	name  string
	value expr.Expr
}

func (s scope) selectList(written []parse.SelectItem) ([]selectItem, error) {
	var items []selectItem
	for _, item := range written {
		if star, ok := item.Expr.(*parse.Star); ok {
			if err := s.checkQualifier(star.Table); err != nil {
				return nil, pointAt(star, err)
			}
			if s.from.name == "" {
				return nil, sqlerr.New(sqlerr.SyntaxError, "SELECT * with no tables specified is not valid").At(star.Position())
			}
			for _, i := range s.from.starred() {
				items = append(items, selectItem{star, s.from.columns[i].Name, s.from.reference(i, star.Position())})
			}
		} else {
			value, err := s.scalar(item.Expr)
			if err != nil {
				return nil, err
			}
			name, _ := s.outputName(item.Expr)
			items = append(items, selectItem{item.Expr, cmp.Or(item.Alias, name), value})
		}
		if len(items) > maxOutputs {
			return nil, tooManyOutputs()
		}
	}
	return items, nil
}

func tooManyOutputs() error {
	return sqlerr.New(sqlerr.TooManyColumns, "target lists can have at most %d entries", maxOutputs)
}

// settleOutputs comes after the clauses that may decide the type of a parameter in the select list.
func (s *selection) settleOutputs(items []selectItem, wanted []types.Type) error {
	for i, item := range items {
		t := types.Of(types.Text)
		if i < len(wanted) {
			t = wanted[i]
		}
		value, err := s.build.Cast(item.value, cmp.Or(item.value.Type(), t), expr.Assignment)
		if err != nil {
			return pointAt(item.node, err)
		}
		s.outputs.Append(value)
		s.columns = append(s.columns, Column{Name: item.name, Type: value.Type()})
	}
	return nil
}

// findOutput returns the output that a key of ORDER BY or GROUP BY names by position or by name, or -1.
func (s *selection) findOutput(key parse.Expr, clause string) (int, error) {
	found := -1
	switch n := key.(type) {
	case *parse.Literal:
		position, err := strconv.ParseInt(n.Text, 10, 32)
		if n.Kind != parse.IntegerLiteral || err != nil {
			return 0, sqlerr.New(sqlerr.SyntaxError, "non-integer constant in %s", clause).At(n.Position())
		}
		if position < 1 || int(position) > len(s.columns) {
			return 0, sqlerr.New(sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position).At(n.Position())
		}
		found = int(position) - 1
	case *parse.ColumnRef:
		for i, column := range s.columns {
			switch {
			case len(n.Table) > 0 || column.Name != n.Column:
			case found < 0:
				found = i
			case !expr.Equal(s.outputs.Exprs[found], s.outputs.Exprs[i]):
				return 0, sqlerr.New(sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, n.Column).At(n.Position())
			}
		}
	}
	return found, nil
}

// key binds an expression to sort or group by.
func (s scope) key(node parse.Expr) (expr.Expr, error) {
	e, err := s.scalar(node)
	if err != nil {
		return nil, err
	}
	return s.textIfUnknown(e)
}

func (s *selection) orderBy(items []parse.OrderItem, distinct bool) error {
	for _, item := range items {
		column, err := s.findOutput(item.Expr, "ORDER BY")
		if err != nil {
			return err
		}
		if column < 0 {
			key, err := s.key(item.Expr)
			if err != nil {
				return err
			}
			column = s.outputs.Intern(key)
		}
		switch {
		case distinct && column >= len(s.columns):
			return sqlerr.New(sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list").
				At(item.Expr.Position())
		case column >= maxOutputs:
			return tooManyOutputs()
		case !slices.ContainsFunc(s.sortKeys, func(key plan.SortKey) bool { return key.Column == column }):
			s.sortKeys = append(s.sortKeys, plan.SortKey{Column: column, Descending: item.Descending, NullsFirst: item.NullsFirst})
		}
	}
	return nil
}

// arrange applies DISTINCT, ORDER BY and LIMIT to the outputs, and drops those that were only sorted by.
func (s *selection) arrange(node plan.Node, n *parse.Select) (plan.Node, error) {
	visible := make([]expr.Expr, len(s.columns))
	for i, column := range s.columns {
		visible[i] = &expr.Column{Index: i, T: column.Type}
	}
	if n.Distinct {
		node = &plan.Aggregate{Input: node, Keys: visible}
	}
	if len(s.sortKeys) > 0 {
		node = &plan.Sort{Input: node, Keys: s.sortKeys}
	}
	offset, err := s.rowCount(n.Offset, "OFFSET", sqlerr.InvalidOffset)
	if err != nil {
		return nil, err
	}
	count, err := s.rowCount(n.Limit, "LIMIT", sqlerr.InvalidLimit)
	if err != nil {
		return nil, err
	}
	if offset > 0 || count >= 0 {
		node = &plan.Limit{Input: node, Offset: max(offset, 0), Count: count}
	}
	if len(s.outputs.Exprs) > len(visible) {
		node = &plan.Project{Input: node, Exprs: visible}
	}
	return node, nil
}

// rowCount evaluates the argument of LIMIT or OFFSET. It is -1 if that is missing or NULL.
func (s scope) rowCount(node parse.Expr, clause string, ifNegative sqlerr.State) (int64, error) {
	if node == nil {
		return -1, nil
	}
	e, err := s.within(clause).typed(node, types.Of(types.BigInt), clause)
	if err != nil {
		return 0, err
	}
	if column := expr.FirstColumn(e); column != nil {
		return 0, sqlerr.New(sqlerr.InvalidColumnReference, "argument of %s must not contain variables", clause).At(s.from.positions[column])
	}
	count, err := s.params.evaluate(e)
	switch {
	case err != nil || count.Null:
		return -1, err
	case count.Int.Sign() < 0:
		return 0, sqlerr.New(ifNegative, "%s must not be negative", clause)
	default:
		return count.Int.Int64(), nil
	}
}
