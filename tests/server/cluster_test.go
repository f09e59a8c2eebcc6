//go:build clients

package server_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// TestCluster starts one S3 server for all its parts. They mostly wait, so they run in a few lanes whatever -parallel says.
func TestCluster(t *testing.T) {
	type part struct {
		name string
		test func(*testing.T, *harness.S3)
	}
	s3 := harness.StartS3(t)
	var lanes sync.WaitGroup
	for _, lane := range [][]part{
		{{"PauseBeyondTheLease", testPauseBeyondTheLease}},
		{{"Kills", testKills}, {"Membership", testMembership}, {"Embedded", testEmbedded}},
		{{"Pauses", testPauses}, {"Backups", testClusterBackups}, {"StoreOutage", testStoreOutage}},
		{{"Refusals", testClusterRefusals}, {"Minority", testMinority}, {"PasswordAndDemo", testPasswordAndDemo}},
	} {
		lanes.Go(func() {
			for _, p := range lane {
				t.Run(p.name, func(t *testing.T) { p.test(t, s3) })
			}
		})
	}
	lanes.Wait()
}

var resumeWithin = flag.Duration("resume-within", 5*time.Second, "how soon writes must resume after the loss of a node; the default is the manual's promise, for a quiet machine")

func (f *traffic) expectWrites(after string, nodes []*harness.Server) {
	f.t.Helper()
	took := f.awaitWrites(nodes)
	if f.t.Logf("after %s, writes resume in %v", after, took); took > *resumeWithin {
		f.t.Fail()
	}
}

func expectSound(t *testing.T, conn *pgconn.PgConn, tables ...string) {
	t.Helper()
	for _, table := range tables {
		harness.Query(t, conn, "ADMIN CHECK TABLE "+table)
	}
}

func kill(t *testing.T, n *harness.Server) {
	t.Helper()
	if code, log := n.Stop(os.Kill); code != -1 || strings.Contains(log, "level=ERROR") || strings.Contains(log, harness.ClusterSecret) {
		t.Errorf("%s was in trouble before the kill, with exit code %d:\n%s", n.Address, code, log)
	}
}

func get(t *testing.T, n *harness.Server, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + n.HTTP + path)
	harness.Check(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	return response.StatusCode, string(content)
}

func awaitHealth(t *testing.T, n *harness.Server, want int) {
	t.Helper()
	harness.Eventually(t, func() error {
		if status, body := get(t, n, "/healthz"); status != want {
			return fmt.Errorf("/healthz is %d: %s", status, body)
		}
		return nil
	})
}

// failEach fails each of three nodes while clients write to all. The followers come first, so that both roles have a turn.
func failEach(t *testing.T, s3 *harness.S3, fault string, fail, mend func(*harness.Server)) {
	servers := harness.StartServers(t, s3.NewURL(t), 3)
	f, leader := startTraffic(t, servers, 10*time.Millisecond), servers.Leader()
	for _, n := range append(servers.Others(leader), leader) {
		who := "a follower's "
		if n == servers.Leader() {
			who = "the leader's "
		}
		time.Sleep(500 * time.Millisecond)
		fail(n)
		f.expectWrites(who+fault, servers.Others(n))
		time.Sleep(300 * time.Millisecond)
		mend(n)
		f.expectWrites("its return", servers.Nodes)
		servers.Settle(3)
	}
	f.verify()
	for _, n := range servers.Nodes {
		kill(t, n)
	}
	for _, n := range servers.Nodes {
		n.Launch()
	}
	for _, n := range servers.Nodes {
		n.AwaitReady()
	}
	servers.Settle(3)
	f.verify()
}

func testKills(t *testing.T, s3 *harness.S3) {
	failEach(t, s3, "kill", func(n *harness.Server) { kill(t, n) }, func(n *harness.Server) { n.Start() })
}

func testPauses(t *testing.T, s3 *harness.S3) {
	failEach(t, s3, "pause", (*harness.Server).Pause, (*harness.Server).Resume)
}

const (
	// loadedTable has its rows in files.
	loadedTable = `CREATE TABLE loaded (k INT PRIMARY KEY, v TEXT) DISTRIBUTED BY HASH(k) BUCKETS 6;
		INSERT INTO loaded SELECT i, md5(i::text) FROM generate_series(1, 60000) i`
	loadedSum, loadedAnswer = "SELECT count(*), sum(k), sum(length(v)) FROM loaded", "60000 1800030000 1920000"
)

