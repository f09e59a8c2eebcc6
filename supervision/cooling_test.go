package supervision

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
)

// resources has a bucket in memory for each prefix.
type resources struct {
	mu      sync.Mutex
	buckets map[string]*s3test.Bucket
	fault   error
}

func (r *resources) dial(at s3.Location) (s3.Objects, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.buckets[at.String()] == nil {
		r.buckets[at.String()] = s3test.NewBucket()
		r.buckets[at.String()].Fail(r.fault)
	}
	return r.buckets[at.String()], nil
}

func (r *resources) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = err
	for _, b := range r.buckets {
		b.Fail(err)
	}
}

// each visits every object.
func (r *resources) each(visit func(b *s3test.Bucket, prefix, name string)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for prefix, b := range r.buckets {
		for _, name := range b.Names() {
			visit(b, prefix, name)
		}
	}
}

func (r *resources) objects() (paths []string) {
	r.each(func(_ *s3test.Bucket, prefix, name string) { paths = append(paths, prefix+"/"+name) })
	slices.Sort(paths)
	return paths
}

type coolingNode struct {
	*testNode
	client
	*resources
	t *testing.T
}

func (r *resources) start(t *testing.T, dir string) coolingNode {
	t.Helper()
	limits := briskLimits()
	limits.Compaction.QuietAfter, limits.LateUploads = 0, 0
	node, err := Start(Config{DataDir: dir, MemoryBytes: 256 << 20, Threads: 2, Limits: limits, DialS3: r.dial})
	must(t, err)
	n := &testNode{Node: node, t: t, dir: dir}
	t.Cleanup(n.stop)
	return coolingNode{n, n.client(), r, t}
}

// startCooled returns a node whose table t has 1,000 rows in one cold file.
func startCooled(t *testing.T, properties string) coolingNode {
	t.Parallel()
	n := (&resources{buckets: map[string]*s3test.Bucket{}}).start(t, t.TempDir())
	n.run(`CREATE RESOURCE r PROPERTIES ("type" = "s3", "s3.bucket" = "cold", "s3.root.path" = "a/b")`)
	n.run(`CREATE STORAGE POLICY p PROPERTIES ("storage_resource" = "r", "cooldown_ttl" = "0")`)
	n.run(`CREATE TABLE t (k INT, v INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("storage_policy" = "p"` + properties + `)`)
	n.run("INSERT INTO t SELECT i, 1 FROM generate_series(1, 1000) i")
	n.awaitAllIn("r")
	return n
}

func (n coolingNode) restart() coolingNode {
	n.testNode.stop()
	return n.resources.start(n.t, n.dir)
}

func (n coolingNode) localFiles(pattern string) []string {
	return glob(n.t, filepath.Join(n.dir, "segments"), pattern)
}

// awaitAllIn waits until all rows are in a resource, or on the disk for "local", and nothing else is in either.
func (n coolingNode) awaitAllIn(resource string) {
	n.t.Helper()
	defer func() {
		if n.t.Failed() {
			n.t.Log(n.run("SELECT kind, state, error FROM sys.compactions"), n.localFiles("*"), n.objects())
		}
	}()
	eventually(n.t, "all rowsets are in "+resource, func() bool {
		want := fmt.Sprintf("%s %d 0", resource, len(n.objects()))
		if resource == "local" {
			want = fmt.Sprintf("local %d 0", len(n.localFiles("*.seg")))
		}
		got := n.run(`SELECT coalesce(resource, 'local'), sum(segments), count(*) FILTER (WHERE remote_bytes NOT IN (0, bytes))
			FROM sys.rowsets WHERE row_count > 0 GROUP BY 1`)
		return got == want && len(n.localFiles("*.cold")) == len(n.objects()) && (len(n.objects()) == 0) != (len(n.localFiles("*.seg")) == 0)
	})
}

func (n coolingNode) expectSums(want string) {
	n.t.Helper()
	n.expect("SELECT count(*), sum(v) FROM t", want)
}

