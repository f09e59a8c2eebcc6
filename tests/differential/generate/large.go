package generate

import (
	"fmt"
	"slices"
	"strings"
)

// keyed is a relation of up to thousands of rows. Each of its keys is a number that few of them share.
type keyed struct {
	relation
	keys []column
}

// keyedTable is mostly a large one.
func (g *generator) keyedTable() keyed {
	r := g.scan(pick(g.dice, g.schema.large))
	if g.oneIn(6) {
		r = g.table(12)
	}
	return keyed{r, []column{r.columns[0], r.columns[1], r.columns[3]}}
}

// keyedItem puts over a table each kind of operator that a run-time filter or a cutoff may pass, or must not.
func (g *generator) keyedItem() keyed {
	t := g.keyedTable()
	s, key := scope{columns: t.columns, flat: true}, pick(g.dice, t.keys)
	value, from := g.leaf(s, intKind), " FROM "+t.sql+g.word("", " WHERE "+g.sieve(t))
	first := "SELECT " + key.kind.settled(key.sql) + ", "
	var sql string
	switch g.IntN(14) {
	case 0:
		sql = first + g.aggregate(s, intKind) + from + " GROUP BY " + g.word(key.sql, "ROLLUP ("+key.sql+")")
	case 1:
		sql = first + "(count(*) OVER (" + g.word("PARTITION BY ", "ORDER BY ") + pick(g.dice, t.keys).sql + "))::int" + from
	case 2:
		sql = first + value + from + g.orderBy(2) + g.word(" LIMIT 10", " LIMIT 400", " OFFSET 7")
	case 3:
		other := g.keyedTable()
		sql = first + value + from + g.setOperator() + "SELECT " + pick(g.dice, other.keys[:2]).sql + ", " + other.columns[2].sql + " FROM " + other.sql
	case 4:
		sql = first + "generate_series(0, " + value + " % 2)" + from
	case 5:
		sql = first + "coalesce(" + value + ", 1)" + from
	default:
		return t
	}
	r := g.named("("+sql+")", []*kind{key.kind, intKind}, t.rows)
	return keyed{r, r.columns[:1]}
}

// sieve is a test of a key that scans can make.
func (g *generator) sieve(t keyed) string {
	key, bound := pick(g.dice, t.keys).sql, g.between(int(t.rows)/4, int(t.rows))
	return g.word(
		fmt.Sprintf("%s < %d", key, bound+5), fmt.Sprintf("%s >= %d.5", key, bound/8), fmt.Sprintf("%s BETWEEN %d AND %d", key, bound/30, bound/30+200),
		fmt.Sprintf("%s IN (1, 2, 3, 5, %d)", key, bound), fmt.Sprintf("(%s IS NULL OR %[1]s < %d)", key, bound),
	)
}

// largeRows is rowsOf for joins that are all on keys, so that no database needs a nested loop.
func (g *generator) largeRows() source {
	r := g.keyedItem()
	link := func(other keyed) string { return pick(g.dice, r.keys).sql + " = " + pick(g.dice, other.keys).sql }
	for range g.IntN(4) {
		right := g.keyedItem()
		on, columns := link(right), slices.Concat(r.columns, right.columns)
		if g.oneIn(4) {
			on += " AND " + g.word(g.sieve(right), g.lenient(scope{columns: columns, flat: true}, 1))
		}
		r.sql += g.word(" JOIN ", " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ") + right.sql + " ON " + on
		r.columns, r.keys, r.rows = columns, slices.Concat(r.keys, right.keys), min(r.rows, right.rows)
	}
	conjuncts := []string{g.word("true", g.sieve(r))}
	for g.oneIn(3) {
		inner := g.keyedItem()
		key := pick(g.dice, inner.keys).sql
		conjuncts = append(conjuncts, g.word(
			g.word("", "NOT ")+"EXISTS (SELECT FROM "+inner.sql+" WHERE "+link(inner)+g.word("", " AND "+g.match(r.columns, inner.columns, "<>", "<="))+")",
			pick(g.dice, r.keys).sql+g.word(" IN", " NOT IN")+" (SELECT "+key+" FROM "+inner.sql+" WHERE "+g.word(key+" IS NOT NULL", g.sieve(inner))+")",
		))
	}
	return source{" FROM " + r.sql + " WHERE " + strings.Join(conjuncts, " AND "), scope{columns: r.columns, rows: maxRows, flat: true}, maxRows}
}

// largeQuery has enough rows for joins to change sides, for scans to skip pages, and for operators to spill.
func (g *generator) largeQuery() Query {
	kinds := append([]*kind{intKind}, g.kinds(g.IntN(2))...)
	q := Query{SQL: g.selectionFrom(g.largeRows(), kinds, true).sql, Shape: "large"}
	if q.Ordered = g.oneIn(2); q.Ordered {
		q.SQL += g.orderBy(len(kinds)) + g.word("", " LIMIT 3", " LIMIT 50", " LIMIT 20 OFFSET 10")
	}
	return q
}
