package access

import (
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

func TestNoStatementReachesTheServersFiles(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE TABLE t (line TEXT); GRANT ALL ON t TO ann")
	ann := s.as("user=ann")
	for _, sql := range []string{"COPY t FROM '" + s.logFile + "'", "COPY t TO '" + s.logFile + "'", "COPY t FROM PROGRAM 'true'", "COPY (TABLE t) TO PROGRAM 'true'"} {
		fails(t, ann, sql, "0A000")
	}
}
