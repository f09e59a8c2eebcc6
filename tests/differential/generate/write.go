package generate

import (
	"fmt"
	"slices"
	"strings"
)

// write changes the scratch table, which it first fills anew.
func (g *generator) write() Query {
	scratch := g.schema.scratch
	target := g.scan(scratch)
	own := scope{columns: target.columns, rows: target.rows}
	q := Query{
		Shape:  "write",
		Before: []string{"DELETE FROM " + scratch.name, "INSERT INTO " + scratch.name + " TABLE " + g.schema.small[len(g.schema.small)-1].name},
		After:  "TABLE " + scratch.name,
	}
	switch g.queries = g.between(1, 3); g.IntN(4) {
	case 0:
		rows := g.named("("+g.query(scope{rows: 20}, []*kind{intKind, intKind}).sql+")", []*kind{intKind, intKind}, 0)
		q.SQL = fmt.Sprintf("INSERT INTO %s (id, c1, c0) SELECT 100 + row_number() OVER (ORDER BY v0, v1), v0, v1 FROM %s", strings.Replace(target.sql, " ", " AS ", 1), rows.sql)
	case 1:
		others, _ := g.others(own)
		q.SQL = "DELETE FROM " + target.sql + g.word(" USING "+others, " USING "+others, " WHERE "+g.condition(own, 2))
	default:
		others, readable := g.others(own)
		q.SQL = fmt.Sprintf("UPDATE %s SET c0 = %s, c1 = %s FROM %s", target.sql, g.expr(readable, intKind, 2), g.leaf(readable, intKind), others)
	}
	q.SQL += g.word("", " RETURNING "+list(3, ", ", func(i int) string { return target.columns[i].sql }))
	return q
}

// others returns what follows FROM or USING, and what new values may read: no row that is one of several matches.
func (g *generator) others(own scope) (sql string, readable scope) {
	if g.oneIn(2) {
		r := g.joined(scope{rows: own.rows}, g.between(1, 2))
		both := scope{columns: slices.Concat(own.columns, r.columns), rows: own.rows * r.rows}
		return r.sql + " WHERE " + g.match(own.columns, r.columns, "=", "=", "<") + g.word("", " AND "+g.condition(both, 1)), own
	}
	r := g.table(30)
	if g.oneIn(3) {
		r = g.scan(g.schema.scratch)
	}
	return r.sql + " WHERE " + r.columns[0].sql + " = " + pick(g.dice, own.columns[:3]).sql, scope{columns: slices.Concat(own.columns, r.columns), rows: own.rows}
}
