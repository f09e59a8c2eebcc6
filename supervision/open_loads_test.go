package supervision

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// These tests use a session as a subscriber does: one goroutine has many statements open in one transaction.

const signed = "k v __doris_delete_sign__"

type openLoad struct {
	*Execution
	t *testing.T
}

func (c client) openLoad(table, columns string) openLoad {
	c.t.Helper()
	load := &parse.Load{Table: parse.Name{Parts: []string{table}}, Format: format.Defaults(format.Text)}
	load.Format.Header, load.Format.Exact = format.SkipHeader, true
	for _, name := range idents(columns) {
		load.Columns = append(load.Columns, parse.LoadColumn{Name: name})
	}
	e, err := c.Execute(load, nil)
	must(c.t, err)
	must(c.t, e.Write([]byte("header\n")))
	return openLoad{e, c.t}
}

// add writes a line for each k from first on, which ends in rest.
func (l openLoad) add(first, count int, rest string) openLoad {
	l.t.Helper()
	var text []byte
	for k := first; k < first+count; k++ {
		text = fmt.Appendf(text, "%d\t%s\n", k, rest)
	}
	must(l.t, l.Write(text))
	return l
}

func (l openLoad) finish() {
	l.t.Helper()
	defer l.Close()
	_, err := l.Finish()
	must(l.t, err)
}

// bothSizes runs a test with loads that travel in the commit record, and with loads that write files as they go.
func bothSizes(t *testing.T, test func(c client, rows int)) {
	onNodeAndCluster(t, func(t *testing.T, n *Node) {
		n.limits.PieceBytes = 4 << 10
		c := connectMirror(t, n, 0)
		for _, rows := range []int{10, 8000} {
			c.run(fmt.Sprintf("CREATE SCHEMA s%d", rows))
			c.run(fmt.Sprintf("SET search_path = s%d", rows))
			test(c, rows)
		}
	})
}

func TestLoadsStayOpenBesideOtherStatements(t *testing.T) {
	bothSizes(t, func(c client, rows int) {
		c.run("CREATE TABLE keyed (k INT PRIMARY KEY, v TEXT)")
		c.run("CREATE TABLE keyless (k INT, v TEXT)")
		c.run("CREATE MATERIALIZED VIEW counts AS SELECT v, count(*) FROM keyless GROUP BY v")
		c.run("CREATE TABLE other (k INT, v TEXT)")
		for _, table := range []string{"keyed", "keyless", "other"} {
			c.openLoad(table, "k v").add(0, rows, "old").finish()
		}
		firstRows := fmt.Sprintf("SELECT generate_series(0, %d), 'old'", rows/2-1)
		doomed, everyKey := c.naming("keyless", "k v", firstRows), c.naming("keyed", "k", fmt.Sprintf("SELECT generate_series(0, %d)", 2*rows))
		// copyFound writes each row that is found to a load, under another key too.
		copyFound := func(found *Execution, to openLoad, want int) {
			for batch, err := found.Next(); batch != nil || err != nil; batch, err = found.Next() {
				must(c.t, err)
				for row := range batch.Len {
					k, v := int(batch.Columns[1].Ints[row]), string(batch.Columns[2].Text(row))
					to.add(k, 1, v+"+\t0").add(k+rows, 1, "copy\t0")
					want--
				}
			}
			if found.Close(); want != 0 {
				c.t.Fatalf("%d rows are not found", want)
			}
		}

		c.run("BEGIN")
		keyed, keyless := c.openLoad("keyed", signed), c.openLoad("keyless", "k v").add(0, rows, "old")
		c.expectRemoved(doomed, rows/2)
		c.expectRemoved(doomed, 0)
		c.run("TRUNCATE other")
		copyFound(c.startFind(everyKey, "k v"), keyed, rows)
		c.run("ALTER TABLE other ADD COLUMN w INT DEFAULT 1")
		other := c.openLoad("other", "k v w").add(0, rows, "new\t2")
		keyless.add(0, rows, "new")
		keyed.add(rows, rows, "\\N\t1").finish()
		keyless.finish()
		c.expectRemoved(doomed, rows/2)

		found := c.startFind(everyKey, "k v")
		keyed = c.openLoad("keyed", signed)
		copyFound(found, keyed, rows)
		other.add(rows, 1, "new\t3").finish()
		keyed.finish()
		for _, end := range []string{"COMMIT", "SELECT"} {
			c.expect("SELECT v, count(*) FROM keyed GROUP BY v ORDER BY v", fmt.Sprintf("copy %d|old++ %[1]d", rows))
			c.expect("SELECT v || '', count(*), min(k) FROM keyless GROUP BY v ORDER BY v", fmt.Sprintf("new %d 0|old %[1]d %d", rows, rows/2))
			c.expect("SELECT * FROM counts ORDER BY v", fmt.Sprintf("new %d|old %[1]d", rows))
			c.expect("SELECT count(*), sum(w) FROM other", fmt.Sprint(rows+1, 2*rows+3))
			c.run(end)
		}
	})
}

