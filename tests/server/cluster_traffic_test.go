//go:build clients

package server_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const (
	batchRows    = 24
	registerKeys = 4

	// batches has no key, so that a batch which is applied twice shows.
	trafficTables = `CREATE TABLE batches (id BIGINT, i INT, padding TEXT) DISTRIBUTED BY HASH(i) BUCKETS 6;
		CREATE TABLE receipts (id BIGINT PRIMARY KEY) DISTRIBUTED BY HASH(id) BUCKETS 3;
		CREATE TABLE registers (k INT, v BIGINT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 6`
	// brokenBatches lists those that are partial, doubled, or not in both tables.
	brokenBatches = `SELECT * FROM (SELECT id, count(*) AS n FROM batches GROUP BY id) b FULL JOIN receipts r ON b.id = r.id
		WHERE n IS DISTINCT FROM 24 OR r.id IS NULL`
)

type outcome string

const (
	acknowledged outcome = "acknowledged"
	refused      outcome = "refused"
	unknown      outcome = "unknown"
)

func outcomeOf(err error) outcome {
	switch state := harness.State(err); {
	case err == nil:
		return acknowledged
	case state == "40003" || state == "":
		return unknown
	default:
		return refused
	}
}

// traffic has clients on every node write batches, write and read single keys, and look for partial batches.
type traffic struct {
	t       *testing.T
	servers *harness.Servers
	excused []string
	began   time.Time
	lastID  atomic.Int64
	stop    context.CancelFunc
	clients sync.WaitGroup
	// refusals has the error of each value that a register was not given.
	refusals sync.Map

	mu      sync.Mutex
	batches map[int64]error
	// lastBegun is when the last batch that a node has acknowledged was sent.
	lastBegun map[*harness.Server]time.Time
	history   []porcupine.Operation
	states    map[string]int
}

// startTraffic has each client rest for about so long between its statements. They may meet the errors of a cluster, and the excused ones.
func startTraffic(t *testing.T, servers *harness.Servers, rest time.Duration, excused ...string) *traffic {
	harness.Query(t, servers.Nodes[0].Connect(), trafficTables)
	f := &traffic{t: t, servers: servers, began: time.Now(), batches: map[int64]error{}, lastBegun: map[*harness.Server]time.Time{}, states: map[string]int{}}
	f.excused = append(excused, "40001", "40003", "57P01", "57P03", "72000")
	var ctx context.Context
	ctx, f.stop = context.WithCancel(t.Context())
	t.Cleanup(f.clients.Wait)
	for _, n := range servers.Nodes {
		f.clients.Go(func() { f.repeat(ctx, n, 2*rest, f.writeBatch) })
		f.clients.Go(func() { f.repeat(ctx, n, rest, f.useRegister) })
		f.clients.Go(func() { f.repeat(ctx, n, 20*rest, f.inspect) })
	}
	f.awaitWrites(servers.Nodes)
	return f
}

// repeat never gives up on a statement, so it hears what a node says of one that it was paused in.
func (f *traffic) repeat(ctx context.Context, n *harness.Server, rest time.Duration, step func(*harness.Server, *pgconn.PgConn) error) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		conn, err := pgconn.Connect(ctx, n.URL())
		if err != nil {
			continue
		}
		for ; ctx.Err() == nil && !conn.IsClosed(); time.Sleep(rand.N(2 * rest)) {
			if err := step(n, conn); harness.State(err) != "" {
				f.mu.Lock()
				f.states[harness.State(err)]++
				f.mu.Unlock()
				if !slices.Contains(f.excused, harness.State(err)) {
					f.t.Errorf("%s: %v", n.Address, err)
				}
			}
		}
		conn.Conn().Close()
	}
}

func (f *traffic) writeBatch(n *harness.Server, conn *pgconn.PgConn) error {
	id, begun, padding := f.lastID.Add(1), time.Now(), 1
	if rand.N(8) == 0 {
		padding = 20_000 // Too much for the commit record, so it goes to S3.
	}
	_, err := conn.Exec(f.t.Context(), fmt.Sprintf(`INSERT INTO batches SELECT %d, i, repeat('x', %d) FROM generate_series(1, %d) i;
		INSERT INTO receipts VALUES (%[1]d)`, id, padding, batchRows)).ReadAll()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.batches[id] = err; err == nil {
		f.lastBegun[n] = begun
	}
	return err
}

func (f *traffic) inspect(n *harness.Server, conn *pgconn.PgConn) error {
	result := conn.ExecParams(f.t.Context(), brokenBatches, nil, nil, nil, nil).Read()
	if len(result.Rows) > 0 {
		f.t.Errorf("%s shows broken batches: %q", n.Address, harness.Lines(result.Rows))
	}
	return result.Err
}

