//go:build planted

package simtests

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var failedSeed = regexp.MustCompile(`seed \d+: .{0,100}`)

// A bug must show as a wrong result, and not by some side effect, unless this says otherwise.
var symptoms = map[string]string{
	"file_removed_under_a_reader": "error", "files_of_an_open_transaction_removed": "error", "lapsed_lease_accepted": "lease",
	"temporary_table_outlives_a_crash": "leak", "deadlock_across_tablets_overlooked": "hang", "precommitted_files_removed": "error",
	"files_of_a_backup_removed": "error", "backup_acknowledged_before_sync": "backup", "cold_stub_not_durable": "leak",
	"mirror_confirms_before_its_commit": "confirmed",
	"cluster_former_owner_heard":        "epoch", "cluster_deposed_publisher_commits": "error", "cluster_horizon_of_one_node": "error",
}

// TestPlantedBugsAreCaught builds the simulator with each bug laid over the sources, which stay as they are.
func TestPlantedBugsAreCaught(t *testing.T) {
	for _, path := range plantedBugs(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			sources, err := plant(path)
			check(t, err)
			overlay := struct{ Replace map[string]string }{map[string]string{}}
			for file, source := range sources {
				overlay.Replace[file] = filepath.Join(t.TempDir(), filepath.Base(file))
				check(t, os.WriteFile(overlay.Replace[file], []byte(source), 0o600))
			}
			encoded, err := json.Marshal(overlay)
			check(t, err)
			overlayFile := filepath.Join(t.TempDir(), "overlay.json")
			check(t, os.WriteFile(overlayFile, encoded, 0o600))

			test, first, step := "TestSimulation$", "0", "1"
			if strings.HasPrefix(filepath.Base(path), "cluster_") {
				test = "TestClusterSimulation$"
			} else if strings.HasPrefix(filepath.Base(path), "mirror_") {
				first, step = "7", "10"
			}
			// The command's own status says little, as it also fails if it does not build.
			output, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlayFile, "-run", test, ".", "-first-seed", first, "-seed-step", step,
				"-seeds", "5000", "-cluster-seeds", "5000", "-failures", "1", "-only", cmp.Or(symptoms[filepath.Base(path)], "result")).CombinedOutput()
			if caught := failedSeed.Find(output); caught == nil {
				t.Errorf("no seed caught it:\n%s", output)
			} else {
				t.Logf("%s", caught)
			}
		})
	}
}
