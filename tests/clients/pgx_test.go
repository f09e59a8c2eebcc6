//go:build clients && unix

package clients_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func testPgx(t *testing.T, a account) {
	for name, test := range map[string]func(*testing.T, account){
		"values": pgxValues, "transactions": pgxTransactions, "batches": pgxBatches, "copy": pgxCopy, "changed table": pgxChangedTable, "pool": pgxPool,
	} {
		t.Run(name, func(t *testing.T) { test(t, a) })
	}
}

func (a account) connect(t *testing.T) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), a.url())
	harness.Check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// querier is a connection, a transaction or a pool.
type querier interface {
	Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
	Query(context.Context, string, ...any) (pgx.Rows, error)
}

func execute(t *testing.T, q querier, sql string, args ...any) {
	t.Helper()
	harness.Check(t, errorOf(q.Exec(t.Context(), sql, args...)))
}

func column[T any](t *testing.T, q querier, sql string, args ...any) []T {
	t.Helper()
	rows, _ := q.Query(t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	harness.Check(t, err)
	return values
}

func pgxValues(t *testing.T, a account) {
	conn, moment := a.connect(t), time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC)
	if _, isEncrypted := conn.PgConn().Conn().(*tls.Conn); !isEncrypted {
		t.Error("the connection has no TLS")
	}
	for kind, value := range map[string]any{
		"boolean": true, "smallint": int16(math.MinInt16), "integer": 7, "bigint": math.MaxInt64, "oid": uint32(math.MaxUint32),
		"real": float32(1.5), "double precision": math.Inf(-1), "numeric(12,3)": -12.125, "numeric": "123456789012345678901234567890.0001",
		"text": "'é' \"😀\" \\ $1\n", "varchar(5)": "", "char(3)": "abc", "bytea": []byte{0, '\\', 255}, "uuid": [16]byte{1, 15: 255},
		"date": moment.Truncate(24 * time.Hour), "timestamp": moment, "timestamptz": moment.Local(), "interval": -90 * time.Minute,
		"json": map[string]int{"a": 1}, "jsonb": map[string][]string{"a": {"é"}},
		"integer[]": [][]int32{{1, 2}, {3, 4}}, "bigint[]": []int64{}, "text[]": []*string{new("a,b"), nil, new("NULL")}, "timestamp[]": []time.Time{moment},
	} {
		t.Run(kind, func(t *testing.T) {
			name := pgx.Identifier{"of " + kind}
			execute(t, conn, fmt.Sprintf("CREATE TABLE %s (v %s)", name.Sanitize(), kind))
			execute(t, conn, fmt.Sprintf("INSERT INTO %s VALUES ($1), ($2)", name.Sanitize()), value, nil)
			harness.Check(t, errorOf(conn.CopyFrom(t.Context(), name, []string{"v"}, pgx.CopyFromRows([][]any{{value}, {nil}}))))
			rows, _ := conn.Query(t.Context(), fmt.Sprintf("SELECT v FROM %s WHERE v IS NOT NULL", name.Sanitize()))
			got := reflect.New(reflect.TypeOf(value))
			tag, err := pgx.ForEachRow(rows, []any{got.Interface()}, func() error {
				if !reflect.DeepEqual(got.Elem().Interface(), value) {
					return fmt.Errorf("got %v; want %v", got.Elem(), value)
				}
				return nil
			})
			harness.Check(t, err)
			expect(t, tag, "SELECT 2")
		})
	}
	expect(t, column[int](t, conn, `SELECT v FROM "of integer" WHERE v = ANY($1) AND v > $2 LIMIT $3`, []int{7, 8}, 1, 1), "[7]")
}

func pgxTransactions(t *testing.T, a account) {
	conn, other, ctx := a.connect(t), a.connect(t), t.Context()
	execute(t, conn, "CREATE TABLE ledger (n int PRIMARY KEY)")
	harness.Check(t, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		execute(t, tx, "INSERT INTO ledger VALUES ($1)", 1)
		expectState(t, pgx.BeginFunc(ctx, tx, func(nested pgx.Tx) error {
			execute(t, nested, "INSERT INTO ledger VALUES ($1)", 2)
			return errorOf(nested.Exec(ctx, "INSERT INTO ledger VALUES ($1)", 1))
		}), "23505")
		expect(t, column[int](t, other, "TABLE ledger"), "[]")
		return nil
	}))

	tx, err := conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly, DeferrableMode: pgx.NotDeferrable})
	harness.Check(t, err)
	expect(t, column[int](t, tx, "TABLE ledger"), "[1]")
	execute(t, other, "DELETE FROM ledger")
	expect(t, column[int](t, tx, "TABLE ledger"), "[1]")
	expectState(t, errorOf(tx.Exec(ctx, "DELETE FROM ledger")), "25006")
	expectState(t, errorOf(tx.Exec(ctx, "SELECT $1::int", 1)), "25P02")
	if err := tx.Commit(ctx); !errors.Is(err, pgx.ErrTxCommitRollback) {
		t.Errorf("the commit gave %v", err)
	}
}

