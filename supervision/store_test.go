package supervision

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3test"
)

var errBucketDown = fmt.Errorf("the bucket %w", blob.ErrUnreachable)

// cloud has a bucket in memory for every URL.
type cloud struct {
	t       *testing.T
	limits  Limits
	buckets sync.Map
}

func newCloud(t *testing.T) *cloud {
	t.Parallel()
	return &cloud{t: t, limits: fileLimits()}
}

func (c *cloud) bucket(url string) *s3test.Bucket {
	bucket, _ := c.buckets.LoadOrStore(url, s3test.NewBucket())
	return bucket.(*s3test.Bucket)
}

func (c *cloud) segments(url string) []string {
	return slices.DeleteFunc(c.bucket(url).Names(), func(name string) bool { return !strings.HasSuffix(name, ".seg") })
}

func (c *cloud) config(dir, store string) Config {
	return Config{
		DataDir: dir, Store: store, MemoryBytes: 256 << 20, Threads: 2, Limits: c.limits, Logger: slog.New(slog.DiscardHandler),
		DialS3: func(l s3.Location) (s3.Objects, error) { return c.bucket(l.String()), nil },
	}
}

func (c *cloud) start(dir, store string) *testNode {
	c.t.Helper()
	n, config := &testNode{spy: &spy{Host: host.NewMachine(2)}, t: c.t, dir: dir}, c.config(dir, store)
	config.Host = n.spy
	var err error
	n.Node, err = Start(config)
	must(c.t, err)
	c.t.Cleanup(n.stop)
	return n
}

// startFilled returns a node whose table has two files.
func (c *cloud) startFilled(store string) (*testNode, client) {
	n := c.start(c.t.TempDir(), store)
	s := n.client()
	s.run(createUnmerged)
	s.run("INSERT INTO t VALUES (1, 10)")
	s.run("INSERT INTO t VALUES (2, 20)")
	return n, s
}

// restartCold empties the disk cache too.
func (c *cloud) restartCold(n *testNode, store string) *testNode {
	n.stop()
	must(c.t, os.RemoveAll(filepath.Join(n.dir, cacheFolder)))
	return c.start(n.dir, store)
}

const (
	storeURL = "s3://store"
	twoRows  = "1 10|2 20"
	allRows  = "SELECT * FROM t ORDER BY k"
)

func TestAStoreAndAFolderThatDoNotMatchAreRefused(t *testing.T) {
	c := newCloud(t)
	tied, _ := c.startFilled(storeURL)
	other, _ := c.startFilled("s3://other")
	local, _ := c.startFilled("")
	tied.stop()
	other.stop()
	local.stop()
	c.bucket("s3://photos").Set("cat.jpg", nil)
	c.bucket("s3://down").Fail(errBucketDown)
	contents := func() string {
		return fmt.Sprint(c.bucket(storeURL).Names(), c.bucket("s3://other").Names(), c.bucket("s3://empty").Names(), c.bucket("s3://photos").Names(), local.segmentPaths())
	}
	before, fresh := contents(), t.TempDir()
	refused := func(dir, store string, state sqlerr.State, text string) {
		t.Helper()
		_, err := Start(c.config(dir, store))
		expectError(t, err, state, text)
	}
	refused(tied.dir, "", sqlerr.ObjectNotInState, "no store is given")
	refused(tied.dir, "s3://other", sqlerr.ObjectNotInState, "belongs to another database")
	refused(tied.dir, "s3://empty", sqlerr.ObjectNotInState, "is not the store of this database")
	refused(tied.dir, "s3://down", sqlerr.IOError, "out of reach")
	refused(local.dir, "s3://empty", sqlerr.ObjectNotInState, "on its own disk")
	refused(fresh, storeURL, sqlerr.ObjectNotInState, "belongs to another database")
	refused(fresh, "s3://photos", sqlerr.ObjectNotInState, `it has "cat.jpg"`)
	refused(fresh, storeURL+"?acl=public", sqlerr.InvalidParameterValue, `no parameter "acl"`)
	refused(fresh, "file:///tmp", sqlerr.InvalidParameterValue, "must begin with s3://")

	bucket := c.bucket(storeURL)
	marker := bucket.Names()[2]
	text := bucket.Bytes(marker)
	bucket.Set(marker, []byte(`{"Format":2,"More":[]}`))
	refused(tied.dir, storeURL, sqlerr.FeatureNotSupported, "has format 2")
	bucket.Set(marker, text[1:])
	refused(tied.dir, storeURL, sqlerr.DataCorrupted, marker)
	bucket.Set(marker, text)
	undo := rewrite(t, filepath.Join(tied.dir, tieFile), func([]byte) []byte { return nil })
	refused(tied.dir, storeURL, sqlerr.DataCorrupted, "names no store")
	undo()
	lost := filepath.Join(t.TempDir(), "meta")
	must(t, os.Rename(filepath.Join(tied.dir, "meta"), lost))
	refused(tied.dir, storeURL, sqlerr.ObjectNotInState, "is not empty")
	must(t, os.Rename(lost, filepath.Join(tied.dir, "meta")))

	if after := contents(); after != before {
		t.Errorf("there was %s, and is %s", before, after)
	}
	c.restartCold(tied, storeURL).client().expect(allRows, twoRows)
	c.start(local.dir, "").client().expect(allRows, twoRows)
	c.start(fresh, "")
}

