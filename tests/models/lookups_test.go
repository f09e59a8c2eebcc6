package models

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// keyKind is a type, some of its values, and values of other types that it can be compared with.
type keyKind struct {
	name           string
	values, others []string
}

func fieldsOf(list string) []string { return strings.Split(list, "|") }

var (
	otherNumbers = fieldsOf("int2 1|int8 4294967297|int8 -1|numeric 1.0|numeric 1.5|numeric 1.504|numeric 1e30|float8 1|float8 0.5|float4 16777216|float8 NaN")
	otherTexts   = fieldsOf("text a|text a |varchar a |bpchar a|bpchar a  |text abcdefgh|name a")
	otherTimes   = fieldsOf("date 2024-01-01|timestamp 2024-01-01|timestamp 2024-01-01 00:00:00.4|timestamptz 2024-01-01 00:00Z|timestamp 2024-02-29 12:00")

	keyKinds = []keyKind{
		{"smallint", fieldsOf("0|1|-1|32767|-32768"), otherNumbers},
		{"int", fieldsOf("0|1|-1|2|16777216|16777217|-2147483648"), otherNumbers},
		{"bigint", fieldsOf("0|1|-1|4294967297|9223372036854775807"), otherNumbers},
		{"largeint", fieldsOf("0|1|-1|1000000000000000000000000000000|-18446744073709551616"), otherNumbers},
		{"decimal(8,2)", fieldsOf("0|1|1.5|-1|0.5|999999.99"), otherNumbers},
		{"decimal(38,3)", fieldsOf("0|1|1.5|1.504|1e30"), otherNumbers},
		{"text", fieldsOf("|a|a |A|오류|abcdefgh"), otherTexts},
		{"varchar(3)", fieldsOf("|a|a |abc"), otherTexts},
		{"char(3)", fieldsOf("|a|ab|abc"), otherTexts},
		{"bytea", fieldsOf(`\x|\x00|\x0000|\xff01`), nil},
		{"boolean", fieldsOf("true|false"), nil},
		{"uuid", fieldsOf("00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), nil},
		{"date", fieldsOf("2024-01-01|2024-02-29|1969-12-31"), otherTimes},
		{"timestamp(0)", fieldsOf("2024-01-01|2024-02-29 12:00|1969-12-31 23:59:59"), otherTimes},
		{"timestamptz", fieldsOf("2024-01-01 00:00Z|2024-02-29 12:00Z|2024-01-01 00:00:00.4Z"), otherTimes},
	}
	valueKinds = append([]keyKind{
		{name: "float8", values: fieldsOf("0|-0|0.1|NaN|-Infinity|1e300")},
		{name: "real", values: fieldsOf("0|0.1|NaN|16777216")},
		{name: "numeric", values: fieldsOf("0|1.50|-1e30|0.000001")},
		{name: "interval", values: fieldsOf("1 day|24 hours|-1 mon 2 sec")},
		{name: "int[]", values: fieldsOf("{}|{1,NULL}")},
		{name: "jsonb", values: fieldsOf(`null|{"a": [1, 2.0]}`)},
		{name: "variant", values: fieldsOf(`null|1|{}|{"a": 1, "b": {"c": "x"}}|{"a": "y"}`)},
		{name: "text", values: []string{"", strings.Repeat("wide", 17_000)}},
	}, keyKinds...)
)

// lookups is a table with a random key, and a second connection that only scans.
type lookups struct {
	*rand.Rand
	t             *testing.T
	conn, scanner *pgconn.PgConn
	keys, values  []keyKind
	history       []string
	// lookedUp counts the queries that were planned as lookups, and found the rows that any returned.
	lookedUp, found *int
}

func TestLookupsAgreeWithScans(t *testing.T) {
	t.Parallel()
	const tablesPerNode, steps, queriesPerStep = 3, 4, 3
	var lookedUp, found int
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 9))
		addr, stop := harness.StartNode(t, randomConfig(t, r))
		conn, scanner := harness.Connect(t, addr), harness.Connect(t, addr)
		harness.Query(t, scanner, "SET enable_short_circuit_query = off")
		for range tablesPerNode {
			l := &lookups{Rand: r, t: t, conn: conn, scanner: scanner, lookedUp: &lookedUp, found: &found}
			l.create()
			for range steps {
				l.change()
				for range queriesPerStep {
					l.compare()
				}
			}
			l.do("DROP TABLE t FORCE")
		}
		stop()
	}
	if queries := int(*seeds) * tablesPerNode * steps * queriesPerStep; lookedUp < queries/2 || found < queries {
		t.Errorf("of %d queries, %d were lookups, and they found %d rows", queries, lookedUp, found)
	}
}

