// Package mirrortest lets a test play the part of a node's mirrorer, with no source.
package mirrortest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/expr"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Script implements supervision.Mirrorer.
type Script struct {
	// OnCommand, unless nil, gives the outcome of each statement. All have one notice, which is their tag.
	OnCommand func(context.Context) error
	// Attempts have begun, and have not been taken.
	Attempts chan *Attempt
}

// Attempt does only what the test tells it to.
type Attempt struct {
	*catalog.Subscription
	Tell func(activity.Attempt)
	End  func(error)
	// Stopped is closed once it has been told to stop.
	Stopped chan struct{}
}

// New returns a script that has room for more attempts than a test makes.
func New() *Script { return &Script{Attempts: make(chan *Attempt, 100)} }

// Command implements supervision.Mirrorer.
func (s *Script) Command(ctx context.Context, _, _ catalog.ID, command parse.SubscriptionCommand) (_ []sqlerr.Notice, err error) {
	if s.OnCommand != nil {
		err = s.OnCommand(ctx)
	}
	return []sqlerr.Notice{{State: sqlerr.Warning, Message: command.Tag()}}, err
}

// Show implements supervision.Mirrorer.
func (*Script) Show(string) (string, error) { return "elsewhere", nil }

// Attempt implements supervision.Mirrorer.
func (s *Script) Attempt(subscription *catalog.Subscription, tell func(activity.Attempt), ended func(error)) (stop func()) {
	a := &Attempt{subscription, tell, ended, make(chan struct{})}
	s.Attempts <- a
	return sync.OnceFunc(func() { close(a.Stopped) })
}

// Await returns what a channel gives next, and fails the test if that takes a minute.
func Await[T any](t testing.TB, from chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing has come")
	}
	return value
}

// Amend has a superuser's session commit some edits, and a position unless that is nil.
func Amend[Execution interface{ Close() }](t testing.TB, execute func(parse.Statement, []expr.Const) (Execution, error), advance *catalog.Advance, edits ...catalog.Edit) {
	t.Helper()
	e, err := execute(&parse.Amend{Edits: edits, Advance: advance}, nil)
	if err != nil {
		t.Fatal(err)
	}
	e.Close()
}

// Subscribe returns the edit that makes new mirrors of some tables in the first database's public schema.
func Subscribe(c *catalog.Catalog, name string, tables ...string) catalog.CreateSubscription {
	s := catalog.Subscription{
		Database: c.Database(catalog.FirstDatabase).ID, Name: name, Slot: name, Publications: []string{"all", "a,b"},
		Connection: "dbname=shop password=hunter2", Source: "dbname=shop",
	}
	for _, table := range tables {
		s.Mirrors = append(s.Mirrors, catalog.Mirror{
			Table:  c.Table(c.Schema(s.Database, catalog.PublicSchema).ID, table).ID,
			Source: catalog.SourceTable{Schema: catalog.PublicSchema, Name: table, Terms: "all"}, NeedsCopy: "it is new", IsNew: true,
		})
	}
	return catalog.CreateSubscription{Subscription: s}
}

// Copied returns the edit that ends the copy of all a subscription's tables.
func Copied(s *catalog.Subscription) catalog.NoteMirrors {
	note := catalog.NoteMirrors{ID: s.ID, Generation: s.Generation}
	for _, m := range s.Mirrors {
		m.NeedsCopy, m.IsNew = "", false
		note.Mirrors = append(note.Mirrors, m)
	}
	return note
}
