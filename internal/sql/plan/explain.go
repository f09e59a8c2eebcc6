package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// maxNameBytes bounds an expression that stands for its column in the nodes
// above. A longer one is called by its position, or nesting could double it at each level.
const maxNameBytes = 80

// Explain describes a plan in lines of text, with each node above its input.
func Explain(n Node) []string {
	var e explainer
	e.explain(n)
	var lines []string
	for depth := range e.nodes {
		node := e.nodes[len(e.nodes)-1-depth]
		arrow := ""
		if depth > 0 {
			arrow = strings.Repeat(" ", 6*depth-4) + "->  "
		}
		lines = append(lines, arrow+node.title)
		for _, detail := range node.details {
			lines = append(lines, strings.Repeat(" ", len(arrow)+2)+detail)
		}
	}
	return lines
}

// explainer describes nodes from the leaf up, as each names its columns after its input's.
type explainer struct{ nodes []description }

type description struct {
	title   string
	details []string
}

func (e *explainer) add(title string) { e.nodes = append(e.nodes, description{title: title}) }

// list adds a detail to the last node, unless it has no items.
func (e *explainer) list(label string, items []string, separator string) {
	if node := &e.nodes[len(e.nodes)-1]; len(items) > 0 {
		node.details = append(node.details, label+": "+strings.Join(items, separator))
	}
}

// explain describes a node and all below it, and returns the names of its columns.
func (e *explainer) explain(node Node) (names []string) {
	switch n := node.(type) {
	case *Scan:
		return e.explainScan(n)
	case *SystemScan:
		e.add("Scan on sys." + string(n.View))
		for _, column := range n.View.Columns() {
			names = append(names, column.Name)
		}
	case *Values:
		e.add(fmt.Sprintf("Values (rows=%d)", n.Rows.Len))
		for i := range n.Rows.Columns {
			names = append(names, positionalName(i))
		}
	case *Filter:
		names = e.explain(n.Input)
		e.add("Filter: " + expr.Format(n.Condition, names))
	case *Project:
		names = formatAll(n.Exprs, e.explain(n.Input))
		e.add("Project")
		e.list("Output", names, ", ")
		shorten(names)
	case *Aggregate:
		return e.explainAggregate(n)
	case *Sort:
		return e.explainSort(n)
	case *Limit:
		names = e.explain(n.Input)
		title := "Limit all"
		if n.Count >= 0 {
			title = fmt.Sprintf("Limit %d", n.Count)
		}
		if n.Offset > 0 {
			title += fmt.Sprintf(" offset %d", n.Offset)
		}
		e.add(title)
	default:
		panic(fmt.Sprintf("plan: unhandled node %T", node))
	}
	return names
}

func (e *explainer) explainScan(n *Scan) (names []string) {
	for _, column := range n.Columns {
		names = append(names, n.Table.Column(column).Name)
	}
	var conditions []string
	for _, c := range n.Conditions {
		column := n.Table.Column(c.Column)
		conditions = append(conditions, formatCondition(c, column.Name, column.Type))
	}
	title := fmt.Sprintf("Scan on %s using index %s", n.Table.Name, n.Table.Name)
	if n.ShowDeleted {
		title += ", with deleted rows"
	}
	e.add(title)
	e.list("Columns", names, ", ")
	e.list("Conditions", conditions, " AND ")
	return names
}

func (e *explainer) explainAggregate(n *Aggregate) (names []string) {
	input := e.explain(n.Input)
	keys := formatAll(n.Keys, input)
	var calls []string
	for _, aggregate := range n.Aggregates {
		argument := "*"
		if aggregate.Args != nil {
			argument = expr.Format(aggregate.Args[0], input)
		}
		if aggregate.Distinct {
			argument = "DISTINCT " + argument
		}
		calls = append(calls, fmt.Sprintf("%s(%s)", aggregate.Func, argument))
	}
	e.add("Aggregate")
	e.list("Group Key", keys, ", ")
	e.list("Aggregates", calls, ", ")
	names = slices.Concat(keys, calls)
	shorten(names)
	return names
}

func (e *explainer) explainSort(n *Sort) (names []string) {
	names = e.explain(n.Input)
	var keys []string
	for _, key := range n.Keys {
		text := names[key.Column]
		if key.Descending {
			text += " DESC"
		}
		if key.NullsFirst && !key.Descending {
			text += " NULLS FIRST"
		} else if !key.NullsFirst && key.Descending {
			text += " NULLS LAST"
		}
		keys = append(keys, text)
	}
	title := "Sort"
	if n.Top > 0 {
		title = fmt.Sprintf("Sort (top %d)", n.Top)
	}
	e.add(title)
	e.list("Sort Key", keys, ", ")
	return names
}

func formatAll(exprs []expr.Expr, columns []string) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = expr.Format(e, columns)
	}
	return texts
}

func positionalName(column int) string { return fmt.Sprintf("column%d", column+1) }

func shorten(names []string) {
	for i, name := range names {
		if len(name) > maxNameBytes {
			names[i] = positionalName(i)
		}
	}
}

func formatCondition(c filter.Condition, name string, t types.Type) string {
	constant := func(v types.Value) string { return expr.Format(&expr.Const{Value: v, T: t}, nil) }
	var parts []string
	compare := func(operator string, bound filter.Bound) {
		if bound.Inclusive {
			operator += "="
		}
		if bound.Set {
			parts = append(parts, name+" "+operator+" "+constant(bound.Value))
		}
	}
	switch {
	case c.Test == filter.IsNull:
		return name + " IS NULL"
	case c.Test == filter.In:
		for _, v := range c.Values {
			parts = append(parts, constant(v))
		}
		return name + " IN (" + strings.Join(parts, ", ") + ")"
	case !c.Low.Set && !c.High.Set:
		return name + " IS NOT NULL"
	case c.Low == c.High && c.Low.Inclusive:
		return name + " = " + constant(c.Low.Value)
	}
	compare(">", c.Low)
	compare("<", c.High)
	return strings.Join(parts, " AND ")
}
