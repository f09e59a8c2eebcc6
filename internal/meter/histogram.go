// Package meter has the counts that work leaves for those who watch it.
package meter

import (
	"sync/atomic"
	"time"
)

// Bounds are the longest durations of a histogram's buckets. A last bucket has no bound.
var Bounds = [...]time.Duration{
	50 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 10 * time.Second, time.Minute, 10 * time.Minute,
}

func bucketOf(took time.Duration) (bucket int) {
	for bucket < len(Bounds) && took > Bounds[bucket] {
		bucket++
	}
	return bucket
}

// Histogram counts durations, each in the first bucket that holds it.
type Histogram struct {
	Sum    time.Duration
	Counts [len(Bounds) + 1]uint64
}

// Observe counts one.
func (h *Histogram) Observe(took time.Duration) {
	h.Counts[bucketOf(took)]++
	h.Sum += took
}

// Add counts all of another's.
func (h *Histogram) Add(other *Histogram) {
	for bucket, count := range other.Counts {
		h.Counts[bucket] += count
	}
	h.Sum += other.Sum
}

// Count returns how many there are.
func (h *Histogram) Count() (total uint64) {
	for _, count := range h.Counts {
		total += count
	}
	return total
}

// SharedHistogram is a Histogram that any thread may use.
type SharedHistogram struct {
	sum    atomic.Int64
	counts [len(Bounds) + 1]atomic.Uint64
}

// Observe counts one.
func (s *SharedHistogram) Observe(took time.Duration) {
	s.counts[bucketOf(took)].Add(1)
	s.sum.Add(int64(took))
}

// Load returns the counts so far.
func (s *SharedHistogram) Load() Histogram {
	h := Histogram{Sum: time.Duration(s.sum.Load())}
	for bucket := range s.counts {
		h.Counts[bucket] = s.counts[bucket].Load()
	}
	return h
}
