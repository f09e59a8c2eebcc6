package supervision

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/internal/host"
)

func (n *testNode) workBytes() int64 {
	budget, cacheBytes := n.Memory()
	return budget.Used() - cacheBytes
}

func TestALongStatementKeepsOnlyTheTailThatItSees(t *testing.T) {
	const valueBytes = 10 << 10
	limits := DefaultLimits()
	limits.TailRowsets, limits.Janitor = 4, 5*time.Millisecond
	n := startNode(t, t.TempDir(), limits)
	c, slow := n.client(), n.client()
	c.run(upsertTable)
	c.run("CREATE TABLE u (k INT, v TEXT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 1")
	upsert := "INSERT INTO u VALUES (1, '" + strings.Repeat("x", valueBytes) + "')"
	c.run(upsert)
	e, err := slow.startCopy("t", pairs(0, 1, 1))
	must(t, err)
	for range 400 {
		c.run(upsert)
	}
	c.run("ADMIN COMPACT TABLE u")
	// A tail holds each value twice, and has room to grow.
	eventually(t, "the other tails go", func() bool { return n.workBytes() < 40*valueBytes })
	if n.workBytes() < valueBytes {
		t.Fatal("the tail of the snapshot is gone")
	}
	e.Close()
	eventually(t, "that tail goes, though the tablet is only read", func() bool {
		c.expect("SELECT count(*) FROM u", "1")
		return n.workBytes() < valueBytes
	})
}

func TestManySmallTailsStayWithinTheirShare(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(`CREATE TABLE u (k INT, v TEXT) UNIQUE KEY(k) DISTRIBUTED BY HASH(k) BUCKETS 256 PROPERTIES ("disable_auto_compaction" = "true")`)
	value, share := strings.Repeat("x", 50<<10), n.budget.Limit()/tailsShare
	// In all they are three times the share, and yet no tail comes near its own limit.
	for k := range int(3 * share / (2 * int64(len(value)))) {
		c.run(fmt.Sprintf("INSERT INTO u VALUES (%d, '%s')", k, value))
		if held := n.workBytes(); held > 2*share {
			t.Fatalf("tails hold %d bytes after %d writes", held, k+1)
		}
	}
}

func TestACopyOfFewColumnsComesInSmallerPieces(t *testing.T) {
	const columns = 500
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, create := n.client(), "CREATE TABLE w (k INT, v INT"
	for i := range columns - 2 {
		create += fmt.Sprintf(", c%d INT", i)
	}
	c.run(create + ")")
	var mostValues atomic.Int64
	n.watch(func(message host.Message) {
		if text, isText := message.(loader.Text); isText {
			mostValues.Store(max(mostValues.Load(), columns*int64(strings.Count(string(text.Data), "\n"))))
		}
	})
	must(t, c.copy("w (k, v)", pairs(0, 10_000, 1)))
	if most := mostValues.Load(); most == 0 || most > int64(n.limits.PieceBytes) {
		t.Errorf("a piece grew to %d values", most)
	}
	c.expect("SELECT count(*), sum(v), count(c0) FROM w", "10000 10000 0")
}
