package differential_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/sql/spread"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// loadSales makes 20,000 orders of three items each, bucketed alike, and 30,000 clicks in one tablet.
func loadSales(t *testing.T, conn *pgconn.PgConn) {
	harness.Query(t, conn, `
		CREATE TABLE orders (id INT PRIMARY KEY, buyer INT, note TEXT) DISTRIBUTED BY HASH (id) BUCKETS 6;
		CREATE TABLE items (line INT, sale BIGINT, price INT) DISTRIBUTED BY HASH (sale) BUCKETS 6;
		CREATE TABLE clicks (buyer INT, page INT)`)
	harness.Query(t, conn, "INSERT INTO orders SELECT n, n % 1000, 'note ' || n FROM generate_series(0, 19999) n")
	harness.Query(t, conn, "INSERT INTO items SELECT n, n / 3, n % 7 FROM generate_series(0, 59999) n")
	harness.Query(t, conn, "INSERT INTO clicks SELECT n % 5000, n FROM generate_series(0, 29999) n")
}

func smallFiles(config *supervision.Config) {
	config.Limits.SmallWriteBytes, config.Limits.SegmentRows = 0, 5000
}

// expectSteps checks the lines of a plan that tell how nodes share it.
func expectSteps(t *testing.T, conn *pgconn.PgConn, sql string, want ...string) {
	t.Helper()
	plan := strings.Join(harness.Query(t, conn, "EXPLAIN "+sql), "\n")
	got := regexp.MustCompile(`(Gather|Broadcast|Shuffle) (from|to) .*|\w+ Aggregate|(by|in) (owner|bucket|stripes)|Limit \d+`).FindAllString(plan, -1)
	if strings.Join(got, ", ") != strings.Join(want, ", ") {
		t.Errorf("%s\nhas %q, want %q, in\n%s", sql, got, want, plan)
	}
}

// analyzed returns the first number that follows a text in EXPLAIN ANALYZE.
func analyzed(t *testing.T, conn *pgconn.PgConn, sql, before string) int {
	t.Helper()
	plan := strings.Join(harness.Query(t, conn, "EXPLAIN (ANALYZE, TIMING OFF) "+sql), "\n")
	found := regexp.MustCompile(regexp.QuoteMeta(before) + `(\d+)`).FindStringSubmatch(plan)
	if found == nil {
		t.Fatalf("no %q in\n%s", before, plan)
	}
	number, _ := strconv.Atoi(found[1])
	return number
}

func expectState(t *testing.T, conn *pgconn.PgConn, sql, state string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql).ReadAll(); harness.State(err) != state {
		t.Errorf("%s: got %v, want %s", sql, err, state)
	}
}

const (
	gather  = "Gather from 3 nodes"
	shuffle = "Shuffle to 3 nodes"
	// flood has far more rows than any buffer on the way holds.
	flood = "SELECT o.note FROM orders o, clicks c"
)

