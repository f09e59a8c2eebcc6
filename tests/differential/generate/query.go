package generate

import (
	"fmt"
	"slices"
	"strings"
)

// query returns one whose columns have the given kinds.
func (g *generator) query(s scope, kinds []*kind) relation {
	g.queries--
	switch way := g.IntN(16); {
	case way < 2 && g.queries > 0:
		return g.setOperation(s, kinds, g.between(2, 3))
	case way == 2 && g.queries > 0:
		return g.with(s, kinds)
	case way < 5:
		q := g.selection(s, kinds, true)
		q.sql += g.orderBy(len(kinds)) + g.limit(s)
		return q
	default:
		return g.selection(s, kinds, false)
	}
}

func (g *generator) orderBy(columns int) string {
	order := g.Perm(columns)
	return " ORDER BY " + list(columns, ", ", func(i int) string { return fmt.Sprintf("%d %s", order[i]+1, g.direction()) })
}

func (g *generator) limit(s scope) string {
	return g.word(" LIMIT 1", " LIMIT 2", " LIMIT 5", " LIMIT 9", g.word(" LIMIT 3 OFFSET 1", " OFFSET 2"), g.word(" LIMIT 0", " LIMIT ALL", " LIMIT NULL", " OFFSET 0"),
		" FETCH FIRST 2 ROWS WITH TIES",
		" LIMIT abs("+g.leaf(scope{outer: s.outer}, intKind)+")")
}

// selection is a SELECT without ORDER BY. If settled, equal values of its columns print alike.
func (g *generator) selection(s scope, kinds []*kind, settled bool) relation {
	return g.selectionFrom(g.rowsOf(s), kinds, settled)
}

func (g *generator) selectionFrom(from source, kinds []*kind, settled bool) relation {
	outputs, distinct, tail := from.scope, "", ""
	item := func(k *kind) string { return g.expr(outputs, k, g.IntN(3)) }
	switch way := g.IntN(12); {
	case way < 3:
		outputs, tail = g.grouped(from.scope)
		from.rows *= 8
	case way < 5:
		total := g.totalWindow(from.scope)
		item = func(k *kind) string {
			if g.oneIn(3) {
				return g.leaf(outputs, k)
			}
			return g.window(from.scope, k, total)
		}
	case way == 5:
		distinct, settled = "DISTINCT ", true
	case way == 6 && !settled:
		key := g.comparable(from.scope.columns).sql
		distinct, tail = "DISTINCT ON ("+key+") ", strings.Replace(g.totalOrder(from.scope), "BY ", "BY "+key+", ", 1)
	case way == 7:
		from.rows *= 3
		item = func(k *kind) string {
			if k != intKind {
				return g.leaf(outputs, k)
			}
			return g.word("generate_series(0, "+g.leaf(outputs, k)+" % 3)", "unnest(("+g.leaf(outputs, intsKind)+")[1:3])") + g.word("", " + "+g.leaf(outputs, k))
		}
	}
	items := list(len(kinds), ", ", func(i int) string {
		if settled {
			return kinds[i].settled(item(kinds[i]))
		}
		return item(kinds[i])
	})
	return relation{sql: "SELECT " + distinct + items + from.sql + tail, rows: from.rows}
}

// totalOrder sorts by all that tells rows apart: a table's id stands for its other columns.
func (g *generator) totalOrder(s scope) string {
	var keys []string
	for _, c := range s.columns {
		if strings.Contains(c.sql, ".c") {
			continue
		}
		if keys = append(keys, c.sql+" "+g.direction()); c.kind.canonical != "" {
			keys = append(keys, c.sql+"::text")
		}
	}
	return " ORDER BY " + strings.Join(keys, ", ")
}

