package generate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxRows bounds the rows that a query handles if it is run by nested loops.
const maxRows = 20_000

// relation is a query or an item of FROM, with its columns and a bound on its rows.
type relation struct {
	sql     string
	columns []column
	rows    float64
}

func (g *generator) alias() string {
	g.aliases++
	return "a" + strconv.Itoa(g.aliases)
}

// named gives a relation an alias, and its columns names.
func (g *generator) named(sql string, kinds []*kind, rows float64) relation {
	name := g.alias()
	r := relation{rows: rows}
	r.sql = sql + " " + name + "(" + list(len(kinds), ", ", func(i int) string {
		r.columns = append(r.columns, column{fmt.Sprintf("%s.v%d", name, i), kinds[i]})
		return fmt.Sprintf("v%d", i)
	}) + ")"
	return r
}

func kindsOf(columns []column) (all []*kind) {
	for _, c := range columns {
		all = append(all, c.kind)
	}
	return all
}

// table picks one that has at most so many rows, or else the smallest that has several. It is seldom large or nearly empty.
func (g *generator) table(room float64) relation {
	room = max(room, float64(g.schema.small[2].rows))
	for {
		t := pick(g.dice, slices.Concat(g.schema.small, g.schema.large))
		if float64(t.rows) <= room && (t.rows > 1 && !t.isLarge() || g.oneIn(30)) {
			return g.scan(t)
		}
	}
}

func (g *generator) scan(t table) relation {
	name := g.alias()
	r := relation{sql: t.name + " " + name, rows: float64(max(t.rows, 1))}
	for _, c := range t.columns {
		r.columns = append(r.columns, column{name + "." + c.sql, c.kind})
	}
	return r
}

// item returns an operand of a join. If it is LATERAL, it may read the columns to its left.
func (g *generator) item(s scope, left []column) relation {
	inner, lateral := scope{outer: s.outer, rows: s.rows}, ""
	if len(left) > 0 && g.oneIn(2) {
		inner.outer, lateral = &scope{columns: left, outer: s.outer}, "LATERAL "
	}
	flat := scope{outer: inner.outer, flat: true}
	switch way := g.IntN(16); {
	case way < 4 && g.queries > 0:
		kinds := append([]*kind{intKind}, g.kinds(g.IntN(3))...)
		q := g.query(inner, kinds)
		return g.named(lateral+"("+q.sql+")", kinds, q.rows)
	case way < 10 && len(g.ctes) > 0:
		if cte := g.ctes[g.IntN(len(g.ctes))]; cte.rows*s.rows <= maxRows {
			return g.named(cte.sql, kindsOf(cte.columns), cte.rows)
		}
	case way == 10:
		kinds := append([]*kind{intKind}, g.kinds(g.IntN(2))...)
		return g.named(lateral+"(VALUES "+list(g.between(1, 3), ", ", func(int) string {
			return "(" + list(len(kinds), ", ", func(i int) string { return g.expr(flat, kinds[i], g.IntN(2)) }) + ")"
		})+")", kinds, 3)
	case way == 11 && g.oneIn(2):
		return g.named(lateral+"generate_series(0, "+g.word(g.leaf(flat, intKind)+" % 3)", "2)"), []*kind{intKind}, 3)
	case way == 11:
		return g.named(lateral+"unnest(("+g.leaf(flat, intsKind)+")[1:3]) WITH ORDINALITY", []*kind{intKind, bigintKind}, 3)
	}
	return g.table(maxRows / s.rows)
}

func (g *generator) joined(s scope, items int) relation {
	r := g.item(s, nil)
	for range items - 1 {
		kind := g.word("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
		inner, visible := scope{outer: s.outer, rows: s.rows * r.rows}, r.columns
		if kind == "RIGHT JOIN" || kind == "FULL JOIN" {
			visible = nil
		}
		right := g.item(inner, visible)
		if g.oneIn(8) {
			right = g.joined(inner, 2)
			right.sql = "(" + right.sql + ")"
		}
		on := scope{columns: slices.Concat(r.columns, right.columns), outer: s.outer, rows: inner.rows * right.rows, flat: kind == "FULL JOIN" || !g.oneIn(4)}
		r.sql += " " + kind + " " + right.sql
		switch way := g.IntN(8); {
		case kind == "CROSS JOIN":
		case way == 0 && kind != "FULL JOIN":
			r.sql += " ON " + g.lenient(on, 2)
		case way == 1 && kind != "FULL JOIN":
			r.sql += " ON " + g.match(r.columns, right.columns, "<", ">=", "<>", "IS NOT DISTINCT FROM")
		case way < 3:
			r.sql += " ON " + g.match(r.columns, right.columns, "=") + " AND " + g.word(g.lenient(on, 1), g.match(r.columns, right.columns, "=", "<=", "<>"))
		default:
			r.sql += " ON " + g.match(r.columns, right.columns, "=")
		}
		r.columns, r.rows = on.columns, r.rows*right.rows
	}
	return r
}

// source is the FROM and the WHERE of a query, and the scope of its rows.
type source struct {
	sql   string
	scope scope
	rows  float64
}

func (g *generator) rowsOf(s scope) source {
	r := g.joined(s, []int{1, 1, 1, 2, 2, 3, 4}[g.IntN(7)])
	var conjuncts []string
	for g.oneIn(8) {
		more := g.item(scope{outer: s.outer, rows: s.rows * r.rows}, r.columns)
		conjuncts = append(conjuncts, g.match(r.columns, more.columns, "=", "=", "=", "<="))
		r = relation{r.sql + ", " + more.sql, slices.Concat(r.columns, more.columns), r.rows * more.rows}
	}
	s.columns, s.rows = r.columns, s.rows*r.rows
	for outer := s.outer; outer != nil && !g.oneIn(3); outer = outer.outer {
		conjuncts = append(conjuncts, g.match(s.columns, outer.columns, "=", "=", "=", "=", "<", "<>", "IS NOT DISTINCT FROM"))
	}
	for g.oneIn(3) {
		conjuncts = append(conjuncts, g.lenient(s, 2))
	}
	sql := " FROM " + r.sql
	if len(conjuncts) > 0 {
		sql += " WHERE " + strings.Join(conjuncts, " AND ")
	}
	return source{sql, s, r.rows}
}
