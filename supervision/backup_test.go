package supervision

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/backup"
	"github.com/troupe-db/troupe/storage/blob"
)

func backupTo(place string) string { return "BACKUP TO 'file://" + place + "'" }

// expectBackup takes how many segments are to be copied and reused.
func (c client) expectBackup(place string, copied, reused int) {
	c.t.Helper()
	if row := strings.Fields(c.run(backupTo(place))); row[1] != fmt.Sprint(copied) || row[3] != fmt.Sprint(reused) {
		c.t.Fatalf("got %v, want %d files copied and %d reused", row, copied, reused)
	}
}

// fileLimits give every write a file.
func fileLimits() Limits {
	limits := briskLimits()
	limits.SmallWriteBytes = 0
	return limits
}

const createUnmerged = `CREATE TABLE t (k INT, v INT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1 PROPERTIES ("disable_auto_compaction" = "true")`

// startBackedUp returns a node whose table has two files, and a place with a backup of it.
func startBackedUp(t *testing.T) (n *testNode, c client, place string) {
	t.Parallel()
	n, place = startNode(t, t.TempDir(), fileLimits()), t.TempDir()
	c = n.client()
	c.run(createUnmerged)
	c.run("INSERT INTO t VALUES (1, 10)")
	c.run("INSERT INTO t VALUES (2, 20)")
	c.expectBackup(place, 2, 0)
	return n, c, place
}

func startRestored(t *testing.T, place string) *testNode {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "not", "yet")
	must(t, restore(place, dir))
	return startNode(t, dir, fileLimits())
}

func expectRestored(t *testing.T, place, rows string) {
	t.Helper()
	n := startRestored(t, place)
	n.client().expect("SELECT * FROM t ORDER BY k", rows)
	n.stop()
}

func glob(t *testing.T, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return paths
}

func expectError(t *testing.T, err error, state sqlerr.State, text string) {
	t.Helper()
	if !sqlerr.Is(err, state) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, state, text)
	}
}

func TestABackupHoldsAllThatIsStored(t *testing.T) {
	t.Parallel()
	n, place := startNode(t, t.TempDir(), DefaultLimits()), filepath.Join(t.TempDir(), "not", "yet")
	c := n.client()
	for _, sql := range []string{
		"CREATE DATABASE d", "CREATE TABLE d.far (k SERIAL, s TEXT)", "INSERT INTO d.far (s) VALUES ('small'), ('write')",
		createUnmerged, "INSERT INTO t SELECT g, g FROM generate_series(1, 300000) g", "UPDATE t SET v = 0 WHERE k % 3 = 0", "DELETE FROM t WHERE k = 1",
		"CREATE MATERIALIZED VIEW total BUILD IMMEDIATE REFRESH COMPLETE ON MANUAL AS SELECT sum(v) AS v FROM t",
		"CREATE USER ann PASSWORD 'secret'", "GRANT SELECT ON t TO ann",
		"CREATE TABLE binned AS SELECT * FROM t", "DROP TABLE binned", "CREATE TEMP TABLE passing AS SELECT 1 AS k",
		"CREATE TABLE loaded (k INT, v INT)", `CREATE ROUTINE LOAD j ON loaded FROM KAFKA ("kafka_broker_list" = "(none):1", "kafka_topic" = "t")`,
	} {
		c.run(sql)
	}
	load := func(c client, adjust func(*parse.Load), rows int) error {
		l := parse.NewLoad(parse.Name{Parts: []string{"loaded"}})
		adjust(l)
		e, err := c.Execute(l, nil)
		if err != nil {
			return err
		}
		defer e.Close()
		must(t, e.Write([]byte(strings.ReplaceAll(string(pairs(0, rows, 1)), ",", "\t"))))
		_, err = e.Finish()
		return err
	}
	job, labelled := n.Catalog().Jobs()[0], func(l *parse.Load) { l.Label = "done" }
	must(t, load(c, labelled, 1))
	must(t, load(c, func(l *parse.Load) { l.Label, l.Precommit = "waiting", true }, 50_000))
	must(t, load(c, func(l *parse.Load) {
		l.Advance = &catalog.Advance{Job: job.ID, Generation: job.Generation, Offsets: map[int32]int64{3: 2}}
	}, 2))
	queries := []string{
		"SELECT * FROM d.far ORDER BY k", "SELECT count(*), sum(v) FROM t", "SELECT count(*) FROM loaded", "TABLE total", "EXPLAIN SELECT sum(v) FROM t",
		"SELECT rolpassword, has_table_privilege('ann', 't', 'SELECT') FROM pg_authid WHERE rolname = 'ann'",
		"SELECT start_version, end_version, row_count, deleted_rows, bytes FROM sys.rowsets WHERE table_name = 't' ORDER BY 1",
	}
	c.run(backupTo(place))

	copied := startRestored(t, place)
	r := copied.client()
	for _, sql := range queries {
		r.expect(sql, c.run(sql))
	}
	if got := fmt.Sprint(copied.Position(job.ID)); got != "{1 1 map[3:2] }" {
		t.Errorf("the job's position is %s", got)
	}
	expectState(t, load(r, labelled, 1), sqlerr.DuplicateObject)
	r.run("COMMIT PREPARED 'waiting'")
	r.expect("SELECT count(*) FROM loaded", "50003")
	r.run("RECOVER TABLE binned")
	r.expect("SELECT count(*) FROM binned", "299999")
	r.expect("INSERT INTO d.far (s) VALUES ('next') RETURNING k", "3")
	eventually(t, "the temporary table goes", func() bool { return len(copied.Catalog().TemporarySchemas()) == 0 })
}

