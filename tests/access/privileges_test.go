package access

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

// objects belong to keeper. The user ann may use the schema s, and do all with the table open.
const objects = `DROP SCHEMA IF EXISTS s, made CASCADE; CREATE SCHEMA s AUTHORIZATION keeper; GRANT USAGE ON SCHEMA s TO ann;
	SET ROLE keeper; SET search_path = s;
	CREATE TABLE t (k INT PRIMARY KEY, v INT); CREATE INDEX t_v ON t (v);
	CREATE TABLE mirror (k INT, v INT) UNIQUE KEY (k); CREATE TABLE log (k INT, v INT);
	CREATE VIEW v AS SELECT * FROM t; CREATE VIEW vv AS SELECT * FROM v;
	CREATE TABLE open (k INT PRIMARY KEY, v INT); GRANT ALL ON open TO ann;
	RESET ROLE`

// A need is a privilege as GRANT spells it, "ROLE name", or a role's attribute. With all of its needs a statement runs, and without any one it does not.
var statements = []struct{ sql, needs string }{
	{"SELECT * FROM t", "SELECT ON t"},
	{"SELECT count(*) FROM t WHERE false", "SELECT ON t"},
	{"TABLE s.t", "SELECT ON t, USAGE ON SCHEMA s"},
	{"SELECT * FROM open JOIN t USING (k)", "SELECT ON t"},
	{"SELECT * FROM (SELECT * FROM t) x", "SELECT ON t"},
	{"SELECT (SELECT max(v) FROM t)", "SELECT ON t"},
	{"SELECT ARRAY(SELECT v FROM t)", "SELECT ON t"},
	{"SELECT * FROM open WHERE EXISTS (SELECT FROM t WHERE t.k = open.k)", "SELECT ON t"},
	{"SELECT * FROM open, LATERAL (SELECT * FROM t WHERE t.k = open.k) x", "SELECT ON t"},
	{"SELECT * FROM open ORDER BY k IN (SELECT k FROM t) LIMIT (SELECT count(*) FROM log)", "SELECT ON t, SELECT ON log"},
	{"SELECT * FROM generate_series(1, (SELECT count(*) FROM t))", "SELECT ON t"},
	{"VALUES ((SELECT count(*) FROM t))", "SELECT ON t"},
	{"TABLE open UNION TABLE t", "SELECT ON t"},
	{"WITH c AS (TABLE t) TABLE c", "SELECT ON t"},
	{"WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT k FROM t, c) TABLE c", "SELECT ON t"},
	{"SELECT * FROM v", "SELECT ON v"},
	{"SELECT * FROM vv", "SELECT ON vv"},
	{"SELECT (SELECT count(*) FROM vv)", "SELECT ON vv"},
	{"SELECT * FROM v, t", "SELECT ON v, SELECT ON t"},
	{"WITH c AS (TABLE t) SELECT * FROM v, c", "SELECT ON v, SELECT ON t"},
	{"CREATE OR REPLACE TEMP VIEW mine AS TABLE t; TABLE mine", "SELECT ON t"},
	{"EXPLAIN SELECT * FROM t", "SELECT ON t"},
	{"EXPLAIN ANALYZE DELETE FROM t", "DELETE ON t"},
	{"SELECT * FROM other.far", "CONNECT ON DATABASE other, USAGE ON SCHEMA other.public, SELECT ON other.far"},
	{"SELECT * FROM other.public.far", "CONNECT ON DATABASE other, USAGE ON SCHEMA other.public, SELECT ON other.far"},
	{"USE other", "CONNECT ON DATABASE other"},

	{"INSERT INTO t VALUES (1, 1)", "INSERT ON t"},
	{"INSERT INTO mirror VALUES (1, 1) RETURNING 1", "INSERT ON mirror"},
	{"INSERT INTO open SELECT * FROM v", "SELECT ON v"},
	{"INSERT INTO open VALUES (1, (SELECT max(v) FROM t))", "SELECT ON t"},
	{"INSERT INTO open VALUES (1, 1) RETURNING (SELECT max(v) FROM t)", "SELECT ON t"},
	{"INSERT INTO t VALUES (1, 1) RETURNING v", "INSERT ON t, SELECT ON t"},
	{"INSERT INTO t VALUES (1, 1) ON CONFLICT DO NOTHING", "INSERT ON t"},
	{"INSERT INTO t VALUES (1, 1) ON CONFLICT (k) DO NOTHING", "INSERT ON t, SELECT ON t"},
	{"INSERT INTO t VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET v = 2", "INSERT ON t, UPDATE ON t, SELECT ON t"},
	{"INSERT INTO open VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET v = (SELECT max(v) FROM t)", "SELECT ON t"},
	{"INSERT INTO mirror (k, __DORIS_DELETE_SIGN__) VALUES (1, 1)", "INSERT ON mirror, DELETE ON mirror"},
	{"UPDATE t SET v = 1", "UPDATE ON t"},
	{"UPDATE log SET v = 1", "UPDATE ON log"},
	{"UPDATE t SET v = v + 1", "UPDATE ON t, SELECT ON t"},
	{"UPDATE t SET v = 1 WHERE k = 1", "UPDATE ON t, SELECT ON t"},
	{"UPDATE t SET v = length(t::text)", "UPDATE ON t, SELECT ON t"},
	{"UPDATE t SET v = (SELECT t.k)", "UPDATE ON t, SELECT ON t"},
	{"UPDATE t SET v = 1 RETURNING *", "UPDATE ON t, SELECT ON t"},
	{"UPDATE t SET v = open.v FROM open", "UPDATE ON t"},
	{"UPDATE open SET v = t.v FROM t", "SELECT ON t"},
	{"UPDATE open SET (k, v) = (TABLE vv)", "SELECT ON vv"},
	{"DELETE FROM t", "DELETE ON t"},
	{"DELETE FROM log WHERE v = 1", "DELETE ON log, SELECT ON log"},
	{"DELETE FROM t RETURNING t", "DELETE ON t, SELECT ON t"},
	{"DELETE FROM open USING v WHERE v.k = open.k", "SELECT ON v"},
	{"COPY t FROM STDIN", "INSERT ON t"},
	{"COPY mirror (k, __DORIS_DELETE_SIGN__) FROM STDIN", "INSERT ON mirror, DELETE ON mirror"},
	{"COPY t TO STDOUT", "SELECT ON t"},
	{"COPY (TABLE v) TO STDOUT", "SELECT ON v"},

	{"CREATE TABLE n (k INT); INSERT INTO n VALUES (1); DROP TABLE n", "CREATE ON SCHEMA s"},
	{"CREATE TABLE n AS TABLE t; TABLE n", "CREATE ON SCHEMA s, SELECT ON t"},
	{"SELECT * INTO n FROM v", "CREATE ON SCHEMA s, SELECT ON v"},
	{"CREATE TABLE n (LIKE t)", "CREATE ON SCHEMA s, SELECT ON t"},
	{"CREATE TABLE n LIKE t", "CREATE ON SCHEMA s, SELECT ON t"},
	{"CREATE TEMP TABLE n (k INT); CREATE INDEX ON n (k); DISCARD TEMP", "TEMP ON DATABASE troupe"},
	{"CREATE VIEW n AS TABLE t", "CREATE ON SCHEMA s"},
	{"CREATE OR REPLACE VIEW v AS TABLE open", "ROLE keeper"},
	{"CREATE INDEX ON open (v)", "ROLE keeper"},
	{"CREATE SCHEMA made", "CREATE ON DATABASE troupe"},
	{"CREATE SCHEMA made AUTHORIZATION keeper", "CREATE ON DATABASE troupe, ROLE keeper"},
	{"ALTER TABLE open SET ('disable_auto_compaction' = 'true')", "ROLE keeper"},
	{"ALTER TABLE log ADD PRIMARY KEY (k)", "ROLE keeper"},
	{"ALTER TABLE open OWNER TO ann", "ROLE keeper"},
	{"ADMIN COMPACT TABLE t", "MAINTAIN ON t"},
	{"DROP TABLE open", "ROLE keeper"},
	{"DROP VIEW vv", "ROLE keeper"},
	{"DROP INDEX t_v", "ROLE keeper"},
	{"DROP SCHEMA s CASCADE", "ROLE keeper"},
	{"SHOW CREATE TABLE t", "SELECT ON t"},
	{"SHOW CREATE VIEW v", "SELECT ON v"},
	{"DESCRIBE t", "INSERT ON t"},
	{"SHOW TABLES FROM s", "USAGE ON SCHEMA s"},

	{"GRANT SELECT ON t TO PUBLIC", "ROLE keeper"},
	{"REVOKE SELECT ON t FROM keeper", "ROLE keeper"},
	{"ALTER DEFAULT PRIVILEGES FOR ROLE keeper IN SCHEMA s GRANT SELECT ON TABLES TO ann", "ROLE keeper"},
	{"SET ROLE keeper", "ROLE keeper"},
	{"CREATE ROLE made", "CREATEROLE"},
	{"ALTER ROLE made LOGIN", "CREATEROLE"},
	{"DROP ROLE made", "CREATEROLE"},
	{"GRANT keeper TO troupe", "SUPERUSER"},
	{"CREATE DATABASE made", "CREATEDB"},
	{"DROP DATABASE spare", "ROLE keeper"},
	{"REASSIGN OWNED BY keeper TO ann", "ROLE keeper"},
	{"DROP OWNED BY keeper", "ROLE keeper"},
}

