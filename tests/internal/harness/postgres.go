//go:build unix

package harness

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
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
	bin := os.Getenv("POSTGRES_BIN")
	if bin == "" {
		t.Fatal("set POSTGRES_BIN to the folder of PostgreSQL 18's programs")
	}
	// t.TempDir's parent would shut another user out.
	dir, err := os.MkdirTemp("", "troupe-postgres-")
	Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	owner := unprivilegedOwner(t, dir)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, program), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"TZ=UTC"}, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	addr, port := listener.Addr().String(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	Run(t, command("initdb", "-D", "data", "-U", "troupe", "--auth=trust", "--encoding=UTF8", "--locale=C",
		"--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--no-sync"))
	put := func(name string, content []byte) {
		path := filepath.Join(dir, "data", name)
		Check(t, os.WriteFile(path, content, 0o600))
		if owner != nil {
			Check(t, os.Chown(path, int(owner.Uid), int(owner.Gid)))
		}
	}
	put("pg_hba.conf", []byte("host all troupe 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"))
	certFile, keyFile := Certificate(t)
	for name, source := range map[string]string{"server.crt": certFile, "server.key": keyFile} {
		content, err := os.ReadFile(source)
		Check(t, err)
		put(name, content)
	}
	Check(t, listener.Close())
	Run(t, command("pg_ctl", "start", "-D", "data", "-l", "log", "-o", "-F -l -c jit=off -h 127.0.0.1 -k '' -p "+port))
	t.Cleanup(func() { Run(t, command("pg_ctl", "stop", "-D", "data", "-m", "fast")) })
	Run(t, command("createdb", "-h", "127.0.0.1", "-p", port, "-U", "troupe", "troupe"))
	return addr
}

// unprivilegedOwner gives dir to the user nobody if the test is root, as whom PostgreSQL does not run.
func unprivilegedOwner(t testing.TB, dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	Check(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	Check(t, err)
	gid, err := strconv.Atoi(nobody.Gid)
	Check(t, err)
	Check(t, os.Chown(dir, uid, gid))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
