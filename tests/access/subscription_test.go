package access

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/supervision/mirrortest"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

// subscribe stores a disabled subscription, and has a mirrorer agree to any statement without calling a source.
func (s *server) subscribe(name, connection string) {
	s.node.MirrorBy(mirrortest.New())
	harness.Amend(s.t, s.node, nil, catalog.CreateSubscription{Subscription: catalog.Subscription{
		Database: s.node.Catalog().Database("troupe").ID, Name: name, Connection: connection, Source: s.asSource(), Disabled: true,
	}})
}

// asSource returns the server's own address as a connection string.
func (s *server) asSource() string {
	host, port, err := net.SplitHostPort(s.addr)
	harness.Check(s.t, err)
	return "host=" + host + " port=" + port
}

func TestASourcesPasswordIsNeverShown(t *testing.T) {
	s := serve(t, pg.Admission{}, "CREATE USER ann; CREATE USER boss SUPERUSER; ALTER ROLE boss SET log_min_duration_statement = 0")
	boss, source := s.as("user=boss"), s.asSource()+" password=hunter2"
	s.subscribe("s", s.asSource())
	for i, sql := range []string{
		"CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION p", "ALTER SUBSCRIPTION s CONNECTION $$%s$$", "ALTER SUBSCRIPTION missing CONNECTION '%s'",
		"CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION p WITH (connect = false)", "CREATE SUBSCRIPTION s CONNECTION '%s", `CREATE SUBSCRIPTION s CONNECTION "%s" PUBLICATION p`,
		"CREATE SUBSCRIPTION s '%s' PUBLICATION p", "CREATE SUBSCRIPTION CONNECTION '%s'", "CREATE SUBSCIPTION s CONNECTION E'%s'", "ALTER SUBSCRIPTION s SET (connection = '%s')",
		"EXPLAIN CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION p", "CREATE SUBSCRIPTION s CONNECTION %s PUBLICATION p",
	} {
		sql = fmt.Sprintf(sql, source)
		if i < 2 {
			_, err := boss.Prepare(t.Context(), fmt.Sprint("p", i), sql, nil)
			harness.Check(t, err)
			harness.Check(t, boss.ExecPrepared(t.Context(), fmt.Sprint("p", i), nil, nil, nil).Read().Err)
		} else {
			_, err := boss.Exec(t.Context(), sql).ReadAll()
			if got, ok := errors.AsType[*pgconn.PgError](err); !ok || got.Position != 0 || strings.Contains(fmt.Sprintf("%#v", *got), "hunter2") {
				t.Errorf("%s: %#v", sql, err)
			}
		}
		harness.Expect(t, s.admin, fmt.Sprintf("SELECT query LIKE '%% <hidden>', query LIKE '%%hunter%%' FROM pg_stat_activity WHERE pid = %d", boss.PID()), "t f")
	}
	harness.Expect(t, boss, "SELECT statement FROM pg_prepared_statements ORDER BY name", "CREATE SUBSCRIPTION s CONNECTION <hidden>", "ALTER SUBSCRIPTION s CONNECTION <hidden>")
	harness.Expect(t, s.admin, "SELECT count(*) FROM sys.queries q WHERE q::text LIKE '%hunter' || '2%'", "0")
	log, err := os.ReadFile(s.logFile)
	harness.Check(t, err)
	if strings.Contains(string(log), "hunter2") || !strings.Contains(string(log), "CREATE SUBSCRIPTION s CONNECTION <hidden>") {
		t.Errorf("the log is:\n%s", log)
	}

	harness.Expect(t, boss, "SELECT subconninfo FROM pg_subscription s WHERE s::text NOT LIKE '%hunter%'", "elsewhere")
	harness.Expect(t, s.as("user=ann"), "SELECT subname, subconninfo FROM pg_subscription", "s <insufficient privilege>")
}
