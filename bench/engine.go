package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// engine is a database in a process of its own. It may be started again after a stop, and finds its data.
type engine interface {
	start(context.Context) error
	// stop shuts down in order, and returns the process's peak resident memory. It does nothing if the engine is not running.
	stop() (peakBytes int64, err error)
	// query returns the whole result of a statement, and how long that took.
	query(ctx context.Context, sql string) (result, time.Duration, error)
	// load returns once the rows of a CSV file without a header are durable.
	load(ctx context.Context, table, path string) (rows int64, took time.Duration, err error)
	// stream is load as a pipeline would do it, from csv or from json lines.
	stream(ctx context.Context, table, path, format string) (rows int64, took time.Duration, err error)
	// upsert is load into a table that is keyed by its first column, and may hold some of the keys.
	upsert(ctx context.Context, table, path string) (rows int64, took time.Duration, err error)
	// createKeyed makes such a table from the definitions of its columns.
	createKeyed(ctx context.Context, table, columns, key string) error
	// settle returns once the engine has done the writing that it had put off.
	settle(context.Context) error
	// pid is that of a running engine.
	pid() int
	// about describes an engine that was started.
	about() string
}

// engines makes an engine that keeps all its data in dir.
var engines = map[string]func(ctx context.Context, c config, dir string) (engine, error){
	"troupe":     newTroupe,
	"duckdb":     newDuckDB,
	"clickhouse": newClickHouse,
	"postgresql": newPostgres,
}

// contender is an engine in one run.
type contender struct {
	engine
	name, dir string
}

// startAll starts the configured engines. The caller calls stopAll, even after an error.
func startAll(ctx context.Context, c config) ([]contender, error) {
	return startAllIn(ctx, c, c.scratchDir)
}

// startAllIn is startAll with the engines' folders in dir.
func startAllIn(ctx context.Context, c config, dir string) (all []contender, err error) {
	for _, name := range c.engines {
		next := contender{name: name, dir: filepath.Join(dir, name)}
		if next.engine, err = engines[name](ctx, c, next.dir); err == nil {
			all = append(all, next)
			err = next.start(ctx)
		}
		if err != nil {
			return all, fmt.Errorf("%s: %w", name, err)
		}
	}
	return all, nil
}

func stopAll(all []contender) {
	for _, c := range all {
		_, _ = c.stop()
	}
}

// diskBytes returns the space that the engine's files take, without their holes.
func (c contender) diskBytes() (total int64, err error) {
	err = c.eachFile(func(fd int) error {
		var stat unix.Stat_t
		err := unix.Fstat(fd, &stat)
		total += stat.Blocks * 512
		return err
	})
	return total, err
}

// evict takes a stopped engine's files out of the kernel's cache.
func (c contender) evict() error {
	return c.eachFile(func(fd int) error { return errors.Join(unix.Fsync(fd), unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED)) })
}

func (c contender) eachFile(visit func(fd int) error) error {
	return filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(int(file.Fd()))
	})
}
