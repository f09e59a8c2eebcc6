package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

const (
	quorumRows = 100_000
	// quorumIdle is long enough that one tick of the kernel's clock is 0.1% of it.
	quorumIdle = 10 * time.Second
)

// runQuorum measures what a cluster adds to one-row statements and to idling, with 1, 3 and 5 nodes in turn.
func runQuorum(ctx context.Context, c config) (*report, error) {
	path := filepath.Join(c.scratchDir, "orders.csv")
	if err := writeCSV(path, new(orderBook).upserts(0, c.scaled(quorumRows), 0)); err != nil {
		return nil, err
	}
	store, err := startSeaweed(ctx, filepath.Join(c.scratchDir, "store"))
	if err != nil {
		return nil, err
	}
	defer store.stop()
	r := &report{title: fmt.Sprintf("Prepared statements on random keys, all nodes on one machine; medians of %d rounds of %v; every answer checked", c.runs, pointRound)}
	for _, nodes := range []int{1, 3, 5} {
		name := fmt.Sprint("of", nodes)
		started, err := startShapes(ctx, c, c.scratchDir, shape{name: name, store: store.url(name), nodes: nodes})
		own := &report{}
		if err == nil {
			err = measureQuorum(ctx, c, own, started[0], path)
		}
		if stopAll(started); err != nil {
			return nil, fmt.Errorf("%d nodes: %w", nodes, err)
		}
		if r.contenders = append(r.contenders, started[0]); r.lines == nil {
			r.lines = own.lines
			continue
		}
		for i, l := range own.lines {
			r.lines[i].figures = append(r.lines[i].figures, l.figures...)
		}
	}
	return r, nil
}

func measureQuorum(ctx context.Context, c config, r *report, all contender, path string) error {
	if err := measureLoad(ctx, new(report), []contender{all}, []table{{"orders", "CREATE TABLE orders (" + ordersColumns + ", PRIMARY KEY (id)) DISTRIBUTED BY HASH (id) BUCKETS 15", path}}); err != nil {
		return err
	}
	leader, follower, err := all.engine.(*troupes).leader(ctx)
	if err != nil {
		return err
	}
	if err := measureIdling(ctx, r, leader, follower); err != nil {
		return err
	}
	// The rounds count the CPU time of the server's contender, which is the leader.
	server := pointServer{contender: contender{engine: leader, name: all.name}, lastBatch: make([]uint8, c.scaled(quorumRows))}
	for _, op := range []operation{lookUpOne, upsertOne} {
		for _, connections := range []int{1, 16} {
			for i, through := range []*troupe{leader, follower} {
				label := fmt.Sprintf("%s, %d at once, through the %s", op.name, connections, []string{"leader", "follower"}[i])
				progress("running %s of %s", label, all.name)
				if server.connect = through.connect; err == nil {
					err = measureThrough(ctx, c, r, label, leader, func(seed uint64) (roundFigures, error) { return server.round(ctx, op, connections, seed) })
				}
			}
		}
	}
	return errors.Join(err, server.checkTotals(ctx))
}

func measureThrough(ctx context.Context, c config, r *report, label string, leader *troupe, round func(seed uint64) (roundFigures, error)) error {
	var rates, p99s, cpus, bytes []float64
	for i := range 1 + c.runs {
		var f roundFigures
		moved, err := growth(ctx, clusterBytes, []*troupe{leader}, func() (err error) {
			f, err = round(uint64(len(r.lines)<<16 + i))
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		} else if i > 0 {
			rates, p99s, cpus, bytes = append(rates, f.rate), append(p99s, f.p99Milliseconds), append(cpus, f.cpuMicroseconds), append(bytes, moved/f.count)
		}
	}
	r.addCounts(label+" (a second)", []float64{median(rates)})
	r.addCounts("p99 (ms)", []float64{median(p99s)})
	r.addCounts("leader's CPU for each (µs)", []float64{median(cpus)})
	r.addCounts("leader's bytes in and out for each", []float64{median(bytes)})
	return nil
}

func measureIdling(ctx context.Context, r *report, nodes ...*troupe) error {
	progress("idling")
	read := func() (cpu []time.Duration, bytes []float64, failure error) {
		for _, node := range nodes {
			used, err := cpuTime(node.pid())
			sent, sentErr := counted(ctx, sentBytes, node)
			cpu, bytes, failure = append(cpu, used), append(bytes, sent), errors.Join(failure, err, sentErr)
		}
		return cpu, bytes, failure
	}
	time.Sleep(quorumIdle / 5)
	cpuBefore, bytesBefore, err := read()
	time.Sleep(quorumIdle)
	cpuAfter, bytesAfter, afterErr := read()
	for i, role := range []string{"leader", "follower"} {
		r.addCounts("an idle "+role+"'s share of a core (%)", []float64{100 * float64(cpuAfter[i]-cpuBefore[i]) / float64(quorumIdle)})
		r.addCounts("bytes that it sends a second", []float64{(bytesAfter[i] - bytesBefore[i]) / quorumIdle.Seconds()})
	}
	return errors.Join(err, afterErr)
}
