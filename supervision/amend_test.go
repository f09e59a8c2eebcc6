package supervision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

func connectMirror(t *testing.T, n *Node, subscription catalog.ID) client {
	t.Helper()
	s, err := n.ConnectMirror(catalog.Superuser, n.Catalog().Database(catalog.FirstDatabase).ID, subscription, nil)
	must(t, err)
	t.Cleanup(s.Close)
	return client{s, t}
}

func (c client) amend(amend parse.Amend) error {
	e, err := c.Execute(&amend, nil)
	if err == nil {
		e.Close()
	}
	return err
}

func (c client) seen() *catalog.Catalog {
	c.t.Helper()
	seen, err := c.Catalog()
	must(c.t, err)
	return seen
}

func (c client) tableNamed(name string) *catalog.Table {
	seen := c.seen()
	path := c.Settings().SearchPath()
	return seen.Table(seen.Schema(seen.Database(catalog.FirstDatabase).ID, path[len(path)-1]).ID, name)
}

// subscribing returns the statement that makes mirrors of some tables, which must be empty.
func (c client) subscribing(tables ...string) (amend parse.Amend) {
	s := catalog.Subscription{Database: c.seen().Database(catalog.FirstDatabase).ID, Name: "s"}
	for _, name := range tables {
		id := c.tableNamed(name).ID
		s.Mirrors, amend.Adopts = append(s.Mirrors, catalog.Mirror{Table: id}), append(amend.Adopts, id)
	}
	amend.Edits, amend.Empty = []catalog.Edit{catalog.CreateSubscription{Subscription: s}}, amend.Adopts
	return amend
}

func advanceOf(s *catalog.Subscription, serial uint64, offset int64) *catalog.Advance {
	return &catalog.Advance{Job: s.ID, Generation: s.Generation, Serial: serial, Offsets: map[int32]int64{0: offset}}
}

func TestAMirrorSessionHasNoSettingsOfItsRole(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	n.client().run("ALTER ROLE troupe SET TimeZone = 'Asia/Tokyo'")
	n.client().run("ALTER ROLE troupe SET statement_timeout = '1h'")
	c := connectMirror(t, n.Node, 77)
	c.expect("SHOW TimeZone", "UTC")
	c.expect("SHOW statement_timeout", "0")
	for _, sql := range []string{"BEGIN", "SET LOCAL TimeZone = 'Asia/Tokyo'", "COMMIT", "RESET ALL", "DISCARD ALL"} {
		if c.run(sql); c.Settings().Subscription() != 77 {
			t.Fatalf("%s loses the subscription", sql)
		}
	}
}

func TestASubscriptionAdoptsOnlyEmptyTablesAndAfterTheirWriters(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	c, writer := connectMirror(t, n.Node, 0), n.client()
	writer.run("CREATE TABLE old (k INT)")
	writer.run("BEGIN")
	writer.run("INSERT INTO old VALUES (1)")
	adoption, outcome := c.subscribing("old"), make(chan error)
	go func() { outcome <- c.amend(adoption) }()
	eventually(t, "a wait for the writer", func() bool { return c.backend.row().Waits })
	writer.run("COMMIT")
	err := <-outcome
	if expectState(t, err, sqlerr.ObjectNotInState); !strings.Contains(err.Error(), `table "public.old" already has rows`) {
		t.Fatal(err)
	}

	writer.run("TRUNCATE old")
	c.run("BEGIN")
	c.run("CREATE TABLE fresh (k INT PRIMARY KEY)")
	must(t, c.amend(c.subscribing("old", "fresh")))
	s := c.seen().Subscriptions()[0]
	must(t, c.amend(parse.Amend{Advance: advanceOf(s, 0, 9)}))
	writer.run("SET lock_timeout = 1")
	_, err = writer.try("DELETE FROM old")
	expectState(t, err, sqlerr.LockNotAvailable)
	if len(n.Catalog().Subscriptions()) != 0 {
		t.Fatal("the subscription is there before its commit")
	}
	c.run("COMMIT")
	if got := n.Catalog().SubscriptionByID(s.ID); got == nil || got.Owner != catalog.Superuser || len(got.Mirrors) != 2 || n.Position(s.ID).Offsets[0] != 9 {
		t.Fatalf("the subscription is %+v, at %v", got, n.Position(s.ID))
	}

	writer.run("CREATE ROLE plain")
	writer.run("SET ROLE plain")
	expectState(t, writer.amend(parse.Amend{Advance: advanceOf(s, 1, 10)}), sqlerr.InsufficientPrivilege)
}