func TestALaterBackupCopiesOnlyWhatThePlaceLacks(t *testing.T) {
	n, c, place := startBackedUp(t)
	others := []string{"notes.txt", "0000010000000003-00000001.seg", "troupe-00000001.manifest.old", "troupe-1.meta"}
	for _, name := range others {
		must(t, os.WriteFile(filepath.Join(place, name), nil, 0o600))
	}
	c.expectBackup(place, 0, 2)
	c.run("INSERT INTO t VALUES (3, 30)")
	c.expectBackup(place, 1, 2)

	segments := glob(t, place, "troupe-*.seg")
	must(t, os.Remove(segments[0]))
	must(t, os.Truncate(segments[1], 10))
	n.stop()
	n = startNode(t, n.dir, fileLimits())
	c = n.client()
	c.expectBackup(place, 2, 1)
	expectRestored(t, place, "1 10|2 20|3 30")

	// What only an older snapshot reads is left out.
	old := n.client()
	old.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
	old.run("SELECT count(*) FROM t")
	c.run("CREATE TABLE gone AS TABLE t")
	c.run("DROP TABLE gone FORCE")
	c.run("INSERT INTO t VALUES (1, 11)")
	c.run("ADMIN COMPACT TABLE t")
	c.expectBackup(place, 1, 0)
	expectRestored(t, place, "1 11|2 20|3 30")
	if left, want := glob(t, place, "*"), len(others)+len([]string{"lock", "manifest", "metadata", "segment"}); len(left) != want {
		t.Errorf("the place has %v, want %d files", left, want)
	}
}

func TestCopiesOfADatabaseShareAPlaceThoughTheirFilesHaveTheSameNames(t *testing.T) {
	_, _, place := startBackedUp(t)
	one, other := startRestored(t, place), startRestored(t, place)
	names := func(n *testNode, insert string) (names []string) {
		n.client().run(insert)
		for _, path := range glob(t, n.dir, "segments/*") {
			info, err := os.Stat(path)
			must(t, err)
			names = append(names, fmt.Sprint(info.Name(), info.Size()))
		}
		return names
	}
	if a, b := names(one, "INSERT INTO t VALUES (3, 31)"), names(other, "INSERT INTO t VALUES (3, 32)"); !slices.Equal(a, b) {
		t.Fatalf("this test needs namesakes of one size, and has %v and %v", a, b)
	}
	one.client().expectBackup(place, 1, 2)
	other.client().expectBackup(place, 1, 2)
	expectRestored(t, place, "1 10|2 20|3 32")
}

