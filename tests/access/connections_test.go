package access

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

func TestRevokeReachesOpenConnections(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE TABLE t (k INT); GRANT SELECT ON t TO ann; CREATE TABLE everyones (k INT); GRANT SELECT ON everyones TO PUBLIC")
	ann := s.as("user=ann")
	_, err := ann.Prepare(t.Context(), "read", "SELECT * FROM t", nil)
	harness.Check(t, err)
	harness.Check(t, ann.ExecPrepared(t.Context(), "read", nil, nil, nil).Read().Err)
	harness.Query(t, s.admin, "REVOKE SELECT ON t FROM ann")
	if err := ann.ExecPrepared(t.Context(), "read", nil, nil, nil).Read().Err; harness.State(err) != "42501" {
		t.Errorf("the prepared statement gave %v", err)
	}
	harness.Query(t, s.admin, "DROP USER ann; CREATE USER ann SUPERUSER")
	fails(t, ann, "SELECT * FROM public.everyones", "42501")
	fails(t, ann, "SET ROLE ann", "42501")
	fails(t, ann, "SET SESSION AUTHORIZATION ann", "22023")
}

func TestRevokeReachesOldSnapshots(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE ROLE team; CREATE SCHEMA s; CREATE TABLE s.t (k INT); CREATE VIEW s.v AS TABLE s.t")
	const usage = "GRANT USAGE ON SCHEMA s TO ann; "
	for _, c := range []struct{ given, taken, sql string }{
		{usage + "GRANT INSERT ON s.t TO ann", "REVOKE INSERT ON s.t FROM ann", "INSERT INTO s.t VALUES (1)"},
		{"GRANT UPDATE ON s.t TO ann", "REVOKE UPDATE ON s.t FROM ann", "LOCK s.t IN ROW SHARE MODE"},
		{"GRANT SELECT ON s.t TO team; GRANT team TO ann", "REVOKE team FROM ann", "TABLE s.t"},
		{"ALTER VIEW s.v OWNER TO team; GRANT SELECT ON s.v TO ann", "REVOKE SELECT ON s.t FROM team", "TABLE s.v"},
		{"GRANT SELECT ON s.t TO ann", "REVOKE USAGE ON SCHEMA s FROM ann", "TABLE s.t"},
		{"ALTER USER ann SUPERUSER", "ALTER USER ann NOSUPERUSER", "DELETE FROM s.t"},
	} {
		harness.Query(t, s.admin, c.given)
		ann := s.as("user=ann")
		harness.Query(t, ann, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; "+c.sql)
		harness.Query(t, s.admin, c.taken)
		fails(t, ann, c.sql, "42501")
		harness.Query(t, ann, "ROLLBACK")
	}

	harness.Query(t, s.admin, usage)
	ann := s.as("user=ann")
	harness.Expect(t, ann, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "1")
	harness.Query(t, s.admin, "CREATE ROLE unrelated; GRANT DELETE ON s.t TO unrelated")
	harness.Query(t, ann, "CREATE TEMP TABLE own (k INT); INSERT INTO own TABLE s.t; COMMIT")
}

func TestWhoMayStopAConnection(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE USER bob; CREATE USER boss IN ROLE ann, troupe")
	ann, bob, boss := s.as("user=ann"), s.as("user=bob"), s.as("user=boss")
	for _, function := range []string{"pg_cancel_backend", "pg_terminate_backend"} {
		call := func(pid uint32) string { return fmt.Sprintf("SELECT %s(%d)", function, pid) }
		fails(t, bob, call(ann.PID()), "42501")
		fails(t, ann, call(boss.PID()), "42501")
		fails(t, boss, call(s.admin.PID()), "42501")
		for _, allowed := range []string{"user=ann", "user=boss", "user=troupe"} {
			harness.Expect(t, s.as(allowed), call(s.as("user=ann").PID()), "t")
		}
	}
	harness.Query(t, s.admin, "ALTER USER ann RENAME TO anne; CREATE USER ann")
	fails(t, s.as("user=ann"), fmt.Sprintf("SELECT pg_terminate_backend(%d)", ann.PID()), "42501")
}

func TestSettingsOfARole(t *testing.T) {
	s := serve(t, pg.Admission{}, `CREATE USER ann; ALTER USER ann SET temp_file_limit = 2048; ALTER USER ann SET search_path = "A b", public;
		ALTER USER ann SET TIME ZONE 'asia/seoul'; ALTER USER ann SET statement_timeout = 1; ALTER USER ann SET STATEMENT_TIMEOUT TO 120000`)
	const shown = `SELECT concat_ws('|', current_setting('temp_file_limit'), current_setting('search_path'), current_setting('timezone'),
		current_setting('statement_timeout'), current_setting('app.tenant', true))`
	ann := s.as("user=ann")
	harness.Query(t, ann, "SET statement_timeout = 0; RESET ALL; ALTER USER ann SET app.tenant = 7")
	harness.Expect(t, ann, shown, `2MB|"A b", public|Asia/Seoul|2min`)
	harness.Expect(t, s.as("user=ann timezone=UTC"), shown, `2MB|"A b", public|UTC|2min|7`)
	refuses(t, s.addr, "user=ann temp_file_limit=-1", "42501")
	for sql, state := range map[string]string{
		"ann SET temp_file_limit = 2048": "42501", "troupe SET search_path = a": "42501", "ann SET role = troupe": "0A000", "ann SET transaction_read_only = on": "0A000",
		"ann SET timezone = 'Mars'": "22023", "ann SET no_such = 1": "42704", "ann SET server_version = 1": "55P02", "nobody RESET ALL": "42704",
		"ann SET app.big = '" + strings.Repeat("x", 5000) + "'": "54000",
	} {
		fails(t, ann, "ALTER USER "+sql, state)
	}
	harness.Query(t, ann, "ALTER USER ann RESET ALL")
	harness.Expect(t, s.as("user=ann"), shown, `2MB|"$user", public|UTC|0`)
	harness.Query(t, s.admin, "ALTER USER ann SET temp_file_limit TO DEFAULT")
	harness.Expect(t, s.as("user=ann"), "SHOW temp_file_limit", "16GB")
}
