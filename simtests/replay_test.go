package simtests

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestASeedIsTheSameInAnyProcess(t *testing.T) {
	hashes := func(threads int) []string {
		child := exec.Command(os.Args[0], "-test.run", "Simulation$", "-hashes", "-seeds", fmt.Sprint(*sameSeeds), "-cluster-seeds", fmt.Sprint(*sameSeeds/2))
		child.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", threads))
		output, err := child.Output()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return slices.DeleteFunc(slices.Sorted(strings.Lines(string(output))), func(line string) bool { return !strings.Contains(line, "trace=") })
	}
	one, two := hashes(1), hashes(2)
	if len(one) != int(*sameSeeds+*sameSeeds/2) || len(two) != len(one) {
		t.Fatalf("got %d and %d hashes", len(one), len(two))
	}
	for i := range one {
		if one[i] != two[i] {
			t.Errorf("one process has %sand the other %s", one[i], two[i])
		}
	}
}

func TestARecordedRunReplays(t *testing.T) {
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 17} {
		recorded := simulate(trial{seed: seed, clustered: seed%3 == 2})
		text := recorded.trace.String()
		if seed%2 == 1 {
			text = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"
		}
		replayed, err := replay(text)
		if check(t, err); replayed.trace.hash() != recorded.trace.hash() || replayed.phase != finished {
			t.Errorf("seed %d replays differently", seed)
		}
	}
}

func TestAReplayStopsAtTheFirstLineThatDiffers(t *testing.T) {
	lines := simulate(trial{seed: 1, faults: []string{"stall"}, statements: []int{1, 2, 3}}).trace.lines
	result := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, " gets ") })
	with := func(i int, line string) []string { return slices.Replace(slices.Clone(lines), i, i+1, line) }
	for _, c := range []struct {
		lines []string
		want  string
	}{
		{nil, `line 1 is ""`},
		{with(0, "seed=one order=0"), `line 1 is "seed=one order=0"`},
		{with(0, "seed=1 order=0 speed=9"), "line 1 is"},
		{with(3, "root -> nobody tablet.Gone"), `line 4 is "root -> nobody tablet.Gone", but it cannot happen now; these can: [`},
		{with(3, "\x00\xff"), `line 4 is "\x00\xff"`},
		{with(3, "wait long"), `line 4 is "wait long"`},
		{with(1, "squeeze 1"), `line 2 is "squeeze 1"`},
		{with(0, "seed=1 order=0 faults=bogus"), `there is no fault "bogus"`},
		{with(1, "start now"), `line 2 is "start now"`},
		{with(3, "wait -5s"), `line 4 is "wait -5s"`},
		{with(3, "die-in -4"), `line 4 is "die-in -4"`},
		{with(3, "start"), `line 4 is "start"`},
		{with(result, "  = operator #0 gets 9 rows"), fmt.Sprintf("line %d is %q, but the run has %q", result+1, "  = operator #0 gets 9 rows", lines[result])},
		{lines[:result+1], fmt.Sprintf("it ends after line %d", result+1)},
		{append(slices.Clone(lines), "crash"), fmt.Sprintf(`line %d is "crash", but the run has ended`, len(lines)+1)},
	} {
		if _, err := replay(strings.Join(c.lines, "\n")); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestShrinkingKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	whole := trial{seed: 1, faults: []string{"io", "panic", "stall"}}
	shrunk := shrink(whole, func(t trial) bool {
		return slices.Contains(t.faults, "panic") && slices.Contains(t.statements, 3) && slices.Contains(t.statements, 7) && t.order%3 == 2
	})
	if got := shrunk.String(); got != "seed=1 order=2 faults=panic statements=3,7" {
		t.Error(got)
	}
}

func TestADiagramJoinsTheHopsToATablet(t *testing.T) {
	got := diagram([]string{
		"seed=1 order=0",
		"  = client1 #4 sends DELETE FROM t WHERE k < 1; --",
		"planner#2 -> tablets tablet.Claim",
		"planner#2/cpu1 runs",
		"planner#2/cpu1 -> planner#2 planner.jobEvent",
		"panic 0 tablets -> tablet7 tablet.Claim",
		"wait 5ms",
		"crash",
	})
	const want = `sequenceDiagram
  participant p0 as client1
  participant p1 as planner#35;2
  participant p2 as tablet7
  participant p3 as node
  Note over p0: #35;4 sends DELETE FROM t WHERE k #60; 1#59; --
  p1->>p2: tablet.Claim
  Note over p2: panic at tablet.Claim
  Note over p3: crash
`
	if got != want {
		t.Error(got)
	}
}
