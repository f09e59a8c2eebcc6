package generate

import (
	"fmt"
	"strings"
)

// call is an aggregate or a window function with its arguments, and what to wrap it in so that it has the kind and one right text.
type call struct{ sql, wrapper string }

// aggregateCall returns one that could also be a window's, if plain.
func (g *generator) aggregateCall(s scope, k *kind, plain bool) call {
	// An aggregate that reads only outer columns would be an outer query's.
	s.outer, s.flat = nil, s.flat || !g.oneIn(6)
	arg := func(k *kind) string { return g.expr(s, k, g.IntN(3)) }
	distinct, filter := "", ""
	if !plain && g.oneIn(4) {
		distinct = "DISTINCT "
	}
	if g.oneIn(5) {
		filter = " FILTER (WHERE " + g.condition(s, 1) + ")"
	}
	of := func(name, args, wrapper string) call {
		return call{name + "(" + distinct + args + ")" + filter, wrapper}
	}
	sorted := func(name, direct string, k *kind, wrapper string) call {
		return call{fmt.Sprintf("%s(%s) WITHIN GROUP (ORDER BY %s %s)%s", name, direct, arg(k), g.direction(), filter), wrapper}
	}
	switch way := g.IntN(6); {
	case way == 0 && !plain:
		return sorted("percentile_disc", g.word("0", "0.5", "0.9"), k, k.settled("%s"))
	case way == 1 && !plain:
		return sorted("mode", "", k, k.settled("%s"))
	case k == bigintKind && way < 4:
		return call{"count(*)" + filter, "%s"}
	case k == bigintKind:
		return []call{of("count", arg(g.kindIn(s)), "%s"), of("sum", arg(intKind), "%s")}[way-4]
	case k == intKind && way < 4:
		return []call{of("count", arg(g.kindIn(s)), "%s::int"), of("sum", arg(intKind), "(%s %% 1000)::int"), of("bit_or", arg(k), "%s")}[g.IntN(3)]
	case k == numericKind && way < 5:
		return []call{
			of("sum", arg(k), "trim_scale(%s)"), of("sum", arg(bigintKind), "%s"), of("avg", arg(intKind), "round(%s, 6)"), of("avg", arg(k), "round(%s, 4)"),
			of(g.word("stddev", "var_pop", "variance", "stddev_pop"), arg(intKind)+" % 1000", "round(%s, 5)"),
		}[g.IntN(5)]
	case k.name == "float" && way < 4:
		return of(g.word("sum", "avg"), "("+arg(intKind)+" * 0.25::float8)", "(%s + 0)")
	case k.name == "float" && way == 4 && !plain:
		return sorted("percentile_cont", g.word("0", "0.5", "0.25"), intKind, "(%s + 0)")
	case k == boolKind:
		return of(g.word("bool_and", "bool_or", "every"), arg(k), "%s")
	case (k == textKind || k == intsKind) && way < 5 && !plain && s.rows < 1000:
		// The same text twice is the same value, unless it is a subquery.
		s.flat = true
		if value := arg(intKind); k == intsKind {
			return of("array_agg", value+" ORDER BY "+value+" "+g.direction(), "%s")
		}
		value := arg(textKind)
		return of("string_agg", value+", ',' ORDER BY "+value+" "+g.direction(), "%s")
	case k.name == "uuid" || k.name == "jsonb":
		return of("min", arg(k)+"::text", "%s::"+k.sql)
	case k.name == "char":
		return of("max", arg(k), "%s::char(4)")
	default:
		return of(g.word("min", "max"), arg(k), k.settled("%s"))
	}
}

func (g *generator) aggregate(s scope, k *kind) string {
	c := g.aggregateCall(s, k, false)
	return fmt.Sprintf(c.wrapper, "("+c.sql+")")
}

// outerAggregate is a subquery with a call that belongs to the query around it, as it reads only that one's rows.
func (g *generator) outerAggregate(rows scope) column {
	t, call := g.table(8), g.word("min(", "max(", "count(")+pick(g.dice, rows.ofKind(intKind)).sql+")"
	return column{g.word(
		"(SELECT "+call+")::int",
		"(SELECT count(*) FROM "+t.sql+" WHERE "+t.columns[1].sql+g.word(" = ", " < ")+call+")::int",
		"(SELECT "+call+" + max("+t.columns[2].sql+") FROM "+t.sql+")::int",
	), intKind}
}

func (g *generator) partition(s scope) string {
	if s.flat = true; g.oneIn(3) {
		return ""
	}
	return "PARTITION BY " + list(g.between(1, 2), ", ", func(int) string { return g.expr(s, g.kindIn(s), g.IntN(2)) })
}

// totalWindow has no peers but copies of a row. A query may have only one, or two could pair those copies differently.
func (g *generator) totalWindow(s scope) string { return g.partition(s) + g.totalOrder(s) }

// window calls a function over a window. Those that see the order of peers get the total one.
func (g *generator) window(s scope, k *kind, total string) string {
	s.flat = true
	partition := g.partition(s)
	partial := partition + " ORDER BY " + g.expr(s, g.kindIn(s), 1) + " " + g.direction()
	over := func(c call, clauses string) string {
		return fmt.Sprintf(c.wrapper, "("+c.sql+" OVER ("+clauses+"))")
	}
	switch way := g.IntN(8); {
	case way < 3 && (k == bigintKind || k == intKind):
		if g.oneIn(2) {
			return over(call{g.word("row_number()", "ntile(3)"), "%s::" + k.sql}, total)
		}
		return over(call{g.word("rank()", "dense_rank()"), "%s::" + k.sql}, partial)
	case way < 2 && k.name == "float":
		return over(call{g.word("percent_rank()", "cume_dist()"), "%s"}, partial)
	case way == 0:
		args := g.expr(s, k, 1) + g.word("", ", 2", ", "+g.leaf(s, intKind)+", "+g.leaf(s, k))
		return over(call{g.word("lag(", "lead(") + args + ")", "%s::" + k.sql}, total)
	case way == 1:
		value := g.expr(s, k, 1)
		return over(call{g.word("first_value("+value+")", "last_value("+value+")", "nth_value("+value+", 2)"), "%s::" + k.sql}, total+g.frame("ROWS", "1", "3"))
	case way < 4:
		return over(g.aggregateCall(s, k, true), total+g.frame("ROWS", "0", "1", "2", "100"))
	case way == 4:
		return over(g.aggregateCall(s, k, true), partial+g.frame("GROUPS", "0", "1", "2"))
	case way == 5:
		name := g.word("int", "numeric", "wildfloat", "wildint", "date", "timestamptz", "interval")
		offsets := words("0|1|3")
		if !strings.Contains("int numeric wildfloat wildint", name) {
			offsets = words("interval '1 day'|interval '2 months'")
		}
		return over(g.aggregateCall(s, k, true), partition+" ORDER BY "+g.expr(s, kindNamed(name), 1)+" "+g.direction()+g.frame("RANGE", offsets...))
	default:
		return over(g.aggregateCall(s, k, true), g.word(partition, partial))
	}
}

func (g *generator) frame(unit string, offsets ...string) string {
	bounds := func() []string {
		offset := g.word(offsets...)
		return []string{"UNBOUNDED PRECEDING", offset + " PRECEDING", "CURRENT ROW", offset + " FOLLOWING", "UNBOUNDED FOLLOWING"}
	}
	start := g.IntN(4)
	return fmt.Sprintf(" %s BETWEEN %s AND %s%s", unit, bounds()[start], bounds()[g.between(max(start, 1), 4)],
		g.word("", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"))
}
