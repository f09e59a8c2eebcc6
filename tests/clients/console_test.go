//go:build clients && unix

package clients_test

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

var screenshots = flag.String("screenshots", "", "an absolute path of a folder for pictures of the console")

// browse runs node in the folder of the browser's tests, and its output must match ran.
func browse(t *testing.T, ran string, env []string, args ...string) {
	const dir = "testdata/browser"
	// This tells go test's cache of the scripts and the page.
	_, err := os.ReadDir(dir)
	harness.Check(t, err)
	harness.Check(t, filepath.WalkDir("../../wire/web/console", func(_ string, _ fs.DirEntry, err error) error { return err }))
	// Each of the scripts' waits has a limit. One on their sum would fail a machine for being slow.
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "TMPDIR="+os.TempDir())
	output, err := cmd.CombinedOutput()
	if err != nil || !regexp.MustCompile(ran).Match(output) {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	t.Logf("%s", output)
}

func TestConsoleTypes(t *testing.T) {
	t.Parallel()
	browse(t, `console/page/main\.js`, nil, "node_modules/typescript/bin/tsc", "--listFiles")
}

func TestConsole(t *testing.T) {
	t.Parallel()
	chromium, err := exec.LookPath("chromium")
	harness.Check(t, err)
	server := harness.Start(t, t.TempDir(), "--memory", "1GiB")
	env := []string{"CONSOLE_URL=http://" + server.HTTP, "CHROMIUM=" + chromium, "SCRATCH=" + t.TempDir(), "SCREENSHOTS=" + *screenshots}
	browse(t, `pass [1-9]`, env, "--test-reporter=spec", "console.test.js")
}