func pgxBatches(t *testing.T, a account) {
	conn := a.connect(t)
	execute(t, conn, "CREATE TABLE items (n int PRIMARY KEY)")
	inserts := func(from, to int) *pgx.Batch {
		batch := new(pgx.Batch)
		for n := from; n < to; n++ {
			batch.Queue("INSERT INTO items VALUES ($1)", n)
		}
		return batch
	}
	batch, count := inserts(0, 1000), 0
	batch.Queue("DELETE FROM items WHERE n >= $1", 990).Exec(func(tag pgconn.CommandTag) error {
		expect(t, tag, "DELETE 10")
		return nil
	})
	batch.Queue("SELECT count(*) FROM items").QueryRow(func(row pgx.Row) error { return row.Scan(&count) })
	harness.Check(t, conn.SendBatch(t.Context(), batch).Close())
	expect(t, count, "990")

	results := conn.SendBatch(t.Context(), inserts(-2, 2))
	harness.Check(t, errors.Join(errorOf(results.Exec()), errorOf(results.Exec())))
	expectState(t, errorOf(results.Exec()), "23505")
	expectState(t, results.Close(), "23505")
	expect(t, column[int](t, conn, "SELECT min(n) FROM items"), "[0]")
}

func pgxCopy(t *testing.T, a account) {
	conn, ctx := a.connect(t), t.Context()
	execute(t, conn, "CREATE TABLE words (n int, word text, source text DEFAULT 'copy')")
	load := func(failAt int) (int64, error) {
		return conn.CopyFrom(ctx, pgx.Identifier{"public", "words"}, []string{"word", "n"}, pgx.CopyFromSlice(20_000, func(n int) ([]any, error) {
			if n == failAt {
				return nil, errors.New("the source broke")
			}
			return []any{fmt.Sprint("é", n), n}, nil
		}))
	}
	expectState(t, errorOf(load(19_000)), "57014")
	count, err := load(-1)
	harness.Check(t, err)
	expect(t, count, "20000")
	var out strings.Builder
	harness.Check(t, errorOf(conn.PgConn().CopyTo(ctx, &out, "COPY (SELECT * FROM words WHERE n = 7) TO STDOUT (FORMAT csv)")))
	expect(t, &out, "7,é7,copy\n")
}

func pgxChangedTable(t *testing.T, a account) {
	conn := a.connect(t)
	const query = "SELECT * FROM shifting"
	execute(t, conn, "CREATE TABLE shifting AS SELECT 1 AS n")
	expect(t, column[int](t, conn, query), "[1]")
	execute(t, conn, "DROP TABLE shifting; CREATE TABLE shifting AS SELECT 'one' AS n")
	expectState(t, conn.QueryRow(t.Context(), query).Scan(nil), "0A000")
	expect(t, column[string](t, conn, query), "[one]")
}

func pgxPool(t *testing.T, a account) {
	ctx := t.Context()
	pool, err := pgxpool.New(ctx, a.url())
	harness.Check(t, err)
	defer pool.Close()
	harness.Check(t, pool.Ping(ctx))
	err = a.cancelSleep(t, func(ctx context.Context, sql string) error { return errorOf(pool.Exec(ctx, sql)) })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the cancel gave %v", err)
	}

	execute(t, pool, "CREATE TABLE counter (k int PRIMARY KEY, n int); INSERT INTO counter VALUES (1, 0)")
	var adders sync.WaitGroup
	failures := make([]error, 40)
	for i := range failures {
		adders.Go(func() {
			failures[i] = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				return errorOf(tx.Exec(ctx, "UPDATE counter SET n = n + $1 WHERE k = 1", 1))
			})
		})
	}
	adders.Wait()
	harness.Check(t, errors.Join(failures...))
	expect(t, column[int](t, pool, "SELECT n FROM counter"), "[40]")
}
