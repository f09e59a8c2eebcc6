package supervision_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/troupe-db/troupe/internal/format/formattest"
	"github.com/troupe-db/troupe/simtests/source"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/supervision/mirror"
)

// The simulator has one thread. This gives the race detector attempts that run beside their actors, and are stopped by them.
func TestAMirrorFollowsAModelOnRealThreads(t *testing.T) {
	node, err := supervision.Start(supervision.Config{DataDir: t.TempDir(), MemoryBytes: 256 << 20, Threads: 2, Limits: supervision.DefaultLimits()})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Stop()
	server := source.New(source.Config{Tables: source.Names, Beat: 5 * time.Millisecond}, time.Now, rand.New(rand.NewPCG(1, 2)))
	timing := mirror.Timing{Pace: time.Millisecond, Idle: time.Millisecond, Survey: 5 * time.Millisecond, PendingBytes: 2 << 10}
	var attempts sync.WaitGroup
	service := mirror.New(node, server.Dialer(source.Machine{}), slog.New(slog.DiscardHandler), timing, attempts.Go)
	defer attempts.Wait()
	defer service.Close()
	node.MirrorBy(service)
	session, err := node.Connect("troupe", "troupe", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	rowsOf(t, session, "CREATE SUBSCRIPTION s CONNECTION 'model' PUBLICATION p")
	for round := range 4 {
		for i, name := range slices.Repeat(source.Names, 3) {
			n := 20*round + i
			if err := server.Commit(fmt.Sprintf("insert %s %d %d; update %[1]s %[4]d %[3]d; move %[1]s %[4]d %[5]d", name, n%5, n, n%4, n%7)); err != nil {
				t.Fatal(err)
			}
		}
		rowsOf(t, session, "ALTER SUBSCRIPTION s REFRESH PUBLICATION")
		for deadline := time.Now().Add(time.Minute); server.Confirmed("s") < server.Last().End; {
			if state := rowsOf(t, session, "SELECT state, error FROM sys.subscriptions"); time.Now().After(deadline) {
				t.Fatalf("the slot does not reach the end of the log: %v", state)
			}
			time.Sleep(2 * time.Millisecond)
		}
		for _, table := range server.Last().Published() {
			if rows := rowsOf(t, session, "SELECT * FROM "+table.Name); !table.Is(table.Columns(), rows) {
				t.Fatalf("%s has %q, not %q", table.Name, rows, table.Rows(table.Columns()))
			}
		}
	}
	if rowsOf(t, session, "DROP SUBSCRIPTION s"); server.Confirmed("s") != 0 {
		t.Error("the slot is left")
	}
}

func rowsOf(t *testing.T, session *supervision.Session, sql string) (rows []string) {
	t.Helper()
	statements, err := session.Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	e, err := session.Execute(statements[0], nil)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	defer e.Close()
	for e.Columns != nil {
		batch, _ := e.Next()
		if batch == nil {
			break
		}
		for row := range batch.Len {
			rows = append(rows, formattest.PrintRow(batch, row))
		}
	}
	if _, err := e.Finish(); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}