func TestAnOutdatedCopyOfTheFolderIsRefused(t *testing.T) {
	c := newCloud(t)
	n, _ := c.startFilled(storeURL)
	n.stop()
	stopped, running := t.TempDir(), t.TempDir()
	must(t, errors.Join(os.CopyFS(stopped, os.DirFS(n.dir)), os.CopyFS(running, os.DirFS(n.dir))))
	n = c.start(n.dir, storeURL)
	known, err := readTie(n.dir)
	must(t, errors.Join(err, known.write(running)))
	n.client().run("INSERT INTO t VALUES (3, 30)")
	_, err = Start(c.config(stopped, storeURL))
	expectError(t, err, sqlerr.ObjectNotInState, "another copy of this data folder")
	n.stop()
	_, err = Start(c.config(running, storeURL))
	expectError(t, err, sqlerr.ObjectNotInState, "another copy of this data folder")
	n = c.restartCold(n, storeURL)
	n.client().expect(allRows, twoRows+"|3 30")
	n.stop()

	// The hint's way out.
	names := c.bucket(storeURL).Names()
	must(t, c.bucket(storeURL).Delete(t.Context(), names[len(names)-1]))
	c.start(stopped, storeURL).client().expect(allRows, twoRows)
}

type deafNetwork struct{}

func (deafNetwork) Send(string, []byte) {}

func TestAFolderThatJoinsAdoptsTheStoreAndNeverFoundsOnIt(t *testing.T) {
	c := newCloud(t)
	founder, config := t.TempDir(), c.config(t.TempDir(), storeURL)
	config.Cluster = &Cluster{Address: "b", Join: "a", Network: deafNetwork{}}
	_, err := Start(config)
	expectError(t, err, sqlerr.ObjectNotInState, "is not the store of any database")

	// A first start that was cut short after its claim goes on.
	must(t, tie{Identity: 42, URL: storeURL}.write(founder))
	must(t, s3.Claim(t.Context(), c.bucket(storeURL), 42))
	c.start(founder, storeURL)

	joiner, err := Start(config)
	must(t, err)
	must(t, joiner.Stop())
	if text, _ := os.ReadFile(filepath.Join(config.DataDir, tieFile)); joiner.identity != 42 || string(text) != `{"Identity":"42","URL":"s3://memory/","Adopted":true}` {
		t.Errorf("its identity is %d, and it has %s", joiner.identity, text)
	}
	// The second start is as after a crash before the first had stored anything else.
	for _, config.Cluster = range []*Cluster{nil, {Address: "b", Network: deafNetwork{}}} {
		_, err = Start(config)
		must(t, os.RemoveAll(filepath.Join(config.DataDir, "meta")))
		expectError(t, err, sqlerr.ObjectNotInState, "started to join a cluster")
	}
}

