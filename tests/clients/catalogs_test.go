//go:build clients && unix

package clients_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// outputOf runs a client of PostgreSQL's, which must succeed, and returns what it printed.
func outputOf(t *testing.T, program, addr string, args ...string) string {
	t.Helper()
	host, port, err := net.SplitHostPort(addr)
	harness.Check(t, err)
	cmd := exec.CommandContext(t.Context(), program, append([]string{"-h", host, "-p", port, "-U", "troupe"}, args...)...)
	cmd.Env = []string{"LC_ALL=C.UTF-8", "PGTZ=UTC", "PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func expectSameText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		got, want = fromFirstDifference(got, want)
		t.Errorf("got:\n%.1500s\nwant:\n%.1500s", got, want)
	}
}

var (
	// unalike matches what may differ between the servers: sizes, the provider of a database's locale, and the version.
	unalike  = regexp.MustCompile(`\d+ (bytes|kB)|(libc|builtin)\|C\|C(\|(C.UTF-8)?)?|Dumped from .*`)
	copyRows = regexp.MustCompile(`(?ms)^COPY [^\n]*\n.*?^\\\.$`)
)

// dumpOf returns a plain dump, and the same with each table's rows sorted.
func dumpOf(t *testing.T, addr string) (file, comparable string) {
	dump := outputOf(t, filepath.Join(required(t, "POSTGRES_BIN"), "pg_dump"), addr, "--restrict-key=fixed")
	file = filepath.Join(t.TempDir(), "dump.sql")
	harness.Check(t, os.WriteFile(file, []byte(dump), 0o600))
	return file, copyRows.ReplaceAllStringFunc(unalike.ReplaceAllString(dump, ""), func(rows string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(rows, "\n")), "\n")
	})
}

func TestCatalogs(t *testing.T) {
	t.Parallel()
	psql18 := filepath.Join(required(t, "POSTGRES_BIN"), "psql")
	run := func(t *testing.T, addr, script string) {
		outputOf(t, psql18, addr, "-X", "-v", "ON_ERROR_STOP=1", "-f", script)
	}
	postgres, troupe := harness.StartPostgres(t), harness.Start(t, t.TempDir()).PG
	for _, addr := range []string{postgres, troupe} {
		run(t, addr, "testdata/catalogs_roles.sql")
		run(t, addr, "testdata/catalogs.sql")
	}

	for name, program := range map[string]string{"psql": "psql", "psql 18": psql18} {
		t.Run(name, func(t *testing.T) {
			describe := func(addr string) string {
				return unalike.ReplaceAllString(outputOf(t, program, addr, "-XAa", "-v", "ON_ERROR_STOP=1", "-v", "both="+strconv.FormatBool(program == psql18), "-f", "testdata/catalogs.psql"), "")
			}
			expectSameText(t, describe(troupe), describe(postgres))
			if listed := outputOf(t, program, troupe, "-XAt", "-c", `\l`, "-c", `\dO`); !strings.HasPrefix(listed, "troupe|troupe|UTF8|") {
				t.Errorf("the databases are %s", listed)
			}
		})
	}

	// A dump has every definition and row, so a copy is equal if its own dump is.
	t.Run("pg_dump", func(t *testing.T) {
		_, want := dumpOf(t, postgres)
		dump, got := dumpOf(t, troupe)
		expectSameText(t, got, want)
		for _, fresh := range []string{harness.StartPostgres(t), harness.Start(t, t.TempDir()).PG} {
			run(t, fresh, "testdata/catalogs_roles.sql")
			run(t, fresh, dump)
			_, restored := dumpOf(t, fresh)
			expectSameText(t, restored, want)
		}
	})
}
