package compactor

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
)

// These rules give back room. They start when one byte in so many is waste, which
// bounds both a tablet's size and the bytes written for each byte given back.
const (
	// quietWasteShare keeps a quiet tablet within one and a half times its live rows, for two bytes at most.
	quietWasteShare = 3
	// busyWasteShare keeps any within twice, for one byte at most.
	busyWasteShare = 2
)

// busyCleanup drops dead rows from the files of a tablet that is still being written.
func (l Limits) busyCleanup(rowsets stretch) *plan {
	return l.cleanup(rowsets.withoutTail(), deadBytes, busyWasteShare, l.BusyWasteBytes)
}

// quietCleanup counts small writes as waste too: they take several times the room that they will in a file.
func (l Limits) quietCleanup(rowsets stretch, quiet time.Time) *plan {
	waste := func(r summary) int64 {
		if r.Small {
			return r.Bytes
		}
		return deadBytes(r)
	}
	p := l.cleanup(rowsets, waste, quietWasteShare, l.QuietWasteBytes)
	if p != nil {
		p.due = quiet
	}
	return p
}

// cleanup merges the stretch whose waste most exceeds its share. So rowsets
// that are wholly dead go without a rewrite of their live neighbours.
func (l Limits) cleanup(rowsets stretch, waste func(summary) int64, share, leastBytes int64) *plan {
	gain := func(r summary) int64 { return share*waste(r) - r.Bytes }
	if total(rowsets, waste) < max(leastBytes, 1) || total(rowsets, gain) < 0 {
		return nil
	}
	var best stretch
	var bestGain, sum int64
	from := 0
	for i, r := range rowsets {
		if sum += gain(r); sum < 0 || isPredicate(r) && from > 0 {
			from, sum = i+1, 0
		} else if sum >= bestGain && (sum > 0 || waste(r) > 0) {
			best, bestGain = rowsets[from:i+1], sum
		}
	}
	if best == nil {
		return nil
	}
	p := planOf(Cleanup, best.upToScore(l.MostScore))
	p.thorough = true
	return p
}

// superseded merges all of a quiet tablet whose reads merge, if enough of it may replace
// the rest. Such a tablet marks nothing, so only a merge can tell how much does.
func (l Limits) superseded(table *catalog.Table, rowsets stretch, quiet time.Time) *plan {
	if !table.MergesOnRead() || total(rowsets, storedBytes) < l.QuietWasteBytes {
		return nil
	}
	// Rows count as well as bytes, since a delete sign is much smaller than the row that it hides.
	for _, size := range []func(summary) int64{storedRows, storedBytes} {
		if repeated := rowsets.mostRepeated(size); repeated > 0 && quietWasteShare*repeated >= total(rowsets, size) {
			p := planOf(Full, rowsets.upToScore(l.MostScore))
			p.due = quiet
			return p
		}
	}
	return nil
}

// mostRepeated estimates from above how much of the rowsets repeats a key.
func (s stretch) mostRepeated(size func(summary) int64) int64 {
	var overlapping, largestRun int64
	for _, r := range s {
		run := size(r) / int64(max(r.Runs, 1))
		if r.Small {
			run = 0 // Its writes are not combined with each other.
		}
		if overlapping += size(r); !r.Overlaps {
			overlapping -= run
		}
		largestRun = max(largestRun, run)
	}
	return min(overlapping, total(s, size)-largestRun)
}
