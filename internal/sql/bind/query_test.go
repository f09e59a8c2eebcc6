package bind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func TestOutputsAreNamedAndTypedAsInPostgres(t *testing.T) {
	env := scalarTestEnv(t)
	for _, c := range [][2]string{
		{"SELECT (SELECT id FROM t), (SELECT 1)::text, EXISTS (SELECT), ARRAY(SELECT 1)", "[{id integer} {?column? text} {exists boolean} {array integer[]}]"},
		{"SELECT (ARRAY[1])[1], '{1}'::int[], INTERVAL '1' DAY, (1, 2), (t).id FROM t", "[{array integer} {int4 integer[]} {interval interval} {row record} {id integer}]"},
		{"SELECT * FROM (SELECT 1 k, 2 a) a FULL JOIN (SELECT 3 b, 1::bigint k) b USING (k)", "[{k bigint} {a integer} {b integer}]"},
		{"SELECT * FROM unnest(ARRAY[1]) WITH ORDINALITY u, jsonb_array_elements('[]') j", "[{u integer} {ordinality bigint} {value jsonb}]"},
		{"SELECT NULL a, 1 b UNION SELECT 1, 1::float8", "[{a integer} {b double precision}]"},
		{"SELECT $1 UNION SELECT id FROM t WHERE id IN (SELECT $2::int) LIMIT $3", "[{?column? integer}]"},
	} {
		described, err := Describe(onlyStatement(t, c[0]), env, nil)
		if got := namesAndTypes(described.Columns); err != nil || got != c[1] {
			t.Errorf("%s: got %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestPlanningEndsOnceTheStatementHas(t *testing.T) {
	// Only the binder sees the first, and the second has no expression for it.
	for _, sql := range []string{"INSERT INTO t (id) VALUES (1+1+1+1+1+1+1+1)", "SELECT FROM t JOIN t u USING (id) JOIN t v USING (id)"} {
		env, asked := scalarTestEnv(t), 0
		env.Stopped = func() bool {
			asked++
			return asked >= 10
		}
		if _, err := Bind(onlyStatement(t, sql), env, nil); !sqlerr.Is(err, sqlerr.QueryCanceled) || asked != 10 {
			t.Errorf("%s: got %v after %d questions", sql, err, asked)
		}
	}
}

func TestHugeQueriesAreBoundOrRefused(t *testing.T) {
	const n = 100_000
	nested := func(open, middle, end string) string {
		return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
	}
	// chained repeats a text in which %[1]d counts from 0 and %[2]d from 1.
	chained := func(link string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, link, i, i+1)
		}
		return text.String()
	}
	env := scalarTestEnv(t)
	for _, c := range []struct {
		sql     string
		refused bool
	}{
		{"SELECT " + nested("(SELECT ", "1", ")"), true},
		{"SELECT ARRAY" + nested("[", "1", "]"), true},
		{nested("WITH c AS (", "SELECT 1", ") TABLE c"), true},
		{"SELECT FROM t GROUP BY " + nested("GROUPING SETS (", "id", ")"), true},
		{"SELECT FROM t t0" + chained(" JOIN t t%[2]d ON true"), true},
		{"SELECT FROM t t0" + chained(", t t%[2]d"), true},
		{"SELECT 1" + chained(" UNION SELECT %d EXCEPT SELECT %d"), true},
		{"WITH c0 AS (SELECT 1)" + chained(", c%[2]d AS (TABLE c%[1]d)") + " TABLE c0", true},
		{"WITH RECURSIVE " + chained("c%d AS (TABLE c%d), ") + "c100000 AS (SELECT 1) TABLE c0", true},
		{"SELECT WHERE true" + strings.Repeat(" OR EXISTS (SELECT)", maxSubqueries+1), true},
		{"SELECT 0" + chained(" UNION ALL SELECT %[2]d"), false},
		{"VALUES (0, 0)" + chained(", (%d, %d)"), false},
		{"SELECT FROM t WHERE (id, tiny) IN ((0, 0)" + chained(", (%d, %d)") + ")", false},
		{"SELECT FROM t GROUP BY id" + strings.Repeat(", id", n) + " ORDER BY id" + strings.Repeat(", id", n), false},
	} {
		statements, err := parse.Parse(c.sql)
		if err == nil {
			_, err = Describe(statements[0], env, nil)
		}
		if sqlerr.Is(err, sqlerr.StatementTooComplex) != c.refused || err != nil && !c.refused {
			t.Errorf("%.60s: got %v", c.sql, err)
		}
	}
}
