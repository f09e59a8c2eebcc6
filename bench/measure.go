package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"
)

// table is data that every engine loads in the same way.
type table struct {
	name, ddl, path string
}

// query is a statement with its right answer.
type query struct {
	name, sql string
	// dialects has the statement for the engines that sql does not suit.
	dialects map[string]string
	want     result
	// sortedBy, unless nil, has the only columns whose order the statement fixes.
	sortedBy []int
}

func (q query) check(got result) error { return got.untied(q.want, q.sortedBy).differsFrom(q.want) }

// timeOn returns a time only for the right answer.
func (q query) timeOn(ctx context.Context, c contender) (milliseconds float64, err error) {
	got, took, err := c.query(ctx, cmp.Or(q.dialects[c.name], q.sql))
	if err == nil {
		err = q.check(got)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", q.name, err)
	}
	return took.Seconds() * 1e3, nil
}

// repeatOn returns the time of a warm-up, and the median of the runs after it.
func (q query) repeatOn(ctx context.Context, c contender, runs int) (first, typical float64, err error) {
	times := make([]float64, 1+runs)
	for i := range times {
		if times[i], err = q.timeOn(ctx, c); err != nil {
			return 0, 0, err
		}
	}
	return times[0], median(times[1:]), nil
}

// each measures one figure of every contender, in turn.
func each(all []contender, measure func(contender) (float64, error)) ([]float64, error) {
	figures := make([]float64, len(all))
	for i, c := range all {
		var err error
		if figures[i], err = measure(c); err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return figures, nil
}

func measureLoad(ctx context.Context, r *report, all []contender, tables []table) error {
	return measureLoadBy(ctx, r, all, tables, func(e engine, t table) (int64, time.Duration, error) { return e.load(ctx, t.name, t.path) })
}

func measureLoadBy(ctx context.Context, r *report, all []contender, tables []table, load func(engine, table) (int64, time.Duration, error)) error {
	loaded := map[string]int64{}
	seconds, err := each(all, func(c contender) (float64, error) {
		var total time.Duration
		for _, t := range tables {
			progress("loading %s into %s", t.name, c.name)
			if err := readThrough(t.path); err != nil {
				return 0, err
			}
			if _, _, err := c.query(ctx, t.ddl); err != nil {
				return 0, err
			}
			rows, took, err := load(c, t)
			if err != nil {
				return 0, err
			}
			if others, known := loaded[t.name]; known && others != rows {
				return 0, fmt.Errorf("loaded %d rows of %s, and %s loaded %d", rows, t.name, all[0].name, others)
			}
			loaded[t.name], total = rows, total+took
		}
		return total.Seconds(), nil
	})
	r.add("load (s)", seconds)
	return err
}

// readThrough puts a file in the kernel's cache, so that the first engine does not pay for the others.
func readThrough(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}

// measureWarm gives each query one warm-up and then its timed runs, with the engines alternating.
func measureWarm(ctx context.Context, r *report, all []contender, queries []query, runs int) error {
	times := make([][][]float64, len(queries))
	for i, q := range queries {
		progress("running %s", q.name)
		for range 1 + runs {
			round, err := each(all, func(c contender) (float64, error) { return q.timeOn(ctx, c) })
			if err != nil {
				return err
			}
			times[i] = append(times[i], round)
		}
	}
	addMedians(r, queries, times)
	return nil
}

// addMedians takes times by query, run and contender. The first run was a warm-up.
func addMedians(r *report, queries []query, times [][][]float64) {
	means := slices.Repeat([]float64{1}, len(times[0][0]))
	for i, q := range queries {
		medians := make([]float64, len(means))
		for c := range means {
			var own []float64
			for _, run := range times[i][1:] {
				own = append(own, run[c])
			}
			medians[c] = median(own)
			means[c] *= math.Pow(medians[c], 1/float64(len(queries)))
		}
		r.add(q.name+" (ms)", medians)
	}
	r.add("geometric mean (ms)", means)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// measureFootprint stops the engines.
func measureFootprint(r *report, all []contender) error {
	peaks, err := each(all, func(c contender) (float64, error) {
		peakBytes, err := c.stop()
		return megabytes(peakBytes), err
	})
	if err != nil {
		return err
	}
	r.add("peak memory (MB)", peaks)
	sizes, err := each(all, func(c contender) (float64, error) {
		sizeBytes, err := c.diskBytes()
		return megabytes(sizeBytes), err
	})
	r.add("on disk (MB)", sizes)
	return err
}

// measureCold times each query as the first of a new process whose files the kernel has not cached. The engines are stopped before and after.
func measureCold(ctx context.Context, r *report, all []contender, queries []query) error {
	for _, q := range queries {
		progress("running %s after a restart", q.name)
		times, err := each(all, func(c contender) (float64, error) {
			if err := c.evict(); err != nil {
				return 0, err
			}
			if err := c.start(ctx); err != nil {
				return 0, err
			}
			took, err := q.timeOn(ctx, c)
			if err == nil {
				_, err = c.stop()
			}
			return took, err
		})
		if err != nil {
			return err
		}
		r.add(q.name+" cold (ms)", times)
	}
	return nil
}
