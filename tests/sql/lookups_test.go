package sql

import (
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// TestKeptPlansFollowEveryChange runs prepared lookups often enough to keep their plans, between changes of what they mean.
func TestKeptPlansFollowEveryChange(t *testing.T) {
	r := newRunner(t, configurations[0])
	own, other := r.conn, harness.Connect(t, r.addr)
	mine := func(sql string) { t.Helper(); harness.Query(t, own, sql) }
	theirs := func(sql string) { t.Helper(); harness.Query(t, other, sql) }
	prepared := map[string]string{}
	// expect takes rows, or a SQLSTATE.
	expect := func(sql, arguments, want string) {
		t.Helper()
		if prepared[sql] == "" {
			prepared[sql] = strings.Repeat("s", len(prepared)+1)
			_, err := own.Prepare(t.Context(), prepared[sql], sql, nil)
			harness.Check(t, err)
		}
		var params [][]byte
		for argument := range strings.FieldsSeq(arguments) {
			params = append(params, []byte(argument))
		}
		for run := range 3 {
			result := own.ExecPrepared(t.Context(), prepared[sql], params, nil, nil).Read()
			if got := strings.Join(harness.Lines(result.Rows), ", ") + harness.State(result.Err); got != want {
				t.Fatalf("run %d of %s\n got %.200s (%v)\nwant %.200s", run+1, sql, got, result.Err, want)
			} else if own.TxStatus() == 'E' {
				return
			}
		}
	}
	const one, all, viewed = "SELECT v FROM t WHERE k = $1", "SELECT * FROM t WHERE k = $1", "SELECT v FROM shown WHERE k = $1"
	theirs(`CREATE TABLE t (k int PRIMARY KEY, v text, at timestamptz); INSERT INTO t VALUES (1, 'a', '2024-01-01 00:00Z'), (2, 'b', NULL);
		CREATE VIEW shown AS SELECT k, upper(v) AS v FROM t WHERE k < 2; CREATE ROLE ann; CREATE ROLE readers; GRANT SELECT ON shown TO ann`)
	expect(one, "1", "a")
	expect(one, "3", "")
	expect(all, "2", "2 b NULL")

	// Privileges.
	mine("SET ROLE ann")
	expect(one, "1", "42501")
	expect(viewed, "1", "A")
	expect(viewed, "2", "")
	theirs("GRANT SELECT ON t TO readers; GRANT readers TO ann")
	expect(one, "1", "a")
	mine("BEGIN ISOLATION LEVEL REPEATABLE READ")
	expect(one, "1", "a")
	theirs("REVOKE readers FROM ann")
	expect(one, "1", "42501")
	mine("ROLLBACK")
	expect(one, "1", "42501")
	mine("RESET ROLE")
	expect(one, "1", "a")
	mine("SET SESSION AUTHORIZATION ann")
	expect(one, "1", "42501")
	mine("RESET SESSION AUTHORIZATION")

	// Transactions.
	mine("BEGIN; UPDATE t SET v = 'c' WHERE k = 1; SAVEPOINT s; DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (3, 'd')")
	expect(one, "1", "")
	expect(one, "3", "d")
	mine("ROLLBACK TO s")
	expect(one, "1", "c")
	expect(one, "3", "")
	mine("DROP TABLE t CASCADE")
	expect(one, "1", "42P01")
	expect(one, "1", "25P02")
	mine("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ")
	expect(one, "2", "b")
	theirs("UPDATE t SET v = 'e' WHERE k = 2")
	theirs("ADMIN COMPACT TABLE t")
	expect(one, "2", "b")
	mine("COMMIT")
	expect(one, "2", "e")

	// Settings, and what differs from run to run.
	const inZone, sinceNow = "SELECT at::text FROM t WHERE k = $1 AND at >= '2024-01-01'", "SELECT 'now'::timestamptz = now(), v FROM t WHERE k = $1"
	expect(inZone, "1", "2024-01-01 00:00:00+00")
	mine("SET TIME ZONE 'Asia/Seoul'")
	expect(inZone, "1", "2024-01-01 09:00:00+09")
	mine("SET TIME ZONE 'America/Lima'")
	expect(inZone, "1", "")
	expect(sinceNow, "1", "t a")
	const recent = "SELECT v FROM t WHERE k = $1 AND at < 'now'"
	expect(recent, "2", "")
	theirs("UPDATE t SET at = now() WHERE k = 2")
	expect(recent, "2", "e")
	const custom = "SELECT current_setting('app.tenant'), current_user FROM t WHERE k = $1"
	mine("SET app.tenant = 'x'")
	expect(custom, "1", "x troupe")
	mine("SET app.tenant = 'y'")
	expect(custom, "1", "y troupe")

	// Runs that the plan gives up.
	const listed, quotient = "SELECT k FROM t WHERE k = ANY ($1) ORDER BY k DESC LIMIT $2", "SELECT k / $2 FROM t WHERE k = $1"
	expect(listed, "{1,2,NULL,2} 5", "2, 1")
	expect(listed, "{"+strings.Repeat("7,", 1000)+"1} 5", "1")
	expect(listed, "{1,2} -1", "2201W")
	expect(listed, "{1,2} 1", "2")
	expect(quotient, "2 0", "22012")
	expect(quotient, "9 0", "")
	expect(quotient, "2 2", "1")
	expect("SELECT v FROM t WHERE k = $1 AND v MATCH_REGEXP $2", "9 (", "2201B")
	theirs("INSERT INTO t VALUES (4, repeat('x', 2000000))")
	expect(one, "4", strings.Repeat("x", 2_000_000))

	// Names and definitions.
	theirs("CREATE SCHEMA s; CREATE TABLE s.t (k int PRIMARY KEY, v text); INSERT INTO s.t VALUES (1, 'other')")
	expect(one, "1", "a")
	mine("SET search_path = s")
	expect(one, "1", "other")
	mine("RESET search_path; CREATE TEMP TABLE t (k int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'own')")
	expect(one, "1", "own")
	mine("DROP TABLE t")
	expect(one, "1", "a")
	theirs("ALTER TABLE t ADD COLUMN n int DEFAULT 5")
	expect(all, "1", "0A000")
	theirs("DROP VIEW shown; ALTER TABLE t DROP COLUMN v; ALTER TABLE t ADD COLUMN v text DEFAULT 'new'")
	expect(one, "1", "new")
	theirs("TRUNCATE t")
	expect(one, "1", "")
	theirs("DROP TABLE t")
	expect(one, "1", "42P01")
	theirs("CREATE TABLE t (k int, v text); INSERT INTO t VALUES (1, 'twice'), (1, 'twice')")
	expect(one, "1", "twice, twice")
}