func TestWhileTheStoreIsDownSmallWritesGoOn(t *testing.T) {
	c := newCloud(t)
	c.limits = briskLimits()
	c.limits.TailRowsets = 4
	n := c.start(t.TempDir(), storeURL)
	s, bucket := n.client(), c.bucket(storeURL)
	s.run("CREATE TABLE t (k INT, v TEXT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	must(t, s.copy("t", noisyRows(0, 3000, 0)))
	bucket.Fail(errBucketDown)
	expectError(t, s.copy("t", noisyRows(3000, 3000, 0)), sqlerr.IOError, "out of reach")
	puts := bucket.Calls().Puts
	for k := range 20 {
		s.run(fmt.Sprintf("INSERT INTO t VALUES (%d, 'small')", 2990+k))
	}
	eventually(t, "a flush has failed", func() bool { return bucket.Calls().Puts > puts })
	const count = "SELECT count(*), count(*) FILTER (WHERE v = 'small') FROM t"
	s.expect(count, "3010 20")
	_, err := s.try("ADMIN CHECK TABLE t")
	expectError(t, err, sqlerr.IOError, "out of reach")
	bucket.Fail(nil)
	eventually(t, "the tail is written", func() bool {
		// A write tries the flush again, unless the last try has yet to fail.
		s.run("INSERT INTO t VALUES (2990, 'small')")
		return s.run("SELECT count(*) < 5 FROM sys.rowsets WHERE row_count = 1") == "t"
	})
	s.run("ADMIN COMPACT TABLE t")
	eventually(t, "one file is left", func() bool { return len(c.segments(storeURL)) == 1 && len(glob(t, n.dir, "cache/*")) == 1 })

	s = c.restartCold(n, storeURL).client()
	bucket.Fail(errBucketDown)
	_, err = s.try(count)
	expectError(t, err, sqlerr.IOError, "out of reach")
	bucket.Fail(nil)
	s.expect(count, "3010 20")
	s.expectProblems()
}

func TestNeitherATimeoutNorAStopWaitsForASilentStore(t *testing.T) {
	c := newCloud(t)
	n, _ := c.startFilled(storeURL)
	n = c.restartCold(n, storeURL)
	s := n.client()
	s.run("CREATE TABLE log (k INT)")
	s.run("SET statement_timeout = 50")
	defer c.bucket(storeURL).Stall()()
	defer c.bucket("s3://backup").Stall()()
	for _, sql := range []string{allRows, "SELECT v FROM t WHERE k = 1", "INSERT INTO log VALUES (1)", "ADMIN CHECK TABLE t", "BACKUP TO 's3://backup'"} {
		_, err := s.try(sql)
		expectState(t, err, sqlerr.QueryCanceled)
	}
	n.stop()
}

func TestChecksAndBackupsReadTheStoreAndNotItsCache(t *testing.T) {
	c := newCloud(t)
	n, s := c.startFilled(storeURL)
	bucket, names := c.bucket(storeURL), c.segments(storeURL)
	sound := bucket.Bytes(names[0])
	damaged := slices.Clone(sound)
	damaged[len(damaged)-9] ^= 1
	bucket.Set(names[0], damaged)
	s.expect(allRows, twoRows)
	if found := s.problems(); len(found) != 1 || !strings.Contains(found[0], "fails its checksum") {
		t.Fatal(found)
	}
	_, err := s.try("BACKUP TO 's3://backup'")
	expectError(t, err, sqlerr.DataCorrupted, names[0])

	// The cache must not keep the damage once the file is put back.
	s = c.restartCold(n, storeURL).client()
	for _, stored := range [][]byte{damaged, sound[:10]} {
		bucket.Set(names[0], stored)
		_, err = s.try(allRows)
		expectError(t, err, sqlerr.DataCorrupted, names[0])
	}
	must(t, bucket.Delete(t.Context(), names[0]))
	_, err = s.try(allRows)
	expectError(t, err, sqlerr.DataCorrupted, "is missing")
	bucket.Set(names[0], sound)
	s.expect(allRows, twoRows)
	s.expectProblems()
}

func TestTemporaryFilesStayOnTheDiskAndAreSweptThere(t *testing.T) {
	c := newCloud(t)
	c.limits.SpillBytes = 1 << 10
	n := c.start(t.TempDir(), storeURL)
	c.bucket(storeURL).Fail(errBucketDown)
	before := c.bucket(storeURL).Calls().Puts
	scratch := n.rowsets.NewScratch()
	_, err := scratch.Create()
	must(t, err)
	n.client().expect("SELECT count(*) FROM (SELECT g FROM generate_series(1, 20000) g GROUP BY g) s", "20000")
	left := func(count int) func() bool { return func() bool { return len(glob(t, n.dir, "scratch/*")) == count } }
	eventually(t, "the spills are gone", left(1))
	scratch.Close()
	_, err = n.envs.janitor.Files.Create(blob.ID{Writer: 1})
	must(t, err)
	eventually(t, "what was abandoned is gone", func() bool { return left(0)() && len(glob(t, n.dir, "cache/*")) == 0 })
	_, err = n.rowsets.NewScratch().Create()
	must(t, err)
	n.stop()
	puts := c.bucket(storeURL).Calls().Puts - before
	c.bucket(storeURL).Fail(nil)
	if c.start(n.dir, storeURL); !left(0)() || puts != 0 {
		t.Error(glob(t, n.dir, "scratch/*"), puts)
	}
}

func TestTheStoreIsSweptSeldomButWithoutCause(t *testing.T) {
	c := newCloud(t)
	c.limits.Janitor = time.Millisecond
	_, s := c.startFilled(storeURL)
	bucket := c.bucket(storeURL)
	before, began := bucket.Calls().Lists, time.Now()
	for range 30 {
		s.run("INSERT INTO t VALUES (3, 30)")
		time.Sleep(c.limits.Janitor)
	}
	// No more ticks than these can have passed, however slow the machine.
	if lists, ticks := bucket.Calls().Lists-before, int(time.Since(began)/c.limits.Janitor); lists > 2+ticks/120 {
		t.Errorf("%d listings in %d ticks", lists, ticks)
	}
	// The last load's sweep takes the first, at the latest.
	for seq := range uint32(2) {
		late := blob.ID{Writer: 1, Seq: seq}.String()
		bucket.Set(late, []byte("late"))
		eventually(t, "a late upload is gone", func() bool { return !slices.Contains(bucket.Names(), late) })
	}
}

func TestBackupsMoveBetweenDisksAndStores(t *testing.T) {
	c := newCloud(t)
	for i, source := range []string{"", storeURL} {
		_, s := c.startFilled(source)
		for j, place := range []string{"file://" + t.TempDir(), fmt.Sprint("s3://backup", i)} {
			s.run("BACKUP TO '" + place + "'")
			if row := strings.Fields(s.run("BACKUP TO '" + place + "' VERIFY")); row[1] != "0" || row[3] != "2" {
				t.Errorf("the second backup gave %v", row)
			}
			for _, target := range []string{"", fmt.Sprintf("s3://target%d%d", i, j)} {
				dir := t.TempDir()
				must(t, Restore(place, c.config(dir, target)))
				_, err := Start(c.config(dir, storeURL))
				expectState(t, err, sqlerr.ObjectNotInState)
				n := c.restartCold(c.start(dir, target), target)
				n.client().expect(allRows, twoRows)
				n.stop()
			}
		}
		if names := c.bucket(fmt.Sprint("s3://backup", i)).Names(); len(names) != 4 {
			t.Errorf("the place has %v", names)
		}
	}
}

func TestBackupsAndStoresKeepOutOfEachOther(t *testing.T) {
	c := newCloud(t)
	_, s := c.startFilled(storeURL)
	const place = "s3://backup"
	s.run("BACKUP TO '" + place + "'")
	before := c.bucket(storeURL).Names()
	_, err := s.try("BACKUP TO '" + storeURL + "'")
	expectError(t, err, sqlerr.InvalidParameterValue, "is the store of a database")
	dir := t.TempDir()
	expectError(t, Restore(place, c.config(dir, storeURL)), sqlerr.ObjectNotInState, "belongs to another")
	expectError(t, Restore(place, c.config(dir, place)), sqlerr.ObjectNotInState, "is not empty")
	expectError(t, Restore("s3://empty", c.config(dir, "")), sqlerr.UndefinedFile, "there is no backup")
	if after := c.bucket(storeURL).Names(); !slices.Equal(after, before) {
		t.Errorf("the store had %v, and has %v", before, after)
	}

	b := newBuckets(c.config(dir, ""))
	defer b.Close()
	reading, err := b.readPlace(place, nil)
	must(t, err)
	s.run("SET statement_timeout = 50")
	_, err = s.try("BACKUP TO '" + place + "'")
	expectState(t, err, sqlerr.QueryCanceled)
	must(t, reading.Close())
	s.run("RESET statement_timeout")
	s.run("BACKUP TO '" + place + "'")

	// A restore that has failed halfway is run again, with the same store.
	last := c.segments(place)[1]
	sound := c.bucket(place).Bytes(last)
	c.bucket(place).Set(last, make([]byte, len(sound)))
	expectError(t, Restore(place, c.config(dir, "s3://target")), sqlerr.DataCorrupted, last)
	_, err = Start(c.config(dir, "s3://target"))
	expectError(t, err, sqlerr.ObjectNotInState, "did not finish")
	c.bucket(place).Set(last, sound)
	must(t, Restore(place, c.config(dir, "s3://target")))
	c.start(dir, "s3://target").client().expect(allRows, twoRows)
}

func TestAColdScanAsksForEachFileAtOnce(t *testing.T) {
	c := newCloud(t)
	n, s := c.startFilled(storeURL)
	for k := 3; k <= 12; k++ {
		s.run(fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", k))
	}
	s, bucket := c.restartCold(n, storeURL).client(), c.bucket(storeURL)
	before, resume := bucket.Calls().Gets, bucket.Stall()
	defer resume()
	e, err := s.start("SELECT sum(v) FROM t")
	must(t, err)
	eventually(t, "all are asked for", func() bool { return bucket.Calls().Gets == before+12 })
	resume()
	if sum, err := drain(e); sum != "30" || err != nil || bucket.Calls().Gets != before+12 {
		t.Error(sum, err, bucket.Calls())
	}
	s.expect("SELECT sum(k) FROM t WHERE v <> 0 AND k > 1", "2")
}
