package access

import (
	"os"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

func TestRolesWatchOnlyTheirOwn(t *testing.T) {
	s := serve(t, pg.Admission{}, `CREATE USER ann; CREATE USER bob IN ROLE pg_read_all_data; CREATE USER boss IN ROLE ann;
		CREATE TABLE t (k INT); INSERT INTO t VALUES (1); CREATE VIEW all_queries AS TABLE sys.queries; GRANT SELECT ON all_queries TO PUBLIC`)
	ann, bob, boss := s.as("user=ann"), s.as("user=bob"), s.as("user=boss")
	harness.Query(t, ann, "SELECT 'hers'")
	for _, view := range []string{"sys.queries", "all_queries"} {
		users := "SELECT DISTINCT user_name FROM " + view + " ORDER BY 1"
		harness.Expect(t, ann, users, "ann")
		harness.Expect(t, bob, users, "bob")
		harness.Expect(t, boss, users, "ann", "boss")
		harness.Expect(t, s.admin, users, "ann", "bob", "boss", "troupe")
	}
	const kinds = "SELECT DISTINCT kind FROM sys.actors WHERE kind LIKE 'tablet%' ORDER BY 1"
	harness.Expect(t, s.admin, kinds, "tablet", "tablets")
	harness.Expect(t, ann, kinds, "tablets")
	harness.Expect(t, ann, "SELECT max(connections) FROM sys.samples", "4")

	// A later role of the same name is a stranger.
	harness.Query(t, s.admin, "DROP USER bob; CREATE USER bob")
	harness.Expect(t, s.as("user=bob"), "SELECT count(*) FROM sys.queries WHERE state <> 'running'", "0")
}

func TestSlowStatementsAreLoggedWithoutPasswords(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE USER bob; ALTER ROLE ann SET log_min_duration_statement = 0")
	ann, bob := s.as("user=ann"), s.as("user=bob")
	for _, sql := range []string{
		"SET log_min_duration_statement = -1", "SELECT set_config('log_min_duration_statement', '1h', false)",
		"ALTER ROLE ann RESET log_min_duration_statement", "ALTER ROLE ann SET log_min_duration_statement = -1",
	} {
		fails(t, ann, sql, "42501")
	}
	refuses(t, s.addr, "user=ann log_min_duration_statement=-1", "42501")

	harness.Query(t, bob, "SELECT 'not logged'")
	long := "SELECT '" + strings.Repeat("x", 2000) + "', 'the end'"
	for _, sql := range []string{
		"SELECT 'logged',\n1", long, "SELECT 1; ALTER USER ann PASSWORD 'hunter2'; SELECT 2", "CREAT USER x PASSWORD 'hunter2'",
		"ALTER USER ann PASWORD hunter2", long + "; SET PASSWORD = 'hunter2'", "ALTER USER bob PASSWORD 'hunter2'",
	} {
		ann.Exec(t.Context(), sql).ReadAll()
	}
	harness.Expect(t, s.admin, "SELECT count(*) FROM sys.queries q WHERE q::text LIKE '%hunter' || '2%'", "0")
	harness.Expect(t, s.admin, "SELECT count(*) FROM sys.queries WHERE query = 'ALTER USER <hidden>'", "3")

	content, err := os.ReadFile(s.logFile)
	harness.Check(t, err)
	log := string(content)
	for text, isWanted := range map[string]bool{
		`level=WARN msg="slow statement" duration_ms=`: true, `user=ann database=troupe application="" rows=1 scanned_rows=0 query="SELECT 'logged',\n1"`: true,
		"state=failed error_code=42601": true, "the end": true, "ALTER USER <hidden>": true, "hunter2": false, "not logged": false,
	} {
		if strings.Contains(log, text) != isWanted {
			t.Errorf("whether the log has %q is not %v:\n%s", text, isWanted, log)
		}
	}
}
