package supervision

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// setClock is a host whose clock runs from where the test has put it.
type setClock struct {
	host.Host
	ahead atomic.Int64
}

func (c *setClock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())).Round(0) }

func (c *setClock) set(t *testing.T, utc string) {
	at, err := time.Parse(time.DateTime, utc)
	must(t, err)
	c.ahead.Store(int64(time.Until(at)))
}

// datedNode is a node on a setClock, with a client.
type datedNode struct {
	client
	node  *testNode
	clock *setClock
}

func startAt(t *testing.T, dir, utc string) datedNode {
	clock := &setClock{Host: host.NewMachine(2)}
	clock.set(t, utc)
	n := &testNode{spy: &spy{Host: clock}, t: t, dir: dir}
	var err error
	n.Node, err = Start(Config{DataDir: dir, MemoryBytes: 256 << 20, Limits: briskLimits(), Host: n.spy})
	must(t, err)
	t.Cleanup(n.stop)
	return datedNode{n.client(), n, clock}
}

// dynamic returns PROPERTIES for some pairs such as end=2, which | divides.
func dynamic(pairs string) string {
	var properties []string
	for pair := range strings.SplitSeq(pairs, "|") {
		name, value, _ := strings.Cut(pair, "=")
		properties = append(properties, fmt.Sprintf(`"dynamic_partition.%s" = "%s"`, name, value))
	}
	return "(" + strings.Join(properties, ", ") + ")"
}

func (n datedNode) create(table, kind, pairs string) {
	n.t.Helper()
	n.run(fmt.Sprintf("CREATE TABLE %s (d %s NOT NULL, v INT) DUPLICATE KEY(d) PARTITION BY RANGE(d) () DISTRIBUTED BY HASH(d) BUCKETS 1 PROPERTIES %s",
		table, kind, dynamic("prefix=p|"+pairs)))
}

func (n datedNode) comesTo(sql, want string) {
	n.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); n.run(sql) != want && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	n.expect(sql, want)
}

const partitionsOfT = "SELECT string_agg(partition_name, ' ') FROM sys.partitions WHERE table_name = 't'"

func TestDynamicPartitionsFollowTheClock(t *testing.T) {
	dir := t.TempDir()
	n := startAt(t, dir, "2031-04-09 14:00:00")
	n.create("t", "DATE", "time_unit=DAY|start=-2|end=1|time_zone=+09:00|reserved_history_periods=[2031-04-10,2031-04-10]")
	n.expect(partitionsOfT, "p20310409 p20310410")
	n.run("INSERT INTO t VALUES ('2031-04-09', 1), ('2031-04-10', 2)")

	n.clock.set(t, "2031-04-09 15:00:00") // Midnight in the table's zone.
	n.comesTo(partitionsOfT, "p20310409 p20310410 p20310411")
	n.clock.set(t, "2031-04-11 15:00:00")
	n.comesTo(partitionsOfT, "p20310410 p20310411 p20310412 p20310413")
	n.expect("SELECT sum(v) FROM t", "2")

	n.run("ALTER TABLE t SET " + dynamic("enable=false"))
	n.run("RECOVER PARTITION p20310409 FROM t")
	n.expect("SELECT sum(v) FROM t", "3")
	n.run("ALTER TABLE t SET " + dynamic("enable=true|end=2"))
	n.comesTo(partitionsOfT, "p20310410 p20310411 p20310412 p20310413 p20310414")

	n.node.stop()
	n = startAt(t, dir, "2033-01-01 00:00:00")
	n.comesTo(partitionsOfT, "p20310410 p20321230 p20321231 p20330101 p20330102 p20330103")
	n.expect("SELECT sum(v) FROM t", "2")
}

