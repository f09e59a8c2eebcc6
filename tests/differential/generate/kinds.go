// Package generate makes schemas, data and queries from a seed. Each query has
// one right answer, whatever the order in which a database evaluates it.
package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// kind is a type, and a range of its values.
type kind struct {
	name string
	// sql is the type of its expressions, and columns the types that tables hold it in.
	sql     string
	columns []string
	values  []string
	// canonical, if equal values can print differently, is a format that makes them print alike.
	canonical string
	// weight is how often it is picked. One that never is has no equality, and only templates ask for it.
	weight int
}

func words(text string) []string { return strings.Split(text, "|") }

var kinds = []*kind{
	{"int", "int", words("int"), words("0|0|0|1|1|1|1|1|2|2|2|2|2|3|3|3|4|5|-1|-2|7|42|-100"), "", 12},
	{"smallint", "smallint", words("smallint"), words("0|1|1|2|3|-1|5|100"), "", 1},
	{"bigint", "bigint", words("bigint"), words("0|1|1|2|2|3|-1|5|1000|5000000000"), "", 3},
	{"numeric", "numeric", words("numeric(10,2)|numeric(12,4)|numeric"), words("0|1|1.0|1.50|2|-2.25|0.05|3|99.99|-1234.5"), "trim_scale(%s)", 4},
	{"float", "float8", words("float8"), words("0|-0|1|2|0.5|-1.25|3|100.75"), "(%s + 0)", 2},
	{"real", "real", words("real"), words("0|-0|1|2|3|0.5|0.1|-1.25"), "(%s + 0::real)", 1},
	{"text", "text", words("text|text|varchar|varchar(25)"), words("|a|b|ab|abc|B|ba |c|12|-3|2020-02-29|a longer text than most"), "", 5},
	{"char", "char(4)", words("char(4)"), words("|a|ab|b|abc |Ba"), "", 1},
	{"bool", "boolean", words("boolean"), words("true|false"), "", 2},
	{"date", "date", words("date"), words("2000-01-01|1999-12-31|2024-02-29|2024-03-10|2024-03-31|2021-01-03|1970-01-01"), "", 2},
	{"timestamp", "timestamp", words("timestamp"), words("2000-01-01|2024-03-10 02:30|2024-11-03 01:30:00.5|2024-02-29 23:59:59.999999|1969-07-20 20:17"), "", 1},
	{"timestamptz", "timestamptz", words("timestamptz"), words("2000-01-01 00:00+00|2024-03-10 07:00Z|2024-11-03 01:30-04|2024-11-03 01:30-05|1985-10-26 01:21"), "", 1},
	{"time", "time", words("time"), words("00:00|12:00|23:59:59.5|08:15:30"), "", 1},
	{"interval", "interval", words("interval"), words("0|1 day|24 hours|1 mon|30 days|-90 minutes|1 year 2 days 03:04:05.6"), "justify_interval(%s)", 1},
	{"ints", "int[]", words("int[]"), words("{}|{1}|{1,2}|{2,1,3}|{1,NULL}|{NULL}|{0,0,5}"), "", 1},
	{"texts", "text[]", words("text[]"), words(`{}|{a}|{a,b}|{b,"",NULL}|{"NULL","a b"}`), "", 1},
	{"bytea", "bytea", words("bytea"), words(`|a|ab|\x00|\x6100|\xff80`), "", 1},
	{"json", "json", words("json"), words(`null| 1.50|"a"|[1, 2]|{}|{"a": 1, "a": "x"}|{"b":[true,null],"a":{"b":2}}`), "", 0},
	{"jsonb", "jsonb", words("jsonb"), words(`null|1|"a"|[]|[1,2]|{}|{"a":1}|{"a":"x","b":[true,null]}|{"b":{"a":null}}`), "", 1},
	{"uuid", "uuid", words("uuid"), words("00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), "", 1},
	{"wildint", "int", words("int"), words("0|1|-1|2147483647|-2147483648|32768|46341"), "", 1},
	{"wildbigint", "bigint", words("bigint"), words("0|-1|9223372036854775807|-9223372036854775808|2147483648|3037000500"), "", 1},
	{"wildnumeric", "numeric", words("numeric(30,6)|numeric"), words("0|0.000001|-0.5|2147483647|2147483647.5|99999999999999999999.999999|-9223372036854775808.5"), "trim_scale(%s)", 1},
	{"wildfloat", "float8", words("float8"), words("0|-0|NaN|Infinity|-Infinity|1.7976931348623157e308|5e-324|2147483647.5|1e15|0.1"), "(%s + 0)", 1},
	{"wildtext", "text", words("text"), words(`| |é|ÄÖ ß|한글|😀x|it's|50%|a\b|"q"|NULL`), "", 1},
	{"wilddate", "date", words("date"), words("infinity|-infinity|0001-01-01|0044-03-15 BC|294276-12-31|2000-01-01"), "", 1},
	{"wildtimestamp", "timestamp", words("timestamp"), words("infinity|-infinity|4713-01-01 BC|294276-12-31 23:59:59|2000-01-01"), "", 1},
}

func kindNamed(name string) *kind {
	return kinds[slices.IndexFunc(kinds, func(k *kind) bool { return k.name == name })]
}

var (
	intKind     = kindNamed("int")
	bigintKind  = kindNamed("bigint")
	numericKind = kindNamed("numeric")
	textKind    = kindNamed("text")
	boolKind    = kindNamed("bool")
	intsKind    = kindNamed("ints")
	jsonKind    = kindNamed("json")

	// otherNumbers can be compared with integers.
	otherNumbers = []*kind{kindNamed("smallint"), bigintKind, numericKind, kindNamed("real"), kindNamed("float")}
)

// settled returns an expression whose text depends only on its value.
func (k *kind) settled(sql string) string {
	if k.canonical == "" {
		return sql
	}
	return fmt.Sprintf(k.canonical, sql)
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// dice makes the choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

// mostlyFew is between two bounds, and three times in four among the lowest quarter.
func (d dice) mostlyFew(low, high int) int {
	if d.oneIn(4) {
		return d.between(low, high)
	}
	return d.between(low, low+(high-low)/4)
}

func pick[T column | table | model | *kind | string](d dice, choices []T) T {
	return choices[d.IntN(len(choices))]
}

func (d dice) word(words ...string) string { return pick(d, words) }

// comparable picks a column that can be compared, grouped and sorted.
func (d dice) comparable(columns []column) column {
	for {
		if c := pick(d, columns); c.kind.weight > 0 {
			return c
		}
	}
}

func (d dice) kind() *kind {
	for {
		if k := kinds[d.IntN(len(kinds))]; d.IntN(intKind.weight) < k.weight {
			return k
		}
	}
}

func (d dice) kinds(count int) []*kind {
	picked := make([]*kind, count)
	for i := range picked {
		picked[i] = d.kind()
	}
	return picked
}

func (d dice) literal(k *kind) string {
	value := d.word(k.values...)
	switch {
	case d.oneIn(14):
		return "NULL::" + k.sql
	case k == intKind || k == boolKind || k == numericKind && strings.Contains(value, "."):
		return "(" + value + ")"
	default:
		return quoted(value) + "::" + k.sql
	}
}

// list joins what make returns, so many times.
func list(count int, separator string, make func(i int) string) string {
	var items []string
	for i := range count {
		items = append(items, make(i))
	}
	return strings.Join(items, separator)
}