func TestNodesShareAQuery(t *testing.T) {
	t.Parallel()
	c := startSpreading(t, spread.Cheapest, smallFiles, func(config *supervision.Config) { config.Limits.Spread.LeastBytes = 4 << 10 })
	conn, expectRest := c.Members[1].Connect(), watchTasks(t, c)
	loadSales(t, conn)
	harness.Query(t, conn, "CREATE TABLE few (n INT PRIMARY KEY); INSERT INTO few VALUES (1), (2)")

	t.Run("plans", func(t *testing.T) {
		expectSteps(t, conn, "SELECT sum(n) FROM few")
		expectSteps(t, conn, "SELECT price, avg(line) FROM items GROUP BY price", "Finalize Aggregate", gather, "Partial Aggregate", "by owner")
		expectSteps(t, conn, "SELECT line FROM items GROUP BY line HAVING avg(price) > 9 LIMIT 1", "Limit 1", gather, "Limit 1", "Finalize Aggregate", shuffle, "Partial Aggregate", "by owner")
		expectSteps(t, conn, "SELECT sale, count(DISTINCT price) FROM items GROUP BY sale LIMIT 1", "Limit 1", gather, "Limit 1", "by bucket")
		expectSteps(t, conn, "SELECT max(page) FROM clicks", "Finalize Aggregate", gather, "Partial Aggregate", "in stripes")
		expectSteps(t, conn, "SELECT line FROM items ORDER BY price, line LIMIT 2 OFFSET 1", "Limit 2", gather, "Limit 3", "by owner")
		expectSteps(t, conn, "SELECT sum(price) FROM items JOIN few ON n = price", "Finalize Aggregate", gather, "Partial Aggregate", "by owner")
		const local = "SELECT sum(price * buyer) FROM items JOIN orders ON id = sale"
		expectSteps(t, conn, local, "Finalize Aggregate", gather, "Partial Aggregate", "by bucket", "by bucket")
		if sent := analyzed(t, conn, local, "sent bytes="); sent == 0 || sent > 200 {
			t.Errorf("a bucket-local join sent %d bytes", sent)
		}
		harness.Expect(t, conn, "SELECT count(*), sum(page) FROM clicks", "30000 449985000")
		harness.Expect(t, conn, "SELECT scanned_rows FROM sys.queries WHERE query = 'SELECT count(*), sum(page) FROM clicks'", "30000")
		harness.Expect(t, conn, "SELECT line FROM items ORDER BY price DESC, line LIMIT 2 OFFSET 1", "13", "20")
	})

	t.Run("own writes", func(t *testing.T) {
		harness.Query(t, conn, "BEGIN; UPDATE orders SET buyer = -1 WHERE id < 100; DELETE FROM items WHERE line % 2 = 0 AND price + line >= 0; INSERT INTO few VALUES (3), (4), (5), (6)")
		harness.Query(t, c.Members[2].Connect(), "ADMIN COMPACT TABLE orders")
		harness.Expect(t, conn, "SELECT count(*) FROM orders JOIN items ON sale = id WHERE buyer = -1", "150")
		harness.Expect(t, conn, "SELECT count(*) FROM orders WHERE buyer = -1 AND random() >= 0", "100")
		harness.Expect(t, conn, "WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT (SELECT min(few.n) FROM few WHERE few.n > r.n) FROM r WHERE n < 6) SELECT sum(n) FROM r", "21")
		harness.Query(t, conn, "ROLLBACK")
	})

	t.Run("ends", func(t *testing.T) {
		expectState(t, conn, "SELECT sum(1 / (line - 40000)) FROM items", "22012")
		expectState(t, conn, "SET LOCAL statement_timeout = 50; SELECT sum(a.line # b.line) FROM items a, items b", "57014")
		harness.Expect(t, conn, "SELECT count(*) FROM ("+flood+" LIMIT 5) few", "5")
		expectRest()
	})

	t.Run("a slow client", func(t *testing.T) {
		held := func() (total int64) {
			for _, m := range c.Members {
				budget, cacheBytes := m.Node.Memory()
				total += budget.Used() - cacheBytes
			}
			return total
		}
		before, slow := held(), c.Members[0].Connect()
		harness.Query(t, slow, "BEGIN; INSERT INTO orders SELECT -n FROM generate_series(1, 50) n") // So the planner's node cannot do it all.
		harness.Query(t, slow, "DECLARE d CURSOR FOR "+flood+"; FETCH 1 FROM d")
		harness.Expect(t, conn, "SELECT count(*) FROM sys.actors WHERE kind = 'task'", "1")
		harness.Expect(t, conn, "SELECT count(*) FROM items WHERE price = 0", "8572")
		if grown := held() - before; grown > 24<<20 {
			t.Errorf("the nodes hold %d bytes more", grown)
		}
		slow.Conn().Close()
		expectRest()
		harness.Eventually(t, func() error {
			if grown := held() - before; grown > 0 {
				return fmt.Errorf("the nodes still hold %d bytes more", grown)
			}
			return nil
		})
	})
}