func TestDynamicUnits(t *testing.T) {
	n := startAt(t, t.TempDir(), "2020-01-01 00:00:00")
	for _, c := range []struct{ now, kind, pairs, want string }{
		{"2020-01-01 00:00:00", "DATE", "time_unit=WEEK|end=1",
			"p2019_53 [('2019-12-30'), ('2020-01-06'))|p2020_02 [('2020-01-06'), ('2020-01-13'))"},
		{"2020-05-29 00:00:00", "DATE", "time_unit=week|end=1|start_day_of_week=7",
			"p2020_22 [('2020-05-24'), ('2020-05-31'))|p2020_23 [('2020-05-31'), ('2020-06-07'))"},
		{"2021-01-27 00:00:00", "DATE", "time_unit=MONTH|end=1|start_day_of_month=28",
			"p202012 [('2020-12-28'), ('2021-01-28'))|p202101 [('2021-01-28'), ('2021-02-28'))"},
		{"2021-03-31 00:00:00", "DATE", "time_unit=YEAR|end=1|start=-9|create_history_partition=true|history_partition_num=1",
			"p2020 [('2020-01-01'), ('2021-01-01'))|p2021 [('2021-01-01'), ('2022-01-01'))|p2022 [('2022-01-01'), ('2023-01-01'))"},
		// New York's clocks skip 02:00 on 9 March, and show 01:00 twice on 2 November.
		{"2031-03-09 06:30:00", "TIMESTAMPTZ", "time_unit=DAY|end=1|time_zone=America/New_York",
			"p20310309 [('2031-03-09 05:00:00+00'), ('2031-03-10 04:00:00+00'))|p20310310 [('2031-03-10 04:00:00+00'), ('2031-03-11 04:00:00+00'))"},
		{"2031-03-09 06:30:00", "TIMESTAMPTZ", "time_unit=HOUR|end=2|time_zone=America/New_York",
			"p2031030901 [('2031-03-09 06:00:00+00'), ('2031-03-09 07:00:00+00'))|p2031030903 [('2031-03-09 07:00:00+00'), ('2031-03-09 08:00:00+00'))"},
		{"2031-11-02 05:30:00", "TIMESTAMPTZ", "time_unit=HOUR|end=1|time_zone=America/New_York",
			"p2031110200 [('2031-11-02 04:00:00+00'), ('2031-11-02 06:00:00+00'))|p2031110201 [('2031-11-02 06:00:00+00'), ('2031-11-02 07:00:00+00'))|" +
				"p2031110202 [('2031-11-02 07:00:00+00'), ('2031-11-02 08:00:00+00'))"},
		{"2031-11-02 06:30:00", "DATETIME", "time_unit=HOUR|end=1|time_zone=America/New_York",
			"p2031110201 [('2031-11-02 01:00:00'), ('2031-11-02 02:00:00'))|p2031110202 [('2031-11-02 02:00:00'), ('2031-11-02 03:00:00'))"},
	} {
		n.clock.set(t, c.now)
		n.create("t", c.kind, c.pairs)
		n.expect("SELECT partition_name || ' ' || bounds FROM sys.partitions", c.want)
		n.run("DROP TABLE t FORCE")
	}
}

func TestAFailureOfDynamicPartitionsIsShownAndRetried(t *testing.T) {
	n := startAt(t, t.TempDir(), "2031-04-09 12:00:00")
	shows := func(text string) func() bool {
		return func() bool { return strings.Contains(n.run("SHOW DYNAMIC PARTITION TABLES"), text) }
	}
	n.create("t", "DATETIME", "time_unit=DAY|start=-1|end=1")
	n.run("ALTER TABLE t ADD PARTITION noon VALUES [('2031-04-11 12:00:00'), ('2031-04-11 13:00:00'))")
	n.clock.set(t, "2031-04-10 00:00:00")
	eventually(t, "the overlap shows", shows(`ERROR partition "p20310411" would overlap partition "noon"`))
	n.run("ALTER TABLE t DROP PARTITION noon")
	n.comesTo(partitionsOfT, "p20310409 p20310410 p20310411")

	e, err := n.start("COPY t FROM STDIN (FORMAT csv, LABEL 'late', PRECOMMIT)")
	must(t, err)
	must(t, e.Write([]byte("2031-04-09,7\n")))
	_, err = e.Finish()
	must(t, err)
	e.Close()
	n.clock.set(t, "2031-04-12 00:00:00")
	n.comesTo(partitionsOfT, "p20310409 p20310411 p20310412 p20310413")
	eventually(t, "the wait shows", shows(`partition "p20310409" has a precommitted load`))
	n.run("COMMIT PREPARED 'late'")
	n.comesTo(partitionsOfT, "p20310411 p20310412 p20310413")
	eventually(t, "all is well", shows("NORMAL"))
}

