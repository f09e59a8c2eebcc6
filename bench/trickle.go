package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	trickleClients, trickleRows = 64, 10
	tricklePeriods              = 10
	tricklePeriod               = 30 * time.Second
)

// runTrickle has many clients send small labelled loads. No peer takes loads by HTTP.
func runTrickle(ctx context.Context, c config) (*report, error) {
	c.engines = []string{"troupe"}
	period := time.Duration(float64(tricklePeriod) * c.scale)
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	r := &report{contenders: all, title: fmt.Sprintf("%d clients sending Stream Loads of %d rows for %v", trickleClients, trickleRows, tricklePeriods*period)}
	server := all[0].engine.(*troupe)
	if _, _, err := server.query(ctx, "CREATE TABLE events (client INT, n BIGINT, message TEXT)"); err != nil {
		return nil, err
	}
	var clients sync.WaitGroup
	milliseconds, failures := make([][]float64, trickleClients), make([]error, trickleClients+1)
	began := time.Now()
	for client := range trickleClients {
		clients.Go(func() {
			milliseconds[client], failures[client] = trickle(ctx, server, client, began.Add(tricklePeriods*period))
		})
	}
	failures[trickleClients] = watchRowsets(ctx, r, server, period)
	clients.Wait()
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	times := slices.Sorted(slices.Values(slices.Concat(milliseconds...)))
	r.add("loads a second", []float64{float64(len(times)) / time.Since(began).Seconds()})
	r.add("median (ms)", []float64{median(times)})
	r.add("p99 (ms)", []float64{times[len(times)*99/100]})
	if rows, err := queryText(ctx, server, "SELECT count(*) FROM events"); err != nil || rows != strconv.Itoa(trickleRows*len(times)) {
		return nil, errors.Join(err, fmt.Errorf("%d loads left %s rows", len(times), rows))
	}
	return r, measureFootprint(r, all)
}

func trickle(ctx context.Context, server *troupe, client int, until time.Time) (milliseconds []float64, err error) {
	for n := 0; time.Now().Before(until); n += trickleRows {
		var body []byte
		for i := n; i < n+trickleRows; i++ {
			body = fmt.Appendf(body, "%d\t%d\trequest %d served\n", client, i, i)
		}
		_, took, err := server.put(ctx, "events", bytes.NewReader(body), map[string]string{"label": fmt.Sprintf("trickle-%d-%d", client, n)})
		if err != nil {
			return nil, err
		}
		milliseconds = append(milliseconds, took.Seconds()*1e3)
	}
	return milliseconds, nil
}

// watchRowsets reports the most of each period, since the count falls whenever a tail is written out.
func watchRowsets(ctx context.Context, r *report, server *troupe, period time.Duration) error {
	const samples = 30
	for i := range time.Duration(tricklePeriods) {
		var most, mostInFiles float64
		for range samples {
			time.Sleep(period / samples)
			counts, _, err := server.query(ctx, "SELECT count(*), count(*) FILTER (WHERE segments > 0) FROM sys.rowsets")
			if err != nil {
				return err
			}
			var all, inFiles float64
			if _, err := fmt.Sscan(counts[0][0].Text+" "+counts[0][1].Text, &all, &inFiles); err != nil {
				return err
			}
			most, mostInFiles = max(most, all), max(mostInFiles, inFiles)
		}
		r.add(fmt.Sprintf("most rowsets until %v", (i+1)*period), []float64{most})
		r.add("of them in files", []float64{mostInFiles})
	}
	return nil
}
