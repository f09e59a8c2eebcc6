package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// troupe is the shipped binary, reached over TCP.
type troupe struct {
	binary, dir string
	threads     int
	// flags and env are further ones for each start.
	flags, env []string
	// core, unless nil, is the only one that it may run on.
	core *int

	process *exec.Cmd
	// output is what it prints after its ready line.
	output *bufio.Reader
	wire
	// web is the address of HTTP.
	web, description string
}

func newTroupe(ctx context.Context, c config, dir string) (engine, error) {
	t := &troupe{binary: filepath.Join(c.scratchDir, "server"), dir: dir, threads: c.threads}
	progress("building the server")
	build := exec.CommandContext(ctx, "go", "build", "-o", t.binary, "./cmd/server")
	build.Dir, build.Env, build.Stderr = "..", append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building ../cmd/server: %w", err)
	}
	return t, nil
}

func (t *troupe) about() string { return t.description }

func (t *troupe) pid() int { return t.process.Process.Pid }

func (t *troupe) start(ctx context.Context) error { return t.startWith(ctx) }

func (t *troupe) startWith(ctx context.Context, flags ...string) error {
	process := exec.CommandContext(ctx, t.binary, "--data", t.dir, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0", "--threads", strconv.Itoa(t.threads))
	process.Args, process.Env, process.Stderr = slices.Concat(process.Args, t.flags, flags), append(os.Environ(), t.env...), os.Stderr
	out, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := startOn(process, t.core); err != nil {
		return err
	}
	t.process, t.output = process, bufio.NewReader(out)
	line, _ := t.output.ReadString('\n')
	var pg, kernels string
	var threads, memoryBytes int64
	if _, err := fmt.Sscanf(line, "troupe ready: pg=%s http=%s threads=%d memory=%d kernels=%s", &pg, &t.web, &threads, &memoryBytes, &kernels); err != nil {
		return fmt.Errorf("the server printed %q in place of its ready line", line)
	}
	t.description = fmt.Sprintf("%d threads, %s kernels, memory limit %d MB", threads, kernels, memoryBytes/1e6)
	return t.open(ctx, pg, "troupe")
}

func (t *troupe) stop() (int64, error) {
	process := t.process
	t.process = nil
	t.close()
	if process == nil {
		return 0, nil
	}
	return finish(process, func() error { return process.Process.Signal(syscall.SIGTERM) })
}

func (t *troupe) createKeyed(ctx context.Context, table, columns, key string) error {
	_, _, err := t.query(ctx, fmt.Sprintf("CREATE TABLE %s (%s) UNIQUE KEY(%s)", table, columns, key))
	return err
}

func (t *troupe) upsert(ctx context.Context, table, path string) (int64, time.Duration, error) {
	return t.load(ctx, table, path)
}

// saveProfile records where the processor's time goes in the next seconds.
func (t *troupe) saveProfile(ctx context.Context, seconds int, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://troupe:@%s/debug/pprof/profile?seconds=%d", t.web, seconds), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("asked for a profile, and got %s", content)
	}
	return os.WriteFile(path, content, 0o644)
}

// quietPeriod is twice what the compactor waits before it cleans up a tablet that is no longer written.
const quietPeriod = 10 * time.Second

// settle waits until no compaction has been running, and none has ended, for quietPeriod.
func (t *troupe) settle(ctx context.Context) error {
	var last string
	for quietSince := time.Now(); time.Since(quietSince) < quietPeriod; time.Sleep(250 * time.Millisecond) {
		r, _, err := t.query(ctx, "SELECT count(CASE WHEN state = 'running' THEN 1 END), max(started) FROM sys.compactions")
		if err != nil {
			return err
		}
		if running, newest := r[0][0].Text, r[0][1].Text; running != "0" || newest != last {
			quietSince, last = time.Now(), newest
		}
	}
	return nil
}
