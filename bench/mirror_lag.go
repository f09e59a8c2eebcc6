package main

import (
	"context"
	"slices"
	"strconv"
	"time"
)

const (
	steadyRate, steadyLength = 1000, 15 * time.Second
	// markerPeriod does not divide a round interval, so markers fall on all phases of a subscriber's batches.
	markerPeriod = 17 * time.Millisecond
	// lagPoll is what a lag may be too long by. To ask more often would itself be a load.
	lagPoll = 2 * time.Millisecond
)

// steadiness is what a subscriber showed under a steady load.
type steadiness struct {
	cost
	rate float64
	// lagMilliseconds are sorted.
	lagMilliseconds []float64
}

func (s steadiness) percentile(percent int) float64 {
	return s.lagMilliseconds[min(len(s.lagMilliseconds)*percent/100, len(s.lagMilliseconds)-1)]
}

// followSteadily times each marker from before its INSERT until an answer shows it. The next is sent on time whatever
// became of the last, so a stall counts for every marker that it holds up.
func (s *subscriber) followSteadily(ctx context.Context, length time.Duration) error {
	first, sent := s.source.lastMarker+1, make(chan time.Time, length/markerPeriod+2)
	load := func(ctx context.Context) (err error) {
		s.steady.rate, err = s.source.keepBusy(ctx, steadyRate, length)
		return err
	}
	mark := func(ctx context.Context) error {
		defer close(sent)
		ticker := time.NewTicker(markerPeriod)
		defer ticker.Stop()
		for until := time.Now().Add(length); time.Now().Before(until); <-ticker.C {
			sent <- time.Now()
			if err := s.source.mark(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	watch := func(ctx context.Context) error {
		marker, newest, seen := first, 0, time.Time{}
		for began := range sent {
			if newest < marker {
				err := poll(ctx, s, lagPoll, "SELECT max(id) FROM markers", func(answer string) bool {
					newest, _ = strconv.Atoi(answer)
					return newest >= marker
				})
				if seen = time.Now(); err != nil {
					return err
				}
			}
			s.steady.lagMilliseconds, marker = append(s.steady.lagMilliseconds, seen.Sub(began).Seconds()*1e3), marker+1
		}
		slices.Sort(s.steady.lagMilliseconds)
		return nil
	}
	return together(ctx, load, mark, watch)
}