// lossy drops one frame in so many, unless that is 0.
type lossy struct {
	cluster.Network
	oneIn *atomic.Int64
}

func (l lossy) Send(address string, frame []byte) {
	if oneIn := l.oneIn.Load(); oneIn == 0 || rand.Int64N(oneIn) > 0 {
		l.Network.Send(address, frame)
	}
}

func TestShufflesOutlastLossesAndNodes(t *testing.T) {
	t.Parallel()
	var oneIn atomic.Int64
	c := startSpreading(t, spread.Shuffling, smallFiles, func(config *supervision.Config) {
		config.Cluster.Network, config.Cluster.Timing.Tick = lossy{config.Cluster.Network, &oneIn}, 10*time.Millisecond
	})
	home := c.Leader()
	conn, expectRest := home.Connect(), watchTasks(t, c)
	loadSales(t, conn)
	const join, joined = "SELECT count(*), sum(page) FROM clicks c JOIN orders o USING (buyer)", "120000 1559940000"

	const filtered = join + " WHERE o.id IN (1, 2, 3) OR o.id BETWEEN 100 AND 149"
	expectSteps(t, conn, filtered, "Finalize Aggregate", gather, "Partial Aggregate", shuffle, "in stripes", shuffle, "by owner")
	if rows := analyzed(t, conn, filtered, "using index clicks (actual rows="); rows != 53*6 {
		t.Errorf("the filters of all nodes let %d rows through", rows)
	}

	// A lost order makes a query start again, and any other loss is made good.
	losses := func() (count int64) {
		for _, m := range c.Members {
			count += m.Node.Seat().Meters.Losses.Load()
		}
		return count
	}
	oneIn.Store(40)
	for before := losses(); losses() < before+20; {
		harness.Expect(t, conn, join, joined)
	}
	oneIn.Store(0)
	expectRest()

	reader := home.Connect()
	harness.Query(t, reader, "BEGIN; DECLARE d CURSOR FOR "+flood+"; FETCH 1 FROM d")
	gone := c.Members[0]
	if gone == home {
		gone = c.Members[1]
	}
	gone.Cut()
	if rows := harness.Query(t, conn, "SELECT page FROM clicks"); len(rows) != 30000 {
		t.Errorf("a query that had to start again has %d rows", len(rows))
	}
	harness.Expect(t, conn, join, joined)
	expectState(t, reader, "MOVE ALL IN d", "40001")
	gone.Mend()
	expectRest()
}

// stopLoser drops so many of the messages that stop a task. They are short, and name no worker to answer to.
type stopLoser struct {
	cluster.Network
	left *atomic.Int64
}

func (l stopLoser) Send(address string, frame []byte) {
	if len(frame) > 100 || bytes.Count(frame, []byte(worker.Name)) != 1 || l.left.Add(-1) < 0 {
		l.Network.Send(address, frame)
	}
}

func TestATaskEndsThoughItsStopIsLost(t *testing.T) {
	t.Parallel()
	var left atomic.Int64
	c := startSpreading(t, spread.Cheapest, func(config *supervision.Config) {
		config.Cluster.Network, config.Limits.WindowBytes = stopLoser{config.Cluster.Network, &left}, 1<<20
	})
	reader := c.Members[0].Connect()
	harness.Query(t, reader, "CREATE TABLE t AS SELECT n FROM generate_series(1, 50000) n")
	left.Store(2)
	// All rows reach the home node, whose task then stays for the cursor's sake.
	harness.Query(t, reader, "BEGIN; DECLARE d CURSOR FOR SELECT n FROM t; FETCH 1 FROM d")
	for _, m := range c.Members[1:] {
		conn := m.Connect()
		harness.Eventually(t, func() error {
			unlost := left.Load()
			if tasks := harness.Query(t, conn, "SELECT path FROM sys.actors WHERE kind = 'task'"); unlost > 0 || len(tasks) > 0 {
				return fmt.Errorf("%s has %v, with %d stops yet to lose", m.Address, tasks, unlost)
			}
			return nil
		})
	}
}