func TestACopyThatIsBehindLeavesABackupAlone(t *testing.T) {
	_, c, place := startBackedUp(t)
	trial := startRestored(t, place)
	c.run("INSERT INTO t VALUES (3, 30)")
	c.expectBackup(place, 1, 2)
	before := glob(t, place, "*")
	_, err := trial.client().try(backupTo(place))
	expectError(t, err, sqlerr.ObjectNotInState, "has come only to commit")
	if after := glob(t, place, "*"); !slices.Equal(after, before) {
		t.Errorf("the place had %v, and has %v", before, after)
	}
	expectRestored(t, place, "1 10|2 20|3 30")
}

func TestVerifyReplacesWhatHasRotted(t *testing.T) {
	_, c, place := startBackedUp(t)
	// Its file takes several steps to read.
	c.run("CREATE TABLE large DISTRIBUTED BY RANDOM BUCKETS 1 AS SELECT random() AS r FROM generate_series(1, 200000)")
	c.expectBackup(place, 1, 2)
	verify := func(copied, reused string) {
		t.Helper()
		if row := strings.Fields(c.run(backupTo(place) + " VERIFY")); row[1] != copied || row[3] != reused {
			t.Fatalf("got %v, want %s files copied and %s reused", row, copied, reused)
		}
	}
	verify("0", "3")
	segments := glob(t, place, "troupe-*.seg")
	flipBit(t, segments[2])
	expectError(t, restore(place, t.TempDir()), sqlerr.DataCorrupted, segments[2])
	must(t, os.Remove(segments[0]))
	verify("2", "1")
	expectRestored(t, place, "1 10|2 20")
}

func TestAnotherDatabaseLeavesABackupAlone(t *testing.T) {
	_, _, place := startBackedUp(t)
	before := fingerprint(t, place)
	_, err := startNode(t, t.TempDir(), fileLimits()).client().try(backupTo(place))
	expectError(t, err, sqlerr.ObjectNotInState, "the backup of another data folder")
	expectUntouched(t, place, before)
}

func TestDamageIsNotBackedUp(t *testing.T) {
	n, c, place := startBackedUp(t)
	c.run("INSERT INTO t VALUES (3, 30)")
	c.run("INSERT INTO t VALUES (4, 40)")
	before, victim := glob(t, place, "*"), glob(t, n.dir, "segments/*")[3]
	flipBit(t, victim)
	_, err := c.try(backupTo(place))
	expectError(t, err, sqlerr.DataCorrupted, victim)
	if after := glob(t, place, "*"); !slices.Equal(after, before) {
		t.Errorf("the place had %v, and has %v", before, after)
	}
	expectRestored(t, place, "1 10|2 20")
}

