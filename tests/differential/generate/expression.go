package generate

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
)

//go:embed templates.txt
var templateText string

// template is a line of templates.txt.
type template struct {
	// mark is ':', '!' or '*'.
	mark byte
	text string
}

var (
	templateLine = regexp.MustCompile(`(?m)^(\w+)([:!*]) (.+)$`)
	hole         = regexp.MustCompile(`\{([a-zT]+)([.=']?)\}`)
	templates    = readTemplates()
)

func readTemplates() map[string][]template {
	all := map[string][]template{}
	for _, line := range templateLine.FindAllStringSubmatch(templateText, -1) {
		all[line[1]] = append(all[line[1]], template{line[2][0], line[3]})
	}
	return all
}

// scope is what an expression can read.
type scope struct {
	columns []column
	outer   *scope
	// rows bounds how often the expression is evaluated, over all rows of the queries around it.
	rows float64
	// flat forbids subqueries.
	flat bool
}

func (s scope) ofKind(k *kind) []column {
	return slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return c.kind != k })
}

// leaf is mostly a column, at times of a query further out.
func (g *generator) leaf(s scope, k *kind) string {
	for at := &s; at != nil && !g.oneIn(5); at = at.outer {
		if columns := at.ofKind(k); len(columns) > 0 {
			return columns[g.IntN(len(columns))].sql
		}
	}
	return g.literal(k)
}

// untyped is a literal that takes its type from its place. Where that may be any type, it is
// NULL, since the error for text of another type depends on how far a parser gets.
func (g *generator) untyped(k *kind) string {
	if g.oneIn(6) || g.mistyped {
		return "NULL"
	}
	return quoted(g.word(k.values...))
}

// kindIn is mostly that of one of the columns.
func (g *generator) kindIn(s scope) *kind {
	if len(s.columns) == 0 || g.oneIn(5) {
		return g.kind()
	}
	return g.comparable(s.columns).kind
}

func (g *generator) expr(s scope, k *kind, depth int) string {
	switch {
	case depth <= 0 || g.oneIn(5) && !g.deep:
		return g.leaf(s, k)
	case !s.flat && g.queries > 0 && g.oneIn(4):
		return g.subquery(s, k)
	case k == intKind && !g.deep && g.oneIn(10):
		return "(" + g.arithmetic(s) + ")"
	case k == boolKind && !g.deep && g.oneIn(10):
		return "(" + g.logic(s) + ")"
	}
	for {
		choices := templates[k.name]
		if len(choices) == 0 || g.oneIn(4) {
			choices = templates["T"]
		}
		if t := choices[g.IntN(len(choices))]; t.mark == ':' || t.mark == '!' && g.risky {
			return g.filled(s, k, t, depth)
		}
	}
}

// output is expr for a value that nothing is computed from.
func (g *generator) output(s scope, k *kind, depth int) string {
	if choices := templates[k.name]; len(choices) > 0 {
		if t := choices[g.IntN(len(choices))]; t.mark == '*' {
			return g.filled(s, k, t, depth)
		}
	}
	return g.expr(s, k, depth)
}

// filled puts expressions in a template's holes. In a deep one, all but one are shallow.
func (g *generator) filled(s scope, k *kind, t template, depth int) string {
	generic := k
	if !slices.Contains(templates["T"], t) {
		generic = g.kindIn(s)
	}
	mistaken := g.mistaken && (depth == 1 || g.oneIn(2))
	g.mistaken = g.mistaken && !mistaken
	deepHole, repeated := g.IntN(len(hole.FindAllString(t.text, -1))), ""
	return "(" + hole.ReplaceAllStringFunc(t.text, func(written string) string {
		parts, wanted, left := hole.FindStringSubmatch(written), generic, depth-1
		if parts[1] != "T" {
			wanted = kindNamed(parts[1])
		}
		if mistaken && g.oneIn(2) {
			if wanted = g.kind(); g.oneIn(4) {
				return g.word("NULL", "'1'")
			}
		}
		if deepHole--; g.deep && deepHole != -1 {
			left = min(left, g.IntN(2))
		}
		switch parts[2] {
		case ".":
			return g.leaf(s, wanted)
		case "'":
			return g.untyped(wanted)
		case "=":
			if repeated == "" {
				repeated = g.expr(scope{columns: s.columns, outer: s.outer, flat: true}, wanted, min(left, 1))
			}
			return repeated
		default:
			return g.expr(s, wanted, left)
		}
	}) + ")"
}

