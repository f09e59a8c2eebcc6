package races

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// versions has each of 9,000 keys four times, with its version.
var versions = lines(36_000, func(i int) string { return fmt.Sprintf("%d,%d,row %d", i*7%9000, i/9000, i) })

// pendingCopy is a COPY whose input has yet to end.
type pendingCopy struct {
	input *io.PipeWriter
	ended chan error
}

func (c client) startCopy(target string) pendingCopy {
	output, input := io.Pipe()
	load := pendingCopy{input, make(chan error, 1)}
	go func() {
		_, err := c.conn.CopyFrom(c.ctx, output, "COPY "+target+" FROM STDIN CSV")
		output.Close()
		load.ended <- err
	}()
	return load
}

func (p pendingCopy) write(t *testing.T, text string) {
	_, err := io.WriteString(p.input, text)
	harness.Check(t, err)
}

func (p pendingCopy) finish() error {
	p.input.Close()
	return <-p.ended
}

// deputiesFiles counts them by the range of their counters.
func (c *trio) deputiesFiles() int {
	names, err := filepath.Glob(filepath.Join(c.FilesDir, "*-[4-7]???????.seg"))
	harness.Check(c.t, err)
	return len(names)
}

func (c *trio) expectNothingHeld() {
	c.t.Helper()
	for _, m := range c.Members {
		if m.Node == nil {
			continue
		}
		conn := m.Connect()
		await(c.t, m.Address+" has no deputy and holds no rows", func() bool {
			budget, cacheBytes := m.Node.Memory()
			return budget.Used()-cacheBytes < 64<<10 && harness.Query(c.t, conn, "SELECT count(*) FROM sys.actors WHERE kind = 'deputy'")[0] == "0"
		})
	}
}

const (
	spread      = " DISTRIBUTED BY HASH(k) BUCKETS 6 PROPERTIES ('disable_auto_compaction' = 'true')"
	upsertTable = "CREATE TABLE t (k INT, v INT, s TEXT) UNIQUE KEY(k)" + spread
)

// loadEveryWay returns all that it can see of its loads.
func loadEveryWay(t *testing.T, c client) (seen []string) {
	do := func(sql string) { seen = append(seen, harness.Query(t, c.conn, sql)...) }
	do(upsertTable)
	do("CREATE TABLE plain (k INT, v INT, s TEXT)" + spread + "; CREATE MATERIALIZED VIEW sums AS SELECT k, sum(v) FROM plain GROUP BY k")
	do("CREATE TABLE merged (k INT, v INT SUM, s TEXT REPLACE) AGGREGATE KEY(k)" + spread)
	do("CREATE TABLE parted (k INT, v INT, s TEXT) AUTO PARTITION BY LIST(v) ()" + spread)
	do("CREATE TABLE keyed (k INT PRIMARY KEY, v INT, s TEXT)" + spread)
	for _, table := range []string{"t", "plain", "merged"} {
		harness.Check(t, c.copy(table, versions))
	}
	harness.Check(t, c.copy("parted", versions+"1,9,alone\n"))
	expectState(t, c.copy("keyed", versions), "23505")
	_, err := c.conn.CopyFrom(c.ctx, strings.NewReader(versions), "COPY t FROM STDIN (FORMAT csv, LABEL 'later', PRECOMMIT)")
	harness.Check(t, err)
	do("UPDATE t SET v = v + 10 WHERE k % 2 = 0; SELECT sum(v) FROM t")
	do("COMMIT PREPARED 'later'")
	do("BEGIN")
	for from := 0; from < 12_000; from += 1000 {
		do("INSERT INTO keyed VALUES " + strings.TrimSuffix(lines(1000, func(i int) string { return fmt.Sprintf("(%d, 1, 'batched'),", from+i) }), ",\n"))
	}
	do("SELECT count(*) FROM keyed; COMMIT")
	do("ALTER TABLE t ADD ROLLUP narrow (k, v)")
	for _, table := range []string{"t", "plain", "merged", "parted", "keyed"} {
		do("SELECT count(*), sum(k * v), md5(string_agg(s, '' ORDER BY k, s)) FROM " + table)
	}
	do("SELECT sum(k * n) FROM (SELECT k, sum(v) n FROM plain GROUP BY k) q")
	do("SELECT table_name, index_name, sum(row_count - deleted_rows) FROM sys.rowsets WHERE table_name IN ('t', 'keyed') GROUP BY 1, 2 ORDER BY 1, 2")
	do("SELECT table_name, sum(segments) FROM sys.rowsets WHERE table_name IN ('merged', 'parted') GROUP BY 1 ORDER BY 1")
	return seen
}

func loadTolerantly(t *testing.T, node *supervision.Node, csv string) {
	session, err := node.Connect("troupe", "troupe", nil)
	harness.Check(t, err)
	defer session.Close()
	load := parse.NewLoad(parse.Name{Parts: []string{"plain"}})
	for name, value := range map[string]string{"column_separator": ",", "max_filter_ratio": "0.1"} {
		_, err = load.Set(name, value)
		harness.Check(t, err)
	}
	e, err := session.Execute(load, nil)
	harness.Check(t, err)
	defer e.Close()
	harness.Check(t, e.Write([]byte(csv)))
	_, err = e.Finish()
	harness.Check(t, err)
}