func TestRetentionCountsOnlyPastPartitions(t *testing.T) {
	n := startAt(t, t.TempDir(), "2031-04-09 12:00:00")
	n.run(`CREATE TABLE t (d DATE NOT NULL) DUPLICATE KEY(d) AUTO PARTITION BY RANGE(date_trunc(d, 'month')) () PROPERTIES ("partition.retention_count" = "2")`)
	n.run("INSERT INTO t VALUES ('2029-01-05'), ('2030-01-05'), ('2031-02-05'), ('2031-04-05'), ('2032-01-05')")
	n.comesTo("SELECT d FROM t ORDER BY d", "2030-01-05|2031-02-05|2031-04-05|2032-01-05")
	n.clock.set(t, "2031-05-01 00:00:00")
	n.comesTo("SELECT d FROM t ORDER BY d", "2031-02-05|2031-04-05|2032-01-05")
	_, err := n.try("ALTER TABLE t SET " + dynamic("time_unit=DAY|end=1|prefix=p"))
	expectState(t, err, sqlerr.InvalidTableDefinition)
}

func TestRetentionWaitsForTheLoadThatMadeAPartition(t *testing.T) {
	n := startAt(t, t.TempDir(), "2031-04-09 12:00:00")
	n.run(`CREATE TABLE t (d DATE NOT NULL) DUPLICATE KEY(d) AUTO PARTITION BY RANGE(date_trunc(d, 'year')) () PROPERTIES ` + dynamic("prefix=p|time_unit=YEAR|start=-1|end=0"))
	writer := n.node.client()
	writer.run("BEGIN")
	writer.run("INSERT INTO t VALUES ('2020-01-05'), ('2031-01-05')")
	eventually(t, "the wait shows", func() bool { return strings.Contains(n.run("SHOW DYNAMIC PARTITION TABLES"), "is being loaded") })
	writer.run("COMMIT")
	n.comesTo("SELECT d FROM t", "2031-01-05")
	n.expect("SELECT name FROM sys.recycle_bin WHERE bytes > 0", "p20200101000000")
}

func TestListingsHaveRealValues(t *testing.T) {
	n := startAt(t, t.TempDir(), "2031-04-09 12:00:00")
	n.create("t", "DATE", "time_unit=DAY|end=1")
	n.run("INSERT INTO t VALUES ('2031-04-09', 1), ('2031-04-09', 2)")
	const anyNumber, noon = `[1-9]\d*`, `2031-04-09 12:00:\d\d`
	for sql, want := range map[string]string{
		`SHOW PARTITIONS FROM t WHERE State = "NORMAL" ORDER BY RowCount DESC LIMIT 1`: anyNumber + " p20310409 2 " + noon +
			`\+00 NORMAL d \[\('2031-04-09'\), \('2031-04-10'\)\) d 1( NULL){5} ` + anyNumber + " NULL NULL t 2",
		"SHOW TABLETS FROM t PARTITION (p20310409)": anyNumber + "( NULL){3} 2 2 NULL NULL " + anyNumber + " 0 2 NORMAL NULL NULL 2( NULL){4}",
		"SHOW DYNAMIC PARTITION TABLES":             "t true DAY -2147483648 1 p 1( NULL){3} " + noon + " " + noon + " NORMAL( NULL){3}",
	} {
		if got := n.run(sql); !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("%s\ngot:  %s\nwant: %s", sql, got, want)
		}
	}
	_, create, _ := strings.Cut(n.run("SHOW CREATE TABLE t"), " ")
	n.run("DROP TABLE t")
	n.run(create)
	n.clock.set(t, "2031-04-10 00:00:00")
	n.comesTo(partitionsOfT, "p20310409 p20310410 p20310411")
}
