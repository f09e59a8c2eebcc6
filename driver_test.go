package troupe_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe"
)

func open(t *testing.T, instance *troupe.Instance, session troupe.Session) *sql.DB {
	db := sql.OpenDB(instance.Connector(session))
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func TestValuesGoBothWays(t *testing.T) {
	db := open(t, start(t, troupe.Config{}), troupe.Session{})
	moment, seven := time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC), 7
	zoned := moment.In(time.FixedZone("", 9*3600))
	for _, c := range []struct {
		sqlType, name string
		in, out       any
	}{
		{"boolean", "BOOL", true, true},
		{"smallint", "INT2", int8(-3), int64(-3)},
		{"integer", "INT4", &seven, int64(7)},
		{"integer", "INT4", 1e6, int64(1e6)},
		{"integer", "INT4", (*int)(nil), nil},
		{"integer", "INT4", sql.NullInt64{}, nil},
		{"bigint", "INT8", math.MinInt64, int64(math.MinInt64)},
		{"real", "FLOAT4", float32(1.5), 1.5},
		{"double precision", "FLOAT8", math.Inf(1), math.Inf(1)},
		{"double precision", "FLOAT8", 5e-324, 5e-324},
		{"numeric(38,2)", "NUMERIC", "123456789012345678901234567890.1", "123456789012345678901234567890.10"},
		{"text", "TEXT", `'é' \ $1`, `'é' \ $1`},
		{"text", "TEXT", "", ""},
		{"char(3)", "BPCHAR", "a", "a  "},
		{"bytea", "BYTEA", []byte{0, '\\', 255}, []byte{0, '\\', 255}},
		{"bytea", "BYTEA", []byte{}, []byte{}},
		{"bytea", "BYTEA", []byte(nil), nil},
		{"date", "DATE", zoned, time.Date(1969, 7, 21, 0, 0, 0, 0, time.UTC)},
		{"date", "DATE", time.Date(-43, 3, 15, 0, 0, 0, 0, time.UTC), time.Date(-43, 3, 15, 0, 0, 0, 0, time.UTC)},
		{"timestamp", "TIMESTAMP", zoned, moment.Add(9 * time.Hour)},
		{"timestamp", "TIMESTAMP", "infinity", "infinity"},
		{"timestamptz", "TIMESTAMPTZ", zoned, moment},
		{"timestamptz", "TIMESTAMPTZ", time.Time{}, time.Time{}},
		{"time", "TIME", moment, "20:17:40.123456"},
		{"interval", "INTERVAL", 90 * time.Minute, "01:30:00"},
		{"uuid", "UUID", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"jsonb", "JSONB", []byte(`{"a":[1]}`), []byte(`{"a": [1]}`)},
		{"bigint[]", "_INT8", [][]int{{1, 2}, {3, 4}}, "{{1,2},{3,4}}"},
		{"text[]", "_TEXT", []any{`a,"b"}`, "NULL", nil, ""}, `{"a,\"b\"}","NULL",NULL,""}`},
		{"bytea[]", "_BYTEA", [][]byte{{1}, nil}, `{"\\x01",NULL}`},
	} {
		t.Run(c.sqlType, func(t *testing.T) {
			rows, err := db.Query("SELECT $1::"+c.sqlType, c.in)
			must(t, err)
			defer rows.Close()
			columns, err := rows.ColumnTypes()
			must(t, err)
			var got any
			rows.Next()
			must(t, rows.Scan(&got))
			if when, isTime := got.(time.Time); isTime {
				got = when.UTC()
			}
			if !reflect.DeepEqual(got, c.out) || columns[0].DatabaseTypeName() != c.name {
				t.Errorf("got the %s %#v; want the %s %#v", columns[0].DatabaseTypeName(), got, c.name, c.out)
			}
			if got != nil && got != "infinity" && columns[0].ScanType() != reflect.TypeOf(got) {
				t.Errorf("a %T was to be a %v", got, columns[0].ScanType())
			}
		})
	}
	for state, arg := range map[string]any{"22003": 1 << 40, "22P02": 1.5, "42804": struct{}{}, "0A000": sql.Named("n", 1)} {
		expectState(t, errorOf(db.Exec("SELECT $1::int", arg)), state)
	}

	rows, err := db.Query("SELECT 'a'::varchar(5), 1::numeric(10,2)")
	must(t, err)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	must(t, err)
	if got := fmt.Sprint(columns[0].Length()) + " " + fmt.Sprint(columns[1].DecimalSize()); got != "5 true 10 2 true" {
		t.Errorf("got %s", got)
	}
}