func TestASubscriptionsPositionMovesWithItsTransaction(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	owner := n.client()
	owner.run("CREATE TABLE t (k INT)")
	must(t, owner.amend(owner.subscribing("t")))
	s, before := n.Catalog().Subscriptions()[0], n.Catalog()
	c := connectMirror(t, n.Node, s.ID)
	expectPosition := func(want string) {
		t.Helper()
		if at := n.Position(s.ID); fmt.Sprint(at.Serial, at.Offsets[0]) != want {
			t.Fatalf("the position is %v, want %s", at, want)
		}
	}
	must(t, c.amend(parse.Amend{Advance: advanceOf(s, 0, 10)}))
	expectState(t, c.amend(parse.Amend{Advance: advanceOf(s, 0, 11)}), sqlerr.SerializationFailure)

	c.run("BEGIN")
	must(t, c.amend(parse.Amend{Advance: advanceOf(s, 1, 20)}))
	c.run("SAVEPOINT p")
	must(t, c.amend(parse.Amend{Advance: advanceOf(s, 1, 21)}))
	c.run("ROLLBACK TO p")
	expectPosition("1 10")
	c.run("COMMIT")
	if expectPosition("2 20"); n.Catalog() != before {
		t.Fatal("a position alone has changed the catalog")
	}

	note := catalog.NoteMirrors{ID: s.ID, Generation: s.Generation, Mirrors: []catalog.Mirror{{Table: s.Mirrors[0].Table, NeedsCopy: "a reason"}}}
	c.run("BEGIN")
	c.run("INSERT INTO t VALUES (1)")
	must(t, c.amend(parse.Amend{Edits: []catalog.Edit{note}, Advance: advanceOf(s, 2, 30)}))
	if c.run("COMMIT"); n.Catalog().SubscriptionByID(s.ID).Mirrors[0].NeedsCopy == "" {
		t.Fatal("the note is lost")
	}

	c.run("BEGIN")
	c.run("INSERT INTO t VALUES (2)")
	must(t, c.amend(parse.Amend{Advance: advanceOf(s, 3, 40)}))
	must(t, owner.amend(parse.Amend{Edits: []catalog.Edit{s.Altered()}}))
	_, err := c.try("COMMIT")
	expectState(t, err, sqlerr.SerializationFailure)

	n.stop()
	n = startNode(t, n.dir, DefaultLimits())
	n.client().expect("SELECT k FROM t", "1")
	expectPosition("3 30")
}

func TestOnlyItsSubscriptionRemovesRowsFromAMirror(t *testing.T) {
	t.Parallel()
	n := startNode(t, t.TempDir(), DefaultLimits())
	owner := n.client()
	owner.run("CREATE TABLE t (k INT, v TEXT)")
	must(t, owner.amend(owner.subscribing("t")))
	c := connectMirror(t, n.Node, n.Catalog().Subscriptions()[0].ID)
	c.openLoad("t", "k v").add(0, 3, "v").finish()
	named := owner.naming("t", "k v", "VALUES (1, 'v')")
	_, err := owner.Execute(&parse.Remove{Matching: named}, nil)
	expectState(t, err, sqlerr.ObjectNotInState)
	c.expectRemoved(named, 1)
	owner.expect("SELECT k FROM t ORDER BY k", "0|2")
}
