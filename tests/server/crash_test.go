package server_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const (
	kills = 50
	// killsPerTable starts the tables afresh now and then, so that checking all of them stays quick.
	killsPerTable = 10
	// A write has this many rows of its own, and as many under keys that each write of its writer repeats.
	smallItems, largeItems = 3, 3000
	padding                = "enough-text-that-a-large-write-passes-the-limit"
)

// crashTable has the columns (owner, item, v, pad). Write n stores v = n under
// (n, item), which shows whether it is whole, and under (its writer's owner,
// item), where the table's model merges it with the writes before it.
type crashTable struct {
	name, definition string
	// merge gives the totals of a writer's repeated keys after one more write.
	merge      func(before, write totals) totals
	aggregates bool
	writers    []*writer
	changers   []*changer
}

// totals are count(*), sum(item) and sum(v) of one owner.
type totals struct{ rows, items, values int64 }

func crashTables() []*crashTable {
	const columns = "(owner BIGINT, item INT, v BIGINT, pad TEXT) "
	const buckets = " DISTRIBUTED BY HASH(item) BUCKETS 4"
	keepAll := func(a, b totals) totals { return totals{a.rows + b.rows, a.items + b.items, a.values + b.values} }
	addValues := func(a, b totals) totals { return totals{b.rows, b.items, a.values + b.values} }
	keepLast := func(_, b totals) totals { return b }
	tables := []*crashTable{
		{name: "duplicates", merge: keepAll, definition: columns + "DUPLICATE KEY(owner, item)" + buckets},
		{name: "sums", merge: addValues, aggregates: true,
			definition: "(owner BIGINT, item INT, v BIGINT SUM, pad TEXT REPLACE) AGGREGATE KEY(owner, item)" + buckets},
		{name: "merged_on_write", merge: keepLast, definition: columns + "UNIQUE KEY(owner, item)" + buckets},
		{name: "merged_on_read", merge: keepLast, definition: columns + "UNIQUE KEY(owner, item)" + buckets +
			` PROPERTIES ("enable_unique_key_merge_on_write" = "false")`},
	}
	for _, table := range tables {
		table.writers = []*writer{{owner: -1, items: smallItems}, {owner: -2, items: largeItems}, {owner: -3, items: smallItems, deaf: true}}
		table.changers = []*changer{{owner: -4, items: 4 * smallItems}, {owner: -5, items: largeItems / 2}}
	}
	return tables
}

// writer sends one write after another, and remembers which must be in its table.
type writer struct {
	owner, items int64
	// deaf sends one write and never reads its answer. Where syncs are
	// instant, few kills would otherwise fall between a commit and its answer.
	deaf      bool
	sent      int64
	committed []int64
	// inDoubt is the write that the kill left without an answer.
	inDoubt int64
}

func (w *writer) kind() string {
	switch {
	case w.deaf:
		return "deaf"
	case w.items == largeItems:
		return "large"
	default:
		return "small"
	}
}

// write sends the next write, whose number no other writer of the table uses.
func (w *writer) write(t *testing.T, conn *pgconn.PgConn, table string) (err error) {
	w.sent++
	w.inDoubt = 3*w.sent - w.owner
	layout := "(%d, %d, %d, '%s'),"
	if w.items == largeItems {
		layout = "%d\t%d\t%d\t%s\n"
	}
	var rows strings.Builder
	for item := range w.items {
		fmt.Fprintf(&rows, layout, w.inDoubt, item, w.inDoubt, padding)
		fmt.Fprintf(&rows, layout, w.owner, item, w.inDoubt, padding)
	}
	if w.items == largeItems {
		_, err = conn.CopyFrom(t.Context(), strings.NewReader(rows.String()), "COPY "+table+" FROM STDIN")
	} else {
		answer := conn.Exec(t.Context(), "INSERT INTO "+table+" VALUES "+strings.TrimSuffix(rows.String(), ","))
		if w.deaf {
			return errors.New("the answer was not read")
		}
		err = answer.Close()
	}
	if err == nil {
		w.committed = append(w.committed, w.inDoubt)
	}
	return err
}

