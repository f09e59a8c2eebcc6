package bind

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

func scalarTestEnv(t *testing.T) Env {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	edited, err := catalog.New(catalog.Objects{}).Apply([]catalog.Edit{catalog.CreateDatabase{Name: "troupe"}})
	check(err)
	env := Env{Catalog: edited.Catalog, Now: time.Date(2031, 5, 1, 23, 30, 0, 0, time.UTC)}
	env.Settings, err = settings.New(catalog.New(catalog.Objects{}), "troupe", "troupe", []settings.Setting{{Name: "TimeZone", Value: "Asia/Seoul"}})
	check(err)
	create, err := Bind(onlyStatement(t, `CREATE TABLE t (id INT, tiny TINYINT, name VARCHAR(5), price DECIMAL(10,2), day DATE, at DATETIME(3))
		UNIQUE KEY(id)`), env, nil)
	check(err)
	edited, err = env.Catalog.Apply(create.(*Define).Edits)
	check(err)
	env.Catalog = edited.Catalog
	return env
}

func onlyStatement(t *testing.T, sql string) parse.Statement {
	t.Helper()
	statements, err := parse.Parse(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return statements[0]
}

func TestParametersAreInferredAndKeepTheResultTypes(t *testing.T) {
	env := scalarTestEnv(t)
	for _, c := range [][2]string{
		{"INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6)", "[integer smallint character varying numeric date timestamp without time zone]"},
		{"INSERT INTO t (day, id) SELECT $1, $2 + 1", "[date integer]"},
		{"SELECT id FROM t WHERE name = $1 AND price BETWEEN $2 AND $3 AND tiny < $4", "[text numeric numeric smallint]"},
		{"SELECT id FROM t WHERE id IN ($1, $2) AND $3 IN (day) AND name LIKE $4 AND $5", "[integer integer date text boolean]"},
		{"SELECT price * $1, round(price, $2), coalesce(price, $3), $4::decimal(5,1), nullif($5, price) FROM t", "[numeric integer numeric numeric numeric]"},
		{"SELECT CASE WHEN $1 THEN price ELSE $2 END, greatest(at, $3), day + $4::int FROM t", "[boolean numeric timestamp without time zone integer]"},
		{"SELECT $1, $2, $3 IS NULL FROM t WHERE id = $2 LIMIT $4 OFFSET $5", "[text integer text bigint bigint]"},
		{"SELECT id + $1, sum(price + $2) FROM t GROUP BY id + $1 HAVING count(*) > $3", "[integer numeric bigint]"},
		{"SELECT current_setting($1), * FROM (VALUES ($2, $3), (1.5, NULL)) v", "[text numeric text]"},
	} {
		statement := onlyStatement(t, c[0])
		described, err := Describe(statement, env, nil)
		if got := fmt.Sprint(described.Params); err != nil || got != c[1] {
			t.Fatalf("%s: parameters are %s, %v; want %s", c[0], got, err, c[1])
		}
		for _, value := range []types.Value{types.Null, {Int: types.Int128Of(1), Text: "TimeZone"}} {
			var params []expr.Const
			for _, param := range described.Params {
				params = append(params, expr.Const{Value: value, T: param})
				if param.Kind == types.Varchar {
					params[len(params)-1].Value.Text = "fits"
				}
			}
			bound, err := Bind(statement, env, params)
			if err != nil {
				t.Fatalf("%s: %v", c[0], err)
			}
			if query, ok := bound.(*Query); ok && !slices.Equal(query.Columns, described.Columns) {
				t.Errorf("%s: described as %v, but bound as %v", c[0], described.Columns, query.Columns)
			}
		}
	}
}

func TestDeclaredParametersKeepTheirTypes(t *testing.T) {
	env, declared := scalarTestEnv(t), []types.Type{types.Of(types.SmallInt), {}}
	described, err := Describe(onlyStatement(t, "SELECT id FROM t WHERE price = $1 AND day = $2"), env, declared)
	if got := fmt.Sprint(described.Params); err != nil || got != "[smallint date]" {
		t.Errorf("parameters are %s, %v", got, err)
	}
	if _, err := Describe(onlyStatement(t, "SELECT $3"), env, declared); !sqlerr.Is(err, sqlerr.IndeterminateDatatype) {
		t.Errorf("an unused parameter gives %v", err)
	}
}

func TestQueryErrorsPointAtTheirCause(t *testing.T) {
	env := scalarTestEnv(t)
	for _, c := range []struct {
		marked string
		state  sqlerr.State
	}{
		{"SELECT id, ^nothing FROM t", sqlerr.UndefinedColumn},
		{"SELECT id ^+ name FROM t", sqlerr.UndefinedFunction},
		{"SELECT id FROM t WHERE id = ^'x'", sqlerr.InvalidTextRepresentation},
		{"SELECT id FROM t WHERE true AND ^id", sqlerr.DatatypeMismatch},
		{"SELECT coalesce(id, 1, ^day) FROM t", sqlerr.DatatypeMismatch},
		{"SELECT id, sum(price) + ^price FROM t GROUP BY id", sqlerr.GroupingError},
		{"SELECT id FROM t ORDER BY ^2", sqlerr.InvalidColumnReference},
		{"INSERT INTO t (id, day) VALUES (1, NULL), (2, ^3)", sqlerr.DatatypeMismatch},
		{"SELECT (SELECT ^price) FROM t GROUP BY id", sqlerr.GroupingError},
		{"SELECT id FROM t WHERE id = (SELECT ^max(t.id))", sqlerr.GroupingError},
		{"SELECT ^id FROM t, t u", sqlerr.AmbiguousColumn},
		{"SELECT 1 UNION SELECT ^1 = 1", sqlerr.DatatypeMismatch},
		{"SELECT sum(^rank() OVER ()) OVER ()", sqlerr.WindowingError},
		{"WITH RECURSIVE n AS (SELECT 1 UNION SELECT 1 FROM n, ^n m) SELECT", sqlerr.InvalidRecursion},
		{"SELECT ^$1", sqlerr.UndefinedParameter},
	} {
		_, err := Bind(onlyStatement(t, strings.Replace(c.marked, "^", "", 1)), env, nil)
		if !sqlerr.Is(err, c.state) || sqlerr.From(err).Position != strings.Index(c.marked, "^")+1 {
			t.Errorf("%s: got %#v", c.marked, err)
		}
	}
}

func TestFormsThatRepeatAnOperandCannotExplode(t *testing.T) {
	sql := "SELECT " + strings.Repeat("(", 60) + "(id > 0)" + strings.Repeat(" BETWEEN false AND true)", 60) + " FROM t"
	if _, err := Bind(onlyStatement(t, sql), scalarTestEnv(t), nil); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}

func TestNowIsInTheSessionsZone(t *testing.T) {
	bound, err := Bind(onlyStatement(t, "INSERT INTO t (day, at) VALUES (current_date, now())"), scalarTestEnv(t), nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, column := range bound.(*Insert).Plan.(*plan.Values).Rows.Columns[4:] {
		got = append(got, string(types.AppendText(nil, column.Type, column.Value(0))))
	}
	if want := []string{"2031-05-02", "2031-05-02 08:30:00"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