// access is a write of a value, or a read if that is 0.
type access struct {
	key   int
	value int64
}

func (f *traffic) useRegister(_ *harness.Server, conn *pgconn.PgConn) error {
	input := access{key: rand.N(registerKeys)}
	sql := fmt.Sprintf("SELECT v FROM registers WHERE k = %d", input.key)
	if rand.N(3) == 0 {
		input.value = f.lastID.Add(1)
		sql = fmt.Sprintf("INSERT INTO registers VALUES (%d, %d)", input.key, input.value)
	}
	operation := porcupine.Operation{Input: input, Output: int64(0), Call: int64(time.Since(f.began))}
	result := conn.ExecParams(f.t.Context(), sql, nil, nil, nil, nil).Read()
	operation.Return = int64(time.Since(f.began))
	switch outcome := outcomeOf(result.Err); {
	case outcome == unknown && input.value != 0:
		operation.Return = math.MaxInt64
	case outcome != acknowledged:
		f.refusals.Store(input.value, result.Err)
		return result.Err
	case len(result.Rows) > 0:
		operation.Output, _ = strconv.ParseInt(string(result.Rows[0][0]), 10, 64)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.history = append(f.history, operation)
	return result.Err
}

var registerModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := make([][]porcupine.Operation, registerKeys)
		for _, operation := range history {
			key := operation.Input.(access).key
			byKey[key] = append(byKey[key], operation)
		}
		return byKey
	},
	Init: func() any { return int64(0) },
	Step: func(state, input, output any) (bool, any) {
		if written := input.(access).value; written != 0 {
			return true, written
		}
		return output == state, state
	},
}

// awaitWrites returns how long it takes until each of the nodes has acknowledged a batch that is sent from now on.
func (f *traffic) awaitWrites(nodes []*harness.Server) time.Duration {
	f.t.Helper()
	from := time.Now()
	defer time.AfterFunc(*resumeWithin*4, f.logStatements).Stop()
	harness.Eventually(f.t, func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, n := range nodes {
			if f.lastBegun[n].Before(from) {
				return fmt.Errorf("%s acknowledges no batch; the errors so far are %v", n.Address, f.states)
			}
		}
		return nil
	})
	return time.Since(from).Round(10 * time.Millisecond)
}

// logStatements shows what a hang is in.
func (f *traffic) logStatements() {
	ctx, cancel := context.WithTimeout(f.t.Context(), *resumeWithin)
	defer cancel()
	for _, n := range f.servers.Nodes {
		if conn, err := pgconn.Connect(ctx, n.URL()); err == nil {
			const sql = "SELECT now() - query_start, wait_event, query FROM pg_stat_activity WHERE state = 'active'"
			f.t.Logf("%s runs:\n%s", n.Address, strings.Join(harness.Lines(conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read().Rows), "\n"))
			conn.Close(ctx)
		}
	}
}

// verify stops the clients, and holds what each node has to what they were told.
func (f *traffic) verify() {
	t := f.t
	f.stop()
	f.clients.Wait()
	outcomes := map[outcome]int{}
	for err := range maps.Values(f.batches) {
		outcomes[outcomeOf(err)]++
	}
	for _, n := range f.servers.Nodes {
		conn := n.Connect()
		harness.Expect(t, conn, brokenBatches)
		stored := map[string]bool{}
		for _, id := range harness.Query(t, conn, "SELECT id FROM receipts") {
			stored[id] = true
		}
		for id, err := range f.batches {
			if outcome := outcomeOf(err); outcome != unknown && stored[fmt.Sprint(id)] != (outcome == acknowledged) {
				t.Errorf("batch %d was %s (%v), but %s says otherwise", id, outcome, err, n.Address)
			}
		}
	}
	expectSound(t, f.servers.Nodes[0].Connect(), "batches", "receipts", "registers")
	for _, operation := range f.history {
		if err, isRefused := f.refusals.Load(operation.Output); isRefused && operation.Output != int64(0) {
			t.Errorf("%d was read, though its writer got %v", operation.Output, err)
		}
	}
	if verdict := porcupine.CheckOperationsTimeout(registerModel, f.history, time.Minute); verdict != porcupine.Ok {
		t.Errorf("the history of single keys is %s", verdict)
	}
	t.Logf("batches: %v; errors: %v; accesses of single keys: %d", outcomes, f.states, len(f.history))
}

func TestClusterModelRefusesAStaleRead(t *testing.T) {
	write := porcupine.Operation{Input: access{1, 7}, Call: 1, Return: 2}
	read := porcupine.Operation{Input: access{key: 1}, Output: int64(0), Call: 3, Return: 4}
	if porcupine.CheckOperations(registerModel, []porcupine.Operation{write, read}) {
		t.Error("it passed")
	}
}