func TestTransactions(t *testing.T) {
	instance := start(t, troupe.Config{})
	db := open(t, instance, troupe.Session{})
	run(t, instance, "CREATE TABLE t (n INT PRIMARY KEY)")
	begin := func(options sql.TxOptions) *sql.Tx {
		tx, err := db.BeginTx(t.Context(), &options)
		must(t, err)
		return tx
	}
	const count = "SELECT count(*) FROM t"

	repeatable, committed := begin(sql.TxOptions{Isolation: sql.LevelRepeatableRead}), begin(sql.TxOptions{ReadOnly: true})
	expectRow(t, repeatable.QueryRow(count), "0")
	expectRow(t, committed.QueryRow(count), "0")

	tx := begin(sql.TxOptions{})
	insert, err := tx.Prepare("INSERT INTO t VALUES ($1) RETURNING n")
	must(t, err)
	expectRow(t, insert.QueryRow(1), "1")
	must(t, errorOf(insert.Exec(2)))
	must(t, errorOf(tx.Exec("COPY t FROM STDIN", strings.NewReader("3\n"))))
	// A result that is left unread, or is still being read, does not disturb the transaction.
	expectRow(t, tx.QueryRow(endless), "1")
	reading, err := tx.Query("SELECT n FROM t")
	must(t, err)
	must(t, errorOf(tx.Exec("UPDATE t SET n = n + 10")))
	for reading.Next() {
		var n int
		if must(t, reading.Scan(&n)); n > 3 {
			t.Errorf("a query saw the %d of a later statement", n)
		}
	}
	must(t, reading.Err())
	expectRow(t, tx.QueryRow(count), "3")
	expectRow(t, db.QueryRow(count), "0")
	must(t, tx.Commit())

	expectRow(t, repeatable.QueryRow(count), "0")
	expectRow(t, committed.QueryRow(count), "3")
	must(t, repeatable.Commit())
	expectState(t, errorOf(committed.Exec("DELETE FROM t")), "25006")
	must(t, committed.Rollback())

	tx = begin(sql.TxOptions{})
	must(t, errorOf(tx.Exec("DELETE FROM t")))
	expectState(t, errorOf(tx.Exec("SELEC")), "42601")
	expectState(t, tx.Commit(), "25P02")
	// The pool must not hand this transaction to the next caller.
	must(t, errorOf(db.Exec("BEGIN; DELETE FROM t")))
	expectRow(t, db.QueryRow(count), "3")

	for _, level := range []sql.IsolationLevel{sql.LevelSerializable, sql.LevelLinearizable} {
		expectState(t, errorOf(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: level})), "0A000")
	}
}

func TestACancelReachesOnlyItsOwnStatement(t *testing.T) {
	conn, err := open(t, start(t, troupe.Config{}), troupe.Session{}).Conn(t.Context())
	must(t, err)
	defer conn.Close()
	for delay := range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(delay)*5*time.Microsecond)
		if _, err := conn.ExecContext(ctx, slow); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		cancel()
		expectRow(t, conn.QueryRowContext(t.Context(), "SELECT 1"), "1")
	}
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := conn.QueryContext(ctx, slow)
	must(t, err)
	time.AfterFunc(time.Millisecond, cancel)
	if rows.Next() || !errors.Is(rows.Err(), context.Canceled) {
		t.Fatal(rows.Err())
	}
}

func TestSessions(t *testing.T) {
	instance := start(t, troupe.Config{})
	run(t, instance, "CREATE DATABASE other")
	db := open(t, instance, troupe.Session{Database: "other", Settings: map[string]string{"TimeZone": "Asia/Seoul"}})
	expectRow(t, db.QueryRow("SELECT current_database()"), "other")
	expectRow(t, db.QueryRow("SELECT timestamptz '2020-01-01 00:00Z'"), "2020-01-01T09:00:00+09:00")
	run(t, instance, "CREATE USER reader PASSWORD 'secret'; CREATE TABLE t (n INT); GRANT SELECT ON t TO reader")
	db = open(t, instance, troupe.Session{User: "reader"})
	expectRow(t, db.QueryRow("SELECT count(*) FROM t"), "0")
	expectState(t, errorOf(db.Exec("COPY t FROM STDIN", strings.NewReader("1\n"))), "42501")
	for state, session := range map[string]troupe.Session{
		"3D000": {Database: "absent"}, "28000": {User: "absent"}, "42704": {Settings: map[string]string{"absent": "1"}},
	} {
		expectState(t, open(t, instance, session).Ping(), state)
	}
}

func TestThePoolReplacesATerminatedConnection(t *testing.T) {
	instance := start(t, troupe.Config{})
	db := open(t, instance, troupe.Session{})
	var pid int
	must(t, db.QueryRow("SELECT pg_backend_pid()").Scan(&pid))
	expectRow(t, instance.QueryRow(t.Context(), "SELECT pg_terminate_backend($1)", pid), "true")
	expectRow(t, db.QueryRow("SELECT pg_backend_pid() = $1", pid), "false")
}
