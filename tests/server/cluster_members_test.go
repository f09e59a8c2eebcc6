//go:build clients

package server_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/mesh"
)

// cachedBytes is what a node has fetched from the store, or written to it.
func cachedBytes(t *testing.T, n *harness.Server) (sum int64) {
	harness.Check(t, filepath.WalkDir(filepath.Join(n.DataDir, "cache"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				sum += info.Size()
			}
		}
		return err
	}))
	return sum
}

func testMembership(t *testing.T, s3 *harness.S3) {
	servers := harness.StartServers(t, s3.NewURL(t), 2)
	founder, second := servers.Nodes[0], servers.Nodes[1]
	harness.Query(t, founder.Connect(), loadedTable)
	harness.Query(t, founder.Connect(), "ADMIN COMPACT TABLE loaded")

	// Any member takes a newcomer, which fetches only what a query needs.
	third, observer := servers.New(), servers.New("--role", "observer")
	third.Start("--join", second.Address)
	observer.Start("--join", third.Address)
	servers.Settle(4)
	for _, n := range []*harness.Server{third, observer} {
		if fetched := cachedBytes(t, n); fetched > 0 {
			t.Errorf("%s has fetched %d bytes before any query", n.Address, fetched)
		}
	}
	for _, n := range []*harness.Server{third, observer} {
		if harness.Expect(t, n.Connect(), loadedSum, loadedAnswer); cachedBytes(t, n) == 0 {
			t.Errorf("%s has read nothing, or its cache is not where this test looks", n.Address)
		}
	}
	harness.Expect(t, observer.Connect(), "SELECT role, count(*) FROM sys.nodes GROUP BY 1 ORDER BY 1", "follower 2", "leader 1", "observer 1")

	f := startTraffic(t, servers, 30*time.Millisecond)
	kill(t, second)
	second.Wipe()
	second.Start("--join", founder.Address)
	f.awaitWrites(servers.Nodes)
	servers.Settle(4)
	harness.Expect(t, second.Connect(), "SELECT count(*) FROM sys.nodes", "4")
	harness.Expect(t, second.Connect(), loadedSum, loadedAnswer)

	// A member may come back at another address.
	stopCleanly(t, third.Process, syscall.SIGTERM)
	third.Address = harness.FreeAddress(t)
	third.Start()
	f.awaitWrites(servers.Nodes)
	harness.Expect(t, founder.Connect(), fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE node = '%s') FROM sys.nodes", third.Address), "4 1")

	leader := servers.Leader()
	harness.Query(t, observer.Connect(), fmt.Sprintf("ALTER SYSTEM DECOMMISSION NODE '%s'", leader.Address))
	code, log := leader.Wait()
	expectExit(t, 0, "has removed this node", code, log)
	servers.Nodes = servers.Others(leader)
	f.expectWrites("the leader's removal", servers.Nodes)
	harness.Expect(t, observer.Connect(), "SELECT count(*) FROM sys.nodes", "3")
	expectTurnedAway(t, leader.Launch(), "removed")
	f.verify()
}

// testEmbedded has the node of a Go program join a server.
func testEmbedded(t *testing.T, s3 *harness.S3) {
	store := s3.NewURL(t)
	founder := harness.StartServers(t, store, 1).Nodes[0]
	conn := founder.Connect()
	config := troupe.Config{
		DataDir: t.TempDir(), MemoryBytes: 256 << 20, System: supervision.NewSystem(), Logger: slog.New(slog.DiscardHandler),
		Store: store, ClusterAddr: harness.FreeAddress(t), JoinAddr: harness.FreeAddress(t), ClusterSecret: harness.ClusterSecret,
	}
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := troupe.StartContext(ctx, config); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	config.JoinAddr = founder.Address
	db, err := troupe.Start(config)
	harness.Check(t, err)
	_, err = db.Exec(t.Context(), loadedTable)
	harness.Check(t, err)
	harness.Query(t, conn, fmt.Sprintf("ALTER SYSTEM DECOMMISSION NODE '%s'", config.ClusterAddr))
	<-db.Dismissed()
	harness.Check(t, db.Close())
	harness.Expect(t, conn, loadedSum, loadedAnswer)
}

func testClusterBackups(t *testing.T, s3 *harness.S3) {
	first, second := s3.NewURL(t), s3.NewURL(t)
	conn := harness.Connect(t, harness.Start(t, t.TempDir()).PG)
	harness.Query(t, conn, loadedTable+"; CREATE TABLE notes (id BIGSERIAL, note TEXT); INSERT INTO notes (note) VALUES ('alone')")
	harness.Query(t, conn, "BACKUP TO '"+first+"'")

	servers := harness.StartServers(t, s3.NewURL(t), 0)
	founder := servers.New().Launch("--restore", first)
	follower, other := servers.New().Launch("--join", founder.Address), servers.New().Launch("--join", founder.Address)
	for _, n := range servers.Nodes {
		n.AwaitReady()
	}
	servers.Settle(3)
	harness.Expect(t, other.Connect(), loadedSum, loadedAnswer)
	harness.Query(t, other.Connect(), "INSERT INTO notes (note) VALUES ('together'); UPDATE loaded SET v = upper(v) WHERE k % 2 = 0")
	if follower == servers.Leader() {
		follower = founder
	}
	harness.Query(t, follower.Connect(), "BACKUP TO '"+second+"'")

	conn = harness.Connect(t, harness.Start(t, t.TempDir(), "--restore", second).PG)
	harness.Expect(t, conn, loadedSum, loadedAnswer)
	harness.Expect(t, conn, "SELECT count(*) FROM loaded WHERE v = upper(v) AND k % 2 = 0", "30000")
	harness.Expect(t, conn, "INSERT INTO notes (note) VALUES ('again'); SELECT note, rank() OVER (ORDER BY id) FROM notes ORDER BY id", "alone 1", "together 2", "again 3")
	expectSound(t, conn, "loaded", "notes")
}

