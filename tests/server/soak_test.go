//go:build unix

package server_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

var soakDuration = flag.Duration("duration", 2*time.Second, "how long TestSoak runs; from two minutes on, the server's resources must stay flat")

const (
	// judgedFrom is the shortest soak whose warm-up fills the cache.
	judgedFrom = 2 * time.Minute
	// soakMemory gives the cache less room than the orders take.
	soakMemory = "64MiB"
	// soakPatience bounds one round of a chore, so that a hang is named.
	soakPatience = 2 * time.Minute
)

// soak is one server under every kind of work at once, on a bounded set of rows.
type soak struct {
	server *harness.Process
	web    *http.Client
	orders *orders
	// backupURL holds a state between the two revisions of backedUp.
	backupURL string
	backedUp  [2]revisions
}

// chore is what one client does again and again, on a connection of its own.
type chore struct {
	name  string
	every time.Duration
	do    func(c *soakConn, round int) error
}

func TestSoak(t *testing.T) {
	dataDir, backupDir := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	// A short run only checks answers, so it has fewer rows and shorter pauses.
	keys, haste := 100_000, time.Duration(1)
	if *soakDuration < judgedFrom {
		keys, haste = 4_000, 8
	}
	s := &soak{
		server: harness.Start(t, dataDir, "--memory", soakMemory, "--threads", "2"),
		web:    &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4}},
		orders: newOrders(keys), backupURL: "file://" + backupDir,
	}
	defer s.web.CloseIdleConnections()
	conn := &soakConn{t.Context(), harness.Connect(t, s.server.PG)}
	harness.Check(t, conn.run(ordersTable, eventsTables))
	for _, l := range s.orders {
		harness.Check(t, l.copy(conn, keys))
	}

	ctx, finish := context.WithTimeout(t.Context(), *soakDuration)
	var running sync.WaitGroup
	defer running.Wait()
	defer finish()
	for _, c := range s.chores() {
		conn := harness.Connect(t, s.server.PG)
		running.Go(func() {
			rounds, err := c.repeat(t.Context(), ctx.Done(), conn, c.every/haste)
			if t.Logf("%s: %d rounds", c.name, rounds); err != nil {
				t.Errorf("%s: %v", c.name, err)
				finish()
			}
		})
	}
	periods := s.watch(ctx, t, dataDir, backupDir)
	if running.Wait(); t.Failed() {
		return
	}
	if *soakDuration >= judgedFrom {
		for _, growth := range growths(periods) {
			t.Error(growth)
		}
	}

	harness.Expect(t, conn.PgConn, "SELECT path FROM sys.actors WHERE restarts > 0")
	harness.ExpectNoFailedCompaction(t, conn.PgConn)
	harness.Check(t, s.orders.checkRows(conn))
	s.expectWhole(t, s.server, s.orders.acknowledged(), s.orders.acknowledged())
	restored := harness.Start(t, t.TempDir(), "--restore", s.backupURL)
	s.expectWhole(t, restored, s.backedUp[0], s.backedUp[1])
}

// repeat does at least one round, and never abandons one.
func (c chore) repeat(ctx context.Context, done <-chan struct{}, conn *pgconn.PgConn, every time.Duration) (rounds int, _ error) {
	for ticks := time.Tick(every); ; {
		ctx, cancel := context.WithTimeout(ctx, soakPatience)
		err := c.do(&soakConn{ctx, conn}, rounds)
		if cancel(); err != nil {
			return rounds, err
		}
		rounds++
		select {
		case <-done:
			return rounds, nil
		case <-ticks:
		}
	}
}

// expectWhole checks every table of a server that has no other client, and stops it.
func (s *soak) expectWhole(t *testing.T, server *harness.Process, earliest, latest revisions) {
	t.Helper()
	conn := &soakConn{t.Context(), harness.Connect(t, server.PG)}
	rows, err := conn.query(fmt.Sprintf(digestQuery, "orders"))
	harness.Check(t, err)
	harness.Check(t, s.orders.checkDigests(rows, earliest, latest))
	harness.Check(t, checkEvents(conn))
	for _, table := range harness.Query(t, conn.PgConn, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") {
		harness.Query(t, conn.PgConn, "ADMIN CHECK TABLE "+table)
	}
	if code, log := server.Stop(syscall.SIGTERM); code != 0 || strings.Contains(log, "level=ERROR") {
		t.Errorf("the server exited with %d, after:\n%s", code, log)
	}
}

// soakConn returns its errors, since only a test's own goroutine may end it.
type soakConn struct {
	ctx context.Context
	*pgconn.PgConn
}

// query returns the rows of the last statement, as harness.Lines does.
func (c *soakConn) query(sql string) ([]string, error) {
	results, err := c.Exec(c.ctx, sql).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", sql, err)
	}
	return harness.Lines(results[len(results)-1].Rows), nil
}

func (c *soakConn) run(statements ...string) error {
	for _, sql := range statements {
		if _, err := c.query(sql); err != nil {
			return err
		}
	}
	return nil
}

func (c *soakConn) expect(sql string, want ...string) error {
	got, err := c.query(sql)
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("%.200s: got %.200q, want %.200q", sql, got, want)
	}
	return err
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
