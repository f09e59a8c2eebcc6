package models

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// statement is SQL and the answer that it must get.
type statement struct {
	// kind names it in the tally of what a test has covered.
	kind, sql string
	// csv is the input of a COPY.
	csv string
	// state is a SQLSTATE, or empty for success with this tag, if there is one, and these rows in any order.
	state, tag string
	rows       []string
}

func (s statement) refused(state string) statement {
	s.kind, s.state, s.tag, s.rows = s.kind+" "+state, state, "", nil
	return s
}

// condition is a WHERE clause, which may be empty.
type condition struct {
	sql   string
	holds func(row) bool
}

var always = condition{holds: func(row) bool { return true }}

func (c condition) and(d condition) condition {
	if c.sql == "" {
		return d
	}
	return condition{c.sql + " AND " + d.sql, func(r row) bool { return c.holds(r) && d.holds(r) }}
}

func (c condition) or(d condition) condition {
	return condition{"(" + c.sql + " OR " + d.sql + ")", func(r row) bool { return c.holds(r) || d.holds(r) }}
}

func (c condition) clause() string {
	if c.sql == "" {
		return ""
	}
	return " WHERE " + c.sql
}

func (t *table) matching(c condition) []row {
	return slices.DeleteFunc(t.live(), func(r row) bool { return !c.holds(r) })
}

func (t *table) equals(at, code int) condition {
	c := t.columns[at]
	if code == null {
		return condition{c.name + " IS NULL", func(r row) bool { return r[at] == null }}
	}
	return condition{c.name + " = " + c.literal(code), func(r row) bool { return r[at] == code }}
}

// randomComparison sets a column against constants.
func (t *table) randomComparison(r *rand.Rand, at int) condition {
	c, a, b := t.columns[at], t.randomCode(r, at), t.randomCode(r, at)
	switch choice := r.IntN(9); {
	case a == null || b == null || choice < 2:
		return t.equals(at, a)
	case choice < 4:
		return condition{fmt.Sprintf("%s IN (%s, %s)", c.name, c.literal(a), c.literal(b)), func(r row) bool { return r[at] == a || r[at] == b }}
	case choice < 6:
		return condition{c.name + " < " + c.literal(a), func(r row) bool { return r[at] != null && r[at] < a }}
	case choice < 8:
		return condition{c.name + " >= " + c.literal(a), func(r row) bool { return r[at] >= a }}
	default:
		return condition{c.name + " <> " + c.literal(a), func(r row) bool { return r[at] != null && r[at] != a }}
	}
}

// randomSimple joins n comparisons of the first columns by AND.
func (t *table) randomSimple(r *rand.Rand, columns, n int) condition {
	where := always
	for range n {
		where = where.and(t.randomComparison(r, r.IntN(columns)))
	}
	return where
}

// randomKey pins the whole key, most often to one that the table has or had.
func (t *table) randomKey(r *rand.Rand) condition {
	where, like := always, t.randomRows(r, 1, upTo(t.keys))[0]
	for at := range t.keys {
		where = where.and(t.equals(at, like[at]))
	}
	return where
}

func (t *table) randomColumns(r *rand.Rand) []int { return r.Perm(t.declared)[:1+r.IntN(t.declared)] }

func (t *table) randomQuery(r *rand.Rand) statement {
	where := t.randomSimple(r, t.declared, r.IntN(3))
	if r.IntN(6) == 0 {
		where = t.randomKey(r)
	}
	rows, from := t.matching(where), " FROM "+t.name+where.clause()
	if r.IntN(5) == 0 {
		return statement{sql: "SELECT count(*)" + from, rows: []string{strconv.Itoa(len(rows))}}
	}
	picked := t.randomColumns(r)
	return statement{sql: "SELECT " + t.names(picked) + from, rows: t.lines(rows, picked)}
}

func (t *table) wholeQuery() statement {
	return statement{sql: "SELECT * FROM " + t.name, rows: t.lines(t.live(), upTo(t.declared))}
}

// hiddenQuery reads each key's sequence and sign, which a table with a sequence keeps through every compaction.
func (t *table) hiddenQuery() statement {
	columns := append(upTo(t.keys), t.sequence, t.sign)
	return statement{
		sql:  fmt.Sprintf("SELECT %s, coalesce(%s, 0) FROM %s", t.names(columns[:t.keys+1]), t.columns[t.sign].name, t.name),
		rows: t.lines(t.stored, columns),
	}
}

func (t *table) join(columns []int, separator string, text func(at int, c column) string) string {
	texts := make([]string, len(columns))
	for i, at := range columns {
		texts[i] = text(at, t.columns[at])
	}
	return strings.Join(texts, separator)
}

func (t *table) names(columns []int) string {
	return t.join(columns, ", ", func(_ int, c column) string { return c.name })
}

func (t *table) lines(rows []row, columns []int) []string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = t.join(columns, " ", func(at int, c column) string { return c.text(r[at], "NULL") })
	}
	return lines
}

// maybeReturning now and then asks a statement for the rows that it changes.
func (t *table) maybeReturning(r *rand.Rand, s statement, changed []row) statement {
	if r.IntN(3) == 0 {
		picked := t.randomColumns(r)
		s.sql, s.rows = s.sql+" RETURNING "+t.names(picked), t.lines(changed, picked)
	}
	return s
}