func TestColdRowsAreReadAndChangedAsBefore(t *testing.T) {
	n := startCooled(t, "")
	if objects := n.objects(); len(objects) != 1 || !strings.HasPrefix(objects[0], "s3://cold/a/b/") {
		t.Fatalf("the resource has %v", objects)
	}
	first := n.objects()[0]
	n.run("UPDATE t SET v = 5 WHERE k <= 10")
	n.run("DELETE FROM t WHERE k = 500")
	n.run("INSERT INTO t VALUES (1000, 7), (1001, 2)")
	n.awaitAllIn("r")
	if !slices.Contains(n.objects(), first) {
		t.Errorf("a few changes have had %s written again", first)
	}
	n = n.restart()
	n.expectSums("1000 1047")
	n.expect("SELECT v FROM t WHERE k = 1000", "7")
	for _, sql := range []string{"ALTER TABLE t ALTER v TYPE BIGINT", "CREATE INDEX ON t (v)", "ALTER TABLE t ADD ROLLUP by_v (v, k)", "ADMIN COMPACT TABLE t"} {
		n.run(sql)
		n.awaitAllIn("r")
		n.expect("SELECT count(*) FROM t WHERE v = 5", "10")
		n.expect("ADMIN CHECK TABLE t AS ROWS", "")
	}
	n.expect("SELECT count(*) FROM sys.compactions WHERE state = 'failed'", "0")
}

func TestRowsFollowTheirPolicy(t *testing.T) {
	n := startCooled(t, `, "disable_auto_compaction" = "true"`)
	n.run(`CREATE RESOURCE other PROPERTIES ("type" = "s3", "s3.bucket" = "other")`)
	n.run(`CREATE STORAGE POLICY q PROPERTIES ("storage_resource" = "other", "cooldown_ttl" = "30d")`)
	n.run(`ALTER TABLE t SET ("storage_policy" = "q")`)
	n.awaitAllIn("local")
	n.run(`ALTER STORAGE POLICY q PROPERTIES ("cooldown_datetime" = "2001-01-01 00:00:00")`)
	n.awaitAllIn("other")
	n.run(`ALTER TABLE t SET ("storage_policy" = "p")`)
	n.awaitAllIn("r")

	// What was left undone goes on after a start, with no policy or resource left to say so.
	n.fail(errBucketDown)
	for _, sql := range []string{`ALTER TABLE t SET ("storage_policy" = "")`, "DROP STORAGE POLICY p", "DROP STORAGE POLICY q"} {
		n.run(sql)
	}
	e, err := n.client.start("DROP RESOURCE r")
	must(t, err)
	if result, err := e.Finish(); err != nil || len(result.Notices) != 1 || !strings.HasSuffix(result.Notices[0].Message, "files=1") {
		t.Errorf("dropping a resource that has a file gives %+v, %v", result, err)
	}
	e.Close()
	n = n.restart()
	n.fail(nil)
	n.awaitAllIn("local")
	n.expectSums("1000 1000")
}

func TestOnlyThePartitionsWithAPolicyCool(t *testing.T) {
	n := startCooled(t, "")
	n.run(`CREATE TABLE parted (k INT) DUPLICATE KEY(k) PARTITION BY LIST(k)
		(PARTITION a VALUES IN (1) ("storage_policy" = "p"), PARTITION b VALUES IN (2), PARTITION c VALUES IN (3))`)
	n.run("INSERT INTO parted VALUES (1), (2), (3)")
	n.run(`ALTER TABLE parted MODIFY PARTITION c SET ("storage_policy" = "p")`)
	eventually(t, "two partitions are cold", func() bool {
		return n.run("SELECT partition_name FROM sys.rowsets WHERE table_name = 'parted' AND resource = 'r' ORDER BY 1") == "a|c"
	})
	n.expect("SELECT sum(k) FROM parted", "6")
}

func TestNothingIsLostWhileS3IsDown(t *testing.T) {
	n := startCooled(t, "")
	n.run(`CREATE TABLE log (k INT) DUPLICATE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("storage_policy" = "p")`)
	n.fail(errBucketDown)
	n = n.restart()
	_, err := n.try("SELECT sum(v) FROM t")
	expectError(t, err, sqlerr.IOError, "out of reach")
	_, err = n.try("INSERT INTO t VALUES (7, 7)")
	expectError(t, err, sqlerr.IOError, "out of reach")
	_, err = n.try(`CREATE RESOURCE other PROPERTIES ("type" = "s3", "s3.bucket" = "other")`)
	expectError(t, err, sqlerr.IOError, "out of reach")
	for i := range 20 {
		n.run(fmt.Sprintf("INSERT INTO log VALUES (%d)", i))
	}
	eventually(t, "a move has failed", func() bool {
		return n.run("SELECT DISTINCT kind FROM sys.compactions WHERE state = 'failed' AND error LIKE '%out of reach%'") == "move"
	})
	n.expect("SELECT count(*) FROM log", "20")
	if stubs := n.localFiles("*.cold"); len(stubs) != 1 {
		t.Errorf("the stubs are %v", stubs)
	}
	n.fail(nil)
	n.awaitAllIn("r")
	n.expect("SELECT count(*) FROM log", "20")
	n.expectSums("1000 1000")
}

