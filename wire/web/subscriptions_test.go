package web_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision/mirrortest"
)

func TestASourceThatRefusesItsPasswordIsNoFailedLogin(t *testing.T) {
	s, script := serve(t, "SELECT"), mirrortest.New()
	script.OnCommand = func(context.Context) error { return sqlerr.New("28P01", "password authentication failed") }
	s.node.MirrorBy(script)
	if a := s.ask("DROP SUBSCRIPTION s"); a.code != http.StatusBadRequest || !strings.Contains(a.text, "28P01") {
		t.Errorf("got %d %s", a.code, a.text)
	}
}

func TestMetricsShowSubscriptions(t *testing.T) {
	s, script := serve(t, "CREATE TABLE t (k INT)"), mirrortest.New()
	session := must(s.node.Connect("troupe", "troupe", nil))
	defer session.Close()
	s.node.MirrorBy(script)
	mirrortest.Amend(t, session.Execute, nil, mirrortest.Subscribe(s.node.Catalog(), "a\"\n}", "t"))
	manual := string(must(os.ReadFile("../../docs/monitoring.md")))
	// A series has its own label, if any, before or after the two that all have. All that are not named must be 0 or absent.
	expect := func(want map[string]float64) {
		t.Helper()
		for series, value := range s.scrape() {
			name, isOfOne := strings.CutPrefix(series, "troupe_subscription_")
			if !isOfOne {
				continue
			}
			if family, _, _ := strings.Cut(name, "{"); !strings.Contains(manual, "`subscription_"+family+"`") {
				t.Errorf("the manual lacks %s", series)
			}
			name = strings.NewReplacer(`database="troupe",`, "", `subscription="a\"\n}"`, "", "{", " ", ",", "", "}", "").Replace(name)
			if name = strings.TrimSpace(name); value < want[name] || value > 1.01*want[name] {
				t.Errorf("%s is %v, want %v", series, value, want[name])
			}
			delete(want, name)
		}
		if len(want) > 0 {
			t.Errorf("the metrics lack %v", want)
		}
	}
	a := mirrortest.Await(t, script.Attempts)
	a.Tell(activity.Attempt{Phase: activity.Copying, Copies: []activity.Copy{{Table: a.Mirrors[0].Table, Rows: 1, Expected: 3}}})
	expect(map[string]float64{`state state="copying"`: 1, `state state="paused"`: 0, "copy_progress_ratio": 0.25})

	a.Tell(activity.Attempt{
		Phase: activity.Following, Applied: 100, SourceEnd: 130, AsOf: time.Now().Add(-100_000 * time.Second),
		Counts: activity.Counts{Transactions: 2, Changes: 3, Commits: 1, CopiedRows: 4},
	})
	before := float64(time.Now().Unix())
	a.End(sqlerr.New(sqlerr.ConnectionFailure, "a secret"))
	expect(map[string]float64{
		`state state="connecting"`: 1, "lag_seconds": 100_000, "lag_bytes": 30, "transactions_total": 2, "changes_total": 3, "commits_total": 1,
		"copied_rows_total": 4, "failures_total": 1, `last_error_timestamp_seconds code="08006"`: before,
	})
}

func TestSubscriptionCommandsStandAlone(t *testing.T) {
	s := serve(t, "CREATE USER ann; CREATE TABLE t (k INT)")
	s.node.MirrorBy(mirrortest.New())
	const create, drop = "CREATE SUBSCRIPTION s CONNECTION 'password=hunter2' PUBLICATION p", "DROP SUBSCRIPTION s"
	refused := func(err error, state string) {
		t.Helper()
		if failure, _ := errors.AsType[*pgconn.PgError](err); failure == nil || failure.Code != state {
			t.Errorf("got %v, want %s", err, state)
		}
	}
	for _, c := range [][3]string{
		{"BEGIN", drop, "25001"}, {"", drop + "; SELECT 1", "25001"}, {"", "SELECT 1; " + drop, "25001"},
		{"SET ROLE ann", create, "42501"}, {"SET default_transaction_read_only = on", drop, "25006"},
	} {
		conn := s.connect("troupe")
		must(conn.Exec(t.Context(), c[0]).ReadAll())
		_, err := conn.Exec(t.Context(), c[1]).ReadAll()
		refused(err, c[2])
	}
	pipeline := func(statements ...string) ([]*pgconn.Result, error) {
		var batch pgconn.Batch
		for _, sql := range statements {
			batch.ExecParams(sql, nil, nil, nil, nil)
		}
		return s.sql.ExecBatch(t.Context(), &batch).ReadAll()
	}
	s.query("SELECT 1; SELECT 2")
	if tag := must(pipeline(create, "SELECT 1"))[0].CommandTag.String(); tag != "CREATE SUBSCRIPTION" {
		t.Errorf("the tag is %s", tag)
	}
	_, err := pipeline("INSERT INTO t VALUES (1)", drop)
	refused(err, "25001")
	s.expect("SELECT count(*) FROM t", "0")
	s.expect("SELECT state, strpos(query, 'hunter2') FROM sys.queries WHERE query LIKE 'CREATE SUB%' ORDER BY id", "failed 0; done 0")
	s.says(s.call("POST", "/api/query", strings.NewReader(`{"sql": "ALTER SUBSCRIPTION s REFRESH PUBLICATION"}`), "Content-Type:application/json"), http.StatusOK, `"message":"ALTER SUBSCRIPTION"`)
}
