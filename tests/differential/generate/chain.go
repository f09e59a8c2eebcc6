package generate

import "strings"

// arithmetic is a chain of operators without parentheses, which only their precedence holds together. It cannot overflow.
func (g *generator) arithmetic(s scope) string {
	signs := func() string {
		return list(max(g.between(-2, 3), 0), "", func(int) string { return g.word("- ", "+ ") })
	}
	return list(g.between(1, 4), "", func(i int) string {
		term := signs() + g.word(g.leaf(s, intKind), g.leaf(s, intKind), g.word("0", "1", "17", "64"))
		for range g.IntN(3) {
			term += g.word(" * ", " / ", " % ") + signs() + g.word("2", "3", "5")
		}
		if i == 0 {
			return term
		}
		return g.word(" + ", " - ") + term
	})
}

// logic is such a chain of tests.
func (g *generator) logic(s scope) string {
	operand := func() string {
		if g.oneIn(10) {
			return "NULL"
		}
		return g.arithmetic(s)
	}
	return list(g.between(1, 3), "", func(i int) string {
		not := g.word("", " NOT")
		test := strings.Repeat("NOT ", max(g.between(-2, 2), 0)) + g.arithmetic(s) + g.word(
			g.word(" = ", " <> ", " < ", " >= ")+operand()+g.word("", "", " IS NULL", " IS NOT TRUE"),
			not+" BETWEEN "+operand()+" AND "+operand(),
			not+" IN ("+operand()+", "+operand()+")",
			" IS"+not+g.word(" NULL", " DISTINCT FROM "+operand()),
		)
		if i == 0 {
			return test
		}
		return g.word(" AND ", " OR ", " OR ") + test
	})
}