func TestColdFilesGoWithTheirRows(t *testing.T) {
	n := startCooled(t, "")
	n.run("DROP TABLE t")
	n.run("DROP STORAGE POLICY p")
	n = n.restart()
	_, err := n.try("RECOVER TABLE t")
	expectError(t, err, sqlerr.UndefinedObject, `storage policy "p"`)
	n.run(`CREATE STORAGE POLICY p PROPERTIES ("storage_resource" = "r", "cooldown_ttl" = "1d")`)
	n.run("RECOVER TABLE t")
	n.expectSums("1000 1000")

	n.fail(errBucketDown)
	n.run("TRUNCATE t FORCE")
	eventually(t, "the rows are freed", func() bool { return len(n.WrittenTablets()) == 0 })
	n = n.restart()
	n.fail(nil)
	eventually(t, "nothing is left", func() bool { return len(n.objects())+len(n.localFiles("*.seg*")) == 0 })
	n = n.restart()
	eventually(t, "the place is given up", func() bool { return len(n.localFiles("*")) == 0 })
}

func TestARestoredCopyHasObjectsOfItsOwn(t *testing.T) {
	n, place, dir := startCooled(t, ""), t.TempDir(), t.TempDir()
	n.expectBackup(place, 1, 0)
	original := n.objects()
	n.fail(errBucketDown)
	must(t, restore(place, dir))
	copied := n.resources.start(t, dir)
	copied.expectSums("1000 1000")
	n.fail(nil)
	eventually(t, "the copy has cooled", func() bool { return len(n.objects()) == 2 && len(copied.localFiles("*.seg")) == 0 })
	copied.run("DROP TABLE t FORCE")
	eventually(t, "the copy has removed its own", func() bool { return len(copied.localFiles("*.cold")) == 0 })
	if left := n.objects(); !slices.Equal(left, original) {
		t.Fatalf("the original had %v, and %v are left", original, left)
	}
	n.run(`ALTER TABLE t SET ("storage_policy" = "")`)
	n.awaitAllIn("local")
	n.expectBackup(place, 0, 1)
}

func TestADamagedColdFileIsNamedAndCanBePutBack(t *testing.T) {
	n := startCooled(t, "")
	n.expectSums("1000 1000") // A check reads past the cache.
	var sound []byte
	var object string
	n.each(func(b *s3test.Bucket, _, name string) {
		sound, object = b.Bytes(name), name
		b.Set(name, make([]byte, len(sound)))
	})
	if problem := n.run("ADMIN CHECK TABLE t AS ROWS"); !strings.Contains(problem, object) || !strings.Contains(problem, "checksum") {
		t.Fatalf("the check finds %q", problem)
	}
	n.run("SET skip_files = 's3://cold/" + object + "'")
	n.expect("SELECT count(*) FROM t", "0")
	n.testNode.stop()
	must(t, os.WriteFile(filepath.Join(n.dir, "segments", strings.TrimSuffix(object, filepath.Ext(object))), sound, 0o600))
	n = n.restart()
	n.awaitAllIn("r")
	n.expect("ADMIN CHECK TABLE t AS ROWS", "")
}

func TestAStoreInS3HasNoUseForPolicies(t *testing.T) {
	n, place := startCooled(t, ""), t.TempDir()
	n.expectBackup(place, 1, 0)
	config := Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: briskLimits(), Store: storeURL, DialS3: n.dial, Logger: slog.New(slog.DiscardHandler)}
	must(t, Restore("file://"+place, config))
	node, err := Start(config)
	must(t, err)
	stored := &testNode{Node: node, t: t}
	t.Cleanup(stored.stop)
	c := stored.client()
	for _, sql := range []string{
		`CREATE RESOURCE other PROPERTIES ("type" = "s3", "s3.bucket" = "other")`, `ALTER STORAGE POLICY p PROPERTIES ("cooldown_ttl" = "1")`,
		`CREATE TABLE u (k INT) PROPERTIES ("storage_policy" = "p")`,
	} {
		_, err := c.try(sql)
		expectError(t, err, sqlerr.FeatureNotSupported, "whose store is in S3")
	}
	c.expect("SELECT sum(row_count), sum(remote_bytes) FROM sys.rowsets", "1000 0")
	for _, sql := range []string{`ALTER TABLE t SET ("storage_policy" = "")`, "DROP STORAGE POLICY p", "DROP RESOURCE r"} {
		c.run(sql)
	}
}