func (l *lookups) do(format string, args ...any) {
	sql := fmt.Sprintf(format, args...)
	l.history = append(l.history, fmt.Sprintf("%.500s", sql))
	harness.Query(l.t, l.conn, sql)
}

func (l *lookups) create() {
	var columns, key []string
	for i := range 1 + l.IntN(2) {
		l.keys, key = append(l.keys, pick(l.Rand, keyKinds)), append(key, fmt.Sprint("k", i))
		columns = append(columns, key[i]+" "+l.keys[i].name)
	}
	for i := range 1 + l.IntN(6) {
		l.values = append(l.values, pick(l.Rand, valueKinds))
		columns = append(columns, fmt.Sprint("v", i, " ", l.values[i].name))
	}
	l.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	partitioning := ""
	if by := l.IntN(len(key)); l.IntN(3) == 0 && slices.Contains(fieldsOf("int|bigint|text|date|boolean|char(3)"), l.keys[by].name) {
		partitioning = "AUTO PARTITION BY LIST (" + key[by] + ") ()"
	}
	l.do(`CREATE TABLE t (%s, n int) UNIQUE KEY(%s) %s DISTRIBUTED BY HASH(%s) BUCKETS %d
		PROPERTIES ("store_row_column" = "%t", "vertical_compaction_num_columns_per_group" = "%d"%s)`,
		strings.Join(columns, ", "), strings.Join(key, ", "), partitioning, strings.Join(key[l.IntN(len(key)):], ", "), 1+l.IntN(3),
		l.IntN(2) == 0, 1+l.IntN(8), pick(l.Rand, []string{"", "", `, "function_column.sequence_col" = "n"`}))
	l.upsert(30)
}

func (l *lookups) constant(kind keyKind) string {
	if l.IntN(12) == 0 {
		return "NULL"
	}
	return literal(pick(l.Rand, kind.values))
}

func (l *lookups) upsert(count int) {
	var names, rows []string
	for i := range l.keys {
		names = append(names, fmt.Sprint("k", i))
	}
	for i := range l.values {
		names = append(names, fmt.Sprint("v", i))
	}
	for range count {
		var row []string
		for _, kind := range slices.Concat(l.keys, l.values) {
			row = append(row, l.constant(kind))
		}
		rows = append(rows, fmt.Sprintf("(%s, %d, %d)", strings.Join(row, ", "), l.IntN(10), l.IntN(8)/7))
	}
	l.do("INSERT INTO t (%s, n, __doris_delete_sign__) VALUES %s", strings.Join(names, ", "), strings.Join(rows, ", "))
}

func (l *lookups) change() {
	switch l.IntN(8) {
	case 0:
		l.do("DELETE FROM t WHERE n = %d", l.IntN(10))
	case 1, 2:
		l.upsert(8)
		l.do("ADMIN COMPACT TABLE t")
	case 3:
		l.do(`ALTER TABLE t SET ("store_row_column" = "%t")`, l.IntN(2) == 0)
	case 4:
		kind := pick(l.Rand, valueKinds)
		l.do("ALTER TABLE t ADD COLUMN v%d %s DEFAULT %s", len(l.values), kind.name, l.constant(kind))
		l.values = append(l.values, kind)
	default:
		l.upsert(1 + l.IntN(8))
	}
}

// parameters draw the arguments of a query.
type parameters []func() string

