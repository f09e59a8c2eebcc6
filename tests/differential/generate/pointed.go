package generate

import "fmt"

// pointed is a short query in which one rewrite decides the answer. In a long one, its mistake seldom shows.
func (g *generator) pointed() Query {
	outer, inner, padded := g.table(30), g.table(12), g.table(8)
	number := func(r relation) string { return pick(g.dice, r.columns[:4]).sql }
	operator := func() string { return g.word(" = ", " <> ", " < ", " <= ", " > ", " >= ") }
	joined := inner.sql + " LEFT JOIN " + padded.sql + " ON " + number(inner) + " = " + number(padded)
	values := g.word("SELECT "+number(inner)+" FROM "+inner.sql, "SELECT "+number(padded)+" FROM "+joined)
	test := number(outer) + g.word(" NOT IN", " IN", operator()+"ANY", operator()+"ALL") + " (" + values + ")"
	column := number(outer)
	bound := func(int) string {
		return column + g.word(operator()+g.word("1", "2", "2", "2.5"), " IN (1, 2, 3)", " BETWEEN 1 AND 2")
	}
	return Query{Shape: "pointed", SQL: g.word(
		fmt.Sprintf("SELECT %s, %s FROM %s", outer.columns[0].sql, test, outer.sql),
		fmt.Sprintf("SELECT %s FROM %s WHERE %s%s", outer.columns[0].sql, outer.sql, g.word("", "NOT "), test),
		fmt.Sprintf("SELECT %s FROM %s WHERE %s", outer.columns[0].sql, outer.sql, list(2, g.word(" AND ", " AND ", " OR "), bound)),
		fmt.Sprintf("SELECT %s FROM %s", inner.columns[0].sql, joined),
	)}
}
