//go:build clients && unix

package clients_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// The drivers log in as an ordinary user, who owns the database.
const user, password = "app", "secret"

// account is all that a driver is told.
type account struct{ addr, database string }

func (a account) url() string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", user, password, a.addr, a.database)
}

// Each driver's checks are the same for both servers, so PostgreSQL vouches for what they expect.
func TestDrivers(t *testing.T) {
	t.Parallel()
	servers := map[string]func(testing.TB) (addr string){
		"PostgreSQL": harness.StartPostgres,
		"Troupe": func(t testing.TB) string {
			certFile, keyFile := harness.Certificate(t)
			return harness.Start(t, t.TempDir(), "--tls-cert", certFile, "--tls-key", keyFile).PG
		},
	}
	drivers := map[string]func(*testing.T, account){
		"pgx":        testPgx,
		"pq":         testPq,
		"psycopg":    python("test_psycopg"),
		"psycopg2":   python("test_psycopg2"),
		"asyncpg":    python("test_asyncpg"),
		"sqlalchemy": python("test_sqlalchemy"),
		"psql": func(t *testing.T, a account) {
			a.runScript(t, "testdata", `TLSv1`, "psql", "-X", "-f", "copy.psql")
		},
		"node": func(t *testing.T, a account) {
			a.runScript(t, "testdata/node", `# pass [1-9]`, "node", "--test-reporter=tap", "pg.test.js")
		},
		"pgjdbc": func(t *testing.T, a account) {
			a.runScript(t, "testdata", `ok test`, "java", "-XX:TieredStopAtLevel=1", "-cp", required(t, "PGJDBC_JAR"), "Jdbc.java")
		},
	}
	for server, start := range servers {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			addr := start(t)
			admin := harness.Connect(t, addr)
			harness.Query(t, admin, fmt.Sprintf("CREATE USER %s PASSWORD '%s'", user, password))
			for driver, test := range drivers {
				harness.Query(t, admin, fmt.Sprintf("CREATE DATABASE %s OWNER %s", driver, user))
				t.Run(driver, func(t *testing.T) {
					t.Parallel()
					test(t, account{addr, driver})
				})
			}
		})
	}
}

func python(module string) func(*testing.T, account) {
	return func(t *testing.T, a account) {
		a.runScript(t, "testdata/python", `Ran [1-9]`, required(t, "CLIENTS_PYTHON"), "-B", "-m", "unittest", module)
	}
}

func required(t *testing.T, variable string) string {
	value := os.Getenv(variable)
	if value == "" {
		t.Fatalf("set %s as .ci/run does", variable)
	}
	return value
}

// runScript runs tests in another language, whose output must match ran. Their machine is not in the server's time zone.
func (a account) runScript(t *testing.T, dir, ran, program string, args ...string) {
	host, port, err := net.SplitHostPort(a.addr)
	harness.Check(t, err)
	// This tells go test's cache of the scripts.
	_, err = os.ReadDir(dir)
	harness.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C.UTF-8", "TZ=America/New_York",
		"PGHOST=" + host, "PGPORT=" + port, "PGUSER=" + user, "PGPASSWORD=" + password, "PGDATABASE=" + a.database,
	}
	if output, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(ran).Match(output) {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// expect compares values by how they print.
func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Fatalf("got %v; want %s", got, want)
	}
}

func expectState(t *testing.T, err error, want string) {
	t.Helper()
	var e interface{ SQLState() string }
	if !errors.As(err, &e) || e.SQLState() != want {
		t.Fatalf("got %v; want SQLSTATE %s", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// cancelSleep calls sleep with a statement, and ends its context once it runs. Then the server must stop running it.
func (a account) cancelSleep(t *testing.T, sleep func(context.Context, string) error) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, watcher := make(chan error, 1), a.connect(t)
	go func() { result <- sleep(ctx, "SELECT pg_sleep(3600)") }()
	awaitSleepers := func(want int) {
		harness.Eventually(t, func() error {
			const count = "SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND state = 'active' AND query LIKE 'SELECT pg_sleep%'"
			if got := column[int](t, watcher, count, a.database)[0]; got != want {
				return fmt.Errorf("%d statements sleep; want %d", got, want)
			}
			return nil
		})
	}
	awaitSleepers(1)
	cancel()
	awaitSleepers(0)
	return <-result
}
