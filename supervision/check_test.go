package supervision

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// problems returns the kind, the file's name and the detail of each that the table t has.
func (c client) problems() (found []string) {
	c.t.Helper()
	e, err := c.start("ADMIN CHECK TABLE t AS ROWS")
	must(c.t, err)
	defer e.Close()
	for {
		batch, err := e.Next()
		if must(c.t, err); batch == nil {
			return found
		}
		for row := range batch.Len {
			text := func(column int) string { return batch.Columns[column].Value(row).Text }
			found = append(found, fmt.Sprintf("%s %s %s", text(4), filepath.Base(text(3)), text(5)))
		}
	}
}

// expectProblems takes the beginning of each.
func (c client) expectProblems(want ...string) {
	c.t.Helper()
	if got := c.problems(); !slices.EqualFunc(got, want, strings.HasPrefix) {
		c.t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// segmentPaths are in the order of their writers.
func (n *testNode) segmentPaths() []string {
	paths, err := filepath.Glob(filepath.Join(n.dir, "segments", "*.seg"))
	must(n.t, err)
	return paths
}

func flipBitAt(t *testing.T, path string, at int) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	var one [1]byte
	_, err = file.ReadAt(one[:], int64(at))
	must(t, err)
	_, err = file.WriteAt([]byte{one[0] ^ 1}, int64(at))
	must(t, err)
}

// startWithFiles returns a node on which every write makes files.
func startWithFiles(t *testing.T, setup ...string) (*testNode, client) {
	limits := DefaultLimits()
	limits.SmallWriteBytes = 0
	n := startNode(t, t.TempDir(), limits)
	c := n.client()
	for _, sql := range setup {
		c.run(sql)
	}
	return n, c
}

func TestCheckFindsAFlipInEveryPartOfAFileThatIsCached(t *testing.T) {
	n, c := startWithFiles(t, `CREATE TABLE t (k INT PRIMARY KEY, s TEXT, v VARIANT, INDEX i (s) USING INVERTED)
		DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("store_row_column" = "true", "bloom_filter_columns" = "s")`,
		"INSERT INTO t SELECT g, 's' || g, jsonb_build_object('a', g) FROM generate_series(1, 12) g", "TABLE t", "SELECT * FROM t WHERE k = 3")
	path := n.segmentPaths()[0]
	info, err := os.Stat(path)
	must(t, err)
	details, harmless := map[string]bool{}, []int(nil)
	// No block is shorter than its trailer of 9 bytes, and no field of the file's than 4.
	for at := 0; at < int(info.Size()); at += 4 {
		flipBitAt(t, path, at)
		c.expectProblems("checksum " + filepath.Base(path))
		_, detail, _ := strings.Cut(c.problems()[0], ", ")
		if details[detail] = true; strings.HasPrefix(detail, "but") {
			harmless = append(harmless, at)
		}
		flipBitAt(t, path, at)
	}
	for _, detail := range []string{
		"but every column can still be read", "and no column can be read",
		`and these columns cannot be read: "k"`, `and these columns cannot be read: "s"`, `and these columns cannot be read: "v"`,
	} {
		if !details[detail] {
			t.Errorf("never %q, only %v", detail, details)
		}
	}
	c.expectProblems()

	// What has spared the columns is mended by writing the rows again.
	rows := c.run("TABLE t")
	n.stop()
	for _, at := range harmless {
		flipBitAt(t, path, at)
	}
	c = startNode(t, n.dir, DefaultLimits()).client()
	c.run("INSERT OVERWRITE TABLE t SELECT * FROM t")
	c.expectProblems()
	c.expect("TABLE t", rows)
}

func TestCheckReportsEveryFileAndLeavesTheCacheAlone(t *testing.T) {
	n, c := startUnmerged(t, DefaultLimits())
	c.run("SELECT sum(v) FROM t") // The node now has the files open.
	before := n.segments.Stats()
	c.expectProblems()
	if after := n.segments.Stats(); after != before {
		t.Errorf("the cache went from %+v to %+v", before, after)
	}
	paths := n.segmentPaths()
	must(t, os.Remove(paths[0]))
	must(t, os.Truncate(paths[1], 4096))
	must(t, os.Truncate(paths[2], 3<<20))
	must(t, os.Remove(paths[4]))
	must(t, os.Mkdir(paths[4], 0o700))
	name := func(i int) string { return filepath.Base(paths[i]) }
	c.expectProblems("missing "+name(0), "size "+name(1)+" it has 4096 of its", "size "+name(2)+" it has more than", "unreadable "+name(4))

	_, err := c.try("ADMIN CHECK TABLE t")
	expectState(t, err, sqlerr.DataCorrupted)
	first := fmt.Sprintf(`missing: partition "t", index "t", tablet %s, file %q: the file is missing`, c.run("SELECT tablet_id FROM sys.tablets"), paths[0])
	if lines := strings.Split(sqlerr.From(err).Detail, "\n"); len(lines) != 4 || lines[0] != first || !strings.Contains(err.Error(), "problems=4 tablets=1 files=5 rows=100000") {
		t.Errorf("got %v: %q", err, lines)
	}
}

func TestCheckReadsALargeFileToItsEnd(t *testing.T) {
	n, c := startWithFiles(t, "CREATE TABLE t AS SELECT md5(g::text) AS v FROM generate_series(1, 80000) g")
	c.expectProblems()
	flipBitAt(t, n.segmentPaths()[0], 2<<20+5)
	c.expectProblems("checksum")
}

func TestCheckKeepsItsSnapshotAndCanBeCancelled(t *testing.T) {
	n, c := startUnmerged(t, briskLimits())
	c.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
	c.expectProblems()
	other := n.client()
	for _, sql := range []string{"INSERT INTO t VALUES (1, 0)", "ADMIN COMPACT TABLE t", "UPDATE t SET v = 9 WHERE k % 2 = 0", "TRUNCATE t FORCE"} {
		other.run(sql)
		c.expectProblems()
	}
	must(t, os.Remove(n.segmentPaths()[0]))
	c.expectProblems("missing")
	other.expectProblems()

	hold := make(chan struct{})
	n.holdIO.Store(&hold)
	held, failure := n.heldIO.Load(), make(chan error)
	go func() {
		_, err := c.try("ADMIN CHECK TABLE t")
		failure <- err
	}()
	eventually(t, "the check waits for the disk", func() bool { return n.heldIO.Load() > held })
	eventually(t, "the check ends", func() bool {
		c.Cancel()
		select {
		case err := <-failure:
			expectState(t, err, sqlerr.QueryCanceled)
			return true
		default:
			return false
		}
	})
	n.holdIO.Store(nil)
	close(hold)
	c.run("ROLLBACK")
	eventually(t, "all is given back", func() bool { return n.files() == 0 && n.workBytes() == 0 })
}

// These are the ways out that docs/checking.md gives.
func TestWaysOutOfALostFile(t *testing.T) {
	const all, table = "SELECT k, v FROM t ORDER BY k", `CREATE TABLE t (k INT, v INT) UNIQUE KEY (k)
		PARTITION BY RANGE (k) (FROM (0) TO (20) INTERVAL 10) DISTRIBUTED BY HASH (k) BUCKETS 1 PROPERTIES ("disable_auto_compaction" = "true")`
	lose := func(t *testing.T, more ...string) (c client, path string, content []byte) {
		n, _ := startWithFiles(t, append([]string{table, "INSERT INTO t VALUES (1, 1), (2, 1)", "INSERT INTO t VALUES (11, 1)", "INSERT INTO t VALUES (2, 2), (3, 2)"}, more...)...)
		n.stop()
		paths := n.segmentPaths()
		path = paths[len(paths)-1]
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, make([]byte, len(content)), 0o600))
		return startNode(t, n.dir, DefaultLimits()).client(), path, content
	}
	ways := map[string]struct {
		steps []string
		rows  string
	}{
		"skip":     {[]string{"SET skip_files = '$file'", "INSERT OVERWRITE TABLE t PARTITION (p_0_10) SELECT * FROM t PARTITION (p_0_10)", "RESET skip_files"}, "1 1|11 1"},
		"truncate": {[]string{"TRUNCATE t PARTITION (p_0_10) FORCE"}, "11 1"},
		"drop":     {[]string{"ALTER TABLE t DROP PARTITION p_0_10 FORCE"}, "11 1"},
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			c, path, _ := lose(t)
			c.expectProblems("checksum " + filepath.Base(path))
			c.run("ADMIN CHECK TABLE t PARTITION (p_10_20)")
			c.expect("SELECT k FROM t WHERE k >= 10", "11")
			for _, sql := range way.steps {
				c.run(strings.ReplaceAll(sql, "$file", path))
			}
			c.expectProblems()
			c.expect(all, way.rows)
		})
	}
	t.Run("put back", func(t *testing.T) {
		c, path, content := lose(t)
		c.run("SET skip_files = '" + path + "'")
		for _, sql := range []string{"UPDATE t SET v = v + 1", "INSERT INTO t SELECT k + 1, v FROM t"} {
			_, err := c.try(sql)
			expectState(t, err, sqlerr.DataCorrupted)
		}
		c.run("RESET skip_files")
		must(t, os.WriteFile(path+".new", content, 0o600))
		must(t, os.Rename(path+".new", path))
		c.expectProblems()
		c.expect(all, "1 1|2 2|3 2|11 1")
	})
	t.Run("skipping", func(t *testing.T) {
		c, path, _ := lose(t)
		const byKey = "SELECT k FROM t WHERE k = 2"
		c.run("SET skip_files = '" + path + "'")
		c.expect(byKey, "")
		c.run("EXPLAIN ANALYZE " + all)
		c.run("CREATE TABLE saved AS TABLE t")
		c.expect("SELECT count(*) FROM saved", "2")
		// It would answer other connections' queries without the file's rows.
		_, err := c.try("CREATE MATERIALIZED VIEW m AS SELECT sum(v) FROM t WITH DATA")
		expectState(t, err, sqlerr.DataCorrupted)
		c.run("RESET skip_files")
		_, err = c.try(byKey)
		expectState(t, err, sqlerr.DataCorrupted)
	})
	t.Run("rollup", func(t *testing.T) {
		const add = "ALTER TABLE t ADD ROLLUP r (v, k)"
		c, _, _ := lose(t, add)
		if got := c.run("ADMIN CHECK TABLE t AS ROWS"); strings.Fields(got)[1] != "r" {
			t.Fatalf("got %s", got)
		}
		c.run("ALTER TABLE t DROP ROLLUP r")
		c.run(add)
		c.expectProblems()
		c.expect("SELECT /*+ USE_MV(t.r) */ sum(v) FROM t", "6")
	})
	t.Run("view", func(t *testing.T) {
		c, _, _ := lose(t, "CREATE MATERIALIZED VIEW m AS SELECT sum(v) FROM t WITH DATA")
		_, err := c.try("ADMIN CHECK TABLE m")
		expectState(t, err, sqlerr.DataCorrupted)
		c.run("REFRESH MATERIALIZED VIEW m COMPLETE")
		c.run("ADMIN CHECK TABLE m")
		c.expect("TABLE m", "6")
	})
	t.Run("skipping a view's file", func(t *testing.T) {
		c, path, _ := lose(t, "CREATE MATERIALIZED VIEW m AS SELECT sum(v) FROM t WITH DATA")
		c.run("SET skip_files = '" + path + "'")
		c.expect("SELECT sum(v) FROM t", "6")
	})
}
