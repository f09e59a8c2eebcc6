package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

const (
	accountsPerBranch, tellersPerBranch = 100_000, 10
	createMarkers                       = "CREATE TABLE markers (id int PRIMARY KEY)"
)

// mirrored has, for each published table, totals that change if a row is lost, doubled or stale, or has another's values.
var mirrored = []struct{ table, totals string }{
	{"pgbench_accounts", "sum(aid), sum(aid::bigint * bid), sum(abalance), sum(aid::bigint * abalance), count(*) FILTER (WHERE filler = '')"},
	{"pgbench_tellers", "sum(tid), sum(tid::bigint * bid), sum(tbalance), sum(tid::bigint * tbalance), count(filler)"},
	{"pgbench_branches", "sum(bid), sum(bbalance), sum(bid::bigint * bbalance), count(filler)"},
	{"pgbench_history", "sum(delta), sum(aid::bigint * delta), sum(tid * delta), sum(bid * delta), sum(extract(microseconds FROM mtime)::bigint), min(mtime), max(mtime), count(filler)"},
	{"markers", "sum(id)"},
}

// source is the PostgreSQL that is mirrored. It has pgbench's tables, and markers, which are numbered in the order of their commits.
type source struct {
	*postgres
	branches, lastMarker int
}

// startSource leaves it to the caller to stop a source that is not nil, even after an error.
func startSource(ctx context.Context, c config, branches int) (*source, error) {
	server, err := newPostgres(ctx, c, filepath.Join(c.scratchDir, "source"))
	if err != nil {
		return nil, err
	}
	s := &source{postgres: server.(*postgres), branches: branches}
	s.settings = []string{"--wal_level=logical"}
	if err := s.start(ctx); err != nil {
		return s, err
	}
	progress("filling the source")
	if err := runQuietly(s.pgbench(ctx, "--initialize", "--quiet", "--no-vacuum", "--scale", strconv.Itoa(branches))); err != nil {
		return s, err
	}
	if err := execute(ctx, s, createMarkers, "CREATE PUBLICATION everything FOR ALL TABLES"); err != nil {
		return s, err
	}
	return s, s.settle(ctx)
}

func (p *postgres) connection() string {
	return fmt.Sprintf("host=127.0.0.1 port=%d user=troupe dbname=postgres sslmode=disable", p.port)
}

func (p *postgres) pgbench(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(p.bin, "pgbench"), append(args, p.connection())...)
}

// transact is pgbench's own transaction: three updates and an insert.
func (s *source) transact(ctx context.Context, args ...string) *exec.Cmd {
	return s.pgbench(ctx, append([]string{"--no-vacuum", "--protocol", "prepared", "--client", strconv.Itoa(pgbenchClients)}, args...)...)
}

// pileUp makes transactions as fast as it can. The marker after them has them synced.
func (s *source) pileUp(ctx context.Context, transactions int) error {
	process := s.transact(ctx, "--jobs", "2", "--transactions", strconv.Itoa(transactions/pgbenchClients))
	process.Env = append(process.Environ(), "PGOPTIONS=-c synchronous_commit=off")
	if err := runQuietly(process); err != nil {
		return err
	}
	return s.mark(ctx)
}

var pgbenchRate = regexp.MustCompile(`(?m)^tps = ([0-9.]+)`)

// keepBusy returns the rate that it reached.
func (s *source) keepBusy(ctx context.Context, perSecond int, length time.Duration) (float64, error) {
	process := s.transact(ctx, "--rate", strconv.Itoa(perSecond), "--time", strconv.Itoa(int(length.Seconds())))
	output, err := process.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", process, err, output)
	}
	rate := pgbenchRate.FindSubmatch(output)
	if rate == nil {
		return 0, fmt.Errorf("pgbench printed no rate:\n%s", output)
	}
	return strconv.ParseFloat(string(rate[1]), 64)
}

func (s *source) mark(ctx context.Context) error {
	s.lastMarker++
	return execute(ctx, s, fmt.Sprintf("INSERT INTO markers VALUES (%d)", s.lastMarker))
}

// checks returns queries with the answers that a subscriber must give once it has caught up.
func (s *source) checks(ctx context.Context) (checks []query, err error) {
	for _, m := range mirrored {
		q := query{name: m.table, sql: "SELECT count(*), " + m.totals + " FROM " + m.table}
		if q.want, _, err = s.query(ctx, q.sql); err != nil {
			return nil, err
		}
		checks = append(checks, q)
	}
	return checks, nil
}

// trim waits until a slot in use needs none of the log so far, which its next reader would otherwise decode again.
// A slot lets go only at a record of the running transactions, and an idle source writes few of those by itself.
func (s *source) trim(ctx context.Context, slot string) error {
	end, err := queryText(ctx, s, "SELECT pg_current_wal_lsn()")
	if err != nil {
		return err
	}
	return await(ctx, s, 100*time.Millisecond, fmt.Sprintf(
		"SELECT restart_lsn >= %s, pg_log_standby_snapshot() FROM pg_replication_slots WHERE slot_name = %s", quote(end), quote(slot)))
}
