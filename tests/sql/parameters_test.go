package sql

import (
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// Scripts cannot give parameters. Here each statement is prepared without types, as drivers do, and then run.
func TestParametersOfChanges(t *testing.T) {
	r := newRunner(t, configurations[0])
	harness.Query(t, r.conn, `CREATE TABLE t (id serial, k varchar(3) PRIMARY KEY, price numeric(5,2));
		CREATE TABLE sums (k int, n int SUM); INSERT INTO sums VALUES (1, 1), (2, 2), (3, 3), (3, 4)`)
	for _, c := range []struct{ sql, params, want string }{
		{"INSERT INTO t (k, price) VALUES ($1, $2), ($3, $2) RETURNING id, k", "a 1.005 b", "1 a, 2 b, INSERT 0 2"},
		{"INSERT INTO t (k) VALUES ($1) ON CONFLICT (k) DO UPDATE SET price = t.price * $2 WHERE t.id = $3 RETURNING *", "a 2 1", "1 a 2.02, INSERT 0 1"},
		{"UPDATE t SET (id, price) = ($1, price + $2) WHERE k = $3 RETURNING id, price, $4", "7 0.5 b done", "7 1.51 done, UPDATE 1"},
		{"INSERT INTO t (k, __doris_delete_sign__) VALUES ($1, $2)", "a 1", "INSERT 0 1"},
		{"DELETE FROM t WHERE price > $1 RETURNING k", "0", "b, DELETE 1"},
		{"DELETE FROM sums WHERE k <> $1 AND k IN ($1, $2) RETURNING n", "1 3", "7, DELETE 1"},
		{"SELECT k FROM sums WHERE n > $1 ORDER BY k", "0", "1, 2, SELECT 2"},
	} {
		_, err := r.conn.Prepare(t.Context(), "", c.sql, nil)
		harness.Check(t, err)
		var params [][]byte
		for param := range strings.FieldsSeq(c.params) {
			params = append(params, []byte(param))
		}
		result := r.conn.ExecPrepared(t.Context(), "", params, nil, nil).Read()
		harness.Check(t, result.Err)
		if got := strings.Join(append(harness.Lines(result.Rows), result.CommandTag.String()), ", "); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}