func testPauseBeyondTheLease(t *testing.T, s3 *harness.S3) {
	servers := harness.StartServers(t, s3.NewURL(t), 3)
	sleeper := servers.Leader()
	others := servers.Others(sleeper)
	reader, writer := sleeper.Connect(), sleeper.Connect()
	harness.Query(t, writer, loadedTable)
	f := startTraffic(t, servers, 100*time.Millisecond)
	harness.Expect(t, reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM loaded", "60000")
	harness.Query(t, writer, "BEGIN; UPDATE loaded SET v = 'from before the pause' || v")
	sleeper.Pause()
	f.expectWrites("the pause", others)
	// The sleeper knows none of the files that this makes, and its claims must not hold it up.
	harness.Query(t, others[0].Connect(), "UPDATE loaded SET v = upper(v)")
	harness.Query(t, others[1].Connect(), "ADMIN COMPACT TABLE loaded")
	others[0].AwaitLog("has lost its lease")
	time.Sleep(time.Second) // For the janitor to remove what only the sleeper held.
	// These are waiting in its sockets when it wakes.
	commit, read := writer.Exec(t.Context(), "COMMIT"), reader.Exec(t.Context(), loadedSum+" WHERE v = lower(v)")
	sleeper.Resume()
	if _, err := commit.ReadAll(); harness.State(err) == "" {
		t.Errorf("the commit gave %v", err)
	}
	if results, err := read.ReadAll(); err == nil && harness.Lines(results[0].Rows)[0] != loadedAnswer || err != nil && harness.State(err) != "72000" {
		t.Errorf("the read gave %v, %v", results, err)
	}
	f.expectWrites("its return", servers.Nodes)
	if _, err := reader.Exec(t.Context(), loadedSum).ReadAll(); err == nil {
		t.Error("a snapshot has outlived its lease")
	}
	servers.Settle(3)
	f.verify()
	for _, n := range servers.Nodes {
		harness.Expect(t, n.Connect(), loadedSum+" WHERE v = upper(v)", loadedAnswer)
	}
	expectSound(t, sleeper.Connect(), "loaded")
}

func testMinority(t *testing.T, s3 *harness.S3) {
	// The patience of a node is 4 s, and a leader takes up to 2 s more to see that it is alone.
	promptly := *resumeWithin + 3*time.Second
	servers := harness.StartServers(t, s3.NewURL(t), 3)
	alone := servers.Leader()
	conn, others := alone.Connect(), servers.Others(alone)
	harness.Query(t, conn, "CREATE TABLE t (k INT); INSERT INTO t VALUES (1)")
	for _, n := range others {
		kill(t, n)
	}
	began := time.Now()
	_, first := conn.Exec(t.Context(), "INSERT INTO t VALUES (2)").ReadAll()
	for _, sql := range []string{"INSERT INTO t VALUES (3)", "CREATE TABLE u ()", "SELECT * FROM t"} {
		if _, err := conn.Exec(t.Context(), sql).ReadAll(); harness.State(err) != "57P03" {
			t.Errorf("%s: got %v", sql, err)
		}
	}
	if t.Logf("four statements were refused in %v, the first by: %v", time.Since(began), first); harness.State(first) == "" || time.Since(began) > promptly {
		t.Fail()
	}
	awaitHealth(t, alone, http.StatusServiceUnavailable)
	harness.Expect(t, conn, "SET max_staleness = '1h'; SELECT k FROM t", "1")

	// A start that waits for a majority says so, and a signal ends it.
	kill(t, alone)
	alone.Launch().AwaitLog("waiting for a majority")
	stopCleanly(t, alone.Process, syscall.SIGTERM)
	alone.Launch()
	others[0].Start()
	alone.AwaitReady()
	awaitHealth(t, alone, http.StatusOK)
	harness.Query(t, alone.Connect(), "INSERT INTO t VALUES (4)")
	harness.Expect(t, others[0].Connect(), fmt.Sprintf("SELECT k FROM t WHERE k <> 2 OR %t ORDER BY k", outcomeOf(first) == refused), "1", "4")
}

func testStoreOutage(t *testing.T, s3 *harness.S3) {
	proxy := s3.NewProxy(t)
	servers := harness.StartServers(t, proxy.Through(s3.NewURL(t)), 3)
	f := startTraffic(t, servers, 20*time.Millisecond, "58030")
	conn := servers.Nodes[1].Connect()
	harness.Query(t, conn, "CREATE TABLE small (k INT)")
	proxy.Cut()
	if _, err := servers.Nodes[2].Connect().Exec(t.Context(), loadedTable).ReadAll(); harness.State(err) != "58030" {
		t.Errorf("a load got %v", err)
	}
	for range 20 {
		harness.Query(t, conn, "INSERT INTO small VALUES (1)")
	}
	harness.Expect(t, conn, "SELECT (SELECT count(*) FROM small), to_regclass('loaded')", "20 NULL")
	proxy.Mend()
	harness.Eventually(t, func() error {
		_, err := servers.Nodes[2].Connect().Exec(t.Context(), loadedTable).ReadAll()
		return err
	})
	harness.Expect(t, conn, loadedSum, loadedAnswer)
	f.awaitWrites(servers.Nodes)
	f.verify()
}
