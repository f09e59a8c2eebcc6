// Command bench measures the shipped Troupe binary beside its peers. Run it from its own folder, on Linux:
//
//	go run . tpch|clicks|star|upsert|sustain|point|logs|load|trickle|mirror|compact|lifecycle|wide|idle|cluster|quorum [flags]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// config is what every workload is given.
type config struct {
	// workDir keeps generated data between runs; scratchDir, inside it, lasts for one.
	workDir, scratchDir string
	engines             []string
	scale               float64
	runs, threads       int

	// queries, unless nil, are the only ones of a suite to run. With keep, its engines' data lasts and is loaded once.
	queries []int
	keep    bool
	// profileSeconds, unless 0, is how long mirror profiles each of Troupe's turns.
	profileSeconds int
}

var workloads = map[string]func(context.Context, config) (*report, error){
	"clicks":    runClicks,
	"cluster":   runCluster,
	"quorum":    runQuorum,
	"star":      runStar,
	"sustain":   runSustain,
	"compact":   runCompact,
	"lifecycle": runLifecycle,
	"wide":      runWide,
	"idle":      runIdle,
	"load":      runLoad,
	"logs":      runLogs,
	"mirror":    runMirror,
	"point":     runPoint,
	"trickle":   runTrickle,
	"tpch":      runTPCH,
	"upsert":    runUpsert,
}

var suites = []string{"tpch", "clicks", "star", "cluster"}

// defaultEngines are for the workloads that have other peers than DuckDB alone.
var defaultEngines = map[string]string{
	"point":   "troupe,postgresql",
	"logs":    "troupe,duckdb,clickhouse",
	"upsert":  "troupe,duckdb,clickhouse",
	"sustain": "troupe",
	"mirror":  "troupe,postgresql",
}

// defaultRuns are for the workloads that five would make too long.
var defaultRuns = map[string]int{"mirror": 3}

func main() {
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 2 && args[0] == duckDBChild {
		return serveDuckDB(args[1])
	}
	if len(args) == 0 || workloads[args[0]] == nil {
		return fmt.Errorf("usage: go run . WORKLOAD [-h | flags], where WORKLOAD is one of %v", slices.Sorted(maps.Keys(workloads)))
	}
	c, err := parseFlags(args[1:], cmp.Or(defaultEngines[args[0]], "troupe,duckdb"), cmp.Or(defaultRuns[args[0]], 5))
	if err != nil {
		return err
	}
	if !slices.Contains(suites, args[0]) && (c.keep || c.queries != nil) {
		return fmt.Errorf("-keep and -queries are for %v only", suites)
	}
	if args[0] != "point" && args[0] != "mirror" && slices.Contains(c.engines, "postgresql") {
		return errors.New("postgresql is for point and mirror only")
	}
	if args[0] != "mirror" && c.profileSeconds != 0 {
		return errors.New("-profile is for mirror only")
	}
	if c.workDir, err = filepath.Abs(".work"); err != nil {
		return err
	}
	if err := os.MkdirAll(c.workDir, 0o755); err != nil {
		return err
	}
	if c.scratchDir, err = os.MkdirTemp(c.workDir, "run-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.scratchDir)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := workloads[args[0]](ctx, c)
	if err != nil {
		return err
	}
	return r.print(os.Stdout)
}

func parseFlags(args []string, engineNames string, runs int) (config, error) {
	var c config
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.Float64Var(&c.scale, "sf", 1, "scale factor, which multiplies a workload's rows, or the time of trickle, sustain and idle")
	flags.IntVar(&c.runs, "runs", runs, "timed runs of each query, merge, copy or backlog")
	flags.IntVar(&c.threads, "threads", runtime.GOMAXPROCS(0), "threads of each engine")
	names := flags.String("engines", engineNames, "engines to run; ratios set the first against each other")
	flags.BoolVar(&c.keep, "keep", false, "of a suite: keep the loaded data in .work for the next run, and time only warm queries")
	flags.IntVar(&c.profileSeconds, "profile", 0, "of mirror: save a CPU profile of so many `seconds` from the start of each of Troupe's turns, in .work")
	flags.Func("queries", "of a suite: the numbers of the queries to run, such as 3,9 (default all)", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			number, err := strconv.Atoi(text)
			if err != nil {
				return fmt.Errorf("%q is not a number", text)
			}
			c.queries = append(c.queries, number)
		}
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if !(c.scale > 0) || c.runs < 1 || c.threads < 1 {
		return c, errors.New("-sf, -runs and -threads must be above zero")
	}
	for name := range strings.SplitSeq(*names, ",") {
		if engines[name] == nil || slices.Contains(c.engines, name) {
			return c, fmt.Errorf("-engines takes each of %v at most once, and got %q", slices.Sorted(maps.Keys(engines)), name)
		}
		c.engines = append(c.engines, name)
	}
	return c, nil
}

// scaled returns a workload's count of rows at the scale factor.
func (c config) scaled(rows int) int { return max(int(float64(rows)*c.scale), 10) }

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
