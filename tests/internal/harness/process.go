package harness

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// binary is the server that RunWithServer built.
var binary string

// RunWithServer is the TestMain of a package that starts the real server.
func RunWithServer(m *testing.M) {
	dir, err := os.MkdirTemp("", "troupe-server-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "server")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "../../cmd/server").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("cannot build the server: %v\n%s", err, output))
	}
	m.Run()
}

// Process is the real server.
type Process struct {
	// PG and HTTP are the addresses in its ready line.
	PG, HTTP string

	t      testing.TB
	cmd    *exec.Cmd
	lines  chan string
	stderr transcript
	exited chan struct{}
}

// transcript may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// Start launches the server and waits until it is ready.
func Start(t testing.TB, dataDir string, flags ...string) *Process {
	t.Helper()
	p := Launch(t, dataDir, flags...)
	p.AwaitReady()
	return p
}

// AwaitReady reads the ready line.
func (p *Process) AwaitReady() {
	p.t.Helper()
	ready := p.Await(`^troupe ready: pg=(\S+) http=(\S+) `)
	p.PG, p.HTTP = ready[1], ready[2]
}

// Launch starts the server on free loopback ports, and kills it when the test ends.
func Launch(t testing.TB, dataDir string, flags ...string) *Process {
	t.Helper()
	return launch(t, exec.Command(binary, append([]string{"--data", dataDir}, flags...)...))
}

// LaunchBinary is Launch for another build of the server, in an empty folder of its own.
func LaunchBinary(t testing.TB, path string, flags ...string) *Process {
	t.Helper()
	cmd := exec.Command(path, flags...)
	cmd.Dir = t.TempDir()
	return launch(t, cmd)
}

func launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	// This package imports the engine, but not these parts of the server. Listing them tells go test's cache.
	for _, dir := range []string{"../..", "../../cmd/server", "../../wire/web", "../../wire/kafka", "../../wire/logical", "../../supervision/mirror", "../../wire/mesh"} {
		_, err := os.ReadDir(dir)
		Check(t, err)
	}
	p := &Process{t: t, cmd: cmd, lines: make(chan string, 1024), exited: make(chan struct{})}
	p.cmd.Args = slices.Insert(p.cmd.Args, 1, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")
	p.cmd.Stderr = &p.stderr
	p.cmd.Env = slices.Concat(os.Environ(), []string{"GOGC=100"}, cmd.Env) // Tests of its memory need the default.
	stdout, err := p.cmd.StdoutPipe()
	Check(t, err)
	Check(t, p.cmd.Start())
	go func() {
		for scanner := bufio.NewScanner(stdout); scanner.Scan(); {
			p.lines <- scanner.Text()
		}
		close(p.lines)
		p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if _, stderr := p.Stop(os.Kill); t.Failed() && stderr != "" {
			t.Logf("the standard error of %s:\n%s", cmd.Args[1:], stderr)
		}
	})
	return p
}

// Await reads standard output up to a line that matches, and returns its submatches.
func (p *Process) Await(pattern string) []string {
	p.t.Helper()
	wanted, timeout := regexp.MustCompile(pattern), time.After(patience)
	for {
		select {
		case line, ok := <-p.lines:
			if !ok {
				p.t.Fatalf("the server ended before it printed %s", pattern)
			}
			if match := wanted.FindStringSubmatch(line); match != nil {
				return match
			}
		case <-timeout:
			p.t.Fatalf("the server did not print %s", pattern)
		}
	}
}

// AwaitLog waits until standard error has a text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		if !strings.Contains(p.stderr.String(), text) {
			return fmt.Errorf("the server did not log %q", text)
		}
		return nil
	})
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// PeakBytes returns the most memory that a process on Linux has had resident.
func (p *Process) PeakBytes() int {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Check(p.t, err)
	peakKiB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	Check(p.t, err)
	return peakKiB << 10
}

// Stop sends a signal and waits.
func (p *Process) Stop(signal os.Signal) (exitCode int, stderr string) {
	p.t.Helper()
	p.cmd.Process.Signal(signal) // It may have ended already.
	return p.Wait()
}

// Wait returns the exit code, which is -1 after death by a signal, and all of standard error.
func (p *Process) Wait() (exitCode int, stderr string) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("the server did not exit")
	}
	return p.cmd.ProcessState.ExitCode(), p.stderr.String()
}
