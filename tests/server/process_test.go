package server_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestReadyLineAndHealth(t *testing.T) {
	p := harness.Launch(t, filepath.Join(t.TempDir(), "not", "yet"), "--memory", "512MiB", "--threads", "3")
	ready := p.Await(`^troupe ready: pg=(127\.0\.0\.1:\d+) http=(127\.0\.0\.1:\d+) threads=3 memory=536870912 kernels=(avx2|go)$`)
	harness.Expect(t, harness.Connect(t, ready[1]), "SELECT 1", "1")
	response, err := http.Get("http://" + ready[2] + "/healthz")
	harness.Check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("/healthz: %s", response.Status)
	}
}

func expectExit(t *testing.T, wantCode int, wantReason string, code int, stderr string) {
	t.Helper()
	if code != wantCode || !strings.Contains(stderr, wantReason) {
		t.Fatalf("exit code %d, want %d and %q in:\n%s", code, wantCode, wantReason, stderr)
	}
}

func stopCleanly(t *testing.T, p *harness.Process, signal os.Signal) {
	t.Helper()
	code, stderr := p.Stop(signal)
	expectExit(t, 0, "", code, stderr)
}

func TestSignalsShutDownInOrder(t *testing.T) {
	dir := t.TempDir()
	for i, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := harness.Start(t, dir)
		conn := harness.Connect(t, p.PG)
		harness.Query(t, conn, "CREATE TABLE IF NOT EXISTS t (k INT); INSERT INTO t VALUES (1)")
		harness.Expect(t, conn, "SELECT count(*) FROM t", fmt.Sprint(i+1))
		stopCleanly(t, p, signal)
		if _, err := conn.ReceiveMessage(t.Context()); harness.State(err) != "57P01" {
			t.Errorf("after %v an idle client got %v", signal, err)
		}
	}
}

func TestSignalDuringStartUp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	p := harness.Launch(t, dir, "--demo")
	// Creating the folder is the first sign of life.
	harness.Eventually(t, func() error {
		_, err := os.Stat(dir)
		return err
	})
	stopCleanly(t, p, syscall.SIGTERM)
	harness.Expect(t, harness.Connect(t, harness.Start(t, dir).PG), "SELECT 1", "1")
}

func TestRefusalsToStart(t *testing.T) {
	dir := t.TempDir()
	first := harness.Start(t, dir)
	file := filepath.Join(t.TempDir(), "file")
	harness.Check(t, os.WriteFile(file, nil, 0o600))
	for _, c := range []struct {
		flags  []string
		code   int
		reason string
	}{
		{[]string{"--data", dir}, 1, "is in use by another"},
		{[]string{"--data", file}, 1, file},
		{[]string{"--pg", first.PG}, 1, "address already in use"},
		{[]string{"--http", first.HTTP}, 1, "address already in use"},
		{[]string{"--memory", "lots"}, 2, "want a size"},
		{[]string{"stray"}, 2, `unexpected argument "stray"`},
	} {
		code, stderr := harness.Launch(t, t.TempDir(), c.flags...).Wait()
		expectExit(t, c.code, c.reason, code, stderr)
	}
	harness.Query(t, harness.Connect(t, first.PG), "CREATE TABLE t (k INT); INSERT INTO t VALUES (1)")
}

func TestDemo(t *testing.T) {
	dir := t.TempDir()
	for range 2 { // The second run finds its table there.
		p := harness.Start(t, dir, "--demo")
		_, port, err := net.SplitHostPort(p.PG)
		harness.Check(t, err)
		p.Await(`Console +http://` + p.HTTP + `/$`)
		p.Await(`psql -h 127\.0\.0\.1 -p ` + port + ` -U troupe troupe$`)
		p.Await(`^ *delivered +\d+ +\d+\.\d\d$`)
		harness.Expect(t, harness.Connect(t, p.PG),
			"SELECT count(*) > 0, count(*) = count(DISTINCT order_id) FROM demo_orders", "t t")
		stopCleanly(t, p, syscall.SIGINT)
	}
}
