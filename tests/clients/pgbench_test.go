//go:build clients && unix

package clients_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestPgbenchKeepsItsBalances(t *testing.T) {
	addr := harness.Start(t, t.TempDir()).PG
	host, port, err := net.SplitHostPort(addr)
	harness.Check(t, err)
	pgbench := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("POSTGRES_BIN"), "pgbench"), append(args, "-h", host, "-p", port, "-U", "troupe", "troupe")...)
		cmd.Env = []string{"LC_ALL=C.UTF-8"}
		output, err := cmd.CombinedOutput()
		// It goes on after an error in the VACUUM and TRUNCATE that it starts with.
		if err != nil || strings.Contains(string(output), "ERROR") {
			t.Fatalf("pgbench %v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	const connections, each = 16, 10
	conn := harness.Connect(t, addr)
	pgbench("-i")
	harness.Expect(t, conn, "SELECT count(*) FROM pgbench_accounts", "100000")
	var history int
	for i, mode := range []string{"simple", "extended", "prepared"} {
		args := []string{"-M", mode, "-c", fmt.Sprint(connections), "-j", "2", "-t", fmt.Sprint(each)}
		if i > 0 {
			args = append(args, "--no-vacuum") // That keeps the history.
		}
		output := pgbench(args...)
		if want := fmt.Sprintf("actually processed: %d/%[1]d\nnumber of failed transactions: 0 ", connections*each); !strings.Contains(output, want) {
			t.Errorf("%s: %q is not in\n%s", mode, want, output)
		}
		history += connections * each
		harness.Expect(t, conn, "SELECT count(*) FROM pgbench_history", fmt.Sprint(history))
		for table, id := range map[string]string{"accounts": "aid", "tellers": "tid", "branches": "bid"} {
			harness.Expect(t, conn, fmt.Sprintf(`SELECT count(*) FROM pgbench_%s FULL JOIN (SELECT %s, sum(delta) FROM pgbench_history GROUP BY 1) h USING (%[2]s)
				WHERE %cbalance IS DISTINCT FROM coalesce(h.sum, 0)`, table, id, id[0]), "0")
		}
	}
}
