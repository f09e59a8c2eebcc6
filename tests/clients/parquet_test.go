//go:build clients && unix

package clients_test

import (
	"fmt"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestParquet(t *testing.T) {
	t.Parallel()
	addr := harness.Start(t, t.TempDir()).PG
	admin := harness.Connect(t, addr)
	harness.Query(t, admin, fmt.Sprintf("CREATE USER %s PASSWORD '%s'", user, password))
	harness.Query(t, admin, "CREATE DATABASE parquet OWNER "+user)
	t.Run("PyArrow and DuckDB", func(t *testing.T) { python("test_parquet")(t, account{addr, "parquet"}) })

	t.Run("psql", func(t *testing.T) {
		// These bytes would end or change a stream of lines.
		const rows = `SELECT n, '\x0a5c2e0a000d0a'::bytea AS b FROM generate_series(1, 50000) AS n`
		harness.Query(t, admin, "CREATE TABLE t (n INT, b BYTEA)")
		dir := t.TempDir()
		for _, command := range []string{`\copy (` + rows + `) TO 't.parquet' (FORMAT parquet, COMPRESSION none)`, `\copy t FROM 't.parquet' (FORMAT parquet)`} {
			if output, err := psql(t, addr, dir, command); output != "COPY 50000\n" {
				t.Fatalf("%s: %v\n%s", command, err, output)
			}
		}
		harness.Expect(t, admin, "SELECT count(*) FROM (TABLE t INTERSECT "+rows+") AS both_have", "50000")
	})
}
