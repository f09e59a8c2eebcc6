//go:build unix

package server_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestVariablesPasswordFileAndJSONLog(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	harness.Check(t, os.WriteFile(file, []byte("hunter1\n"), 0o600))
	for name, value := range map[string]string{"PASSWORD_FILE": file, "LOG_FORMAT": "json", "SLOW_QUERY": "20ms", "PASWORD": "hunter2"} {
		t.Setenv("TROUPE_"+name, value)
	}
	dir := t.TempDir()
	p := harness.Start(t, dir)
	if _, err := pgconn.Connect(t.Context(), "postgres://troupe:wrong@"+p.PG+"/troupe"); harness.State(err) != "28P01" {
		t.Errorf("a wrong password got %v", err)
	}
	harness.Query(t, harness.Connect(t, p.PG, func(c *pgconn.Config) { c.Password = "hunter1" }), "SELECT pg_sleep(0.03)")

	code, refusal := harness.Launch(t, dir, "--log-level", "error").Wait()
	expectExit(t, 1, "is in use by another", code, refusal)
	_, log := p.Stop(syscall.SIGTERM)
	for line := range strings.Lines(log + refusal) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "hunter") {
			t.Errorf("the log has %s", line)
		}
	}
	if !strings.Contains(log, "TROUPE_PASWORD") || !strings.Contains(log, "pg_sleep") || strings.Contains(refusal, "TROUPE_PASWORD") {
		t.Errorf("the log has:\n%s\nand at the level error:\n%s", log, refusal)
	}
}

func TestSecondSignalEndsASlowStop(t *testing.T) {
	// A password that never comes holds up the start, and so the stop.
	pipe := filepath.Join(t.TempDir(), "password")
	harness.Check(t, syscall.Mkfifo(pipe, 0o600))
	p := harness.Launch(t, t.TempDir(), "--password-file", pipe)
	harness.Eventually(t, func() error {
		// This fails until the server reads, by when it handles signals.
		writer, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			t.Cleanup(func() { writer.Close() })
		}
		return err
	})
	harness.Check(t, syscall.Kill(p.PID(), syscall.SIGINT))
	harness.Eventually(t, func() error {
		time.Sleep(200 * time.Millisecond)
		if syscall.Kill(p.PID(), syscall.SIGINT) == nil {
			return errors.New("the server still runs")
		}
		return nil
	})
	code, stderr := p.Wait()
	expectExit(t, 128+int(syscall.SIGINT), "", code, stderr)
}
