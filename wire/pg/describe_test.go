package pg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

const describedTable = `CREATE TABLE t (k int PRIMARY KEY, b bigint, s varchar(10), n numeric(10,2), d date, ts timestamp(3), j jsonb, a int[]);
	CREATE VIEW v AS SELECT n, k + 1 AS next FROM t; INSERT INTO t (k, b, n, d) VALUES (1, 1, 1, '2020-01-01')`

func connectDriver(t *testing.T) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), "postgres://troupe@"+serve(t).addr+"/troupe")
	check(t, err)
	t.Cleanup(func() { conn.Conn().Close() })
	check(t, conn.Exec(t.Context(), describedTable).Close())
	return conn
}

// The expected values in this file are PostgreSQL's.
func TestInferredParameterTypes(t *testing.T) {
	conn := connectDriver(t)
	for sql, want := range map[string]string{
		"INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8)":                                                                               "[23 20 1043 1700 1082 1114 3802 1007]",
		"INSERT INTO t (k, s) SELECT $1, $2 ON CONFLICT (k) DO UPDATE SET n = $3 WHERE t.b > $4":                                              "[23 1043 1700 20]",
		"UPDATE t SET (n, d) = ($1, $2) FROM v WHERE next = $3":                                                                               "[1700 1082 23]",
		"SELECT FROM t WHERE s = $1 AND k = ANY ($2) AND $3 = ANY (a) AND n IN ($4, 1) LIMIT $5 OFFSET $6":                                    "[25 1007 23 1700 20 20]",
		"SELECT FROM t WHERE (k, d) > ($1, $2) AND ts BETWEEN $3 AND $4 AND $5 IN (SELECT b FROM t)":                                          "[23 1082 1114 1114 20]",
		"SELECT $1, ts + $2, j -> $3, j @> $4, a[$5], coalesce($6, d), CASE WHEN $7 THEN $8 ELSE b END FROM t":                                "[25 1186 25 3802 23 1082 16 20]",
		"SELECT lag(k, $1, $2) OVER (), sum(k) OVER (ORDER BY k ROWS $3 PRECEDING) FROM t, generate_series(1, $4)":                            "[23 23 20 23]",
		"SELECT $1::regclass, format_type($2, $3), 1::oid = ANY ($4), 'r'::\"char\" = $5":                                                     "[2205 26 23 1028 18]",
		"MERGE INTO t USING v ON k = next WHEN MATCHED AND b > $1 THEN UPDATE SET n = $2 WHEN NOT MATCHED THEN INSERT (k, d) VALUES ($3, $4)": "[20 1700 23 1082]",
	} {
		described, err := conn.Prepare(t.Context(), "", sql, nil)
		if check(t, err); fmt.Sprint(described.ParamOIDs) != want {
			t.Errorf("%s: got %v, want %s", sql, described.ParamOIDs, want)
		}
	}
}

func TestColumnsTellTheirBaseAndDeclaredModifier(t *testing.T) {
	conn, names := connectDriver(t), map[string]string{"0 0": ""}
	listed := conn.ExecParams(t.Context(), "SELECT attrelid, attnum, attrelid::regclass || '.' || attname FROM pg_attribute", nil, nil, nil, nil).Read()
	check(t, listed.Err)
	for _, row := range listed.Rows {
		names[fmt.Sprintf("%s %s", row[0], row[1])] = string(row[2])
	}
	for sql, want := range map[string]string{
		"SELECT s AS other, s::varchar(5), s::text, k + 1 FROM t": "t.s:14 :9 :-1 :-1",
		"SELECT relname FROM pg_class":                            "pg_class.relname:-1",
		"SELECT * FROM v":                                         "v.n:655366 v.next:-1",
		"WITH c AS (SELECT n, n * 2 AS m FROM t) SELECT * FROM (SELECT n, n AS o, m FROM c) q": "t.n:655366 t.n:655366 :-1",
		"SELECT s, sum(n), max(ts), 1.50 FROM t GROUP BY s":                                    "t.s:14 :-1 :-1 :-1",
		"SELECT coalesce(s, s), nullif(n, 1), CASE WHEN k = 1 THEN n END, abs(n) FROM t":       ":14 :655366 :-1 :-1",
		"SELECT n FROM t UNION SELECT n FROM t":                                                ":655366",
		"INSERT INTO t (k) VALUES (2) RETURNING ts, -n":                                        "t.ts:3 :-1",
		"UPDATE t SET s = 'a' RETURNING k, s":                                                  "t.k:-1 t.s:14",
	} {
		described, err := conn.Prepare(t.Context(), "", sql, nil)
		check(t, err)
		var got []string
		for _, f := range described.Fields {
			got = append(got, fmt.Sprintf("%s:%d", names[fmt.Sprint(f.TableOID, f.TableAttributeNumber)], f.TypeModifier))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestArgumentsAsDriversSendThem(t *testing.T) {
	const int2, untyped, text, binary = 21, 0, 0, 1
	conn := connectDriver(t)
	for _, test := range []struct {
		sql         string
		oid         uint32
		format      int16
		value, want string
	}{
		{"SELECT k FROM t WHERE b = $1 AND n = $1 AND 1::oid = $1 LIMIT $1", int2, binary, "\x00\x01", "1"},
		{"SELECT format_type($1, NULL)", int2, binary, "\x00\x17", "integer"},
		{"UPDATE t SET s = $1, n = $1, d = d + $1 RETURNING (s, n, d)", int2, binary, "\x00\x02", "(2,2.00,2020-01-03)"},
		{"UPDATE t SET d = $1 RETURNING d", untyped, text, "2024-02-29T23:11:12.123-05:30", "2024-02-29"},
		{"SELECT $1::date", untyped, text, "2024-02-29 +01", "2024-02-29"},
		{"SELECT $1::timestamp", untyped, text, "2024-02-29 10:11:12+01", "2024-02-29 10:11:12"},
		{"SELECT $1::timestamptz", untyped, text, "2024-02-29 23:59:59.999999999Z", "2024-03-01 00:00:00+00"},
		{"SELECT $1::time", untyped, text, "10:11:12+02", "10:11:12"},
	} {
		result := conn.ExecParams(t.Context(), test.sql, [][]byte{[]byte(test.value)}, []uint32{test.oid}, []int16{test.format}, nil).Read()
		if check(t, result.Err); len(result.Rows) != 1 || string(result.Rows[0][0]) != test.want {
			t.Errorf("%s: got %q, want %s", test.sql, result.Rows, test.want)
		}
	}
}

func TestSystemTypesInBinary(t *testing.T) {
	c := serve(t).connect()
	for _, test := range []struct{ name, text, data string }{
		{"oid", "4294967295", word(-1)}, {"xid", "7", word(7)}, {"name", "abc", "abc"}, {`"char"`, "r", "r"}, {"regtype", "integer", word(23)},
		{"int2vector", "5", word(1) + word(0) + word(21) + word(1) + word(0) + word(2) + "\x00\x05"},
		{"oidvector", "5", word(1) + word(0) + word(26) + word(1) + word(0) + word(4) + word(5)},
		{"name[]", "{a}", word(1) + word(0) + word(19) + word(1) + word(1) + word(1) + "a"},
	} {
		c.send(parse("", "SELECT $1::"+test.name), withFormats(bind("", "", test.text), nil, []int16{1}), execute("", 0),
			withFormats(bind("", "", test.data), []int16{1}, nil), execute("", 0), syncMessage).
			expect("ParseComplete", "BindComplete", "Row "+test.data, "SELECT 1", "BindComplete", "Row "+test.text, "SELECT 1", "Ready")
	}
}
