//go:build long

package server_test

import (
	"os"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// killRepeatedly starts a server on one folder for each of some rounds, and returns one more.
// A round calls kill when it sees fit, from the test's goroutine.
func killRepeatedly(t *testing.T, dir string, rounds int, round func(p *harness.Process, kill func())) *harness.Process {
	for i := range rounds {
		p, killed := harness.Start(t, dir), false
		round(p, func() {
			killed = true
			if code, stderr := p.Stop(os.Kill); code != -1 || strings.Contains(stderr, "level=ERROR") {
				t.Errorf("the server was in trouble before the kill, with exit code %d:\n%s", code, stderr)
			}
		})
		if !killed || t.Failed() {
			t.Fatalf("round %d has failed, or has ended before its kill", i+1)
		}
	}
	return harness.Start(t, dir)
}

func init() { killsOfWriters, transferKills, backupKills = kills, 6, 4 }
