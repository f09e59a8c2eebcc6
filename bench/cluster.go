package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// runCluster runs TPC-H on one node over S3, on one over its disk, and on two over S3. Each process has one thread and one core.
func runCluster(ctx context.Context, c config) (*report, error) {
	tables, queries, err := prepareTPCH(ctx, c, "csv")
	if err != nil {
		return nil, fmt.Errorf("preparing TPC-H: %w", err)
	}
	s, dir := suite{tables: tables, queries: queries}, c.scratchDir
	if err := s.choose(c.queries); err != nil {
		return nil, err
	}
	loaded := filepath.Join(suiteDir(c, "tpch"), "kept", "cluster", "loaded")
	if c.keep {
		dir = filepath.Dir(loaded)
	}
	_, notLoaded := os.Stat(loaded)
	if c.keep && notLoaded != nil {
		if err := os.RemoveAll(dir); err != nil {
			return nil, err
		}
	}
	store, err := startSeaweed(ctx, filepath.Join(dir, "store"))
	if err != nil {
		return nil, err
	}
	defer store.stop()

	r := &report{title: fmt.Sprintf("TPC-H at scale factor %g, each process on one core; medians of %d runs; every answer checked", c.scale, c.runs)}
	r.contenders, err = startShapes(ctx, c, dir, shape{"s3", store.url("one"), 1, true}, shape{"disk", "", 1, true}, shape{"two", store.url("two"), 2, true})
	all := r.contenders
	defer stopAll(all)
	if err == nil && (!c.keep || notLoaded != nil) {
		err = loadAndSettle(ctx, r, all, tables)
	}
	if err == nil && c.keep {
		err = os.WriteFile(loaded, nil, 0o644)
	}
	if err != nil {
		return nil, err
	}
	if err := measureInRounds(ctx, r, all, s.queries, c.runs); err != nil {
		return nil, err
	}
	if err := measureTraffic(ctx, r, all, s.queries); err != nil {
		return nil, err
	}
	return r, measureUncached(ctx, r, all, s.queries)
}

// startShapes is startAll for shapes.
func startShapes(ctx context.Context, c config, dir string, shapes ...shape) (all []contender, _ error) {
	built, err := newTroupe(ctx, c, "")
	if err != nil {
		return nil, err
	}
	for _, s := range shapes {
		next, err := newTroupes(built.(*troupe), filepath.Join(dir, s.name), s)
		if err == nil {
			all, err = append(all, next), next.start(ctx)
		}
		if err != nil {
			return all, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return all, nil
}

func loadAndSettle(ctx context.Context, r *report, all []contender, tables []table) error {
	if err := measureLoad(ctx, r, all, tables); err != nil {
		return err
	}
	_, err := each(all, func(c contender) (float64, error) { return 0, c.settle(ctx) })
	return err
}

// measureInRounds is measureWarm with each run of a query in another round of all. Whatever else slows a
// core for a second then spoils one run of many queries, and not all runs of one.
func measureInRounds(ctx context.Context, r *report, all []contender, queries []query, runs int) error {
	times := make([][][]float64, len(queries))
	for round := range 1 + runs {
		progress("running round %d", round)
		for i, q := range queries {
			took, err := each(all, func(c contender) (float64, error) { return q.timeOn(ctx, c) })
			if err != nil {
				return err
			}
			times[i] = append(times[i], took)
		}
	}
	addMedians(r, queries, times)
	return nil
}

func nodesOf(c contender) []*troupe { return c.engine.(*troupes).nodes }

// growth returns how much a metric of some servers rises during some work.
func growth(ctx context.Context, metric string, nodes []*troupe, work func() error) (float64, error) {
	before, err := counted(ctx, metric, nodes...)
	if err == nil {
		err = work()
	}
	if err != nil {
		return 0, err
	}
	after, err := counted(ctx, metric, nodes...)
	return after - before, err
}

// measureTraffic runs each query once more, and counts what the nodes send each other, and ask of the store.
func measureTraffic(ctx context.Context, r *report, all []contender, queries []query) error {
	requests := make([]float64, len(all))
	for _, q := range queries {
		kilobytes := make([]float64, len(all))
		for i, c := range all {
			asked, err := growth(ctx, s3Requests, nodesOf(c), func() (err error) {
				kilobytes[i], err = growth(ctx, sentBytes, nodesOf(c), func() error {
					_, err := q.timeOn(ctx, c)
					return err
				})
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			requests[i], kilobytes[i] = requests[i]+asked, kilobytes[i]/1e3
		}
		r.addCounts(q.name+" exchanged (kB)", kilobytes)
	}
	r.addCounts("S3 requests of all, warm", requests)
	return nil
}

// measureUncached restarts the servers with nothing cached, in them or of their disks. It does so for Q1, for Q6, and then for all queries in turn.
func measureUncached(ctx context.Context, r *report, all []contender, queries []query) error {
	for _, q := range queries {
		if q.name == "Q1" || q.name == "Q6" {
			if err := measurePass(ctx, r, all, q.name+" cold", []query{q}); err != nil {
				return err
			}
		}
	}
	return measurePass(ctx, r, all, "all in turn from cold", queries)
}

type passFigures struct{ milliseconds, mean, requests, megabytes float64 }

func measurePass(ctx context.Context, r *report, all []contender, label string, queries []query) error {
	progress("running %s", label)
	var passes []passFigures
	for _, c := range all {
		pass, err := coldPass(ctx, c, queries)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		passes = append(passes, pass)
	}
	addEach(r, label+" (ms)", passes, func(p passFigures) float64 { return p.milliseconds })
	if len(queries) > 1 {
		addEach(r, "geometric mean (ms)", passes, func(p passFigures) float64 { return p.mean })
	}
	var requests, fetched []float64
	for _, p := range passes {
		requests, fetched = append(requests, p.requests), append(fetched, p.megabytes)
	}
	r.addCounts("S3 requests", requests)
	r.addCounts("from S3 (MB)", fetched)
	return nil
}

func coldPass(ctx context.Context, c contender, queries []query) (p passFigures, err error) {
	steps := []func() error{
		func() error { _, err := c.stop(); return err }, c.engine.(*troupes).emptyCaches, c.evict, func() error { return c.start(ctx) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return p, err
		}
	}
	p.mean = 1
	p.requests, err = growth(ctx, s3Requests, nodesOf(c), func() (err error) {
		p.megabytes, err = growth(ctx, s3Bytes, nodesOf(c), func() error {
			for _, q := range queries {
				took, err := q.timeOn(ctx, c)
				if err != nil {
					return err
				}
				p.milliseconds, p.mean = p.milliseconds+took, p.mean*math.Pow(took, 1/float64(len(queries)))
			}
			return nil
		})
		return err
	})
	p.megabytes /= 1e6
	return p, err
}
