//go:build clients && unix

package differential_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/differential/generate"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestAnswersAreThoseOfPostgres(t *testing.T) {
	troupe, postgres := harness.Connect(t, startTroupe(t, func(*supervision.Limits) {})), harness.Connect(t, harness.StartPostgres(t))
	if version := postgres.ParameterStatus("server_version"); !strings.HasPrefix(version, "18.") {
		t.Fatalf("PostgreSQL is of version %s, not 18", version)
	}
	harness.Query(t, postgres, "SET statement_timeout = '5s'")
	harness.Query(t, troupe, "SET statement_timeout = '1min'")
	eachQuery(t, []*pgconn.PgConn{troupe, postgres}, func(q generate.Query) (outcome, failure string) {
		want := ask(t, postgres, q)
		if state := harness.State(want.err); state == "57014" || state == "0A000" && !q.Mistyped {
			return "PostgreSQL has no answer", ""
		}
		got := ask(t, troupe, q)
		if failure = difference(got, want); failure == "" {
			return got.outcome(), ""
		}
		if listed := listedDifference(t, postgres, q, got, want); listed != "" {
			return "a listed difference: " + listed, ""
		}
		return "", failure
	})
}

var longNumber = regexp.MustCompile(`(\d\.?){39}`)

// listedDifference names the entry of docs/sql.md that accounts for a difference, if one does.
func listedDifference(t *testing.T, postgres *pgconn.PgConn, q generate.Query, got, want answer) string {
	if strings.HasPrefix(harness.State(got.err), "XX") {
		return ""
	}
	if strings.HasPrefix(harness.State(want.err), "22") && !q.Mistyped && (got.err == nil || strings.HasPrefix(harness.State(got.err), "22")) {
		if _, err := postgres.Exec(t.Context(), "EXPLAIN "+q.SQL).ReadAll(); err != nil {
			return "a constant fails only if a row reaches it"
		}
	}
	if (got.err == nil || harness.State(got.err) == "22003") && slices.ContainsFunc(want.rows, longNumber.MatchString) {
		return "numeric has 38 digits"
	}
	return ""
}
