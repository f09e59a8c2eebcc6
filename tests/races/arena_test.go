package races

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// model is what follows the columns of the table t, whose key is k.
type model struct{ name, clause string }

var (
	mergeOnWrite = model{"merge_on_write", ") UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 3"}
	primaryKey   = model{"primary_key", ", PRIMARY KEY (k)) DISTRIBUTED BY HASH(k) BUCKETS 3"}
	mergeOnRead  = model{"merge_on_read", mergeOnWrite.clause + ` PROPERTIES ("enable_unique_key_merge_on_write" = "false")`}
	keyless      = model{"keyless", ")"}

	updatable = []model{mergeOnWrite, primaryKey, mergeOnRead, keyless}
)

// arena is a node with one table, t.
type arena struct {
	*testing.T
	config supervision.Config
	host   *stallingHost
	addr   string
	stop   func()
	// conn belongs to the test's own goroutine.
	conn *pgconn.PgConn
	// background has what runs again and again during a race.
	background []func(client) error
	// wasBrief is set if a race has ended before it met compactions.
	wasBrief bool
}

// mostRuns bounds how often a test starts again because it passed, but its race was brief.
const mostRuns = 10

// inEach runs a test for each model with small writes, and for the first or all with files.
func inEach(t *testing.T, models []model, columns string, test func(a *arena, m model)) {
	t.Parallel()
	for i, m := range models {
		paths := []string{"small_writes"}
		if i == 0 || allModelsWriteFiles {
			paths = append(paths, "files")
		}
		for _, path := range paths {
			t.Run(m.name+"/"+path, func(t *testing.T) {
				t.Parallel()
				for range mostRuns {
					a := &arena{T: t, config: supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 4, Limits: harness.EagerLimits()}}
					if path == "files" {
						a.config.Limits.SmallWriteBytes = 0
					}
					a.start()
					harness.Query(t, a.conn, "CREATE TABLE t ("+columns+m.clause)
					if test(a, m); !a.wasBrief || t.Failed() {
						return
					}
					a.stop()
				}
				t.Error("too few compactions ran during the race, each time")
			})
		}
	}
}

func (a *arena) start() {
	a.host = &stallingHost{Host: host.NewMachine(a.config.Threads)}
	a.config.Host = a.host
	a.addr, a.stop = harness.StartNode(a.T, a.config)
	a.conn = harness.Connect(a.T, a.addr)
}

func (a *arena) writesFiles() bool { return a.config.Limits.SmallWriteBytes == 0 }

func (a *arena) connect() client { return client{a.Context(), harness.Connect(a.T, a.addr)} }

// fill loads the keys from 0 up to rows, with zeros in the other columns that it is given.
func (a *arena) fill(rows int, zeroed ...string) {
	var csv strings.Builder
	for k := range rows {
		fmt.Fprintf(&csv, "%d%s\n", k, strings.Repeat(",0", len(zeroed)))
	}
	harness.Check(a.T, client{a.Context(), a.conn}.copy("t (k, "+strings.Join(zeroed, ", ")+")", csv.String()))
}

func (a *arena) meanwhile(action func(client) error) { a.background = append(a.background, action) }

// together runs one function on many connections at once.
func (a *arena) together(racers int, run func(racer int, c client) error) {
	a.Helper()
	clients := make([]client, racers)
	for i := range clients {
		clients[i] = a.connect()
	}
	var running sync.WaitGroup
	for i, c := range clients {
		running.Go(func() {
			if err := run(i, c); err != nil {
				a.Errorf("racer %d: %v", i, err)
			}
		})
	}
	if running.Wait(); a.Failed() {
		a.FailNow()
	}
}

// race is together, beside compactions both asked and unasked. It is brief unless it saw some done before the last racer was.
func (a *arena) race(racers int, run func(racer int, c client) error) {
	a.Helper()
	done, over := map[string]bool{}, make(chan struct{})
	var bystanders sync.WaitGroup
	defer func() {
		close(over)
		bystanders.Wait()
		a.Logf("%d compactions", len(done))
		a.wasBrief = a.wasBrief || len(done) < 2
		harness.ExpectNoFailedCompaction(a.T, a.conn)
	}()
	for _, action := range append(a.background, compactor(done)) {
		c := a.connect()
		bystanders.Go(func() { a.repeat(c, action, over) })
	}
	a.together(racers, run)
}

func (a *arena) repeat(c client, action func(client) error, over <-chan struct{}) {
	for {
		if err := action(c); err != nil {
			a.Errorf("beside the race: %v", err)
			return
		}
		select {
		case <-over:
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// compactor notes the compactions that are done, checks the table, and asks for a compaction of each kind in turn.
func compactor(done map[string]bool) func(client) error {
	turn := 0
	return func(c client) error {
		answer, err := c.run("SELECT tablet_id, end_version FROM sys.compactions WHERE state = 'done' AND input_rowsets > 1")
		if err != nil {
			return err
		}
		for _, job := range harness.Lines(answer.Rows) {
			done[job] = true
		}
		if _, err := c.run("ADMIN CHECK TABLE t"); err != nil {
			return err
		}
		turn++
		_, err = c.run("ADMIN COMPACT TABLE t WHERE TYPE = '%s'", []string{"FULL", "CUMULATIVE", "BASE"}[turn%3])
		return err
	}
}
