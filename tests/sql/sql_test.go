package sql

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestScripts(t *testing.T) {
	forEachScript(t, func(t *testing.T, s script) {
		for _, c := range configurations {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				s.run(t, newRunner(t, c), c.name)
			})
		}
	})
}

type script struct {
	// number is its place among all.
	number  int
	path    string
	records []record
}

// forEachScript runs a parallel test for each of the named scripts, or for all.
func forEachScript(t *testing.T, test func(*testing.T, script), names ...string) {
	paths, err := filepath.Glob("testdata/*.slt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for i, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".slt")
		if names != nil && !slices.Contains(names, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			harness.Check(t, err)
			records, err := parseScript(string(text))
			harness.Check(t, err)
			test(t, script{i, path, records})
		})
	}
}

func (s script) run(t *testing.T, r *runner, configuration string) {
	path := s.path
	for _, rec := range s.records {
		if slices.Contains(rec.skip, configuration) {
			continue
		}
		if rec.kind == "halt" {
			return
		}
		if err := r.run(rec); err != nil {
			t.Errorf("%s:%d: %s\n%s\n%v", path, rec.line, rec.directive, rec.sql, err)
		}
		if r.outcome == nil && r.conn.IsClosed() {
			t.Fatalf("%s:%d: the connection ended", path, rec.line)
		}
	}
	for name, c := range r.clients {
		if c.outcome != nil {
			t.Errorf("%s: the statement that connection %s left waiting was never checked", path, name)
		}
	}
}

func TestRunnerRejectsWrongAnswers(t *testing.T) {
	r := newRunner(t, configurations[0])
	harness.Query(t, r.conn, "CREATE TABLE t (k INT); INSERT INTO t VALUES (1), (2)")
	for _, script := range []string{
		"statement ok\nSELECT nothing",
		"waits\nstatement ok\nSELECT 1",
		"statement tag SELECT 2\nSELECT 1",
		"statement notice\nDROP TABLE IF EXISTS absent\n----",
		"statement error 42703\nSELECT 1",
		"statement error 42P01\nSELECT nothing",
		"statement error 42703 other words\nSELECT nothing",
		"query I\nSELECT k FROM t ORDER BY k\n----\n2\n1",
		"query I rowsort\nSELECT k FROM t\n----\n1\n3",
		"query I\nSELECT 1, 2\n----\n1 2",
		"query T\nSELECT ''\n----\nNULL",
		"copy in\nCOPY t FROM STDIN\n----\nx",
		"copy in error 22P02\nCOPY t FROM STDIN\n----",
		"copy out\nCOPY t TO STDOUT\n----\n1",
	} {
		records, err := parseScript(script)
		harness.Check(t, err)
		if r.run(records[0]) == nil {
			t.Errorf("passed:\n%s", script)
		}
	}
}

func TestMalformedScriptsAreRefused(t *testing.T) {
	for _, script := range []string{
		"statement okay\nSELECT 1", "statement ok", "statement ok\nSELECT 1\n----\n2", "query I\nSELECT 1",
		"restart\nSELECT 1", "onlyif nowhere\nrestart", "copy in quoted\nCOPY t FROM STDIN\n----\nbare",
	} {
		if _, err := parseScript(script); err == nil {
			t.Errorf("parsed:\n%s", script)
		}
	}
}
