package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// One of each partition's buckets is written.
	wideBuckets             = 100
	manyColumns, fewColumns = 7000, 70
	segmentRows             = 4096
	// wakingTime lets the compactor ask every written tablet after a start.
	wakingTime = 5 * time.Second
)

// runWide measures a table of a million tablets, a segment of thousands of columns, and a row store. No peer has those.
func runWide(ctx context.Context, c config) (*report, error) {
	r := &report{title: "Many tablets and many columns; every answer checked"}
	c.engines = []string{"troupe"}
	for i, measure := range []func(context.Context, config, *report, contender) error{measureTablets, measureColumns, measureRowStore} {
		all, err := startAllIn(ctx, c, filepath.Join(c.scratchDir, strconv.Itoa(i)))
		if r.contenders = all; err == nil {
			err = measure(ctx, c, r, all[0])
		}
		if stopAll(all); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func measureTablets(ctx context.Context, c config, r *report, server contender) error {
	partitions, began := c.scaled(manyPartitions), time.Now()
	addPeak := func(label string) error {
		peakBytes, err := peakMemory(server.pid())
		r.add(label+" (MB)", []float64{megabytes(peakBytes)})
		return err
	}
	if err := createPartitioned(ctx, server, "days", partitions, wideBuckets); err != nil {
		return err
	}
	r.add(fmt.Sprintf("making %d tablets and writing %d (s)", partitions*wideBuckets, partitions), []float64{time.Since(began).Seconds()})
	if err := addPeak("peak memory until then"); err != nil {
		return err
	}

	progress("restarting")
	began = time.Now()
	if _, err := server.stop(); err != nil {
		return err
	}
	r.add("stopping (s)", []float64{time.Since(began).Seconds()})
	if err := server.evict(); err != nil {
		return err
	}
	began = time.Now()
	if err := server.start(ctx); err != nil {
		return err
	}
	if _, err := counting("SELECT sum(v) FROM days WHERE day = 1", rowsInPartition).timeOn(ctx, server); err != nil {
		return err
	}
	r.add("starting cold, to the first answer (s)", []float64{time.Since(began).Seconds()})
	time.Sleep(wakingTime)
	if err := addPeak("peak memory after the start"); err != nil {
		return err
	}
	took, err := counting("SELECT sum(v), count(DISTINCT day) FROM days", partitions*rowsInPartition, partitions).timeOn(ctx, server)
	r.add("a query of all tablets (ms)", []float64{took})
	return errors.Join(err, addPeak("peak memory with that"))
}

// numbers is a row whose values follow from their places.
type numbers struct{ row, columns int }

func (n numbers) at(column int) int { return (n.row*7919 + column*n.row/8) % 100 }

func (n numbers) appendCSV(line []byte) []byte {
	for column := range n.columns {
		line = append(strconv.AppendInt(line, int64(n.at(column)), 10), ',')
	}
	return append(line[:len(line)-1], '\n')
}

// createSegment makes a table of one segment, and returns the query of two of its columns that lie far apart.
func createSegment(ctx context.Context, server contender, table string, columns, rows int) (query, error) {
	progress("loading %d columns", columns)
	definitions, path := make([]string, columns), server.dir+".csv"
	for i := range definitions {
		definitions[i] = fmt.Sprintf("c%d INT", i)
	}
	defer os.Remove(path)
	first, second := columns/3, columns-1
	var sums [2]int
	err := writeCSV(path, func(yield func(numbers) bool) {
		for n := (numbers{columns: columns}); n.row < rows && yield(n); n.row++ {
			sums[0], sums[1] = sums[0]+n.at(first), sums[1]+n.at(second)
		}
	})
	if err == nil {
		err = runAll(ctx, server, fmt.Sprintf("CREATE TABLE %s (%s) DUPLICATE KEY(c0) DISTRIBUTED BY HASH(c0) BUCKETS 1", table, strings.Join(definitions, ", ")))
	}
	if err == nil {
		_, _, err = server.load(ctx, table, path)
	}
	if err == nil {
		err = runAll(ctx, server, "ADMIN COMPACT TABLE "+table)
	}
	if err == nil {
		_, err = counting("SELECT sum(segments) FROM sys.rowsets WHERE table_name = "+quote(table), 1).timeOn(ctx, server)
	}
	return counting(fmt.Sprintf("SELECT sum(c%d), sum(c%d) FROM %s", first, second, table), sums[:]...), err
}

// measureColumns times each table's first query in a new process, which must open the segment. A third table takes the process's own first costs.
func measureColumns(ctx context.Context, c config, r *report, server contender) (err error) {
	var queries [3]query
	for i, columns := range []int{manyColumns, fewColumns, fewColumns} {
		if queries[i], err = createSegment(ctx, server, fmt.Sprint("t", i), columns, max(c.scaled(segmentRows), segmentRows/2)); err != nil {
			return err
		}
	}
	many, few := fmt.Sprintf("2 of %d columns", manyColumns), fmt.Sprintf("2 of %d", fewColumns)
	progress("timing first reads")
	var times [2][]float64
	for run := range 4 * c.runs {
		if _, err := server.stop(); err != nil {
			return err
		}
		if err := server.start(ctx); err != nil {
			return err
		}
		if _, _, err := queries[2].repeatOn(ctx, server, quickRuns); err != nil {
			return err
		}
		for _, i := range []int{run % 2, 1 - run%2} {
			took, err := queries[i].timeOn(ctx, server)
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	r.addRatio("first read of "+many, few, median(times[0]), median(times[1]))
	return compare(ctx, r, server, quickRuns*c.runs, [2]side{
		{"later reads of " + many, func(int) query { return queries[0] }},
		{few, func(int) query { return queries[1] }},
	})
}
