package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// idleRest lets the last compactions end. idleWindow is long enough that one tick of the kernel's clock is 0.02% of it.
	idleRest, idleWindow = 30 * time.Second, time.Minute

	demoReport = "SELECT status, count(*), sum(amount) FROM demo_orders GROUP BY status ORDER BY status"
)

// runIdle measures a server that has the demo's data and nothing to do. No peer has that demo.
func runIdle(ctx context.Context, c config) (*report, error) {
	r := &report{title: "An idle server with the demo's data"}
	server := contender{name: "troupe", dir: filepath.Join(c.scratchDir, "troupe")}
	var err error
	if server.engine, err = newTroupe(ctx, c, server.dir); err != nil {
		return nil, err
	}
	r.contenders = []contender{server}
	defer stopAll(r.contenders)

	progress("running the demo")
	want, err := finishDemo(ctx, server.engine.(*troupe))
	if err == nil {
		err = measureIdle(ctx, c, r, server, "once the demo has ended")
	}
	if err != nil {
		return nil, err
	}
	var milliseconds []float64
	for range c.runs {
		if _, err := server.stop(); err != nil {
			return nil, err
		}
		if err := server.evict(); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := server.start(ctx); err != nil {
			return nil, err
		}
		if _, err := (query{name: "the demo's report", sql: demoReport, want: want}).timeOn(ctx, server); err != nil {
			return nil, err
		}
		milliseconds = append(milliseconds, time.Since(began).Seconds()*1e3)
	}
	r.add("from a cold start to the report's answer, median (ms)", []float64{median(milliseconds)})
	r.add("slowest (ms)", []float64{slices.Max(milliseconds)})
	return r, measureIdle(ctx, c, r, server, "after a restart")
}

// finishDemo returns the report once the stream has ended.
func finishDemo(ctx context.Context, server *troupe) (result, error) {
	if err := server.startWith(ctx, "--demo"); err != nil {
		return nil, err
	}
	for {
		line, err := server.output.ReadString('\n')
		if err != nil {
			return nil, errors.New("the server ended before its demo did")
		}
		if strings.Contains(line, "stopped streaming") {
			rows, _, err := server.query(ctx, demoReport)
			return rows, err
		}
	}
}

func measureIdle(ctx context.Context, c config, r *report, server contender, when string) error {
	progress("idling %s", when)
	time.Sleep(time.Duration(float64(idleRest) * c.scale))
	before, err := cpuTime(server.pid())
	if err != nil {
		return err
	}
	var mostBytes int64
	began := time.Now()
	for time.Since(began) < time.Duration(float64(idleWindow)*c.scale) {
		resident, err := statusBytes(server.pid(), "VmRSS")
		if err := errors.Join(ctx.Err(), err); err != nil {
			return err
		}
		mostBytes = max(mostBytes, resident)
		time.Sleep(time.Second)
	}
	after, err := cpuTime(server.pid())
	r.add(fmt.Sprint(when, ": most resident (MB)"), []float64{megabytes(mostBytes)})
	r.add("share of a core (%)", []float64{100 * (after - before).Seconds() / time.Since(began).Seconds()})
	return err
}
