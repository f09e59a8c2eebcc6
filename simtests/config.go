package simtests

import (
	"time"

	"github.com/troupe-db/troupe/supervision"
)

const (
	ms          = time.Millisecond
	memoryBytes = 256 << 20
)

// config is how a node is started.
type config struct {
	threads int
	limits  supervision.Limits
	clusterConfig
	// mirror is nil unless there is a source.
	mirror *mirrorConfig
}

// randomConfig makes limits so small that tables of a few rows go through all that large ones do.
func randomConfig(d dice, scale int) config {
	l := supervision.DefaultLimits()
	l.SmallWriteBytes = oneOf(d, 0, 400, 2<<10, 64<<10)
	l.TailRowsets, l.TailBytes = oneOf(d, 1, 2, 4, 12), oneOf(d, 4<<10, 1<<20)
	l.SegmentRows, l.PieceBytes = scale*oneOf(d, 3, 6, 20, 1<<10), scale*oneOf(d, 100, 200, 800, 64<<10)
	l.CacheBytes, l.LogBytes = oneOf[int64](d, 0, 0, 4<<10, 1<<20), oneOf[int64](d, 8<<10, 64<<10, 1<<20)
	l.IdleTablet, l.Janitor = oneOf(d, 2*ms, 20*ms, 300*ms), oneOf(d, 10*ms, 40*ms)
	l.Bin = oneOf(d, 20*ms, 200*ms, l.Bin, l.Bin)
	l.SlowWritesAbove, l.SpillBytes = oneOf(d, 2, 200), int64(scale*oneOf(d, 0, 0, 256, 4<<10))

	l.Merge.FileRows, l.Merge.LinkRows = int64(scale*oneOf(d, 8, 1<<10)), oneOf[uint32](d, 1, 4, 1<<10)
	l.Merge.TapeBytes = oneOf(d, 1, 1<<10)

	c := &l.Compaction
	c.Every, c.LeaseTerm = oneOf(d, 10*ms, 25*ms), oneOf(d, 20*ms, 60*ms, 500*ms)
	c.QuietAfter, c.PredicateAge = oneOf(d, 5*ms, 200*ms), oneOf(d, 5*ms, 200*ms)
	c.LeastScore, c.MostScore, c.BaseRowsets = oneOf(d, 2, 2, 3, 5), oneOf(d, 6, 1000), oneOf(d, 1, 2, 5)
	c.LeastPromotionBytes = oneOf[int64](d, 1<<10, 8<<10, 1<<20)
	c.QuietWasteBytes, c.BusyWasteBytes = oneOf[int64](d, 64, 4<<10), oneOf[int64](d, 256, 1<<20)

	return config{threads: d.between(1, 3), limits: l}
}

// settlingTime is longer than any wait of the node's own between two pieces of upkeep.
func (s *simulation) settlingTime() time.Duration {
	l, longestBackOff := s.limits, time.Duration(64)
	if s.hasRested && s.cluster != nil && !s.damaged {
		longestBackOff = 4 // Nothing fails any more, and a cluster's time is dear.
	}
	return time.Second + 2*l.IdleTablet + longestBackOff*l.Compaction.Every + l.Compaction.QuietAfter + l.Compaction.PredicateAge
}