func TestWhereABackupCanGo(t *testing.T) {
	n, c, place := startBackedUp(t)
	parent := t.TempDir()
	for url, name := range map[string]string{"file://%s/a%%20b%%23/": "a b#", "FILE://localhost%s/é c": "é c", "file:%s/x/../d": "d"} {
		c.run("BACKUP TO '" + fmt.Sprintf(url, parent) + "'")
		if len(glob(t, parent, name+"/*.manifest")) != 1 {
			t.Errorf("%s did not make %q", url, name)
		}
	}
	must(t, os.Symlink(filepath.Join(n.dir, "meta"), filepath.Join(parent, "link")))
	before := glob(t, n.dir, "*/*")
	for _, refusal := range []struct {
		url   string
		state sqlerr.State
		text  string
	}{
		{"", sqlerr.InvalidParameterValue, "must begin with file:///"},
		{parent, sqlerr.InvalidParameterValue, "must begin with file:///"},
		{"file:backups", sqlerr.InvalidParameterValue, "must begin with file:///"},
		{"file://", sqlerr.InvalidParameterValue, "names no folder"},
		{"file:/" + parent, sqlerr.InvalidParameterValue, "three slashes"},
		{"file://localhost", sqlerr.InvalidParameterValue, "three slashes"},
		{"file://" + parent + "/100%", sqlerr.InvalidParameterValue, "%25"},
		{"file://" + parent + "/a#1", sqlerr.InvalidParameterValue, "%23"},
		{"file://" + parent + "?sync=off", sqlerr.InvalidParameterValue, "no query"},
		{"gs://bucket/prefix", sqlerr.FeatureNotSupported, `scheme "gs"`},
		{"file://" + n.dir, sqlerr.InvalidParameterValue, "in the data folder"},
		{"file://" + n.dir + "/segments/not/yet", sqlerr.InvalidParameterValue, "in the data folder"},
		{"file://" + parent + "/link/not/yet", sqlerr.InvalidParameterValue, "in the data folder"},
		{"file://" + place + "/troupe.lock", sqlerr.IOError, "troupe.lock"},
		{"file://" + parent + "/a%00", sqlerr.IOError, "could not create folder"},
	} {
		_, err := c.try("BACKUP TO '" + refusal.url + "'")
		expectError(t, err, refusal.state, refusal.text)
	}
	if after := glob(t, n.dir, "*/*"); !slices.Equal(after, before) {
		t.Errorf("the data folder had %v, and has %v", before, after)
	}
	_, err := c.try("BACKUP SNAPSHOT d.s TO repository")
	expectError(t, err, sqlerr.FeatureNotSupported, "BACKUP SNAPSHOT")
	c.run("BEGIN")
	_, err = c.try(backupTo(place))
	expectState(t, err, sqlerr.ActiveTransaction)
}

// slowPlace holds each segment up until it is let through.
type slowPlace struct {
	blob.FS
	arrivals, passes chan struct{}
}

func (p slowPlace) Create(name string) (blob.WriteFile, error) {
	if strings.HasSuffix(name, ".seg") {
		p.arrivals <- struct{}{}
		<-p.passes
	}
	return p.FS.Create(name)
}

func TestABackupUnderWay(t *testing.T) {
	n, _, place := startBackedUp(t)
	n.stop()
	arrivals, passes, waits := make(chan struct{}, 10), make(chan struct{}, 10), make(chan struct{})
	var err error
	n.Node, err = Start(Config{DataDir: n.dir, MemoryBytes: 256 << 20, Limits: fileLimits(), Host: host.NewMachine(2), OpenPlace: func(string) (backup.Place, error) {
		p, err := backup.OpenFolder(place)
		if p.FS = (slowPlace{p.FS, arrivals, passes}); err == backup.ErrBusy {
			select {
			case waits <- struct{}{}:
			default:
			}
		}
		return p, err
	}})
	must(t, err)
	defer close(passes)
	c := n.client()
	begin := func() (client, chan error) {
		c, outcome := n.client(), make(chan error, 1)
		go func() {
			_, err := c.try(backupTo(place))
			outcome <- err
		}()
		return c, outcome
	}
	c.run("INSERT INTO t VALUES (3, 30)")
	c.run("INSERT INTO t VALUES (4, 40)")

	cancelled, outcome := begin()
	<-arrivals
	cancelled.Cancel()
	expectState(t, <-outcome, sqlerr.QueryCanceled)
	_, outcome = begin()
	<-waits
	passes <- struct{}{}
	<-arrivals
	if left := glob(t, place, "*.seg"); len(left) != 2 {
		t.Errorf("the cancelled backup has left %v", left)
	}

	// It keeps the files of its commit, and no others.
	c.run("INSERT INTO t VALUES (5, 50)")
	c.run("DROP TABLE t FORCE")
	eventually(t, "the later file goes", func() bool { return n.files() == 4 && len(n.WrittenTablets()) == 0 })
	c.expect("SELECT progress FROM sys.queries WHERE state = 'running' AND query LIKE 'BACKUP%'", "0.5")
	passes <- struct{}{}
	passes <- struct{}{}
	must(t, <-outcome)
	expectRestored(t, place, "1 10|2 20|3 30|4 40")
	eventually(t, "the others go", func() bool { return n.files() == 0 })
}
