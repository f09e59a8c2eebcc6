//go:build unix

// Package testpostgres runs real PostgreSQL servers for tests. It links nothing of the engine.
package testpostgres

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
)

// binVariables name the folders that have the programs of each major version.
var binVariables = map[int]string{15: "POSTGRES_15_BIN", 18: "POSTGRES_BIN"}

// Server listens on loopback alone. It is stopped and removed when its test ends.
type Server struct {
	Port      string
	t         testing.TB
	bin, dir  string
	owner     *syscall.Credential
	settings  []string
	isRunning bool
}

// New makes a server's folder, with no data in it yet. Each setting is name=value.
func New(t testing.TB, version int, settings ...string) *Server {
	t.Helper()
	s := &Server{t: t, bin: os.Getenv(binVariables[version]), settings: settings}
	if s.bin == "" {
		t.Fatalf("set %s to the folder of PostgreSQL %d's programs", binVariables[version], version)
	}
	// t.TempDir's parent would shut another user out.
	dir, err := os.MkdirTemp("", "troupe-postgres-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	t.Cleanup(func() {
		s.Crash()
		if log, err := os.ReadFile(filepath.Join(dir, "log")); err == nil && t.Failed() {
			t.Logf("PostgreSQL %d's log ends:\n%s", version, log[max(0, len(log)-2000):])
		}
	})
	s.dir, s.owner = dir, unprivilegedOwner(t, dir)
	return s
}

// Program returns the path of one of the version's programs, such as pgbench.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

// Run runs a program in the server's folder, as its owner. The data belongs in the folder data there.
func (s *Server) Run(program string, args ...string) {
	s.t.Helper()
	cmd := exec.Command(s.Program(program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"TZ=UTC"}, &syscall.SysProcAttr{Credential: s.owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// Put writes a file in the server's folder.
func (s *Server) Put(name, content string) {
	path := filepath.Join(s.dir, name)
	check(s.t, os.WriteFile(path, []byte(content), 0o600))
	if s.owner != nil {
		check(s.t, os.Chown(path, int(s.owner.Uid), int(s.owner.Gid)))
	}
}

// Start returns once the server answers, on the port that it had before. It does nothing to one that runs.
func (s *Server) Start() {
	s.t.Helper()
	if s.isRunning {
		return
	}
	if s.Port == "" {
		s.Port = freePort(s.t)
	}
	options := "-h 127.0.0.1 -k '' -p " + s.Port + " -c fsync=off -c jit=off"
	for _, setting := range s.settings {
		options += " -c '" + setting + "'"
	}
	s.Run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)
	s.isRunning = true
}

// Stop shuts the server down cleanly, without waiting for its clients.
func (s *Server) Stop() { s.stop("fast") }

// StopWhenIdle shuts the server down cleanly once its clients have left.
func (s *Server) StopWhenIdle() { s.stop("smart") }

// Crash stops the server with no checkpoint, so that the next Start must recover.
func (s *Server) Crash() { s.stop("immediate") }

// Restart is Stop and Start, with any further settings from then on.
func (s *Server) Restart(settings ...string) {
	s.Stop()
	s.settings = slices.Concat(s.settings, settings)
	s.Start()
}

func (s *Server) stop(mode string) {
	if s.isRunning {
		s.Run("pg_ctl", "stop", "-D", "data", "-m", mode)
		s.isRunning = false
	}
}

// unprivilegedOwner gives dir to the user nobody if the test is root, as whom PostgreSQL does not run.
func unprivilegedOwner(t testing.TB, dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	check(t, err)
	uid, err := strconv.Atoi(nobody.Uid)
	check(t, err)
	gid, err := strconv.Atoi(nobody.Gid)
	check(t, err)
	check(t, os.Chown(dir, uid, gid))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
