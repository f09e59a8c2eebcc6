package unparse

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

func (w *writer) primary(e parse.Expr) {
	switch e := e.(type) {
	case *parse.Literal:
		w.literal(e)
	case *parse.Param:
		fmt.Fprintf(w, "$%d", e.Number)
	case *parse.Default:
		w.put("DEFAULT")
	case *parse.ColumnRef:
		w.putIf(len(e.Table) > 0, Name(e.Table...)+".")
		w.put(Name(e.Column))
	case *parse.Star:
		if e.Of != nil {
			w.enclosed(e.Of)
		}
		w.put(Name(e.Table...))
		w.putIf(e.Of != nil || len(e.Table) > 0, ".")
		w.put("*")
	case *parse.Field:
		w.enclosed(e.Operand)
		w.put(".", Name(e.Name))
	case *parse.Cast:
		w.castOperand(e.Operand)
		if _, isSubscripted := e.Operand.(*parse.Subscripted); isSubscripted && e.Type.IsString() {
			w.put(e.Type.Name) // As text, it would mean something else.
		} else {
			w.typeName(e.Type)
		}
	case *parse.Interval:
		w.interval(e)
	case *parse.Case:
		w.caseExpr(e)
	case *parse.Call:
		w.call(e)
	case *parse.Current:
		if w.put(strings.ToUpper(e.Name)); e.Precision >= 0 {
			fmt.Fprintf(w, "(%d)", e.Precision)
		}
	case *parse.Array:
		w.put("ARRAY[")
		w.exprs(e.Items)
		w.put("]")
	case *parse.Subscripted:
		w.subscripted(e)
	case *parse.Row:
		w.putIf(e.Explicit, "ROW")
		w.enclosed(e.Fields...)
	case *parse.GroupingSets:
		w.put(string(e.Kind))
		w.putIf(e.Kind == parse.Sets, " ")
		w.enclosed(e.Items...)
	case *parse.Nested:
		w.putIf(e.Kind == parse.ExistsQuery, "EXISTS ")
		w.putIf(e.Kind == parse.ArrayQuery, "ARRAY")
		w.subquery(e.Query)
	default:
		panic(fmt.Sprintf("unparse: unhandled expression %T", e))
	}
}

func (w *writer) literal(e *parse.Literal) {
	switch e.Kind {
	case parse.NullLiteral:
		w.put("NULL")
	case parse.StringLiteral:
		w.put(parse.QuoteString(e.Text))
	default:
		w.put(e.Text)
	}
}

func isString(e parse.Expr) bool {
	literal, ok := e.(*parse.Literal)
	return ok && literal.Kind == parse.StringLiteral
}

// castOperand writes up to the type.
func (w *writer) castOperand(e parse.Expr) {
	_, isInterval := e.(*parse.Interval)
	literal, isLiteral := e.(*parse.Literal)
	isUntyped := isString(e) || isLiteral && literal.Kind == parse.NullLiteral
	if isInterval || !w.Pretty && !isUntyped {
		w.enclosed(e)
	} else {
		w.operand(e, primaryLevel)
	}
	w.put("::")
}

func (w *writer) interval(e *parse.Interval) {
	switch {
	case e.IsCast:
		w.castOperand(e.Value.(*parse.Cast).Operand)
		w.put("interval")
	case isString(e.Value):
		w.put("INTERVAL ")
		w.expr(e.Value)
	default:
		w.put("INTERVAL ")
		w.enclosed(e.Value)
	}
	w.put(" ", strings.ToUpper(e.First))
	w.putIf(e.Last != e.First, " TO "+strings.ToUpper(e.Last))
}

func (w *writer) caseExpr(e *parse.Case) {
	if w.put("CASE"); e.Operand != nil {
		w.put(" ")
		w.expr(e.Operand)
	}
	for _, when := range e.Whens {
		w.put(" WHEN ")
		w.expr(when.Condition)
		w.put(" THEN ")
		w.expr(when.Result)
	}
	if e.Else != nil {
		w.put(" ELSE ")
		w.expr(e.Else)
	}
	w.put(" END")
}

