package simtests

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/troupe-db/troupe/internal/testheap"
)

var (
	seeds        = flag.Uint64("seeds", 125, "how many seeds to run")
	clusterSeeds = flag.Uint64("cluster-seeds", 60, "how many seeds to run on several nodes")
	firstSeed    = flag.Uint64("first-seed", 0, "the first of them")
	seedStep     = flag.Uint64("seed-step", 1, "how far apart they are, since a seed's last digits pick its workload")
	mostFailures = flag.Uint64("failures", 5, "stop once so many of them have failed")
	onlyKind     = flag.String("only", "", "count only failures of this kind, such as result")
	printsHashes = flag.Bool("hashes", false, "print the hash of each one's trace")
	sameSeeds    = flag.Uint64("same-seeds", 25, "how many seeds to compare between two processes")
	seed         = flag.Int64("seed", -1, "run only this seed")
	shrinks      = flag.Bool("shrink", true, "shrink a seed that fails")
	recordFile   = flag.String("record", "", "write the trace of -seed, shrunk if it fails, to this file")
	replayFile   = flag.String("replay", "", "follow the trace in this file")
	diagramFile  = flag.String("diagram", "", "draw the trace of -seed or -replay in this file, for Mermaid")
)

// seedsToReachAll is how many seeds must between them reach every rare path.
const seedsToReachAll = 5000

func TestSimulation(t *testing.T) { simulateAsFlagsSay(t, false, *seeds, rarePaths) }

func TestClusterSimulation(t *testing.T) { simulateAsFlagsSay(t, true, *clusterSeeds, clusterPaths) }

func simulateAsFlagsSay(t *testing.T, clustered bool, count uint64, paths []rarePath) {
	switch {
	case *replayFile != "":
		text, err := os.ReadFile(*replayFile)
		check(t, err)
		s, err := replay(string(text))
		check(t, err)
		conclude(t, s)
	case *seed >= 0:
		runOne(t, trial{seed: uint64(*seed), clustered: clustered})
	case *recordFile != "" || *diagramFile != "":
		t.Fatal("-record and -diagram need -seed or -replay")
	default:
		runMany(t, clustered, count, paths)
	}
}

func runOne(t *testing.T, one trial) {
	s := simulate(one)
	if s.violation != nil && *shrinks {
		t.Errorf("trace=%016x %v", s.trace.hash(), s.violation)
		one = shrink(one, s.violation.recursIn)
		t.Logf("shrunk to: %v", one)
		s = simulate(one)
		listing := fmt.Sprintf("threads=%d limits=%+v cluster=%+v", s.threads, s.limits, s.clusterConfig)
		for _, table := range s.tables {
			listing += "\nsetup: " + table.create
		}
		for _, statement := range s.statements {
			listing += fmt.Sprintf("\n#%d client%d: %.4000v", statement.number, statement.client+1, statement)
		}
		t.Log(listing)
	}
	conclude(t, s)
}

func conclude(t *testing.T, s *simulation) {
	t.Logf("trace=%016x lines=%d", s.trace.hash(), len(s.trace.lines))
	if *recordFile != "" {
		check(t, os.WriteFile(*recordFile, []byte(s.trace.String()), 0o644))
	}
	if *diagramFile != "" {
		check(t, os.WriteFile(*diagramFile, []byte(diagram(s.trace.lines)), 0o644))
	}
	if s.violation != nil {
		t.Error(s.violation)
	}
}

func runMany(t *testing.T, clustered bool, count uint64, paths []rarePath) {
	var taken, ran, failures atomic.Uint64
	var mu sync.Mutex
	var workers sync.WaitGroup
	reached, began := map[rarePath]int{}, time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count && failures.Load() < *mostFailures; n = taken.Add(1) {
				one := trial{seed: *firstSeed + (n-1)**seedStep, clustered: clustered, untraced: !*printsHashes}
				s := simulate(one)
				if ran.Add(1); s.violation != nil && strings.HasPrefix(s.violation.kind, *onlyKind) {
					failures.Add(1)
					t.Errorf("seed %d: %v\nreplay: go test ./simtests -run '%s$' -v -seed %[1]d", one.seed, s.violation, t.Name())
				}
				if *printsHashes {
					fmt.Printf("seed=%d trace=%016x\n", one.seed, s.trace.hash())
				}
				mu.Lock()
				for path := range maps.Keys(s.reached) {
					reached[path]++
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	report := fmt.Sprintf("%d seeds, %.1f a second. Seeds that reached each rare path:", ran.Load(), float64(ran.Load())/time.Since(began).Seconds())
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if report += fmt.Sprintf("\n%7d  %s", reached[path], path); reached[path] == 0 && ran.Load() >= seedsToReachAll && *seedStep == 1 {
			t.Errorf("no seed reached %q", path)
		}
	}
	t.Log(report)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
