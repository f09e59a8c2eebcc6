package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// boundaries take in whole partitions, or nearly do.
var boundaries = words("day >= '2031-02-01'|day < '2031-03-01'|day >= '2031-02-01' AND day < '2031-03-01'|day BETWEEN '2031-02-01' AND '2031-02-28'|" +
	"day <= '2031-01-31'|day < '2031-01-31'|day > '2031-02-01'|date_trunc('month', day) = '2031-02-01'|shop < 2|shop = 2|shop >= 3|shop BETWEEN 2 AND 5|" +
	"shop IN (3, 4)|region = 'west'|region IN ('east', 'East')|region = 'east'|region IS NULL|region = ''|region > 'm'|region = 'west' AND shop = 1")

// conditions returns the conjunction of some tests of some columns.
func (d dice) conditions(columns []factColumn, low, high int) string {
	return list(d.between(low, high), " AND ", func(int) string { return d.factCondition(columns[d.IntN(len(columns))]) })
}

func (d dice) factCondition(c factColumn) string {
	value := func() string { return pick(d, c.values[:len(c.values)-1]) }
	switch d.IntN(10) {
	case 0:
		return c.name + d.word(" IS NULL", " IS NOT NULL", " IS NOT NULL")
	case 1:
		return fmt.Sprintf("%s %s (%s, %s, %s)", c.name, d.word("IN", "IN", "NOT IN"), value(), value(), pick(d, c.values))
	case 2:
		return fmt.Sprintf("%s BETWEEN SYMMETRIC %s AND %s", c.name, value(), value())
	case 3:
		return fmt.Sprintf("(%s OR %s)", d.factCondition(c), d.conditions(factKeys, 1, 2))
	default:
		return c.name + d.word(" = ", " <> ", " < ", " <= ", " > ", " >= ") + value()
	}
}

// summaryQuery is one that a summary can answer, unless one of its rarer choices keeps it from that.
type summaryQuery struct {
	dice
	summary
	// held are the summary's keys that are plain columns.
	held []factColumn
}

// Query makes the one of a seed.
func (s *Summaries) Query(seed uint64) Query {
	q := summaryQuery{dice: dice{rand.New(rand.NewPCG(seed, 3))}}
	q.summary = s.summaries[q.IntN(len(s.summaries))]
	q.held = slices.DeleteFunc(slices.Clone(factColumns), func(c factColumn) bool { return !slices.Contains(q.keys, c.name) })
	keys, from := q.pickKeys(), " FROM "+s.from(q.pickJoin())+clause("WHERE", q.pickWhere())
	outputs, grouping := strings.Join(append(slices.Clone(keys), q.pickCalls()...), ", "), strings.Join(keys, ", ")
	switch way := q.IntN(20); {
	case way == 0 && q.isView:
		return Query{SQL: "SELECT * FROM " + q.name + q.word("", " WHERE v0 IS NOT NULL"), Shape: "view"}
	case way < 3 && grouping != "":
		return Query{SQL: "SELECT DISTINCT " + grouping + from, Shape: "distinct"}
	case way < 5 && grouping != "":
		return Query{SQL: "SELECT " + outputs + from + " GROUP BY " + q.word("ROLLUP", "CUBE") + " (" + grouping + ")", Shape: "sets"}
	case way < 8 && q.join == "":
		return Query{SQL: q.joined(s, keys), Shape: "join"}
	case way == 8 && q.join == "":
		return Query{SQL: fmt.Sprintf("SELECT id, (SELECT %s FROM %s WHERE shop = id%s) FROM %s", q.pickCalls()[0], s.Facts, clause("AND", q.pickWhere()), s.Shops), Shape: "correlated"}
	case way == 9 && grouping != "", q.calls == nil && way < 15 && grouping != "":
		return Query{SQL: "SELECT " + grouping + from, Shape: "rows"}
	}
	having := q.word("", "", "", " HAVING "+q.pickCalls()[0]+" IS NOT NULL")
	return Query{SQL: "SELECT " + outputs + from + clause("GROUP BY", grouping) + having, Shape: "groups"}
}

func (q summaryQuery) pickJoin() string {
	if q.join != "" && q.oneIn(6) {
		return q.word(joins...)
	}
	return q.join
}

func (q summaryQuery) pickKeys() []string {
	keys := q.some(q.keys, 0, 3)
	if q.oneIn(4) {
		keys = append(keys, pick(q.dice, append(names(factKeys), keyExpressions...)))
	}
	return keys
}

func (q summaryQuery) pickCalls() []string {
	calls := q.some(q.calls, 1, 3)
	if len(calls) > 0 && q.oneIn(6) && !strings.Contains(calls[0], "FILTER") {
		calls[0] += " FILTER (WHERE " + q.heldCondition() + ")"
	}
	if len(q.keys) > 0 && (len(calls) == 0 || q.oneIn(4)) {
		calls = append(calls, fmt.Sprintf(q.word("count(DISTINCT %s)", "count(DISTINCT %s)", "count(%s)", "max((%s)::text)"), pick(q.dice, q.keys)))
	}
	if len(calls) == 0 || q.oneIn(6) {
		calls = append(calls, pick(q.dice, factCalls))
	}
	return calls
}

func (q summaryQuery) heldCondition() string {
	if len(q.held) == 0 || q.oneIn(8) {
		return q.conditions(factColumns, 1, 1)
	}
	return q.conditions(q.held, 1, 1)
}

func (q summaryQuery) pickWhere() string {
	var conjuncts []string
	if q.where != "" && !q.oneIn(8) {
		// Most of these leave it as it is. The others make it a little narrower or wider.
		operator := q.word(" < ", " <= ", " > ", " >= ", " = ", " <> ")
		conjuncts = append(conjuncts, strings.Replace(q.where, operator, q.word(operator, " < ", " <= ", " > ", " >= ", " = "), 1))
	}
	if q.oneIn(3) {
		conjuncts = append(conjuncts, q.heldCondition())
	}
	if q.oneIn(3) {
		conjuncts = append(conjuncts, pick(q.dice, boundaries))
	}
	return strings.Join(conjuncts, " AND ")
}

// joined groups a join, in which a fact may have no match, or several.
func (q summaryQuery) joined(s *Summaries, keys []string) string {
	from, where, calls := s.Facts, q.pickWhere(), q.pickCalls()
	if q.oneIn(4) {
		where = q.word("", "NOT ") + "EXISTS (SELECT FROM " + s.Shops + " WHERE id = shop)" + clause("AND", where)
	} else {
		from = s.from(q.word(joins...))
		keys, calls = append(keys, q.some(shopKeys, 0, 1)...), append(calls, q.some(shopCalls, 0, 1)...)
	}
	return "SELECT " + strings.Join(slices.Concat(keys, calls), ", ") + " FROM " + from + clause("WHERE", where) + clause("GROUP BY", strings.Join(keys, ", "))
}