// grouped returns the scope of a query's groups, and the clauses that make them.
func (g *generator) grouped(rows scope) (groups scope, clauses string) {
	groups = scope{outer: rows.outer, rows: rows.rows, flat: true}
	var keys []string
	plain := true
	for range g.IntN(4) {
		key := g.comparable(rows.columns)
		if g.oneIn(4) {
			// With the column in it, the key is never a constant, which would be taken for a position.
			key.sql, plain = "coalesce("+key.sql+", "+g.expr(scope{columns: rows.columns, flat: true}, key.kind, 1)+")", false
		}
		keys, groups.columns = append(keys, key.sql), append(groups.columns, column{key.kind.settled(key.sql), key.kind})
	}
	if len(keys) > 0 {
		all := strings.Join(keys, ", ")
		sets := g.word(all, all, all, all, "ROLLUP ("+all+")", "CUBE ("+all+")", "GROUPING SETS (("+all+"), (), "+keys[0]+")", keys[0]+", ROLLUP ("+all+")")
		if clauses = " GROUP BY " + sets; sets != all {
			groups.columns = append(groups.columns, column{"grouping(" + all + ")", intKind})
		}
	}
	if plain && len(keys) > 0 && g.oneIn(3) {
		// Subqueries can read the keys, but no aggregate.
		groups.columns, groups.flat = groups.columns[:len(keys)], false
		return groups, clauses
	}
	for _, k := range append(g.kinds(2), intKind, bigintKind) {
		groups.columns = append(groups.columns, column{g.aggregate(rows, k), k})
	}
	if !rows.flat && g.oneIn(4) {
		groups.columns = append(groups.columns, g.outerAggregate(rows))
	}
	switch {
	case g.oneIn(4):
		clauses += " HAVING " + g.lenient(groups, 1) + " OR count(*) < 0"
	case len(keys) == 0:
		clauses += " GROUP BY ()"
	}
	return groups, clauses
}

func (g *generator) setOperator() string {
	return g.word(" UNION", " UNION", " UNION", " INTERSECT", " EXCEPT", " EXCEPT") + g.word(" ", " ALL ")
}

func (g *generator) setOperation(s scope, kinds []*kind, operands int) (r relation) {
	r.sql = list(operands, "", func(i int) string {
		q, operator := g.selection(s, kinds, false), ""
		if r.rows += q.rows; i > 0 {
			operator = g.setOperator()
		}
		return operator + "(" + q.sql + ")"
	})
	if slices.ContainsFunc(kinds, func(k *kind) bool { return k.canonical != "" }) {
		all := g.named("("+r.sql+")", kinds, r.rows)
		r.sql = "SELECT " + list(len(kinds), ", ", func(i int) string { return kinds[i].settled(all.columns[i].sql) }) + " FROM " + all.sql
	}
	return r
}

func (g *generator) with(s scope, kinds []*kind) relation {
	name, own := g.alias(), append([]*kind{intKind}, g.kinds(g.IntN(3))...)
	cte := relation{sql: name}
	for _, k := range own {
		cte.columns = append(cte.columns, column{kind: k})
	}
	var head string
	if g.oneIn(3) {
		head, cte.rows = "RECURSIVE "+name+" AS ("+g.recursion(s, name)+")", 200
		cte.columns = []column{{kind: intKind}, {kind: intKind}}
	} else {
		q := g.query(s, own)
		head, cte.rows = name+" AS "+g.word("", "", "MATERIALIZED ", "NOT MATERIALIZED ")+"("+q.sql+")", q.rows
	}
	g.ctes = append(g.ctes, cte)
	body := g.selection(s, kinds, false)
	g.ctes = g.ctes[:len(g.ctes)-1]
	return relation{sql: "WITH " + head + " " + body.sql, rows: body.rows}
}

// recursion has two integer columns, of which the first counts the rounds.
func (g *generator) recursion(s scope, name string) string {
	seed, edges, last := g.table(8), g.table(5), g.named(name, []*kind{intKind, intKind}, 1)
	step := scope{columns: slices.Concat(last.columns, edges.columns), outer: s.outer, rows: s.rows * 200, flat: !g.oneIn(3)}
	return fmt.Sprintf("SELECT 0, %s FROM %s UNION %s SELECT %s + 1, %s FROM %s %s %s ON %s WHERE %[4]s < 3 AND (%[10]s OR %[4]s = 0)",
		g.expr(scope{columns: seed.columns, outer: s.outer, flat: true}, intKind, 1), seed.sql, g.word("", "ALL"),
		last.columns[0].sql, g.expr(step, intKind, 1), last.sql, g.word("JOIN", "LEFT JOIN"), edges.sql,
		g.match(last.columns, edges.columns, "="), g.condition(step, 1))
}