func TestLoadsFollowTheirTransactionsChangesOfATable(t *testing.T) {
	bothSizes(t, func(c client, rows int) {
		c.run("CREATE TABLE t (k INT, v INT)")
		c.run("CREATE TABLE bystander (k INT PRIMARY KEY, v TEXT)")
		c.openLoad("t", "k v").add(0, rows, "1").finish()
		c.run("BEGIN")
		bystander := c.openLoad("bystander", signed)
		step := func(sql, columns string, first int, rest, want string) {
			c.t.Helper()
			c.run(sql)
			bystander.add(first, rows, "b\t0")
			for half := range 2 {
				c.openLoad("t", columns).add(first+half*rows/2, rows/2, rest).finish()
			}
			c.expect(fmt.Sprintf("SELECT string_agg(DISTINCT v::text, ',' ORDER BY v::text), count(*) / %d.0 = count(*) / %[1]d, count(*) / %[1]d FROM t", rows), want)
		}
		step("SELECT", "k v", rows, "2", "1,2 t 2")
		step("TRUNCATE t", "k v", 0, "3", "3 t 1")
		step("ALTER TABLE t ADD COLUMN w INT DEFAULT 7", "k v w", rows, "4\t8", "3,4 t 2")
		step("ALTER TABLE t ALTER COLUMN v TYPE text", "k v w", 2*rows, "five\t9", "3,4,five t 3")
		c.expectRemoved(c.naming("t", "k v w", "VALUES (0, '3', 7), (1, '3', 8)"), 1)
		step("ALTER TABLE t ADD PRIMARY KEY (k)", signed, 0, "six\t0", "4,five,six t 3")
		step("ALTER TABLE t ALTER COLUMN k TYPE bigint", signed, rows, "\\N\t1", "five,six t 2")
		step("ALTER TABLE t RENAME COLUMN w TO x", signed, 2*rows, "seven\t0", "seven,six t 2")
		step("TRUNCATE t", signed, 0, "six\t0", "six t 1")
		step("SELECT", signed, 2*rows, "seven\t0", "seven,six t 2")
		step("ALTER TABLE t DROP COLUMN x", signed, rows, "eight\t0", "eight,seven,six t 3")
		if got := c.find(c.naming("t", "k", fmt.Sprintf("VALUES (0), (-1), (%d)", rows)), "v"); got != "0 six|2 eight" {
			c.t.Fatalf("the keys find %q", got)
		}
		bystander.finish()
		c.run("COMMIT")
		c.expect("SELECT v, count(*) FROM t GROUP BY v ORDER BY v", fmt.Sprintf("eight %d|seven %[1]d|six %[1]d", rows))
		c.expect("ADMIN CHECK TABLE t AS ROWS", "")
		c.expect("SELECT count(*) FROM bystander", fmt.Sprint(3*rows))
	})
}

func startWithMemory(t *testing.T, limitBytes int64) *testNode {
	t.Parallel()
	node, err := Start(Config{DataDir: t.TempDir(), MemoryBytes: limitBytes, Threads: 2, Limits: DefaultLimits()})
	must(t, err)
	n := &testNode{Node: node, t: t}
	t.Cleanup(n.stop)
	return n
}

func TestIdleLoadsGiveWayToLaterOnes(t *testing.T) {
	const limitBytes, tables, lineBytes = 32 << 20, 200, 1000
	n := startWithMemory(t, limitBytes)
	c := n.client()
	c.run("BEGIN")
	for i := range tables {
		c.run(fmt.Sprintf("CREATE TABLE t%d (k INT PRIMARY KEY, v TEXT) DISTRIBUTED BY HASH(k) BUCKETS 1", i))
	}
	var loads []openLoad
	for i := range tables {
		loads = append(loads, c.openLoad(fmt.Sprint("t", i), signed))
	}
	// Each gets a little less than would make it write a file at that moment.
	rows := func(i int) int { return max(limitBytes/8/(i+1), 140_000) / lineBytes }
	for i, load := range loads {
		load.add(0, rows(i), strings.Repeat("x", lineBytes)+"\t0")
	}
	eventually(t, "the loads keep to their share", func() bool { return n.workBytes() < limitBytes/4 })
	for _, load := range loads {
		load.finish()
	}
	c.run("COMMIT")
	for _, i := range []int{0, 20, tables - 1} {
		c.expect(fmt.Sprint("SELECT count(*) FROM t", i), fmt.Sprint(rows(i)))
	}
}

