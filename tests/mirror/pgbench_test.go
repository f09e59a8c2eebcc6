//go:build clients && unix

package mirror

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestPgbenchThroughKills(t *testing.T) {
	t.Parallel()
	const killsWhileCopying, kills = 5, 20
	b := openBank(t, 18)
	gate, dir := openGate(t, b.server), t.TempDir()
	var process *harness.Process
	var troupe *client
	start := func() {
		process = harness.Start(t, dir, "--memory", "256MiB")
		troupe = connect(t, troupeURL(process.PG, "troupe"))
	}
	start()
	// The accounts take 10 MB.
	gate.allow(1 << 20)
	troupe.must("CREATE SUBSCRIPTION s CONNECTION '" + gate.connection(b.database) + "' PUBLICATION p, marker")
	b.audit(process.PG)

	for kill := 1; kill <= kills; kill++ {
		if kill <= killsWhileCopying {
			gate.awaitStall()
			troupe.await("SELECT state, (SELECT count(*) FROM pgbench_branches) FROM sys.subscriptions", "copying 0")
		} else {
			b.awaitNews()
			if kill%7 == 0 {
				b.interruptSource(map[int]func(){7: b.server.Stop, 14: b.server.Crash}[kill])
				catchUp(b.source, troupe)
			}
			// Commits come every 100 ms, and confirmations less often.
			time.Sleep(rand.N(300 * time.Millisecond))
		}
		process.Stop(os.Kill)
		b.source.await("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'walsender'", "0")

		// A server that hears nothing of the source shows the position that it has kept.
		gate.allow(0)
		start()
		if kill > killsWhileCopying {
			applied := troupe.must("SELECT applied_lsn FROM sys.subscriptions")[0]
			if ahead := b.source.must("SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE confirmed_flush_lsn > '" + applied + "'"); len(ahead) > 0 {
				t.Fatalf("%s has been confirmed, and only %s kept", ahead[0], applied)
			}
		}
		if kill < killsWhileCopying {
			gate.allow((1 + 2*kill) << 20)
			troupe.await("SELECT state FROM sys.subscriptions", "copying")
		} else {
			gate.allow(math.MaxInt)
		}
		b.audit(process.PG)
	}
	b.awaitNews()
	b.close(troupe, 2*(kills-killsWhileCopying))
}

func TestSubscriptionMovesWithTheLeader(t *testing.T) {
	t.Parallel()
	servers := harness.StartServers(t, harness.StartS3(t).NewURL(t), 3)
	b := openBank(t, 15)
	var troupe *client
	for round := range 2 {
		leader := servers.Leader()
		survivor := servers.Others(leader)[0]
		troupe = connect(t, troupeURL(survivor.PG, "troupe"))
		if round == 0 {
			troupe.must("CREATE SUBSCRIPTION s CONNECTION '" + b.server.Connection(b.database) + "' PUBLICATION p, marker")
		}
		b.audit(survivor.PG)
		troupe.await("SELECT state, node FROM sys.subscriptions", "following "+leader.Address)
		b.awaitNews()
		leader.Stop(os.Kill)
		troupe.await("SELECT state, node FROM sys.subscriptions", "following "+servers.Leader().Address)
		b.awaitNews()
		leader.Start()
		servers.Settle(3)
	}
	b.close(troupe, 8)
}

// bank is a source under pgbench, and an auditor who reads its mirror all the while.
type bank struct {
	t           *testing.T
	server      *harness.Source
	database    string
	source      *client
	stopPgbench func()
	stopAudit   func()
	// transfers is the most that the auditor has seen, and states how many different counts of them.
	transfers, states, reads atomic.Int64
}

func openBank(t *testing.T, version int) *bank {
	b := &bank{t: t, server: harness.StartSource(t, version), stopAudit: func() {}}
	b.database = b.server.Database(t)
	harness.Run(t, b.pgbench("--initialize", "--no-vacuum"))
	b.source = connect(t, b.server.Connection(b.database)+plainOutput)
	b.source.must(markerDefinition + "; CREATE PUBLICATION p FOR ALL TABLES")
	b.startPgbench()
	t.Cleanup(func() { b.stopAudit() })
	return b
}

