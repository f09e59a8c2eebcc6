package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const sustainMinutes = 10

// runSustain sends upsert's batches over and over, with no pause, and gives the rate of each minute.
func runSustain(ctx context.Context, c config) (*report, error) {
	minute := time.Duration(c.scale * float64(time.Minute))
	c.scale = 1
	data, err := prepareUpsert(c)
	if err != nil {
		return nil, err
	}
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	rates := make([][]float64, len(all))
	for i, next := range all {
		if rates[i], err = sustain(ctx, next, data, minute); err != nil {
			return nil, fmt.Errorf("%s: %w", next.name, err)
		}
	}
	r := &report{contenders: all, title: fmt.Sprintf("The same %d batches of upserts for %d periods of %v; the table checked after each", upsertBatches, sustainMinutes, minute)}
	for period := range sustainMinutes {
		addEach(r, fmt.Sprintf("period %d (rows/s)", period+1), rates, func(rates []float64) float64 { return rates[period] })
	}
	addEach(r, "slowest / first", rates, func(rates []float64) float64 { return slices.Min(rates) / rates[0] })
	return r, measureFootprint(r, all)
}

func sustain(ctx context.Context, c contender, data upsertData, period time.Duration) (rates []float64, err error) {
	progress("loading orders into %s", c.name)
	if _, err := loadOrders(ctx, c, data.first.path); err != nil {
		return nil, err
	}
	for range sustainMinutes {
		var rows int64
		start := time.Now()
		for time.Since(start) < period {
			for _, b := range data.batches {
				written, _, err := c.upsert(ctx, "orders", b.path)
				if err != nil {
					return nil, err
				}
				rows += written
			}
		}
		rates = append(rates, float64(rows)/time.Since(start).Seconds())
		// Every round leaves the same rows.
		took, err := data.batches[len(data.batches)-1].after.timeOn(ctx, c)
		if err != nil {
			return nil, err
		}
		progress("%s: %.0f rows/s, and the query takes %.0f ms", c.name, rates[len(rates)-1], took)
	}
	return rates, c.settle(ctx)
}