func (w *writer) subscripted(e *parse.Subscripted) {
	switch e.Operand.(type) {
	case *parse.ColumnRef, *parse.Param:
		w.expr(e.Operand)
	default:
		w.enclosed(e.Operand)
	}
	for _, subscript := range e.Subscripts {
		if w.put("["); subscript.Low != nil {
			w.expr(subscript.Low)
		}
		if w.putIf(subscript.IsSlice, ":"); subscript.High != nil {
			w.expr(subscript.High)
		}
		w.put("]")
	}
}

func (w *writer) call(e *parse.Call) {
	switch e.Name {
	case "coalesce", "nullif", "greatest", "least", "grouping":
		w.put(strings.ToUpper(e.Name))
	case "extract":
		if len(e.Args) == 2 && isString(e.Args[0]) {
			w.extract(e.Args[0].(*parse.Literal).Text, e.Args[1])
			return
		}
		fallthrough
	default:
		w.put(Name(strings.Split(e.Name, ".")...))
	}
	w.put("(")
	w.putIf(e.Star, "*")
	w.putIf(e.Distinct, "DISTINCT ")
	for i, arg := range e.Args {
		if w.putIf(i > 0, ", "); e.Names != nil && e.Names[i] != "" {
			w.put(Name(e.Names[i]), " => ")
		}
		w.expr(arg)
	}
	if len(e.OrderBy) > 0 {
		w.putIf(e.WithinGroup, ") WITHIN GROUP (")
		w.putIf(!e.WithinGroup, " ")
		w.orderBy(e.OrderBy)
	}
	if w.put(")"); e.Filter != nil {
		w.put(" FILTER (WHERE ")
		w.expr(e.Filter)
		w.put(")")
	}
	if e.Over != nil {
		w.put(" OVER ")
		w.window(e.Over)
	}
}

func (w *writer) extract(field string, from parse.Expr) {
	if Name(field) != field {
		field = parse.QuoteString(field)
	}
	w.put("EXTRACT(", field, " FROM ")
	w.expr(from)
	w.put(")")
}

func (w *writer) orderBy(items []parse.OrderItem) {
	w.put("ORDER BY ")
	list(w, items, func(item parse.OrderItem) {
		w.expr(item.Expr)
		w.put(Direction(item.Descending, item.NullsFirst))
	})
}

// Direction writes what follows a key that is sorted by, which is nothing if it has the default order.
func Direction(descending, nullsFirst bool) string {
	switch {
	case descending && nullsFirst:
		return " DESC"
	case descending:
		return " DESC NULLS LAST"
	case nullsFirst:
		return " NULLS FIRST"
	default:
		return ""
	}
}

func (w *writer) window(window *parse.Window) {
	if window.Bare {
		w.put(Name(window.Base.Text))
		return
	}
	w.put("(")
	start := w.Len()
	space := func() { w.putIf(w.Len() > start, " ") }
	w.putIf(window.Base.Text != "", Name(window.Base.Text))
	if len(window.Partition) > 0 {
		space()
		w.put("PARTITION BY ")
		w.exprs(window.Partition)
	}
	if len(window.OrderBy) > 0 {
		space()
		w.orderBy(window.OrderBy)
	}
	if frame := window.Frame; frame != nil {
		space()
		w.put(strings.ToUpper(frame.Unit), " BETWEEN ")
		w.bound(frame.Start)
		w.put(" AND ")
		w.bound(frame.End)
		w.putIf(frame.Exclude != "", " EXCLUDE "+strings.ToUpper(frame.Exclude))
	}
	w.put(")")
}

var boundWords = [...]string{
	parse.UnboundedPreceding: "UNBOUNDED PRECEDING", parse.Preceding: " PRECEDING", parse.CurrentRow: "CURRENT ROW",
	parse.Following: " FOLLOWING", parse.UnboundedFollowing: "UNBOUNDED FOLLOWING",
}

func (w *writer) bound(bound parse.Bound) {
	if bound.Offset != nil {
		w.operand(bound.Offset, otherLevel)
	}
	w.put(boundWords[bound.Kind])
}
