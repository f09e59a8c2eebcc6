package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"
)

const (
	upsertTableRows = 10_000_000
	upsertBatches   = 20
	upsertBatchRows = 100_000
	upsertOlderKeys = 0.8
)

// batch is a CSV file, and the query with its answer once the file is in the table.
type batch struct {
	path  string
	rows  int
	after query
}

type upsertData struct {
	first   batch
	batches []batch
	// changedPath holds the rows that the batches leave in the table.
	changedPath string
}

// upsertFigures are one engine's. Queries are in milliseconds.
type upsertFigures struct {
	loading, upserting                 time.Duration
	before, between, firstAfter, after float64
	writtenBytes, freshBytes           int64
	peakBytes, diskBytes               int64
}

// runUpsert takes the engines one after another, not in turns: one's background work would slow the other, and be done by its own next turn.
func runUpsert(ctx context.Context, c config) (*report, error) {
	data, err := prepareUpsert(c)
	if err != nil {
		return nil, err
	}
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	figures := make([]upsertFigures, len(all))
	for i, next := range all {
		f := &figures[i]
		if err = f.measure(ctx, next, data, c.runs); err == nil {
			f.freshBytes, err = freshSize(ctx, c, next.name, data.changedPath)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", next.name, err)
		}
	}

	r := &report{contenders: all, title: fmt.Sprintf(
		"%d batches of %d upserts into %d rows; medians of %d runs; every answer checked\n"+
			"Written: the process's write_bytes, from the first batch until its compactions or checkpoint are over\n"+
			"Fresh: the data folder of a new database that has loaded only the rows that the batches leave",
		upsertBatches, data.batches[0].rows, data.first.rows, c.runs)}
	add := func(label string, figure func(upsertFigures) float64) { addEach(r, label, figures, figure) }
	add("first load (s)", func(f upsertFigures) float64 { return f.loading.Seconds() })
	add("upserts (rows/s)", func(f upsertFigures) float64 {
		return float64(upsertBatches*data.batches[0].rows) / f.upserting.Seconds()
	})
	add("query before (ms)", func(f upsertFigures) float64 { return f.before })
	add("query between batches (ms)", func(f upsertFigures) float64 { return f.between })
	add("query right after, first run (ms)", func(f upsertFigures) float64 { return f.firstAfter })
	add("query right after (ms)", func(f upsertFigures) float64 { return f.after })
	add("right after / before", func(f upsertFigures) float64 { return f.after / f.before })
	add("written (MB)", func(f upsertFigures) float64 { return megabytes(f.writtenBytes) })
	add("fresh (MB)", func(f upsertFigures) float64 { return megabytes(f.freshBytes) })
	add("write amplification", func(f upsertFigures) float64 { return float64(f.writtenBytes) / float64(f.freshBytes) })
	add("peak memory (MB)", func(f upsertFigures) float64 { return megabytes(f.peakBytes) })
	add("on disk (MB)", func(f upsertFigures) float64 { return megabytes(f.diskBytes) })
	return r, measureCold(ctx, r, all, []query{data.batches[upsertBatches-1].after})
}

func prepareUpsert(c config) (data upsertData, err error) {
	progress("generating orders")
	var book orderBook
	write := func(number uint8, rows int, older float64) (batch, error) {
		path := filepath.Join(c.scratchDir, fmt.Sprintf("orders-%d.csv", number))
		err := writeCSV(path, book.upserts(number, rows, older))
		return batch{path, rows, book.query()}, err
	}
	batchRows := c.scaled(upsertBatchRows)
	if data.first, err = write(0, upsertTableRows/upsertBatchRows*batchRows, 0); err != nil {
		return data, err
	}
	data.batches = make([]batch, upsertBatches)
	for i := range data.batches {
		if data.batches[i], err = write(uint8(i+1), batchRows, upsertOlderKeys); err != nil {
			return data, err
		}
	}
	data.changedPath = filepath.Join(c.scratchDir, "orders-changed.csv")
	return data, writeCSV(data.changedPath, book.changed)
}

func loadOrders(ctx context.Context, e engine, path string) (time.Duration, error) {
	if err := e.createKeyed(ctx, "orders", ordersColumns, "id"); err != nil {
		return 0, err
	}
	_, took, err := e.load(ctx, "orders", path)
	return took, err
}

// measure stops the engine.
func (f *upsertFigures) measure(ctx context.Context, c contender, data upsertData, runs int) (err error) {
	progress("loading orders into %s", c.name)
	if f.loading, err = loadOrders(ctx, c, data.first.path); err != nil {
		return err
	}
	if err := c.settle(ctx); err != nil {
		return err
	}
	if _, f.before, err = data.first.after.repeatOn(ctx, c, runs); err != nil {
		return err
	}
	writtenBefore, err := writtenBytes(c.pid())
	if err != nil {
		return err
	}
	if err := f.measureBatches(ctx, c, data.batches, runs); err != nil {
		return err
	}
	progress("waiting for %s to settle", c.name)
	if err := c.settle(ctx); err != nil {
		return err
	}
	if f.writtenBytes, err = writtenBytes(c.pid()); err != nil {
		return err
	}
	f.writtenBytes -= writtenBefore
	if _, err := data.batches[len(data.batches)-1].after.timeOn(ctx, c); err != nil {
		return err
	}
	if f.peakBytes, err = c.stop(); err != nil {
		return err
	}
	f.diskBytes, err = c.diskBytes()
	return err
}

func (f *upsertFigures) measureBatches(ctx context.Context, c contender, batches []batch, runs int) (err error) {
	progress("upserting into %s", c.name)
	var between []float64
	for i, b := range batches {
		if i > 0 {
			took, err := batches[i-1].after.timeOn(ctx, c)
			if err != nil {
				return fmt.Errorf("after batch %d: %w", i, err)
			}
			between = append(between, took)
		}
		rows, took, err := c.upsert(ctx, "orders", b.path)
		if err != nil {
			return err
		}
		if rows != int64(b.rows) {
			return fmt.Errorf("batch %d wrote %d rows, want %d", i+1, rows, b.rows)
		}
		f.upserting += took
	}
	f.between = median(between)
	f.firstAfter, f.after, err = batches[len(batches)-1].after.repeatOn(ctx, c, runs)
	return err
}

// freshSize returns the size of a new database of the named engine that has loaded one file of orders.
func freshSize(ctx context.Context, c config, name, path string) (int64, error) {
	c.engines, c.scratchDir = []string{name}, filepath.Join(c.scratchDir, "fresh")
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return 0, err
	}
	if _, err := loadOrders(ctx, all[0], path); err != nil {
		return 0, err
	}
	if _, err := all[0].stop(); err != nil {
		return 0, err
	}
	return all[0].diskBytes()
}