func (b *bank) pgbench(args ...string) *exec.Cmd {
	return exec.Command(b.server.Program("pgbench"), append(args, b.server.Connection(b.database))...)
}

func (b *bank) startPgbench() {
	cmd := b.pgbench("--no-vacuum", "--client=3", "--protocol=prepared", "--rate=100", "--time=3600")
	harness.Check(b.t, cmd.Start())
	b.stopPgbench = sync.OnceFunc(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	b.t.Cleanup(b.stopPgbench)
}

// interruptSource stops it under pgbench, and starts both again.
func (b *bank) interruptSource(stop func()) {
	stop()
	b.stopPgbench()
	b.server.Start()
	b.source = connect(b.t, b.server.Connection(b.database)+plainOutput)
	b.startPgbench()
}

const totals = `SELECT (SELECT coalesce(sum(abalance), 0) FROM pgbench_accounts), (SELECT coalesce(sum(tbalance), 0) FROM pgbench_tellers),
	(SELECT coalesce(sum(bbalance), 0) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history),
	(SELECT count(*) FROM pgbench_history), (SELECT count(*) FROM pgbench_accounts) + (SELECT count(*) FROM pgbench_tellers) + (SELECT count(*) FROM pgbench_branches)`

// audit turns the auditor to a server. A read may fail, as that is killed, but must not be wrong.
func (b *bank) audit(addr string) {
	b.stopAudit()
	conn := connect(b.t, troupeURL(addr, "troupe")).conn
	ctx, cancel := context.WithCancel(b.t.Context())
	var auditor sync.WaitGroup
	auditor.Go(func() {
		for ; ctx.Err() == nil && !conn.IsClosed() && !b.t.Failed(); time.Sleep(20 * time.Millisecond) {
			if result := conn.ExecParams(ctx, totals, nil, nil, nil, nil).Read(); result.Err == nil {
				b.judge(result)
			}
		}
	})
	b.stopAudit = func() {
		cancel()
		auditor.Wait()
	}
}

func (b *bank) judge(result *pgconn.Result) {
	line := harness.Lines(result.Rows)[0]
	var accounts, tellers, branches, deltas, transfers, rows int64
	_, err := fmt.Sscan(line, &accounts, &tellers, &branches, &deltas, &transfers, &rows)
	switch seen := b.transfers.Load(); {
	case line == "0 0 0 0 0 0" && seen == 0: // The first copy has not committed.
	case err != nil || accounts != deltas || tellers != deltas || branches != deltas || rows != 100_011:
		b.t.Errorf("the source has never had the totals %s", line)
	case transfers < seen:
		b.t.Errorf("%d transfers were seen, and now there are %d", seen, transfers)
	case transfers > seen:
		b.transfers.Store(transfers)
		b.states.Add(1)
		fallthrough
	default:
		b.reads.Add(1)
	}
}

// awaitNews returns once the auditor has twice seen transfers that the source had not made when it last looked.
func (b *bank) awaitNews() {
	b.t.Helper()
	for range 2 {
		made, err := strconv.ParseInt(b.source.must("SELECT count(*) FROM pgbench_history")[0], 10, 64)
		harness.Check(b.t, err)
		eventually(b.t, func() error {
			if b.t.Failed() {
				b.t.FailNow()
			}
			if seen := b.transfers.Load(); seen <= made {
				return fmt.Errorf("the auditor has seen %d transfers, and the source has had %d", seen, made)
			}
			return nil
		})
	}
}

// close stops the load, and compares all tables.
func (b *bank) close(troupe *client, leastStates int64) {
	b.stopPgbench()
	b.source.await("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'", "0")
	catchUp(b.source, troupe)
	b.stopAudit()
	harness.Check(b.t, compare(b.source, troupe))
	b.t.Logf("%d reads saw %d states, of up to %d transfers", b.reads.Load(), b.states.Load(), b.transfers.Load())
	if b.states.Load() < leastStates {
		b.t.Error("that is too few")
	}
	troupe.must("DROP SUBSCRIPTION s")
	b.source.await("SELECT slot_name FROM pg_replication_slots")
}
