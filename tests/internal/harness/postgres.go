//go:build unix

package harness

import (
	"os"
	"os/exec"
	"testing"

	"github.com/troupe-db/troupe/internal/testpostgres"
)

// Run runs a program that must be there and must succeed.
func Run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// StartPostgres serves a user and a database named troupe, whose text sorts by bytes, as Troupe's does.
// The variable POSTGRES_BIN names the folder that has PostgreSQL 18's programs.
// It offers TLS, and asks every other user for a password.
func StartPostgres(t testing.TB) (addr string) {
	s := testpostgres.New(t, 18, "ssl=on")
	s.Run("initdb", "-D", "data", "-U", "troupe", "--auth=trust", "--encoding=UTF8", "--locale=C",
		"--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--no-sync")
	s.Put("data/pg_hba.conf", "host all troupe 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
	certFile, keyFile := Certificate(t)
	for name, source := range map[string]string{"data/server.crt": certFile, "data/server.key": keyFile} {
		content, err := os.ReadFile(source)
		Check(t, err)
		s.Put(name, string(content))
	}
	s.Start()
	s.Run("createdb", "-h", "127.0.0.1", "-p", s.Port, "-U", "troupe", "troupe")
	return "127.0.0.1:" + s.Port
}

// Source is a PostgreSQL server to subscribe to.
type Source = testpostgres.Source

// StartSource starts PostgreSQL 18 or 15, whose programs POSTGRES_BIN and POSTGRES_15_BIN name the folders of.
// It has wal_level=logical and fsync=off unless a setting, which is name=value, says otherwise.
func StartSource(t testing.TB, version int, settings ...string) *Source {
	t.Helper()
	return testpostgres.StartSource(t, version, settings...)
}