func TestATransactionOfLoadsMayBeLargerThanMemory(t *testing.T) {
	const limitBytes, lineBytes = 8 << 20, 1000
	c, random := startWithMemory(t, limitBytes).client(), rand.NewChaCha8([32]byte{})
	c.run("CREATE TABLE t (k INT PRIMARY KEY, v TEXT) DISTRIBUTED BY HASH(k) BUCKETS 1")
	c.run("BEGIN")
	// Each load replaces the last row of the one before. All but the last are small enough for a commit record.
	last, noise := 0, make([]byte, lineBytes/2)
	for _, rows := range append(slices.Repeat([]int{40}, 200), 3*limitBytes/lineBytes) {
		load := c.openLoad("t", signed)
		for k := range rows {
			random.Read(noise)
			load.add(last+k, 1, hex.EncodeToString(noise)+"\t0")
		}
		load.finish()
		last += rows - 1
	}
	if got := c.find(c.naming("t", "k", fmt.Sprint("SELECT ", last)), "v"); got != "0 "+hex.EncodeToString(noise) {
		t.Fatalf("the last key finds %.20q", got)
	}
	c.run("COMMIT")
	c.expect("SELECT count(*), max(k) FROM t", fmt.Sprint(last+1, last))
}

func TestATextLoadDropsNoRow(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run("CREATE TABLE t (v TEXT)")
	const lines = "\uFEFFa\n\n\\\\.\n\\r\n \n\\N\na\\r\\n\\\\.\\n\n\uFEFF\n\\\\\n\n\n"
	const values = `ARRAY[E'\uFEFFa', '', '\.', E'\r', ' ', NULL, E'a\r\n\\.\n', E'\uFEFF', '\', '', '']`
	for _, n.limits.PieceBytes = range []int{1, 2, 3, 7, 8, 13, 1 << 20} {
		c.run("TRUNCATE t")
		load := c.openLoad("t", "v")
		must(t, load.Write([]byte(lines)))
		load.finish()
		c.expect("SELECT array_agg(v ORDER BY v) = (SELECT array_agg(v ORDER BY v) FROM unnest("+values+") v) FROM t", "t")
	}
}

func TestALoadsFirstBadRowFailsItsTransaction(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, nines := n.client(), strings.Repeat("9", 38)
	c.run("CREATE TABLE t (k INT PRIMARY KEY, v numeric, a numeric[])")
	c.run("CREATE TABLE other (k INT, v TEXT)")
	for _, exact := range []string{nines, nines + ".000", "0." + nines + "00", "1." + strings.Repeat("0", 60), "1e-38", "0e-99", "1e37", "0x10"} {
		c.openLoad("t", "k v a").add(1, 1, fmt.Sprintf("%s\t{1,NULL,%[1]s}", exact)).finish()
	}
	for _, bad := range []struct {
		v, a  string
		state sqlerr.State
	}{
		{"0." + nines + "1", "{}", sqlerr.NumericOutOfRange},
		{"1." + nines[1:] + "5", "{}", sqlerr.NumericOutOfRange},
		{"1.2345678901234567891e-20", "{}", sqlerr.NumericOutOfRange},
		{"1", "{{1},{1" + nines[1:] + ".4}}", sqlerr.NumericOutOfRange},
		{"NaN", "{}", sqlerr.FeatureNotSupported},
		{"one", "{}", sqlerr.InvalidTextRepresentation},
	} {
		c.run("BEGIN")
		other, load := c.openLoad("other", "k v").add(0, 5, "v"), c.openLoad("t", "k v a")
		_, err := load.add(0, 3, "1\t{}").add(3, 1, bad.v+"\t"+bad.a).add(4, 1, "later\t{}").Finish()
		expectState(t, err, bad.state)
		place := fmt.Sprintf(`column v: "%s"`, bad.v)
		if bad.a != "{}" {
			place = fmt.Sprintf(`column a: "%s"`, bad.a)
		}
		if where := load.Tally().First[0].Err.Where; where != "COPY t, line 5, "+place {
			t.Fatalf("%s is at %s", err, where)
		}
		if _, err = other.Finish(); err == nil {
			t.Fatal("a load outlives its transaction")
		}
		c.run("COMMIT")
	}
	c.expect("SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM other)", "1 0")
	// Any other load rounds.
	must(t, c.copy("t (k, v)", []byte("2,1."+nines+"\n")))
	c.expect("SELECT v = 2 FROM t WHERE k = 2", "t")
}
