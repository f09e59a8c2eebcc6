package main

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// duckDB is a file database in a child process, so that its memory is its own.
type duckDB struct {
	source string

	piped
	requests *gob.Encoder
	replies  *gob.Decoder
	version  string
}

func newDuckDB(_ context.Context, c config, dir string) (engine, error) {
	source := fmt.Sprintf("%s?threads=%d&autoinstall_known_extensions=false", filepath.Join(dir, "bench.duckdb"), c.threads)
	return &duckDB{source: source}, os.MkdirAll(dir, 0o755)
}

func (d *duckDB) about() string { return d.version }

func (d *duckDB) start(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.CommandContext(ctx, self, duckDBChild, d.source)
	out, err := d.launch(process)
	if err != nil {
		return err
	}
	d.requests, d.replies = gob.NewEncoder(d.stdin), gob.NewDecoder(out)
	d.version, err = queryText(ctx, d, "SELECT format('{} threads, {}', current_setting('threads'), version())")
	return err
}

func (d *duckDB) query(_ context.Context, sql string) (result, time.Duration, error) {
	var reply duckDBReply
	err := d.requests.Encode(sql)
	if err == nil {
		err = d.replies.Decode(&reply)
	}
	if reply.Failure != "" {
		err = errors.New(reply.Failure)
	}
	return reply.Result, reply.Took, err
}

func (d *duckDB) load(ctx context.Context, table, path string) (int64, time.Duration, error) {
	return d.stream(ctx, table, path, "csv")
}

func (d *duckDB) stream(ctx context.Context, table, path, format string) (int64, time.Duration, error) {
	options := map[string]string{"csv": "FORMAT csv, HEADER false, AUTO_DETECT false, ALLOW_QUOTED_NULLS false", "json": "FORMAT json"}[format]
	rows, copying, err := d.write(ctx, fmt.Sprintf("COPY %s FROM %s (%s)", table, quote(path), options))
	if err != nil {
		return 0, 0, err
	}
	_, checkpointing, err := d.query(ctx, "CHECKPOINT")
	return rows, copying + checkpointing, err
}

func (d *duckDB) createKeyed(ctx context.Context, table, columns, key string) error {
	_, _, err := d.query(ctx, fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s))", table, columns, key))
	return err
}

// upsert needs no checkpoint: the commit syncs the log.
func (d *duckDB) upsert(ctx context.Context, table, path string) (int64, time.Duration, error) {
	columns, _, err := d.query(ctx, "SELECT column_name, data_type FROM duckdb_columns() WHERE table_name = "+quote(table)+" ORDER BY column_index")
	if err != nil {
		return 0, 0, err
	}
	var fields, assignments []string
	for _, column := range columns {
		fields = append(fields, column[0].Text+": "+quote(column[1].Text))
		assignments = append(assignments, column[0].Text+" = batch."+column[0].Text)
	}
	return d.write(ctx, fmt.Sprintf("MERGE INTO %s USING read_csv(%s, header = false, auto_detect = false, columns = {%s}) AS batch USING (%s) "+
		"WHEN MATCHED THEN UPDATE SET %s WHEN NOT MATCHED THEN INSERT",
		table, quote(path), strings.Join(fields, ", "), columns[0][0].Text, strings.Join(assignments[1:], ", ")))
}

// write runs a statement that answers with its count of rows.
func (d *duckDB) write(ctx context.Context, sql string) (int64, time.Duration, error) {
	count, took, err := d.query(ctx, sql)
	if err != nil {
		return 0, 0, err
	}
	rows, err := strconv.ParseInt(count[0][0].Text, 10, 64)
	return rows, took, err
}

func (d *duckDB) settle(ctx context.Context) error {
	_, _, err := d.query(ctx, "CHECKPOINT")
	return err
}

// queryText returns a result's one value, or nothing if it has no row.
func queryText(ctx context.Context, e engine, sql string) (string, error) {
	r, _, err := e.query(ctx, sql)
	if err != nil || len(r) == 0 {
		return "", err
	}
	return r[0][0].Text, nil
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