func expectTurnedAway(t *testing.T, n *harness.Server, reason string) {
	t.Helper()
	code, log := n.Wait()
	if code != 1 || !strings.Contains(log, reason) || len(n.Secret) > 0 && strings.Contains(log, n.Secret) {
		t.Errorf("exit code %d, want 1 and %q in:\n%s", code, reason, log)
	}
}

func testClusterRefusals(t *testing.T, s3 *harness.S3) {
	store := s3.NewURL(t)
	servers, strangers := harness.StartServers(t, store, 2), harness.StartServers(t, s3.NewURL(t), 1)
	founder, member := servers.Nodes[0], servers.Nodes[1]
	lost := servers.New().Launch("--join", harness.FreeAddress(t))

	// One folder goes through all these, and is none the worse.
	n := servers.New()
	for secret, reason := range map[string]string{"": "TROUPE_CLUSTER_SECRET", "hunter2": "too short", "a long one, but not theirs": "cluster secret"} {
		n.Secret = secret
		expectTurnedAway(t, n.Launch("--join", founder.Address), reason)
	}
	n.Secret = harness.ClusterSecret
	key, err := mesh.NewKey(n.Secret)
	harness.Check(t, err)
	newer, err := mesh.Listen(mesh.Config{Address: harness.FreeAddress(t), Key: key, Terms: "storage format 999"})
	harness.Check(t, err)
	defer newer.Close()
	for _, c := range []struct {
		reason string
		flags  []string
	}{
		{"address already in use", []string{"--join", founder.Address, "--cluster", member.Address}},
		{"address already in use", []string{"--join", founder.Address, "--pg", member.PG}},
		{"another release: it has storage format 999", []string{"--join", newer.Address()}},
		{"store", nil},
		{"another cluster", []string{"--join", strangers.Nodes[0].Address}},
		{"--join", nil},
	} {
		expectTurnedAway(t, n.Launch(c.flags...), c.reason)
	}
	harness.Expect(t, founder.Connect(), "SELECT count(*) FROM sys.nodes", "2")
	harness.Expect(t, strangers.Nodes[0].Connect(), "SELECT count(*) FROM sys.nodes", "1")
	n.Start("--join", founder.Address)

	stopCleanly(t, member.Process, syscall.SIGTERM)
	member.Secret = "a long one, but not theirs"
	expectTurnedAway(t, member.Launch(), "cluster secret")
	member.Secret = harness.ClusterSecret
	expectTurnedAway(t, member.Launch("--store", s3.NewURL(t)), "store")
	code, log := harness.Launch(t, member.DataDir, "--store", store).Wait()
	expectExit(t, 1, "--cluster", code, log)
	member.Start()
	for _, path := range []string{"/metrics", "/debug/pprof/goroutine?debug=2", "/debug/pprof/heap?debug=1", "/debug/pprof/cmdline", "/debug/vars"} {
		if _, body := get(t, member, path); strings.Contains(body, harness.ClusterSecret) {
			t.Errorf("%s shows the secret", path)
		}
	}
	expectTurnedAway(t, lost, "connection refused")
}

func testPasswordAndDemo(t *testing.T, s3 *harness.S3) {
	passwordFile := func(password string) []string {
		path := filepath.Join(t.TempDir(), "password")
		harness.Check(t, os.WriteFile(path, []byte(password), 0o600))
		return []string{"--password-file", path, "--demo"}
	}
	// They start together, and the founder last.
	servers := harness.StartServers(t, s3.NewURL(t), 0)
	founder := servers.New(passwordFile("first")...)
	early := servers.New(passwordFile("first")...).Launch("--join", founder.Address)
	early.AwaitLog("waiting")
	founder.Launch()
	founder.AwaitReady()
	early.AwaitReady()
	late := servers.New(passwordFile("second")...).Start("--join", early.Address)
	late.AwaitLog("keeps its stored password")
	for _, n := range servers.Nodes {
		n.Await(`^ *delivered +\d+ +\d+\.\d\d$`)
		if _, err := pgconn.Connect(t.Context(), n.URL()+"&password=second"); harness.State(err) != "28P01" {
			t.Errorf("a wrong password got %v", err)
		}
		conn := harness.Connect(t, n.PG, func(c *pgconn.Config) { c.Password = "first" })
		harness.Expect(t, conn, "SELECT count(*) > 0, count(*) = count(DISTINCT order_id) FROM demo_orders", "t t")
	}
	for _, n := range servers.Nodes {
		if code, log := n.Stop(syscall.SIGINT); code != 0 || strings.Contains(log, "level=ERROR") {
			t.Errorf("exit code %d:\n%s", code, log)
		}
	}
}
