package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Query is a statement, and how to judge its answer.
type Query struct {
	SQL string
	// Shape names the way in which it was made.
	Shape string
	// Ordered says that the order of its rows counts.
	Ordered bool
	// Risky says that an expression may fail. It is evaluated for one row, in one way.
	Risky bool
	// Mistyped says that it may make no sense. Only its types or its error count, and it is not to be run.
	Mistyped bool
	// NeedsOptimizer says that it would take for ever if run as it is written.
	NeedsOptimizer bool
	// Before has statements to run first. After, unless empty, is a query whose rows show what the statement did.
	Before []string
	After  string
}

type generator struct {
	dice
	schema  *Schema
	aliases int
	// queries is how many more may be begun.
	queries int
	// ctes are those in scope, with their names as their SQL.
	ctes []relation

	risky, deep, mistyped bool
	// mistaken lets the operands of one more call be of any type. With two, a database could report either.
	mistaken bool
}

// Query makes the schema's query of a seed.
func (s *Schema) Query(seed uint64) Query {
	g := &generator{dice: dice{rand.New(rand.NewPCG(seed, 1))}, schema: s}
	switch way := g.IntN(100); {
	case way < 12:
		return g.expressions("expressions", 3)
	case way < 18:
		g.deep = true
		return g.expressions("deep", g.between(5, 25))
	case way < 30:
		g.risky = true
		return g.oneValue("risky")
	case way < 36:
		g.mistyped, g.mistaken = true, true
		return g.oneValue("mistyped")
	case way < 38:
		return Query{SQL: g.setOperation(scope{rows: 500}, g.kinds(g.between(1, 2)), g.mostlyFew(5, 30)).sql, Shape: "set chain"}
	case way < 40:
		return g.manyJoins()
	case way < 42:
		return g.usingJoin()
	case way < 43:
		outer, inner := g.table(30), g.table(30)
		return Query{SQL: fmt.Sprintf("SELECT (SELECT %s FROM %s WHERE %s) FROM %s", g.leaf(scope{columns: inner.columns}, intKind),
			inner.sql, g.match(inner.columns, outer.columns, "=", "<"), outer.sql), Shape: "second row", Risky: true}
	case way < 48:
		return g.largeQuery()
	case way < 51:
		return g.write()
	case way < 61:
		return g.pointed()
	case way < 63:
		g.queries = g.between(1, 3)
		from := g.rowsOf(scope{rows: 10})
		alias, _, _ := strings.Cut(pick(g.dice, from.scope.columns).sql, ".")
		return Query{SQL: "SELECT " + g.word("*", "*", alias+".*") + from.sql, Shape: "star"}
	}
	g.queries = g.between(1, 6)
	kinds := g.kinds(g.between(1, 4))
	if g.oneIn(4) {
		g.queries--
		return Query{SQL: g.selection(scope{rows: 1}, kinds, true).sql + g.orderBy(len(kinds)) + g.word("", g.limit(scope{})), Shape: "ordered", Ordered: true}
	}
	return Query{SQL: g.query(scope{rows: 1}, kinds).sql, Shape: "query"}
}

func (g *generator) expressions(shape string, depth int) Query {
	t := g.table(3000)
	s := scope{columns: t.columns, flat: true}
	sql := "SELECT " + list(g.between(1, 3), ", ", func(int) string { return g.output(s, g.kindIn(s), depth) }) + " FROM " + t.sql
	if g.oneIn(2) {
		sql += " WHERE " + g.lenient(s, depth)
	}
	return Query{SQL: sql, Shape: shape}
}

func (g *generator) oneValue(shape string) Query {
	t := g.table(30)
	s, k := scope{columns: t.columns, flat: true}, g.kind()
	var value string
	switch way := g.IntN(12); {
	case g.risky || way > 2:
		value = g.expr(s, k, g.between(1, 3))
	case way == 0:
		value = g.window(s, k, g.totalWindow(s))
	default:
		value = g.aggregate(s, k) + g.word("", ", "+g.leaf(s, k))
	}
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE id = %d", value, t.sql, g.between(1, int(t.rows)))
	return Query{SQL: sql, Shape: shape, Risky: g.risky, Mistyped: !g.risky}
}

// manyJoins joins up to 64 tables, each by its id to an earlier one, so that rows never multiply.
func (g *generator) manyJoins() Query {
	first := g.table(30)
	tables, conjuncts, columns, commas := []string{first.sql}, []string{"true"}, first.columns, g.oneIn(2)
	ids := []column{first.columns[0]}
	for range g.mostlyFew(4, 63) {
		t := g.table(30)
		for t.rows < 5 {
			t = g.table(30)
		}
		key := ids[g.IntN(len(ids))].sql
		if g.oneIn(4) {
			key = "coalesce(abs(" + g.leaf(scope{columns: columns}, intKind) + "), 0) % 5 + 1"
		}
		on, all := t.columns[0].sql+" = "+key, scope{columns: slices.Concat(columns, t.columns), flat: true}
		switch {
		case commas:
			tables, conjuncts, ids = append(tables, t.sql), append(conjuncts, on), append(ids, t.columns[0])
		case g.oneIn(3):
			// Few rows may match, so no inner join hangs on this one.
			on = t.columns[0].sql + " = " + g.leaf(scope{columns: columns}, intKind) + g.word("", " AND "+g.condition(all, 1))
			tables = append(tables, "LEFT JOIN "+t.sql+" ON "+on)
		default:
			tables, ids = append(tables, g.word("JOIN ", "JOIN ", "JOIN ", "LEFT JOIN ", "LEFT JOIN ", "RIGHT JOIN ")+t.sql+" ON "+on), append(ids, t.columns[0])
		}
		columns = all.columns
	}
	s, separator := scope{columns: columns, flat: true}, " "
	if commas {
		separator = ", "
		g.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	}
	return Query{
		SQL: "SELECT " + list(4, ", ", func(int) string { return g.leaf(s, g.kindIn(s)) }) + " FROM " + strings.Join(tables, separator) +
			" WHERE " + strings.Join(append(conjuncts, g.word("true", g.lenient(s, 1))), " AND "),
		Shape: "many joins", NeedsOptimizer: commas,
	}
}

// usingJoin relies on every table having the integer columns id, c0 and c1.
func (g *generator) usingJoin() Query {
	kind := func() string { return g.word(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ") }
	sql, shared := g.table(30).sql, g.word("id", "c0", "c1, c0")
	for range g.between(1, 2) {
		sql += kind() + g.table(12).sql + " USING (" + shared + ")"
	}
	if g.oneIn(3) {
		sql = "(SELECT id, c0 FROM " + g.table(30).sql + ") l NATURAL" + kind() + "(SELECT c1, c0 FROM " + g.table(30).sql + ") r"
	}
	return Query{SQL: "SELECT * FROM " + sql, Shape: "using"}
}
