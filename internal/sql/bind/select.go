package bind

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan/logical"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// selection is a SELECT while it is being bound.
type selection struct {
	scope
	node  logical.Node
	items []selectItem
	// outputs holds the value of each of items, and then those that only ORDER BY and DISTINCT ON need.
	outputs []expr.Expr
	// written finds an output by its value, and byName by its name.
	written expr.List
	byName  map[string][]int
	// order and distinctOn name positions in outputs.
	order      []logical.SortKey
	distinctOn []int
	orderNodes []parse.Expr
	// having is nil if there is none.
	having expr.Expr
	grouping
}

// selection binds a SELECT in the scope of its own level.
func (s scope) selection(n *parse.Select) (*result, error) {
	from, err := s.from(n.From)
	if err != nil {
		return nil, err
	}
	s.names = from.names
	s.level.matchesSubqueries = n.GroupBy != nil || n.Distinct || n.DistinctOn != nil
	q := &selection{scope: s.within("SELECT", allowAll), node: from.node}
	if err := q.defineWindows(n.Windows); err != nil {
		return nil, err
	}
	items, err := q.selectList(n.Items)
	if err != nil {
		return nil, err
	}
	if n.Where != nil {
		where, err := s.within("WHERE").condition(n.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		q.node = &logical.Filter{Input: q.node, Condition: where}
	}
	if n.Having != nil {
		if q.having, err = s.within("HAVING", allowAggregates).condition(n.Having, "HAVING"); err != nil {
			return nil, err
		}
	}
	q.setItems(items)
	if err := q.orderBy(n.OrderBy); err != nil {
		return nil, err
	}
	if err := q.groupBy(n); err != nil {
		return nil, err
	}
	if err := q.distinct(n); err != nil {
		return nil, err
	}
	if err := q.group(n.GroupBy != nil); err != nil {
		return nil, err
	}
	q.node = q.applyWindows(q.node)
	return q.arrange(n)
}

func (q *selection) setItems(items []selectItem) {
	q.items, q.outputs = items, valuesOf(items)
}

// findOutput returns the output that a key names by position or by name, or -1.
func (q *selection) findOutput(key parse.Expr, clause string) (int, error) {
	switch n := key.(type) {
	case *parse.Literal:
		position, err := strconv.ParseInt(n.Text, 10, 32)
		if n.Kind != parse.IntegerLiteral || err != nil {
			return 0, sqlerr.New(sqlerr.SyntaxError, "non-integer constant in %s", clause).At(n.Position())
		}
		if position < 1 || int(position) > len(q.items) {
			return 0, sqlerr.New(sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position).At(n.Position())
		}
		return int(position) - 1, nil
	case *parse.ColumnRef:
		if q.byName == nil {
			q.byName = map[string][]int{}
			for i, item := range q.items {
				q.byName[item.name] = append(q.byName[item.name], i)
			}
		}
		if named := q.byName[n.Column]; len(n.Table) == 0 && named != nil {
			if slices.ContainsFunc(named, func(i int) bool { return !expr.Equal(q.items[named[0]].value, q.items[i].value) }) {
				return 0, sqlerr.New(sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, n.Column).At(n.Position())
			}
			q.byName[n.Column] = named[:1]
			return named[0], nil
		}
	}
	return -1, nil
}

// settle makes an output text if its type is still unknown, since it is to be compared.
func (q *selection) settle(output int) (err error) {
	q.outputs[output], err = q.textIfUnknown(q.outputs[output])
	return err
}

// key binds an expression to sort or group by.
func (s scope) key(node parse.Expr) (expr.Expr, error) {
	e, err := s.scalar(node)
	if err != nil {
		return nil, err
	}
	return s.textIfUnknown(e)
}

// outputFor returns the first output that has a key's value. It adds one if need be.
func (q *selection) outputFor(node parse.Expr, clause string) (int, error) {
	for _, e := range q.outputs[len(q.written.Exprs):] {
		q.written.Append(e)
	}
	output, err := q.findOutput(node, clause)
	if err != nil {
		return 0, err
	}
	if output >= 0 {
		output, _ = q.written.Find(q.written.Exprs[output])
		return output, q.settle(output)
	}
	key, err := q.scalar(node)
	if err != nil {
		return 0, err
	}
	if output = q.written.Intern(key); output >= maxOutputs {
		return 0, tooManyOutputs()
	} else if output == len(q.outputs) {
		q.outputs = append(q.outputs, key)
	}
	return output, q.settle(output)
}

func checkSortable(e expr.Expr, at parse.Node) error { return checkComparable(e, "an ordering", at) }

func checkGroupable(e expr.Expr, at parse.Node) error { return checkComparable(e, "an equality", at) }

func checkComparable(e expr.Expr, operator string, at parse.Node) error {
	if e.Type().IsComparable() {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "could not identify %s operator for type %s", operator, e.Type().Name()).At(parse.Start(at).Position())
}

func (q *selection) orderBy(items []parse.OrderItem) error {
	sorted := map[int]bool{}
	for _, item := range items {
		output, err := q.outputFor(item.Expr, "ORDER BY")
		if err != nil {
			return err
		}
		if err := checkSortable(q.outputs[output], item.Expr); err != nil {
			return err
		}
		if !sorted[output] {
			sorted[output] = true
			q.order = append(q.order, logical.SortKey{Column: output, Descending: item.Descending, NullsFirst: item.NullsFirst})
			q.orderNodes = append(q.orderNodes, item.Expr)
		}
	}
	return nil
}

// distinct binds DISTINCT or DISTINCT ON, and checks it against ORDER BY.
func (q *selection) distinct(n *parse.Select) error {
	if n.Distinct {
		if extra := slices.IndexFunc(q.order, func(key logical.SortKey) bool { return key.Column >= len(q.items) }); extra >= 0 {
			return sqlerr.New(sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list").
				At(parse.Start(q.orderNodes[extra]).Position())
		}
		for i, item := range q.items {
			if err := cmp.Or(q.settle(i), checkGroupable(item.value, item.node)); err != nil {
				return err
			}
		}
	}
	var nodes []parse.Expr
	isKey := map[int]bool{}
	for _, node := range n.DistinctOn {
		output, err := q.outputFor(node, "DISTINCT ON")
		if err != nil {
			return err
		}
		if err := checkGroupable(q.outputs[output], node); err != nil {
			return err
		}
		if !isKey[output] {
			isKey[output] = true
			q.distinctOn, nodes = append(q.distinctOn, output), append(nodes, node)
		}
	}
	leading := slices.IndexFunc(q.order, func(key logical.SortKey) bool { return !isKey[key.Column] })
	for i, output := range q.distinctOn {
		if leading >= 0 && !slices.ContainsFunc(q.order[:leading], func(key logical.SortKey) bool { return key.Column == output }) {
			return sqlerr.New(sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions").
				At(parse.Start(nodes[i]).Position())
		}
	}
	return nil
}
