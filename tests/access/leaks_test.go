package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

func TestSystemViewsShowOnlyReadableTables(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE TABLE t (k INT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 1; GRANT INSERT, DELETE ON t TO ann")
	for _, sql := range []string{
		"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "ADMIN COMPACT TABLE t", "DELETE FROM t WHERE k = 2",
		"CREATE VIEW all_rowsets AS TABLE sys.rowsets; GRANT SELECT ON all_rowsets TO ann",
	} {
		harness.Query(t, s.admin, sql)
	}
	ann := s.as("user=ann")
	for _, view := range []string{"sys.tablets", "sys.rowsets", "sys.compactions", "all_rowsets"} {
		harness.Query(t, s.admin, "GRANT SELECT ON t TO ann")
		harness.Expect(t, ann, "SELECT DISTINCT table_name FROM "+view, "t")
		harness.Query(t, s.admin, "REVOKE SELECT ON t FROM ann")
		harness.Expect(t, ann, "SELECT count(*) FROM "+view, "0")
	}
}

func TestCatalogsHoldNoSecrets(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann PASSWORD 'sesame'; CREATE USER bob IN ROLE pg_read_all_data; CREATE SEQUENCE q; SELECT nextval('q')")
	ann, bob := s.as("user=ann password=sesame"), s.as("user=bob")
	for _, public := range []string{"pg_roles", "pg_user"} {
		harness.Expect(t, bob, "SELECT count(*) FROM "+public+" r WHERE r::text LIKE '%SCRAM%'", "0")
	}
	fails(t, bob, "TABLE pg_authid", "42501")
	fails(t, bob, "COPY pg_authid TO STDOUT", "42501")
	harness.Expect(t, s.admin, "SELECT left(rolpassword, 13) FROM pg_authid WHERE rolname = 'ann'", "SCRAM-SHA-256")
	harness.Expect(t, ann, "SELECT last_value IS NULL FROM pg_sequences", "t")
	harness.Expect(t, bob, "SELECT last_value FROM pg_sequences", "1")

	doing := fmt.Sprintf("SELECT query FROM pg_stat_activity WHERE pid = %d", ann.PID())
	for sql, shown := range map[string]string{
		"SELECT 'hers'":                                              "SELECT 'hers'",
		"ALTER USER ann PASSWORD 'hunter2'":                          "ALTER USER <hidden>",
		"SELECT 1; alter role ann PASWORD hunter2":                   "SELECT 1; alter role <hidden>",
		`CREATE RESOURCE r PROPERTIES ("s3.secret_key" = "hunter2")`: `CREATE RESOURCE r PROPERTIES ("s3.secret_key <hidden>`,
		"CREAT USER x PASSWORD E'hunter2'":                           "CREAT USER x PASSWORD <hidden>",
	} {
		ann.Exec(t.Context(), sql).ReadAll()
		harness.Expect(t, s.admin, doing, shown)
		harness.Expect(t, bob, doing, "<insufficient privilege>")
	}
	_, err := ann.Prepare(t.Context(), "change", "ALTER USER ann PASSWORD 'hunter2'", nil)
	harness.Check(t, err)
	harness.Expect(t, ann, "SELECT statement FROM pg_prepared_statements", "ALTER USER <hidden>")
}

func TestErrorsShowOnlyReadableValues(t *testing.T) {
	s := serve(t, pg.Admission{}, `CREATE USER ann; CREATE TABLE t (k INT, pin TEXT, v INT NOT NULL, PRIMARY KEY (k, pin));
		INSERT INTO t VALUES (1, 'secret', 1), (2, 'secret', 2); GRANT UPDATE ON t TO ann`)
	ann := s.as("user=ann")
	if got := fails(t, s.admin, "UPDATE t SET k = 3", "23505"); !strings.Contains(got.Detail, "secret") {
		t.Errorf("the owner got %#v", *got)
	}
	for sql, state := range map[string]string{
		"UPDATE t SET k = 3": "23505", "BEGIN; UPDATE t SET k = 3; COMMIT": "23505", "EXPLAIN ANALYZE UPDATE t SET k = 3": "23505", "UPDATE t SET v = NULL": "23502",
	} {
		if got := fails(t, ann, sql, state); strings.Contains(got.Message+got.Detail+got.Where, "secret") {
			t.Errorf("%s: %#v", sql, *got)
		}
		harness.Query(t, ann, "ROLLBACK")
	}
}

func TestOnlyASuperuserReachesTheServersFiles(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE TABLE t (line TEXT); GRANT ALL ON t TO ann")
	ann := s.as("user=ann")
	for _, sql := range []string{"COPY t FROM '" + s.logFile + "'", "COPY t TO '" + s.logFile + "'", "COPY t FROM PROGRAM 'true'", "COPY (TABLE t) TO PROGRAM 'true'"} {
		fails(t, ann, sql, "42501")
	}
	fails(t, s.admin, "COPY t FROM PROGRAM 'true'", "0A000")
	fails(t, s.admin, "COPY t TO PROGRAM 'true'", "0A000")
	fails(t, ann, "SELECT pg_read_file('"+s.logFile+"')", "42883")
}