func (l *lookups) operand(kind keyKind, params *parameters) string {
	name, draw := "", func() string { return pick(l.Rand, kind.values) }
	if kind.others != nil && l.IntN(4) == 0 {
		var value string
		name, value, _ = strings.Cut(pick(l.Rand, kind.others), " ")
		name, draw = "::"+name, func() string { return value }
	}
	if l.IntN(4) == 0 {
		return literal(draw()) + name
	}
	*params = append(*params, draw)
	return fmt.Sprint("$", len(*params), name)
}

func (l *lookups) keyCondition(params *parameters) string {
	var terms []string
	for i, kind := range l.keys {
		switch column := fmt.Sprint("k", i); l.IntN(10) {
		case 0:
			terms = append(terms, column+" IS NULL")
		case 1, 2, 3:
			terms = append(terms, fmt.Sprintf("%s IN (%s, %s, %s)", column, l.operand(kind, params), l.operand(kind, params), l.operand(kind, params)))
		case 4, 5:
			cast, values := "", kind.values
			if kind.others != nil && l.IntN(3) == 0 {
				name, value, _ := strings.Cut(pick(l.Rand, kind.others), " ")
				cast, values = "::"+name+"[]", []string{value}
			}
			*params = append(*params, func() string { return fmt.Sprintf("{%q,NULL,%q}", pick(l.Rand, values), pick(l.Rand, values)) })
			terms = append(terms, fmt.Sprintf("%s = ANY ($%d%s)", column, len(*params), cast))
		case 6:
			terms = append(terms, l.operand(kind, params)+" = "+column)
		default:
			terms = append(terms, column+" = "+l.operand(kind, params))
		}
	}
	return strings.Join(terms, " AND ")
}

// compare runs a query often enough for its plan to be kept.
func (l *lookups) compare() {
	var params parameters
	condition := l.keyCondition(&params)
	if l.IntN(4) == 0 {
		condition = "(" + condition + " OR " + l.keyCondition(&params) + ")"
	}
	order := pick(l.Rand, []string{"", " ORDER BY n DESC, ", " ORDER BY "})
	if order != "" {
		order += []string{"k0 NULLS FIRST", "k0 DESC, k1"}[len(l.keys)-1] + pick(l.Rand, []string{"", " LIMIT 2", " LIMIT 1 OFFSET 1"})
	}
	sql := "SELECT " + pick(l.Rand, []string{"*", "*", "n, v0, v0", "k0, n * 2, length(v0::text)", "1"}) +
		" FROM t WHERE " + condition + pick(l.Rand, []string{"", "", " AND n > 2", " AND v0 IS NOT NULL"}) + order
	if _, err := l.conn.Prepare(l.t.Context(), "", sql, nil); err != nil {
		l.t.Fatalf("%s: %v\nafter:\n%s", sql, err, strings.Join(l.history, "\n"))
	}
	arguments := make([][]byte, len(params))
	for range 4 {
		for i, draw := range params {
			arguments[i] = []byte(draw())
		}
		got := l.conn.ExecPrepared(l.t.Context(), "", arguments, nil, nil).Read()
		want := l.scanner.ExecParams(l.t.Context(), sql, arguments, nil, nil, nil).Read()
		gotRows, wantRows := harness.Lines(got.Rows), harness.Lines(want.Rows)
		if *l.found += len(gotRows); order == "" {
			slices.Sort(gotRows)
			slices.Sort(wantRows)
		}
		if !slices.Equal(gotRows, wantRows) || harness.State(got.Err) != harness.State(want.Err) {
			l.t.Fatalf("%s with %q\n got %.100q %v\nwant %.100q %v\nafter:\n%s", sql, arguments, gotRows, got.Err, wantRows, want.Err, strings.Join(l.history, "\n"))
		}
	}
	if plan := harness.Lines(l.conn.ExecParams(l.t.Context(), "EXPLAIN "+sql, arguments, nil, nil, nil).Read().Rows); plan != nil && strings.HasPrefix(plan[0], "Point Lookup") {
		*l.lookedUp++
	}
}
