package server_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// transferKills are more with the tag long.
var transferKills = 2

const (
	accounts, openingBalance = 20, 1000
	tellers                  = 6
	// transfersPerKill are acknowledged, and as many rolled back, before the next kill.
	transfersPerKill = 40
)

// teller moves money between the tables checking and savings, and notes each transfer in a ledger.
type teller struct {
	id     int
	random *rand.Rand
	// acknowledged is the serial of its last transfer that is known to have committed.
	acknowledged int
}

func execute(ctx context.Context, conn *pgconn.PgConn, format string, args ...any) ([]string, error) {
	results, err := conn.Exec(ctx, fmt.Sprintf(format, args...)).ReadAll()
	if err != nil {
		return nil, err
	}
	return harness.Lines(results[len(results)-1].Rows), nil
}

// transfer takes its two rows in either order, so that some deadlock.
func (w *teller) transfer(ctx context.Context, conn *pgconn.PgConn) (committed bool, err error) {
	from, to, amount := "checking", "savings", 1+w.random.IntN(100)
	if w.random.IntN(2) == 0 {
		from, to = to, from
	}
	ending := []string{"COMMIT", "COMMIT", "ROLLBACK"}[w.random.IntN(3)]
	for _, sql := range []string{
		"BEGIN ISOLATION LEVEL " + []string{"READ COMMITTED", "REPEATABLE READ"}[w.id%2],
		fmt.Sprintf("UPDATE %s SET balance = balance - %d WHERE id = %d", from, amount, w.random.IntN(accounts)),
		fmt.Sprintf("SAVEPOINT slip; UPDATE %s SET balance = 0 WHERE id = %d; ROLLBACK TO slip", to, w.random.IntN(accounts)),
		fmt.Sprintf("UPDATE %s SET balance = balance + %d WHERE id = %d", to, amount, w.random.IntN(accounts)),
		fmt.Sprintf("INSERT INTO ledger VALUES (%d, %d, CASE '%s' WHEN 'savings' THEN 1 ELSE -1 END * %d)", w.id, w.acknowledged+1, to, amount),
		ending,
	} {
		_, err := execute(ctx, conn, "%s", sql)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == "40P01" || refusal.Code == "40001" && w.id%2 == 1) {
			_, err = execute(ctx, conn, "ROLLBACK")
			return false, err
		} else if err != nil {
			return false, err
		}
	}
	if ending == "COMMIT" {
		w.acknowledged++
	}
	return ending == "COMMIT", nil
}

// audit reads the three tables in one statement, and then in three statements of one snapshot.
func audit(ctx context.Context, t *testing.T, conn *pgconn.PgConn) error {
	const checking, savings, moved = "SELECT sum(balance) FROM checking", "SELECT sum(balance) FROM savings", "SELECT coalesce(sum(amount), 0) FROM ledger"
	results, err := conn.Exec(ctx, fmt.Sprintf("SELECT (%[1]s), (%s), (%s); COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; %[1]s; %s; %s; COMMIT", checking, savings, moved)).ReadAll()
	if err != nil {
		return err
	}
	var rows []string
	for _, result := range results {
		rows = append(rows, harness.Lines(result.Rows)...)
	}
	for _, seen := range []string{rows[0], rows[1] + " " + rows[2] + " " + rows[3]} {
		var inChecking, inSavings, amount int
		if fmt.Sscan(seen, &inChecking, &inSavings, &amount); inChecking+amount != accounts*openingBalance || inSavings-amount != accounts*openingBalance {
			t.Errorf("checking, savings and the ledger have %s", seen)
		}
	}
	return nil
}

func openBank(t *testing.T, server *harness.Process) (all []*teller) {
	harness.Query(t, harness.Connect(t, server.PG), fmt.Sprintf(`
		CREATE TABLE checking (id INT PRIMARY KEY, balance INT) DISTRIBUTED BY HASH(id) BUCKETS 3;
		CREATE TABLE savings (id INT, balance INT) UNIQUE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 2;
		CREATE TABLE ledger (teller INT, serial INT, amount INT);
		INSERT INTO checking SELECT g, %d FROM generate_series(0, %d) g;
		INSERT INTO savings SELECT * FROM checking`, openingBalance, accounts-1))
	for id := range tellers {
		all = append(all, &teller{id: id, random: rand.New(rand.NewPCG(1, uint64(id)))})
	}
	return all
}

// ledgerOf returns how many transfers a teller has made, if none is missing among them.
func ledgerOf(t *testing.T, conn *pgconn.PgConn, w *teller) (stored int) {
	var last int
	fmt.Sscan(harness.Query(t, conn, fmt.Sprint("SELECT count(*), coalesce(max(serial), 0) FROM ledger WHERE teller = ", w.id))[0], &stored, &last)
	if stored != last {
		t.Fatalf("teller %d has %d transfers up to serial %d", w.id, stored, last)
	}
	return stored
}

func TestTransfersKeepTheirTotalThroughKills(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := harness.Start(t, dir)
	all := openBank(t, server)
	for range transferKills {
		transferUntilKilled(t, server, all, func() bool { return true })
		server = harness.Start(t, dir)
		conn := harness.Connect(t, server.PG)
		harness.Check(t, audit(t.Context(), t, conn))
		for _, w := range all {
			stored := ledgerOf(t, conn, w)
			// The kill may have come between one commit and its answer.
			if stored < w.acknowledged || stored > w.acknowledged+1 {
				t.Fatalf("teller %d has %d transfers, after %d were acknowledged", w.id, stored, w.acknowledged)
			}
			w.acknowledged = stored
		}
	}
}

// transferUntilKilled also repeats the chores, and kills at a moment that is ripe.
func transferUntilKilled(t *testing.T, server *harness.Process, all []*teller, isRipe func() bool, chores ...func(*pgconn.PgConn) error) {
	var commits, rollbacks, audits atomic.Int64
	var killed atomic.Bool
	var running sync.WaitGroup
	repeat := func(action func(*pgconn.PgConn) error) {
		conn := harness.Connect(t, server.PG)
		running.Go(func() {
			err := action(conn)
			for err == nil {
				err = action(conn)
			}
			if !killed.Load() {
				t.Error(err)
			}
		})
	}
	for _, w := range all {
		repeat(func(conn *pgconn.PgConn) error {
			committed, err := w.transfer(t.Context(), conn)
			if committed {
				commits.Add(1)
			} else {
				rollbacks.Add(1)
			}
			return err
		})
	}
	repeat(func(conn *pgconn.PgConn) error {
		defer audits.Add(1)
		return audit(t.Context(), t, conn)
	})
	for _, chore := range chores {
		repeat(chore)
	}
	for deadline := time.Now().Add(time.Minute); (min(commits.Load(), rollbacks.Load(), audits.Load()) < transfersPerKill || !isRipe()) && !t.Failed(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("stuck after %d commits and %d rollbacks", commits.Load(), rollbacks.Load())
		}
	}
	killed.Store(true)
	server.Stop(os.Kill)
	if running.Wait(); t.Failed() {
		t.FailNow()
	}
}