// condition is a test that a fair share of rows pass.
func (g *generator) condition(s scope, depth int) string {
	switch g.IntN(8) {
	case 0, 1:
		k := g.kindIn(s)
		return g.leaf(s, k) + g.word(" = ", " <> ", " <> ", " < ", " >= ", " <= ") + g.word(g.leaf(s, k), g.untyped(k))
	case 2:
		return g.leaf(s, g.kindIn(s)) + g.word(" IS NULL", " IS NOT NULL", " IS NOT NULL", " IS NOT NULL")
	case 3:
		return "(" + g.condition(s, depth-1) + g.word(" AND ", " OR ", " OR ") + g.condition(s, depth-1) + ")"
	case 4, 5:
		if !s.flat && g.queries > 0 {
			return g.subquery(s, boolKind)
		}
	}
	return g.expr(s, boolKind, depth)
}

// lenient is a condition that seldom leaves no row.
func (g *generator) lenient(s scope, depth int) string {
	test := g.condition(s, depth)
	if g.oneIn(3) {
		return test
	}
	other := pick(g.dice, s.ofKind(intKind)).sql
	return "(" + test + " OR " + other + g.word(" > 1)", " < 3)", " <> 1)", " IS NOT NULL)")
}

// match compares a column of one list with one of another.
func (g *generator) match(left, right []column, operators ...string) string {
	for range 20 {
		if len(left) == 0 || len(right) == 0 {
			break
		}
		a, b := g.comparable(left), g.comparable(right)
		if a.kind == b.kind || a.kind == intKind && slices.Contains(otherNumbers, b.kind) {
			return a.sql + " " + g.word(operators...) + " " + b.sql
		}
	}
	return "true"
}

func (g *generator) subquery(s scope, k *kind) string {
	inner := scope{outer: &s, rows: s.rows}
	if k == boolKind && !g.oneIn(8) {
		compared := g.kindIn(s)
		switch g.IntN(6) {
		case 0, 1:
			return "(" + g.word("", "NOT ") + "EXISTS (" + g.query(inner, g.kinds(1)).sql + "))"
		case 2, 3:
			return "(" + g.expr(s, compared, 1) + g.word(" IN (", " NOT IN (") + g.query(inner, []*kind{compared}).sql + "))"
		case 4:
			return "(" + g.leaf(s, compared) + g.word(" = ", " <> ", " < ", " >= ") + g.word("ANY (", "ALL (") + g.query(inner, []*kind{compared}).sql + "))"
		default:
			return "((" + g.leaf(s, intKind) + ", " + g.leaf(s, compared) + ")" + g.word(" IN (", " NOT IN (", " < ANY (") +
				g.query(inner, []*kind{intKind, compared}).sql + "))"
		}
	}
	switch way := g.IntN(5); {
	case k == intsKind && way < 3:
		return "ARRAY(SELECT * FROM (" + g.query(inner, []*kind{intKind}).sql + ") " + g.alias() + " ORDER BY 1 LIMIT 6)"
	case way < 3:
		g.queries--
		rows := g.rowsOf(inner)
		return "(SELECT " + g.aggregate(rows.scope, k) + rows.sql + ")"
	case way == 3:
		name := g.alias()
		return fmt.Sprintf("(SELECT %s FROM (%s) %s(v) ORDER BY 1 %s LIMIT 1%s)", k.settled(name+".v"), g.query(inner, []*kind{k}).sql, name, g.direction(), g.word("", " OFFSET 1"))
	default:
		// The subquery fails if it is evaluated for a row that does not take its branch.
		rows := g.query(inner, []*kind{k}).sql
		return fmt.Sprintf("(CASE WHEN (SELECT count(*) FROM (%s) %s) <= 1 THEN (%[1]s) END)", rows, g.alias())
	}
}

func (g *generator) direction() string {
	return g.word("", "", "ASC", "DESC") + g.word("", "", "", " NULLS FIRST", " NULLS LAST")
}
