//go:build clients && unix

// Package clients_test drives real clients against both Troupe and PostgreSQL,
// and demands the same of both. It needs what .ci/run installs, and the variables that it exports.
//
//	go test -tags clients ./tests/clients
package clients_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.RunWithServer(m) }

const vegaVersion = "3.3.1"

// vegaData returns the folder of the npm package vega-datasets' files, which it fetches once.
func vegaData(t *testing.T) string {
	cache, err := os.UserCacheDir()
	harness.Check(t, err)
	cache = filepath.Join(cache, "troupe")
	dir := filepath.Join(cache, "vega-datasets-"+vegaVersion)
	if _, err := os.Stat(dir); err != nil {
		harness.Check(t, os.MkdirAll(cache, 0o755))
		download, err := os.MkdirTemp(cache, "download-")
		harness.Check(t, err)
		defer os.RemoveAll(download)
		harness.Run(t, exec.Command("npm", "pack", "--pack-destination", download, "vega-datasets@"+vegaVersion))
		harness.Run(t, exec.Command("tar", "-C", download, "-xzf", filepath.Join(download, filepath.Base(dir)+".tgz")))
		harness.Check(t, os.Rename(filepath.Join(download, "package"), dir))
	}
	return filepath.Join(dir, "data")
}

// advice matches the lines that explain an error, of which Troupe has more than PostgreSQL.
var advice = regexp.MustCompile(`(?m)^(HINT|DETAIL):  .*\n`)

// psql runs one command in dir, and returns all that a user would see, except advice.
func psql(t *testing.T, addr, dir, command string) (output string, err error) {
	host, port, err := net.SplitHostPort(addr)
	harness.Check(t, err)
	cmd := exec.CommandContext(t.Context(), "psql", "-X", "-h", host, "-p", port, "-U", "troupe", "-P", "null=NULL", "-c", command)
	cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C.UTF-8", "PATH=" + os.Getenv("PATH")}
	seen, err := cmd.CombinedOutput()
	return advice.ReplaceAllString(string(seen), ""), err
}

// testdata/vega.sql has one command on each line. One that starts with ! must fail.
func TestPsqlAgreesWithPostgreSQL(t *testing.T) {
	script, err := os.ReadFile("testdata/vega.sql")
	harness.Check(t, err)
	dir, postgres, troupe := vegaData(t), harness.StartPostgres(t), harness.Start(t, t.TempDir()).PG
	for line := range strings.Lines(string(script)) {
		command, fails := strings.CutPrefix(strings.TrimSpace(line), "!")
		if command == "" || strings.HasPrefix(command, "--") {
			continue
		}
		want, err := psql(t, postgres, dir, command)
		if (err != nil) != fails || strings.Contains(want, "(0 rows)") {
			t.Fatalf("%s\nPostgreSQL gave %v:\n%s", command, err, want)
		}
		if got, _ := psql(t, troupe, dir, command); got != want {
			got, want = fromFirstDifference(got, want)
			t.Errorf("%s\nTroupe:\n%.1000s\nPostgreSQL:\n%.1000s", command, got, want)
		}
	}
}

func fromFirstDifference(a, b string) (string, string) {
	for line := range strings.Lines(a) {
		if !strings.HasPrefix(b, line) {
			break
		}
		a, b = a[len(line):], b[len(line):]
	}
	return a, b
}
