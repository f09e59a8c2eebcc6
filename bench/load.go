package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// runLoad loads TPC-H from CSV and from JSON lines, each into engines that hold nothing. The 22 queries check the rows.
func runLoad(ctx context.Context, c config) (*report, error) {
	r := &report{title: fmt.Sprintf("Loading TPC-H at scale factor %g, into Troupe by Stream Load; every answer checked", c.scale)}
	for _, format := range []string{"csv", "json"} {
		tables, queries, err := prepareTPCH(ctx, c, format)
		if err != nil {
			return nil, fmt.Errorf("preparing TPC-H: %w", err)
		}
		if err := measureStreams(ctx, c, r, format, tables, queries); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func measureStreams(ctx context.Context, c config, r *report, format string, tables []table, queries []query) error {
	dir, err := os.MkdirTemp(c.scratchDir, format)
	if err != nil {
		return err
	}
	all, err := startAllIn(ctx, c, dir)
	defer stopAll(all)
	if r.contenders = all; err != nil {
		return err
	}
	own := new(report)
	err = measureLoadBy(ctx, own, all, tables, func(e engine, t table) (int64, time.Duration, error) { return e.stream(ctx, t.name, t.path, format) })
	if err == nil {
		err = measureWarm(ctx, new(report), all, queries, 1)
	}
	if err == nil {
		err = measureFootprint(own, all)
	}
	for _, l := range own.lines {
		r.add(strings.ToUpper(format)+" "+l.label, l.figures)
	}
	return err
}