// killsOfWriters is kills with the tag long.
var killsOfWriters = killsPerTable

func TestKillsLoseNoAcknowledgedWrite(t *testing.T) {
	dir, random, seen := t.TempDir(), rand.New(rand.NewPCG(1, 2)), map[string]int{}
	var tables []*crashTable
	p := harness.Start(t, dir)
	conn := harness.Connect(t, p.PG)
	for kill := range killsOfWriters {
		if kill%killsPerTable == 0 {
			tables = crashTables()
			for _, table := range tables {
				harness.Query(t, conn, fmt.Sprintf("DROP TABLE IF EXISTS %s FORCE; CREATE TABLE %[1]s %s", table.name, table.definition))
			}
			expectOnlyListedFiles(t, conn, dir)
		}
		writeUntilKilled(t, p, tables, 1+random.IntN(6), random.IntN(20), seen)
		left := len(segmentFiles(t, dir))

		p = harness.Start(t, dir)
		conn = harness.Connect(t, p.PG)
		for _, table := range tables {
			table.verify(t, conn, seen)
		}
		seen["unlisted files"] += max(left-expectOnlyListedFiles(t, conn, dir), 0)
		if t.Failed() {
			t.Fatalf("after kill %d", kill+1)
		}
	}

	if t.Log(seen); killsOfWriters < kills {
		return // So few need not meet every event.
	}
	wanted := []string{"unanswered deaf whole", "unanswered small absent", "unanswered large absent", "unlisted files", "kill during a compaction"}
	for _, table := range tables {
		wanted = append(wanted, "small in "+table.name, "large in "+table.name, "simple delete in "+table.name, "compaction of "+table.name)
		if !table.aggregates {
			wanted = append(wanted, "update in "+table.name, "delete in "+table.name)
		}
	}
	for _, event := range wanted {
		if seen[event] == 0 {
			t.Errorf("the test never saw: %s", event)
		}
	}
}

// An action sends one statement, and says what it was.
type action func(*pgconn.PgConn) (event string, err error)

// actions returns what each of the table's connections does again and again.
func (table *crashTable) actions(t *testing.T) (all []action) {
	for _, w := range table.writers {
		all = append(all, func(conn *pgconn.PgConn) (string, error) {
			return w.kind() + " in " + table.name, w.write(t, conn, table.name)
		})
	}
	for _, c := range table.changers {
		all = append(all, func(conn *pgconn.PgConn) (string, error) {
			kind, err := c.change(t, conn, table)
			return kind + " in " + table.name, err
		})
	}
	kinds := []string{"FULL", "CUMULATIVE", "BASE"}
	return append(all, func(conn *pgconn.PgConn) (string, error) {
		time.Sleep(5 * time.Millisecond) // With nothing to merge, this would spin.
		kinds = append(kinds[1:], kinds[0])
		return "ADMIN COMPACT", conn.Exec(t.Context(), fmt.Sprintf("ADMIN COMPACT TABLE %s WHERE TYPE = '%s'", table.name, kinds[0])).Close()
	})
}

// noteCompactions counts those that are done, and whether one is running.
func noteCompactions(t *testing.T, conn *pgconn.PgConn, seen map[string]int) {
	running := 0
	for _, line := range harness.Query(t, conn, "SELECT state, table_name, error FROM sys.compactions") {
		switch job := strings.Fields(line); job[0] {
		case "done":
			seen["compaction of "+job[1]]++
		case "running":
			running = 1
		case "failed":
			t.Errorf("a compaction %s", line)
		}
	}
	seen["kill during a compaction"] += running
}

