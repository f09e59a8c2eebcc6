//go:build clients && unix

package clients_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/lib/pq"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func testPq(t *testing.T, a account) {
	db, err := sql.Open("postgres", a.url())
	harness.Check(t, err)
	defer db.Close()
	harness.Check(t, db.Ping())
	t.Run("values", func(t *testing.T) { pqValues(t, db) })
	t.Run("transactions", func(t *testing.T) { pqTransactions(t, db) })
	t.Run("copy", func(t *testing.T) { pqCopy(t, db) })
	t.Run("several results", func(t *testing.T) { pqSeveralResults(t, db) })
	t.Run("cancel", func(t *testing.T) {
		expectState(t, a.cancelSleep(t, func(ctx context.Context, sql string) error { return errorOf(db.ExecContext(ctx, sql)) }), "57014")
		expectRow(t, db.QueryRow("SELECT 1"), "1")
	})
}

func expectRow(t *testing.T, row *sql.Row, want string) {
	t.Helper()
	var got string
	harness.Check(t, row.Scan(&got))
	expect(t, got, want)
}

func pqValues(t *testing.T, db *sql.DB) {
	moment := time.Date(1969, 7, 20, 23, 17, 40, 123456789, time.FixedZone("", -3600))
	for i, c := range []struct {
		kind string
		in   any
		out  string
	}{
		{"boolean", true, "true"},
		{"smallint", math.MinInt16, "-32768"},
		{"integer", sql.NullInt32{Int32: 7, Valid: true}, "7"},
		{"bigint", math.MaxInt64, "9223372036854775807"},
		{"double precision", 0.1, "0.1"},
		{"numeric(12,3)", -12.5, "-12.500"},
		{"text", `'é' \ $1`, `'é' \ $1`},
		{"bytea", []byte{0, '\\', 255}, "\x00\\\xff"},
		{"uuid", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"date", moment, "1969-07-20T00:00:00Z"},
		{"timestamp", moment, "1969-07-20T23:17:40.123457Z"},
		{"timestamptz", moment, "1969-07-21T00:17:40.123457Z"},
		{"time", moment, "0000-01-01T23:17:40.123457Z"},
		{"jsonb", []byte(`{"a":[1]}`), `{"a": [1]}`},
		{"bigint[]", pq.Array([]int64{1, 2}), "{1,2}"},
		{"text[]", pq.Array([]string{`a,"b"`, "NULL"}), `{"a,\"b\"","NULL"}`},
	} {
		t.Run(c.kind, func(t *testing.T) {
			harness.Check(t, errorOf(db.Exec(fmt.Sprintf("CREATE TABLE kind%d (v %s)", i, c.kind))))
			harness.Check(t, errorOf(db.Exec(fmt.Sprintf("INSERT INTO kind%d VALUES ($1), ($2)", i), c.in, nil)))
			expectRow(t, db.QueryRow(fmt.Sprintf("SELECT v FROM kind%d WHERE v = $1 OR v IS NOT NULL", i), c.in), c.out)
		})
	}
}

func pqTransactions(t *testing.T, db *sql.DB) {
	tx, err := db.Begin()
	harness.Check(t, err)
	harness.Check(t, errorOf(tx.Exec("CREATE TABLE ledger (n int PRIMARY KEY)")))
	insert, err := tx.Prepare("INSERT INTO ledger VALUES ($1) RETURNING n")
	harness.Check(t, err)
	expectRow(t, insert.QueryRow(1), "1")
	harness.Check(t, errorOf(tx.Exec("SAVEPOINT s")))
	if e, _ := errors.AsType[*pq.Error](errorOf(insert.Exec(1))); e == nil || e.Code.Name() != "unique_violation" || e.Constraint != "ledger_pkey" {
		t.Errorf("got %#v", e)
	}
	harness.Check(t, errorOf(tx.Exec("ROLLBACK TO s")))
	expectRow(t, insert.QueryRow(2), "2")
	harness.Check(t, tx.Commit())

	tx, err = db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	harness.Check(t, err)
	expectRow(t, tx.QueryRow("SELECT sum(n) FROM ledger"), "3")
	harness.Check(t, errorOf(db.Exec("DELETE FROM ledger WHERE n = ANY($1)", pq.Array([]int{1, 2}))))
	expectRow(t, tx.QueryRow("SELECT sum(n) FROM ledger"), "3")
	expectState(t, errorOf(tx.Exec("DELETE FROM ledger")), "25006")
	if err := tx.Commit(); !errors.Is(err, pq.ErrInFailedTransaction) {
		t.Errorf("the commit gave %v", err)
	}
}

func pqCopy(t *testing.T, db *sql.DB) {
	harness.Check(t, errorOf(db.Exec("CREATE TABLE words (n int, word text, raw bytea, at timestamptz)")))
	load := func(last any) error {
		tx, err := db.Begin()
		harness.Check(t, err)
		defer tx.Rollback()
		copying, err := tx.Prepare("COPY words (n, word, raw, at) FROM STDIN")
		harness.Check(t, err)
		for n := range 5000 {
			harness.Check(t, errorOf(copying.Exec(n, "é\t\\\n", []byte{0, 255}, time.Unix(int64(n), 1))))
		}
		return errors.Join(errorOf(copying.Exec(last, nil, nil, nil)), errorOf(copying.Exec()), copying.Close(), tx.Commit())
	}
	expectState(t, load("many"), "22P02")
	harness.Check(t, load(5000))
	expectRow(t, db.QueryRow("SELECT count(*) FROM words WHERE word = $1 AND raw = $2 AND at >= $3", "é\t\\\n", []byte{0, 255}, time.Unix(1000, 0)), "4000")
}

func pqSeveralResults(t *testing.T, db *sql.DB) {
	rows, err := db.Query("SELECT 'a'::varchar(5); SELECT 1::numeric(10,2) WHERE false; SELECT now()")
	harness.Check(t, err)
	defer rows.Close()
	var seen []string
	for more := true; more; more = rows.NextResultSet() {
		columns, err := rows.ColumnTypes()
		harness.Check(t, err)
		length, _ := columns[0].Length()
		precision, scale, _ := columns[0].DecimalSize()
		count := 0
		for rows.Next() {
			count++
		}
		seen = append(seen, fmt.Sprintf("%d %s %d %d,%d", count, columns[0].DatabaseTypeName(), length, precision, scale))
	}
	harness.Check(t, rows.Err())
	expect(t, seen, "[1 VARCHAR 5 0,0 0 NUMERIC 0 10,2 1 TIMESTAMPTZ 0 0,0]")
}
