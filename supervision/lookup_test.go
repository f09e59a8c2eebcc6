package supervision

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// prepareLookup returns a function that runs a query with integers as its arguments. Its plan is kept already.
func (c client) prepareLookup(sql string) func(...int64) (string, error) {
	p, err := c.Prepare(sql, sql, nil)
	must(c.t, err)
	run := func(keys ...int64) (string, error) {
		arguments := make([]expr.Const, len(keys))
		for i, key := range keys {
			arguments[i] = expr.Const{Value: types.IntValue(key), T: p.Params[i]}
		}
		e, err := c.Repeat(&p.repetition, p.Statement, arguments)
		if err != nil {
			return "", err
		}
		return drain(e)
	}
	for range 2 {
		_, err := run(make([]int64, len(p.Params))...)
		must(c.t, err)
	}
	return run
}

func TestAPreparedLookupIsOneMessageToEachTabletAndOneBack(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	must(t, c.copy("t", pairs(0, 10_000, 2)))
	c.run("INSERT INTO t VALUES (1, 7)")
	list := c.prepareLookup("SELECT k, v + $3 FROM t WHERE k IN ($1, $2) ORDER BY k DESC LIMIT $4")
	var mu sync.Mutex
	var seen []string
	ofQueries := []string{"planner.Execute", "planner.jobEvent", "tablet.Get", "tablet.Got", "tablet.answer", "tablet.Fragment"}
	n.watch(func(message host.Message) {
		// Binding would show as a job's event. The node's upkeep goes on meanwhile.
		if name := fmt.Sprintf("%T", host.Contents(message)); slices.Contains(ofQueries, name) {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, name)
		}
	})
	rows, err := list(0, 1, 10, 2)
	must(t, err)
	mu.Lock()
	defer mu.Unlock()
	// The directory hands the Get on.
	if want := []string{"planner.Execute", "tablet.Get", "tablet.Get", "tablet.Got"}; rows != "1 17|0 12" || !slices.Equal(seen, want) {
		t.Errorf("got %q by %v", rows, seen)
	}
}

func TestKeptPlansCountTheirConstantsAndText(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("CREATE VIEW padded AS SELECT k, '" + strings.Repeat("x", 100_000) + "' AS pad FROM t")
	var bindings atomic.Int64
	n.watch(func(message host.Message) {
		if fmt.Sprintf("%T", host.Contents(message)) == "planner.jobEvent" {
			bindings.Add(1)
		}
	})
	one := c.prepareLookup("SELECT v FROM t WHERE k = $1")
	for _, others := range []struct {
		sql   string
		sheds bool
	}{
		{"SELECT v FROM t WHERE k = $1", false},
		{"SELECT pad FROM padded WHERE k = $1", true},
		{"SELECT v AS named FROM t WHERE k = $1 -- " + strings.Repeat("x", 100_000), true},
	} {
		for i := range 12 {
			c.prepareLookup(others.sql + strings.Repeat(" ", i+1))
		}
		bindings.Store(0)
		_, err := one(1)
		must(t, err)
		if shed := bindings.Load() > 0; shed != others.sheds {
			t.Errorf("after %.50s, bound again: %v", others.sql, shed)
		}
	}
}

func TestALookupOutlivesAPanicOnItsWay(t *testing.T) {
	n := startNode(t, t.TempDir(), DefaultLimits())
	c := n.client()
	c.run(upsertTable)
	c.run("INSERT INTO t VALUES (1, 7)")
	one := c.prepareLookup("SELECT v FROM t WHERE k = $1")
	expect := func() {
		t.Helper()
		if rows, err := one(1); rows != "7" || err != nil {
			t.Fatalf("got %q, %v", rows, err)
		}
	}
	for _, nth := range []int64{1, 2} {
		left := panicOn[tablet.Get](nth)(n)
		if expect(); left.Load() > 0 {
			t.Fatal("nothing panicked")
		}
	}
	panicOn[tablet.Got](1)(n)
	_, err := one(1)
	expectState(t, err, sqlerr.InternalError)
	expect()
}
