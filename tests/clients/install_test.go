//go:build clients && unix

package clients_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const installedVersion = "v0.0.1"

// output runs a command in dir, with these variables added.
func output(t *testing.T, dir string, variables []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), variables...), t.Output()
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, text)
	}
	return strings.TrimSpace(string(text))
}

// publish commits the working tree to a repository of its own, under a tag, and returns its URL.
func publish(t *testing.T) string {
	dir := t.TempDir()
	output(t, dir, nil, "git", "init", "-q", "--bare")
	for _, args := range [][]string{{"add", "-A"}, {"commit", "-qm", "All"}, {"tag", installedVersion}} {
		output(t, "../..", []string{"GIT_DIR=" + dir, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=" + os.DevNull},
			append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	return "file://" + dir
}

// The steps are those of docs/install.md. Under -trimpath, a build at another path finds its packages in the cache.
func TestInstallsRunTheDemo(t *testing.T) {
	t.Parallel()
	url := publish(t)

	t.Run("release", func(t *testing.T) {
		var sums []string
		var clone string
		for range 2 {
			clone = t.TempDir()
			output(t, clone, nil, "git", "-c", "advice.detachedHead=false", "clone", "-q", "--branch", installedVersion, url, ".")
			output(t, clone, nil, "go", "run", "./cmd/release", runtime.GOOS+"/"+runtime.GOARCH)
			sums = append(sums, output(t, clone, nil, "cat", "dist/SHA256SUMS"))
		}
		if sums[0] != sums[1] {
			t.Errorf("two builds of one commit differ: %q", sums)
		}
		commit, dist := output(t, clone, nil, "git", "rev-parse", "--short=12", "HEAD"), filepath.Join(clone, "dist")
		output(t, dist, nil, "sha256sum", "-c", "SHA256SUMS")
		home, name := t.TempDir(), strings.Join([]string{"troupe", installedVersion, runtime.GOOS, runtime.GOARCH}, "_")
		output(t, home, nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
		harness.Check(t, os.RemoveAll(clone))

		binary := filepath.Join(home, name, "troupe")
		if got := output(t, home, nil, binary, "--version"); !strings.HasPrefix(got, "troupe "+installedVersion+" (commit "+commit+", go1.") {
			t.Errorf("--version printed %s", got)
		}
		expectDemo(t, binary)
	})

	// This is "go install …@version" in its two halves, which as one command would compile every package again.
	t.Run("module", func(t *testing.T) {
		const module = "github.com/troupe-db/troupe"
		home, cache := t.TempDir(), t.TempDir()
		var fetched struct{ Dir string }
		harness.Check(t, json.Unmarshal([]byte(output(t, home, []string{
			"GOMODCACHE=" + cache, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + url + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		}, "go", "mod", "download", "-modcacherw", "-json", module+"@"+installedVersion)), &fetched))
		output(t, fetched.Dir, []string{"GOBIN=" + home, "GOPROXY=off"}, "go", "install", "./cmd/server")
		harness.Check(t, os.RemoveAll(cache))
		expectDemo(t, filepath.Join(home, "server"))
	})
}

func expectDemo(t *testing.T, binary string) {
	p := harness.LaunchBinary(t, binary, "--demo")
	console, pg := p.Await(`Console +(\S+)$`)[1], p.Await(`psql -h (\S+) -p (\d+) `)
	p.Await(`^ *delivered +\d+ +\d+\.\d\d$`)
	harness.Expect(t, harness.Connect(t, pg[1]+":"+pg[2]), "SELECT count(*) > 0 FROM demo_orders", "t")
	if page := output(t, "", nil, "curl", "-fsS", "--noproxy", "*", console); !strings.Contains(page, "<title>") {
		t.Errorf("the console is %.200s", page)
	}
	if code, log := p.Stop(syscall.SIGINT); code != 0 || log != "" {
		t.Errorf("the server exited with %d, after:\n%s", code, log)
	}
}
