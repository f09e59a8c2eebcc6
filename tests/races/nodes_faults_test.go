package races

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// startHasty returns a trio that is quick to give up, and has a table with tablets on each node.
func startHasty(t *testing.T) *trio {
	c := startTrio(t, func(config *supervision.Config) {
		timing := &config.Cluster.Timing
		timing.Election, timing.Patience, timing.Lease = 500*time.Millisecond, 1500*time.Millisecond, time.Hour
	})
	harness.Query(t, c.Members[0].Connect(), "CREATE TABLE t (k INT PRIMARY KEY) DISTRIBUTED BY HASH (k) BUCKETS 6")
	return c
}

// everyTablet may be repeated.
const everyTablet = "INSERT INTO t SELECT generate_series(1, 100) ON CONFLICT DO NOTHING"

func (c *trio) awaitAnswer(m *harness.Member, sql string) {
	c.t.Helper()
	await(c.t, m.Address+" serves", func() bool { return m.Node.CatchUp() == nil })
	user := c.client(m)
	harness.Eventually(c.t, func() error {
		_, err := user.run("%s", sql)
		return err
	})
}

func TestOthersGoOnWithoutAnAilingDisk(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"leader full", "leader hangs", "follower full", "follower hangs"} {
		t.Run(name, func(t *testing.T) {
			c := startHasty(t)
			ailing, other, well := c.roles()
			if strings.HasPrefix(name, "follower") {
				ailing = other
			}
			healed := make(chan struct{})
			heal := sync.OnceFunc(func() { close(healed); ailing.Ail(nil) })
			defer heal()
			ailing.Ail(func() error {
				if strings.HasSuffix(name, "hangs") {
					<-healed
					return nil
				}
				return syscall.ENOSPC
			})
			// Its clients keep trying, which must not keep it in office.
			var clients sync.WaitGroup
			clients.Go(func() {
				for {
					select {
					case <-healed:
						return
					case <-time.After(10 * time.Millisecond):
						clients.Go(func() { _ = ailing.Node.CatchUp() })
					}
				}
			})
			c.awaitAnswer(well, everyTablet)
			await(t, "the node says that it cannot serve", func() bool { return ailing.Node.Trouble() != nil })
			heal()
			clients.Wait()
			c.Settle()
			c.awaitAnswer(ailing, "SELECT 1 / (count(*) / 100) FROM t")
		})
	}
}

func TestNodeThatIsNotHeardGivesUp(t *testing.T) {
	c := startHasty(t)
	_, unheard, other := c.roles()
	unheard.Gag()
	await(t, "the node says that it cannot serve", func() bool { return unheard.Node.Trouble() != nil })
	c.awaitAnswer(other, everyTablet)
}

// Its reports would otherwise hold every retired file for ever.
func TestNodeThatCannotHearLosesItsLife(t *testing.T) {
	c := startTrio(t, func(config *supervision.Config) {
		config.Cluster.Timing.Patience, config.Cluster.Timing.Lease = 1500*time.Millisecond, 1500*time.Millisecond
	})
	_, deaf, other := c.roles()
	deaf.Deafen()
	await(t, "its life ends", func() bool { return other.Node.Seat().View().At(deaf.Address).Life == 0 })
}

func TestMaxStaleness(t *testing.T) {
	c := startHasty(t)
	leader, cut, _ := c.roles()
	writer, reader := c.client(leader), c.client(cut)
	harness.Query(t, reader.conn, "SET max_staleness = '1h'; INSERT INTO t VALUES (1)")
	harness.Expect(t, reader.conn, "SELECT count(*) FROM t", "1")
	// The bound counts from the node's last contact, and not from its clients' last.
	quiet := time.Now()
	await(t, "an idle node keeps up", func() bool { return cut.Node.Seat().IsFresh(time.Since(quiet) - 100*time.Millisecond) })

	cut.Cut()
	c.awaitAnswer(leader, "INSERT INTO t VALUES (2) ON CONFLICT DO NOTHING")
	await(t, "the node is cut off", func() bool { return cut.Node.Trouble() != nil })
	harness.Expect(t, reader.conn, "SELECT count(*) FROM t", "1")
	reader.fails(t, "57P03", "INSERT INTO t VALUES (3)")
	for _, bound := range []string{"0", "'100ms'"} {
		harness.Query(t, reader.conn, "SET max_staleness = "+bound)
		reader.fails(t, "57P03", "SELECT count(*) FROM t")
	}
	harness.Expect(t, reader.conn, "SET max_staleness = '1h'; SELECT count(*) FROM t", "1")
	newcomer := harness.Connect(t, cut.PG, func(config *pgconn.Config) { config.RuntimeParams["max_staleness"] = "1h" })
	harness.Expect(t, newcomer, "SELECT count(*) FROM t", "1")

	cut.Mend()
	c.Settle()
	harness.Expect(t, writer.conn, "SELECT count(*) FROM t", "2")
	c.awaitAnswer(cut, "SELECT 1 / (count(*) / 2) FROM t")
}

func TestNodesChangeTheirAddresses(t *testing.T) {
	t.Parallel()
	for name, count := range map[string]int{"two": 2, "all": 3} {
		t.Run(name, func(t *testing.T) {
			c := startHasty(t)
			moving := c.Members[:count]
			for _, m := range moving {
				m.Stop()
			}
			for _, m := range moving {
				m.Move(m.Address + "b")
				m.Launch()
			}
			for _, m := range moving {
				m.Await()
			}
			for _, m := range c.Members {
				c.awaitAnswer(m, "SELECT 1 / (count(*) / 3) FROM sys.nodes WHERE alive")
				c.awaitAnswer(m, everyTablet)
			}
		})
	}
}

func TestOlderCopyOfAFolderIsRefused(t *testing.T) {
	c := startHasty(t)
	leader, m, _ := c.roles()
	m.Stop()
	older := filepath.Join(t.TempDir(), "older")
	harness.Check(t, os.CopyFS(older, os.DirFS(m.Dir)))
	m.Start()
	c.awaitAnswer(m, everyTablet)
	m.Stop()
	m.Dir = older
	m.Launch()
	defer time.AfterFunc(hang, func() { m.Node.Stop() }).Stop()
	if err := m.Node.AwaitAdmission(); err == nil || !strings.Contains(err.Error(), "older copy") {
		t.Fatalf("got %v", err)
	}
	c.awaitAnswer(leader, "SELECT 1 / (count(*) / 100) FROM t")
}
