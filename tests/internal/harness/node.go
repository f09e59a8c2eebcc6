package harness

import (
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	_ "github.com/troupe-db/troupe/internal/testheap"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/pg"
)

// EagerLimits make tables of a few rows go through all that large ones do: flushes, every automatic compaction, and the janitor.
func EagerLimits() supervision.Limits {
	limits := supervision.DefaultLimits()
	limits.TailRowsets, limits.Janitor = 16, 10*time.Millisecond
	c := &limits.Compaction
	c.Every, c.QuietAfter, c.PredicateAge = 5*time.Millisecond, 20*time.Millisecond, 50*time.Millisecond
	c.LeastScore, c.MostScore, c.BaseRowsets = 2, 12, 2
	c.LeastPromotionBytes, c.MostPromotionBytes = 8<<10, 64<<10
	c.QuietWasteBytes, c.BusyWasteBytes = 256, 2<<10
	return limits
}

// system serves every node of a process, since making one takes as long as a short test does.
var system = sync.OnceValue(supervision.NewSystem)

// StartNode serves a node inside the test's process, where its limits can be chosen.
// It stops when stop is called or the test ends.
func StartNode(t testing.TB, config supervision.Config) (addr string, stop func()) {
	t.Helper()
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	config.System = system()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	node, err := supervision.Start(config)
	if err != nil {
		listener.Close()
		t.Fatal(err)
	}
	server := pg.Serve(listener, node, config.Logger)
	stop = sync.OnceFunc(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		if err := node.Stop(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}
