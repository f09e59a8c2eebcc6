//go:build clients && unix

package clients_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// The steps are those of docs/embedding.md.
func TestTheExampleRunsFromAnotherModule(t *testing.T) {
	t.Parallel()
	const module = "github.com/troupe-db/troupe"
	checkout, err := filepath.Abs("../..")
	harness.Check(t, err)
	dir := t.TempDir()
	harness.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join(checkout, "examples/embed"))))
	for _, args := range [][]string{
		{"mod", "init", "example.com/meters"},
		{"mod", "edit", "-require", module + "@v0.0.0", "-replace", module + "=" + checkout},
		{"mod", "tidy"},
		{"build", "-o", "meters"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		harness.Run(t, cmd)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "meters"))
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	const want = "attic: 100 readings, at most 56 W\ncellar: 100 readings, at most 66 W\nkitchen: 100 readings, at most 76 W\n"
	if err != nil || string(output) != want {
		t.Errorf("got %v after:\n%s", err, output)
	}
}