// provide gives ann what a need says, or takes it away.
func provide(t *testing.T, admin *pgconn.PgConn, need string, has bool) {
	t.Helper()
	granted := strings.TrimPrefix(need, "ROLE ")
	switch isAttribute := !strings.Contains(need, " "); {
	case isAttribute && has:
		harness.Query(t, admin, "ALTER ROLE ann "+need)
	case isAttribute:
		harness.Query(t, admin, "ALTER ROLE ann NO"+need)
	case has:
		harness.Query(t, admin, "GRANT "+granted+" TO ann")
	default:
		harness.Query(t, admin, "REVOKE "+granted+" FROM ann")
	}
}

func run(t *testing.T, conn *pgconn.PgConn, sql string) (err error) {
	for part := range strings.SplitSeq(sql, "; ") {
		switch {
		case err != nil:
		case strings.HasSuffix(part, "STDIN"):
			_, err = conn.CopyFrom(t.Context(), strings.NewReader("1\t1\n"), part)
		case strings.HasSuffix(part, "STDOUT"):
			_, err = conn.CopyTo(t.Context(), io.Discard, part)
		default:
			_, err = conn.Exec(t.Context(), part).ReadAll()
		}
	}
	return err
}

func TestEachStatementNeedsItsPrivileges(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE ROLE keeper")
	for _, sql := range []string{
		"CREATE DATABASE other", "CREATE DATABASE spare OWNER keeper", "CREATE TABLE other.far (k INT)",
		"REVOKE ALL ON DATABASE troupe, other FROM PUBLIC", "REVOKE ALL ON SCHEMA other.public FROM PUBLIC",
	} {
		harness.Query(t, s.admin, sql)
	}
	for _, statement := range statements {
		harness.Query(t, s.admin, objects+"; GRANT CONNECT, TEMP ON DATABASE troupe TO ann")
		ann, needs := s.as("user=ann search_path=s"), strings.Split(statement.needs, ", ")
		for _, need := range needs {
			provide(t, s.admin, need, true)
		}
		for _, need := range needs {
			provide(t, s.admin, need, false)
			if err := run(t, ann, statement.sql); harness.State(err) != "42501" {
				t.Errorf("%s\nwithout %s: %v", statement.sql, need, err)
			}
			provide(t, s.admin, need, true)
		}
		if err := run(t, ann, statement.sql); err != nil {
			t.Errorf("%s\nwith %s: %v", statement.sql, statement.needs, err)
		}
		// The others go with the schema.
		for _, need := range slices.DeleteFunc(needs, func(need string) bool {
			return strings.Contains(need, " ON ") && !strings.Contains(need, "other") && !strings.Contains(need, "DATABASE")
		}) {
			provide(t, s.admin, need, false)
		}
		harness.Check(t, run(t, ann, "DISCARD TEMP"))
		ann.Conn().Close()
	}
}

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
