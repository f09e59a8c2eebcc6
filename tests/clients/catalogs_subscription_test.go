//go:build clients && unix

package clients_test

import (
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/pg"
)

// The node has no mirrorer, and so calls no source.
func TestCatalogsShowASubscriptionWithoutItsPassword(t *testing.T) {
	t.Parallel()
	logger := slog.New(slog.DiscardHandler)
	node, err := supervision.Start(supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Logger: logger, Limits: supervision.DefaultLimits()})
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, node.Stop()) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	server, addr := pg.Serve(listener, node, logger), listener.Addr().String()
	t.Cleanup(func() { harness.Check(t, server.Close()) })

	psql18, pgDump := filepath.Join(required(t, "POSTGRES_BIN"), "psql"), filepath.Join(required(t, "POSTGRES_BIN"), "pg_dump")
	outputOf(t, psql18, addr, "-Xc", "CREATE TABLE orders (id BIGINT PRIMARY KEY, total NUMERIC); INSERT INTO orders VALUES (1, 2)")
	described, dumped := outputOf(t, psql18, addr, "-Xc", `\d+ orders`), outputOf(t, pgDump, addr, "--restrict-key=fixed")
	c, source := node.Catalog(), "host="+strings.Replace(addr, ":", " port=", 1)
	database := c.Database(catalog.FirstDatabase).ID
	harness.Amend(t, node, nil, catalog.CreateSubscription{Subscription: catalog.Subscription{
		Database: database, Name: "shop", Connection: source + " password=hunter2", Source: source, Publications: []string{"sales", "Stock"}, Slot: "shop",
		Mirrors: []catalog.Mirror{{Table: c.Table(c.Schema(database, catalog.PublicSchema).ID, "orders").ID}},
	}})

	for _, psql := range []string{"psql", psql18} {
		expectSameText(t, outputOf(t, psql, addr, "-XAtc", `\dRs`), "shop|troupe|t|{sales,Stock}\n")
		if long := outputOf(t, psql, addr, "-XAtc", `\dRs+ sh*`); !strings.HasSuffix(long, "|on|"+source+"|0/0\n") {
			t.Errorf(`%s shows %s`, psql, long)
		}
	}
	expectSameText(t, outputOf(t, psql18, addr, "-Xc", `\d+ orders`), described)
	expectSameText(t, outputOf(t, pgDump, addr, "--restrict-key=fixed", "--no-subscriptions"), dumped)
	if dump := outputOf(t, pgDump, addr); !strings.Contains(dump, "CREATE SUBSCRIPTION shop CONNECTION '"+source+`' PUBLICATION sales, "Stock" WITH (connect = false`) {
		t.Errorf("the dump is:\n%s", dump)
	}
}