// writeUntilKilled kills the server after some large writes, and then some more statements of any kind, were acknowledged.
func writeUntilKilled(t *testing.T, p *harness.Process, tables []*crashTable, large, more int, seen map[string]int) {
	// With room to spare, so that the statements go on while the compactions are noted.
	acknowledged := make(chan string, 16)
	var writers sync.WaitGroup
	start, observer := make(chan struct{}), harness.Connect(t, p.PG)
	for _, table := range tables {
		for _, act := range table.actions(t) {
			conn := harness.Connect(t, p.PG)
			writers.Go(func() {
				<-start
				event, err := act(conn)
				for ; err == nil; event, err = act(conn) {
					acknowledged <- event
				}
				if harness.State(err) != "" {
					t.Errorf("%s was refused: %v", event, err)
				}
			})
		}
	}
	close(start)
	go func() {
		writers.Wait()
		close(acknowledged)
	}()
	killed := false
	for event := range acknowledged {
		seen[event]++
		switch {
		case large > 0 && strings.HasPrefix(event, "large"):
			large--
		case large == 0 && more > 0:
			more--
		case (large == 0 || t.Failed()) && !killed:
			killed = true
			noteCompactions(t, observer, seen)
			if code, stderr := p.Stop(os.Kill); code != -1 || strings.Contains(stderr, "level=ERROR") {
				t.Errorf("the server was in trouble before the kill, with exit code %d:\n%s", code, stderr)
			}
		}
	}
	if !killed {
		t.Fatal("every writer stopped before the kill")
	}
}

// verify settles the writes in doubt, and compares the whole table with what was committed.
func (table *crashTable) verify(t *testing.T, conn *pgconn.PgConn, seen map[string]int) {
	got, want := map[int64]totals{}, map[int64]totals{}
	for _, line := range harness.Query(t, conn, "SELECT owner, count(pad), sum(item), sum(v) FROM "+table.name+" GROUP BY owner") {
		var owner int64
		var sums totals
		_, err := fmt.Sscan(line, &owner, &sums.rows, &sums.items, &sums.values)
		harness.Check(t, err)
		got[owner] = sums
	}
	for _, w := range table.writers {
		if _, present := got[w.inDoubt]; present {
			w.committed = append(w.committed, w.inDoubt)
			seen["unanswered "+w.kind()+" whole"]++
		} else {
			seen["unanswered "+w.kind()+" absent"]++
		}
		for _, number := range w.committed {
			want[number] = totals{w.items, w.items * (w.items - 1) / 2, w.items * number}
			want[w.owner] = table.merge(want[w.owner], want[number])
		}
	}
	for _, c := range table.changers {
		c.verify(t, conn, table.name)
		delete(got, c.owner)
	}
	owners := maps.Clone(want)
	maps.Copy(owners, got)
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		if got[owner] != want[owner] {
			t.Errorf("%s, owner %d: got %+v, want %+v", table.name, owner, got[owner], want[owner])
		}
	}
}

// expectOnlyListedFiles waits until the folder has just the segments of live rowsets, and counts them.
func expectOnlyListedFiles(t *testing.T, conn *pgconn.PgConn, dir string) (files int) {
	t.Helper()
	harness.Eventually(t, func() error {
		listed := harness.Query(t, conn, "SELECT coalesce(sum(segments), 0) FROM sys.rowsets")[0]
		if files = len(segmentFiles(t, dir)); fmt.Sprint(files) != listed {
			return fmt.Errorf("%d segment files, where rowsets list %s", files, listed)
		}
		return nil
	})
	return files
}

func TestKillsRepeatNoGeneratedValue(t *testing.T) {
	dir, given := t.TempDir(), map[string]bool{}
	for range 3 {
		p := harness.Start(t, dir)
		conn := harness.Connect(t, p.PG)
		harness.Query(t, conn, "CREATE TABLE IF NOT EXISTS t (id BIGSERIAL PRIMARY KEY, v INT)")
		for _, id := range harness.Query(t, conn, "INSERT INTO t (v) VALUES (1), (2), (3) RETURNING id") {
			if given[id] {
				t.Errorf("%s was given out again", id)
			}
			given[id] = true
		}
		// No row is left to say how far the counter got.
		harness.Query(t, conn, "DELETE FROM t")
		p.Stop(os.Kill)
	}
}
