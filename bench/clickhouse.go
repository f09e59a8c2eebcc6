package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// clickHouseDir has the script that serves its makers' embedded build, and once installed that build.
const clickHouseDir = "clickhouse"

// clickHouseSettings make statements mean what they do in the other engines.
var clickHouseSettings = []string{
	"--async_load_databases=0",
	// It remembers which granules passed a condition, and so is a cache of results.
	"--use_query_condition_cache=0",
	// A keyed table shows one row for each key.
	"--final=1",
	"--join_use_nulls=1",
	"--create_table_empty_primary_key_by_default=1",
	"--session_timezone=UTC",
}

// clickHouseUpkeep makes a table's loads durable when they return. It also removes the parts that
// merges have replaced at once, where the default would count them as data for eight minutes.
const clickHouseUpkeep = "fsync_after_insert = 1, fsync_part_directory = 1, old_parts_lifetime = 1, " +
	"cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0"

// clickHouse is chdb in a child process.
type clickHouse struct {
	dir     string
	threads int

	piped
	replies *json.Decoder
	version string
}

func newClickHouse(ctx context.Context, c config, dir string) (engine, error) {
	if _, err := os.Stat(filepath.Join(clickHouseDir, "node_modules", "chdb")); err != nil {
		progress("installing chdb")
		install := exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--no-package-lock")
		install.Dir, install.Stderr = clickHouseDir, os.Stderr
		if err := install.Run(); err != nil {
			return nil, fmt.Errorf("installing chdb: %w", err)
		}
	}
	return &clickHouse{dir: dir, threads: c.threads}, os.MkdirAll(dir, 0o755)
}

func (h *clickHouse) about() string { return h.version }

func (h *clickHouse) start(ctx context.Context) error {
	args := []string{filepath.Join(clickHouseDir, "serve.js"), h.dir, fmt.Sprint("--max_threads=", h.threads), fmt.Sprint("--max_insert_threads=", h.threads)}
	process := exec.CommandContext(ctx, "node", append(args, clickHouseSettings...)...)
	out, err := h.launch(process)
	if err != nil {
		return err
	}
	h.replies = json.NewDecoder(out)
	for _, sql := range []string{"CREATE DATABASE IF NOT EXISTS bench ENGINE = Atomic", "USE bench"} {
		if _, _, err := h.query(ctx, sql); err != nil {
			return err
		}
	}
	h.version, err = queryText(ctx, h, "SELECT format('{} threads, {}', getSetting('max_threads'), version())")
	return err
}

func (h *clickHouse) query(_ context.Context, sql string) (result, time.Duration, error) {
	var reply struct {
		Output, Failure string
		Took            time.Duration
	}
	err := json.NewEncoder(h.stdin).Encode(sql)
	if err == nil {
		err = h.replies.Decode(&reply)
	}
	if reply.Failure != "" {
		err = errors.New(reply.Failure)
	}
	if err != nil || reply.Output == "" {
		return nil, reply.Took, err
	}
	r, err := parseJSONCompact(reply.Output)
	return r, reply.Took, err
}

func parseJSONCompact(text string) (result, error) {
	var output struct {
		Meta []struct{ Type string }
		Data [][]json.RawMessage
	}
	if err := json.Unmarshal([]byte(text), &output); err != nil {
		return nil, err
	}
	var r result
	for _, values := range output.Data {
		row := make([]cell, len(values))
		for i, value := range values {
			c, typeName := &row[i], output.Meta[i].Type
			switch {
			case string(value) == "null":
				c.Null = true
			case value[0] == '"':
				if err := json.Unmarshal(value, &c.Text); err != nil {
					return nil, err
				}
			case strings.Contains(typeName, "Float"):
				c.Text, c.Kind = string(value), floating
			default:
				c.Text, c.Kind = string(value), exact
			}
			if strings.Contains(typeName, "DateTime64") && strings.Contains(c.Text, ".") {
				c.Text = strings.TrimSuffix(strings.TrimRight(c.Text, "0"), ".")
			}
		}
		r = append(r, row)
	}
	return r, nil
}

func (h *clickHouse) load(ctx context.Context, table, path string) (int64, time.Duration, error) {
	return h.stream(ctx, table, path, "csv")
}

func (h *clickHouse) stream(ctx context.Context, table, path, format string) (int64, time.Duration, error) {
	if _, _, err := h.query(ctx, fmt.Sprintf("ALTER TABLE %s MODIFY SETTING %s", table, clickHouseUpkeep)); err != nil {
		return 0, 0, err
	}
	before, err := h.insertedRows(ctx)
	if err != nil {
		return 0, 0, err
	}
	name := map[string]string{"csv": "CSV", "json": "JSONEachRow"}[format]
	_, took, err := h.query(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM file(%s, %s)", table, quote(path), name))
	if err != nil {
		return 0, 0, err
	}
	after, err := h.insertedRows(ctx)
	return after - before, took, err
}

// insertedRows counts those of all the process's inserts, each of which answers with nothing.
func (h *clickHouse) insertedRows(ctx context.Context) (int64, error) {
	count, err := queryText(ctx, h, "SELECT sum(value) FROM system.events WHERE event = 'InsertedRows'")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(count, 10, 64)
}

func (h *clickHouse) createKeyed(ctx context.Context, table, columns, key string) error {
	_, _, err := h.query(ctx, fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = ReplacingMergeTree ORDER BY (%s)", table, columns, key))
	return err
}

func (h *clickHouse) upsert(ctx context.Context, table, path string) (int64, time.Duration, error) {
	return h.load(ctx, table, path)
}

// settle waits until, for some seconds, no merge has been running and no replaced part has been left.
func (h *clickHouse) settle(ctx context.Context) error {
	const quiet = 3 * time.Second
	for quietSince := time.Now(); time.Since(quietSince) < quiet; time.Sleep(250 * time.Millisecond) {
		running, err := queryText(ctx, h, "SELECT (SELECT count() FROM system.merges) + (SELECT count() FROM system.parts WHERE NOT active)")
		if err != nil {
			return err
		}
		if running != "0" {
			quietSince = time.Now()
		}
	}
	return nil
}
