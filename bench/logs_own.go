package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// loadTurns is how often the lines are loaded with the index, and without.
const loadTurns = 3

// leastPairTime gives short queries many more turns, since one time slice that is lost would else decide their ratio.
const leastPairTime = 3 * time.Second

// measureOwnRatios sets Troupe against itself: a path against a column of the same values, and the index against another server that has none.
func measureOwnRatios(ctx context.Context, c config, r *report, indexed contender, queries []query, path, request string) error {
	c.engines = []string{indexed.name}
	others, err := startAllIn(ctx, c, filepath.Join(c.scratchDir, "unindexed"))
	defer stopAll(others)
	if err != nil {
		return err
	}
	plain := others[0]
	if err := measureIndexedLoads(ctx, r, plain, path, c.scaled(logLines)); err != nil {
		return err
	}
	rare, byPath := named(queries, rareTerm), named(queries, textPath)
	byLike, byColumn := rare, byPath
	byLike.sql, byColumn.sql = readLines+"message LIKE '%"+request+"%' ORDER BY ts", countLines+"service = 'payments'"
	type side struct {
		label string
		on    contender
		query
	}
	for _, pair := range [][2]side{
		{{"rare term by MATCH, with no index", plain, rare}, {"with the index", indexed, rare}},
		{{"rare term by LIKE, with no index", plain, byLike}, {"by MATCH, with the index", indexed, rare}},
		{{"filter on a JSON path", indexed, byPath}, {"on a column", indexed, byColumn}},
	} {
		var times [2][]float64
		for i, began := 0, time.Now(); i < 2*(1+c.runs) || time.Since(began) < leastPairTime; i++ {
			took, err := pair[i%2].timeOn(ctx, pair[i%2].on)
			if err != nil {
				return fmt.Errorf("%s: %w", pair[i%2].label, err)
			}
			times[i%2] = append(times[i%2], took)
		}
		r.addRatio(pair[0].label, pair[1].label, median(times[0][1:]), median(times[1][1:]))
	}
	return measureIndexBuild(ctx, r, plain, queries)
}

// measureIndexedLoads gives each load a new process and folder. It leaves the engine with the table that has no index.
func measureIndexedLoads(ctx context.Context, r *report, c contender, path string, lines int) error {
	var elapsed, processor [2][]float64
	for i := range 2 * loadTurns {
		_, err := c.stop()
		if err := errors.Join(err, os.RemoveAll(c.dir), c.start(ctx)); err != nil {
			return err
		}
		load, err := loadLogs(ctx, c, []string{logsDialects[c.name].ddl, fmt.Sprintf(logsTable, "")}[i%2], path, lines)
		if err != nil {
			return err
		}
		elapsed[i%2], processor[i%2] = append(elapsed[i%2], load.seconds*1e3), append(processor[i%2], load.processorSeconds*1e3)
	}
	r.addRatio("load with the index", "load without it", median(elapsed[0]), median(elapsed[1]))
	r.addRatio("processor time with the index", "without it", median(processor[0]), median(processor[1]))
	return c.settle(ctx)
}

// measureIndexBuild adds the index to a table that has its rows, which must then give the same answers.
func measureIndexBuild(ctx context.Context, r *report, plain contender, queries []query) error {
	progress("building the index")
	_, took, err := plain.query(ctx, "ALTER TABLE logs ADD "+logsIndex)
	for i := 0; i < len(queries) && err == nil; i++ {
		_, err = queries[i].timeOn(ctx, plain)
	}
	r.add("building the index afterwards (s)", []float64{took.Seconds()})
	return err
}
