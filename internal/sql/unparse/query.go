package unparse

import (
	"fmt"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/parse"
)

const indentStep = 8

func (w *writer) subquery(q *parse.Select) {
	w.put("(")
	w.indent += indentStep
	w.query(q)
	w.indent -= indentStep
	w.put(")")
}

// query begins with a space, as PostgreSQL's do.
func (w *writer) query(q *parse.Select) {
	if q.With != nil {
		w.with(q.With)
	}
	switch values, isValues := q.From.(*parse.Values); {
	case q.Combined != nil:
		w.combined(q.Combined)
	case isValues:
		w.put(" VALUES ")
		list(w, values.Rows, func(row []parse.Expr) { w.enclosed(row...) })
	default:
		w.selection(q)
	}
	if len(q.OrderBy) > 0 {
		w.line("  ")
		w.orderBy(q.OrderBy)
	}
	if w.clause(" OFFSET ", q.Offset); q.WithTies {
		w.line(" FETCH FIRST ")
		w.enclosed(q.Limit)
		w.put(" ROWS WITH TIES")
	} else {
		w.clause(" LIMIT ", q.Limit)
	}
}

func (w *writer) clause(words string, e parse.Expr) {
	if e != nil {
		w.line(words)
		w.expr(e)
	}
}

func (w *writer) with(with *parse.With) {
	w.put(" WITH ")
	w.putIf(with.Recursive, "RECURSIVE ")
	for i, cte := range with.Queries {
		w.putIf(i > 0, ", ")
		w.put(Name(cte.Name.Text), columnList(cte.Columns), " AS ", negation(cte.NotMaterialized))
		w.putIf(cte.Materialized || cte.NotMaterialized, "MATERIALIZED ")
		w.put("(")
		w.indent += indentStep
		w.line("")
		w.query(cte.Query)
		w.line(")")
		w.indent -= indentStep
	}
	w.line("")
}

func (w *writer) combined(operation *parse.SetOperation) {
	for i, q := range operation.Operands {
		if i > 0 {
			w.line(string(operation.Operator))
			w.putIf(operation.All, " ALL")
			w.line("")
		}
		if q.With != nil || q.Combined != nil || len(q.OrderBy) > 0 || q.Limit != nil || q.Offset != nil {
			w.subquery(q)
		} else {
			w.query(q)
		}
	}
}

func (w *writer) selection(q *parse.Select) {
	w.put(" SELECT")
	if w.putIf(q.Distinct || len(q.DistinctOn) > 0, " DISTINCT"); len(q.DistinctOn) > 0 {
		w.put(" ON ")
		w.enclosed(q.DistinctOn...)
	}
	for i, item := range q.Items {
		if w.putIf(i == 0, " "); i > 0 {
			w.put(",")
			w.line("    ")
		}
		w.expr(item.Expr)
		w.putIf(item.Alias != "", " AS "+Name(item.Alias))
	}
	if q.From != nil {
		w.line("   FROM ")
		w.fromList(q.From)
	}
	if w.clause("  WHERE ", q.Where); len(q.GroupBy) > 0 {
		w.line("  GROUP BY ")
		w.putIf(q.DistinctSets, "DISTINCT ")
		w.exprs(q.GroupBy)
	}
	if w.clause(" HAVING ", q.Having); len(q.Windows) > 0 {
		w.line("  WINDOW ")
		list(w, q.Windows, func(window *parse.Window) {
			w.put(Name(window.Name.Text), " AS ")
			w.window(window)
		})
	}
}

func isCross(join *parse.Join) bool { return !join.Natural && join.Using == nil && join.On == nil }

func (w *writer) fromList(r parse.Relation) {
	if join, ok := r.(*parse.Join); ok && isCross(join) && join.Alias.Text == "" {
		w.fromList(join.Left)
		w.put(",")
		w.line("    ")
		r = join.Right
	}
	w.relation(r, false)
}

// relation writes a part of FROM. A join that isNested needs parentheses.
func (w *writer) relation(r parse.Relation, isNested bool) {
	switch r := r.(type) {
	case *parse.TableRef:
		if w.put(Name(r.Name.Parts...)); r.Partitions != nil {
			w.putIf(r.Partitions.Temporary, " TEMPORARY")
			w.put(" PARTITION ", columnList(r.Partitions.Names))
		}
		w.alias(r.Alias)
	case *parse.Sample:
		w.relation(r.Table, false)
		w.put(" TABLESAMPLE ", Name(r.Method.Text), " ")
		if w.enclosed(r.Args...); r.Seed != nil {
			w.put(" REPEATABLE ")
			w.enclosed(r.Seed)
		}
	case *parse.Subquery:
		w.putIf(r.Lateral, "LATERAL ")
		w.subquery(r.Query)
		w.alias(r.Alias)
	case *parse.Functions:
		w.functions(r)
	case *parse.Join:
		enclosed := isNested || r.Alias.Text != "" || !w.Pretty
		w.putIf(enclosed, "(")
		w.join(r)
		w.putIf(enclosed, ")")
		w.alias(r.Alias)
	default:
		panic(fmt.Sprintf("unparse: unhandled relation %T", r))
	}
}

func (w *writer) join(join *parse.Join) {
	w.relation(join.Left, false)
	w.line("     ")
	w.putIf(join.Natural, "NATURAL ")
	w.putIf(isCross(join), "CROSS ")
	w.putIf(join.Kind != parse.InnerJoin, strings.ToUpper(string(join.Kind))+" ")
	w.put("JOIN ")
	switch w.relation(join.Right, true); {
	case join.Using != nil:
		w.put(" USING ", columnList(join.Using))
		w.putIf(join.UsingAlias.Text != "", " AS "+Name(join.UsingAlias.Text))
	case join.On != nil && w.Pretty:
		w.put(" ON ")
		w.expr(join.On)
	case join.On != nil:
		w.put(" ON ")
		w.enclosed(join.On)
	}
}

func (w *writer) functions(r *parse.Functions) {
	_, isCall := r.Calls[0].Call.(*parse.Call)
	rowsFrom := len(r.Calls) > 1 || r.Calls[0].Types != nil || !isCall
	w.putIf(rowsFrom, "ROWS FROM(")
	list(w, r.Calls, w.tableCall)
	w.putIf(rowsFrom, ")")
	w.putIf(r.Ordinality, " WITH ORDINALITY")
	w.alias(r.Alias)
}

func (w *writer) tableCall(call parse.TableCall) {
	if cast, ok := call.Call.(*parse.Cast); ok {
		w.put("CAST(")
		w.expr(cast.Operand)
		w.put(" AS ")
		w.typeName(cast.Type)
		w.put(")")
	} else {
		w.expr(call.Call)
	}
	for i, t := range call.Types {
		w.putIf(i == 0, " AS (")
		w.putIf(i > 0, ", ")
		w.put(Name(call.Columns[i].Text), " ")
		w.typeName(t)
	}
	w.putIf(call.Types != nil, ")")
}
