//go:build clients && unix

// Package clients_test drives real clients against both Troupe and PostgreSQL,
// and demands the same output. It needs Debian's postgresql package and npm.
//
//	go test -tags clients ./tests/clients
package clients_test

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.RunWithServer(m) }

// run runs a program that must be there and must succeed.
func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// startPostgres serves a user and a database named troupe, whose text sorts by bytes, as Troupe's does.
func startPostgres(t *testing.T) (addr string) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		t.Fatal("Debian's postgresql package is not installed")
	}
	// t.TempDir's parent would shut another user out.
	dir, err := os.MkdirTemp("", "troupe-postgres-")
	harness.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	owner := unprivilegedOwner(t, dir)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(servers[len(servers)-1]), program), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"TZ=UTC"}, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	addr, port := listener.Addr().String(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	run(t, command("initdb", "-D", "data", "-U", "troupe", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
	harness.Check(t, listener.Close())
	run(t, command("pg_ctl", "start", "-D", "data", "-l", "log", "-o", "-F -h 127.0.0.1 -k '' -p "+port))
	t.Cleanup(func() { run(t, command("pg_ctl", "stop", "-D", "data", "-m", "fast")) })
	run(t, command("createdb", "-h", "127.0.0.1", "-p", port, "-U", "troupe", "troupe"))
	return addr
}

// unprivilegedOwner gives dir to the user nobody if the test is root, as whom PostgreSQL does not run.
func unprivilegedOwner(t *testing.T, dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	harness.Check(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	harness.Check(t, err)
	gid, err := strconv.Atoi(nobody.Gid)
	harness.Check(t, err)
	harness.Check(t, os.Chown(dir, uid, gid))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