func TestLoadsThroughDeputiesEqualThoseOfOneNode(t *testing.T) {
	c := startTrio(t)
	addr, _ := harness.StartNode(t, supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: smallFiles()})
	want := strings.Join(loadEveryWay(t, client{t.Context(), harness.Connect(t, addr)}), "\n")
	_, follower, _ := c.roles()
	if got := strings.Join(loadEveryWay(t, c.client(follower)), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	loadTolerantly(t, follower.Node, "bad,row,\n"+versions+"nor,this,\n")
	harness.Expect(t, follower.Connect(), "SELECT count(*) FROM plain", "72000")
	all, err := os.ReadDir(c.FilesDir)
	if harness.Check(t, err); c.deputiesFiles() < len(all)/2 {
		t.Errorf("deputies wrote only %d of %d files", c.deputiesFiles(), len(all))
	}
	harness.Query(t, follower.Connect(), "DROP TABLE t, plain, merged, parted, keyed FORCE")
	await(t, "the deputies' files go", func() bool { return c.deputiesFiles() == 0 })
}

func (c *trio) expectNewestVersions(m *harness.Member) {
	c.t.Helper()
	harness.Expect(c.t, m.Connect(), "SELECT v, count(*), count(DISTINCT k) FROM t GROUP BY v", "3 9000 9000")
}

func TestLoadsGoOnThoughMessagesAreLost(t *testing.T) {
	c := startTrio(t)
	harness.Query(t, c.Members[0].Connect(), upsertTable+"; CREATE TABLE plain (k INT, v INT, s TEXT)"+spread)
	often, seldom := oneIn(8), oneIn(25)
	c.lose(func(frame []byte) bool { return len(frame) > 8<<10 && often(frame) || seldom(frame) })
	for _, m := range c.Members {
		loader := c.client(m)
		harness.Check(t, loader.copy("t", versions))
		harness.Check(t, loader.copy("plain", versions))
	}
	c.loses.Store(nil)
	c.expectNewestVersions(c.Members[0])
	harness.Expect(t, c.Members[0].Connect(), "SELECT count(*), count(DISTINCT s) FROM plain", "108000 36000")
	c.expectNothingHeld()
}

func TestALoadKeepsWithinEveryNodesMemory(t *testing.T) {
	const limitBytes = 24 << 20
	c := startTrio(t, func(config *supervision.Config) {
		config.MemoryBytes, config.Limits = limitBytes, supervision.DefaultLimits()
	})
	loader := c.client(c.Members[0])
	harness.Query(t, loader.conn, "CREATE TABLE t (k INT, s TEXT)"+spread)
	load, peaks := loader.startCopy("t"), make([]int64, len(c.Members))
	chunk := lines(1000, func(i int) string { return fmt.Sprintf("%d,%01000d", i, i) })
	for range 100 {
		load.write(t, chunk)
		for i, m := range c.Members {
			budget, cacheBytes := m.Node.Memory()
			peaks[i] = max(peaks[i], budget.Used()-cacheBytes)
		}
	}
	harness.Check(t, load.finish())
	if slices.Max(peaks) > limitBytes || slices.Min(peaks) < 1<<20 {
		t.Errorf("the nodes held %d bytes", peaks)
	}
	harness.Expect(t, loader.conn, "SELECT count(*), sum(k) FROM t", "100000 49950000")
	c.expectNothingHeld()
}

// halfLoaded returns a load of the old versions, of which every node has written files.
func (c *trio) halfLoaded(through *harness.Member) pendingCopy {
	before, load := c.deputiesFiles(), c.client(through).startCopy("t")
	load.write(c.t, strings.Repeat(versions, 2))
	await(c.t, "the deputies have files", func() bool { return c.deputiesFiles() >= before+20 })
	return load
}

func TestALoadOutlastsMovesButNotTheLossOfItsRows(t *testing.T) {
	c := startTrio(t)
	leader, first, second := c.roles()
	conn := leader.Connect()
	harness.Query(t, conn, upsertTable)

	// The node that has the client goes.
	load := c.halfLoaded(first)
	first.Cut()
	first.Stop()
	if load.finish() == nil {
		t.Fatal("the load has committed")
	}
	c.expectNothingHeld()
	await(t, "its files go", func() bool { return c.deputiesFiles() == 0 })
	first.Mend()
	first.Start()
	c.Settle()

	// A deputy's node goes with rows.
	load = c.halfLoaded(first)
	second.Stop()
	expectState(t, load.finish(), "40001")
	harness.Expect(t, conn, "SELECT count(*) FROM t", "0")
	await(t, "its files go", func() bool { return c.deputiesFiles() == 0 })
	c.expectNothingHeld()

	// Tablets move to a node that comes.
	c.Settle()
	load = c.halfLoaded(first)
	second.Start()
	c.Settle()
	load.write(t, versions)
	harness.Check(t, load.finish())
	c.expectNewestVersions(second)

	// A deputy's node goes before it has any.
	harness.Query(t, conn, "TRUNCATE t")
	second.Cut()
	harness.Check(t, c.client(first).copy("t", versions))
	c.expectNewestVersions(leader)
	second.Stop()
	c.expectNothingHeld()
}
