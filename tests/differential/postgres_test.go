//go:build clients && unix

package differential_test

import (
	"math/big"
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
	troupe, postgres := startTroupe(t, func(*supervision.Limits) {}), harness.StartPostgres(t)
	if version := harness.Connect(t, postgres).ParameterStatus("server_version"); !strings.HasPrefix(version, "18.") {
		t.Fatalf("PostgreSQL is of version %s, not 18", version)
	}
	connect := func(t *testing.T) pair {
		p := pair{harness.Connect(t, troupe), harness.Connect(t, postgres)}
		harness.Query(t, p.modelled, "SET statement_timeout = '1min'")
		// PostgreSQL would spend most of the test's time on ordering long joins.
		harness.Query(t, p.plain, "SET statement_timeout = '5s'; SET join_collapse_limit = 4; SET geqo_threshold = 8; SET geqo_pool_size = 4; SET geqo_generations = 4")
		return p
	}
	eachQuery(t, connect, func(t *testing.T, p pair, q generate.Query) (outcome, failure string) {
		want := ask(t, p.plain, q)
		if state := harness.State(want.err); state == "57014" || state == "0A000" && !q.Mistyped {
			return "PostgreSQL has no answer", ""
		}
		got := ask(t, p.modelled, q)
		if failure = difference(got, want); failure == "" {
			return got.outcome(), ""
		}
		if listed := listedDifference(t, p.plain, q, got, want); listed != "" {
			return "a listed difference: " + listed, ""
		}
		return "", failure
	})
}

// listedDifference names the entry of docs/differences.md that accounts for a difference, if one does.
func listedDifference(t *testing.T, postgres *pgconn.PgConn, q generate.Query, got, want answer) string {
	gotState, wantState := harness.State(got.err), harness.State(want.err)
	if q.Risky && strings.HasPrefix(wantState, "22") && (got.err == nil || strings.HasPrefix(gotState, "22")) {
		if _, err := postgres.Exec(t.Context(), "EXPLAIN "+q.SQL).ReadAll(); harness.State(err) == wantState {
			return "a constant fails only if a row reaches it"
		}
	}
	if gotState == "22003" && slices.ContainsFunc(want.rows, longWholePart.MatchString) {
		return "a longer whole part than 38 digits is 22003"
	}
	if got.err == nil && want.err == nil && got.String() == want.String() && slices.EqualFunc(got.rows, want.rows, func(got, want string) bool {
		return slices.EqualFunc(strings.Split(got, " "), strings.Split(want, " "), isRounded)
	}) {
		return "a longer fraction than 38 digits allow is rounded"
	}
	return ""
}

var (
	longWholePart = regexp.MustCompile(`(^|[ -])\d{39}`)
	longNumber    = regexp.MustCompile(`^-?(\d\.?){39,}$`)
	cappedNumber  = regexp.MustCompile(`^-?(\d\.?){38,39}$`)
)

// isRounded reports whether got is want, or all that 38 digits can hold of it.
func isRounded(got, want string) bool {
	if !longNumber.MatchString(want) || !cappedNumber.MatchString(got) {
		return got == want
	}
	_, fraction, _ := strings.Cut(got, ".")
	exact, ok := new(big.Rat).SetString(want)
	return ok && exact.FloatString(len(fraction)) == got
}
