package supervision

import (
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/activity"
)

const (
	defaultSampleEvery = 5 * time.Second
	// keptSamples make an hour.
	keptSamples = 720
)

// Reading is the node's gauges and counters at one moment.
type Reading struct {
	activity.Sample
	ByKind [queryKinds]QueryCounts
	Syncs  meter.Histogram
	Loads  LoadCounts

	RunningQueries, Actors, WrittenTablets int64
	CompactionsDone, CompactionsFailed     int64
	CacheHits, CacheMisses, ReadBytes      int64
	// LogFailing is 1 or 0.
	LogFailing int64
}

// Read takes a Reading. It sends no message, and its time does not grow with the tables or the tablets.
func (n *Node) Read() *Reading {
	r := new(Reading)
	r.Time = n.host.Now()
	n.queries.count(r)
	r.Loads = n.loads.count()
	for _, s := range n.connections.all() {
		s.backend.mu.Lock()
		r.Connections, r.RunningQueries = r.Connections+1, r.RunningQueries+int64(len(s.backend.running))
		s.backend.mu.Unlock()
	}
	r.Actors, r.Restarts = int64(n.tree.Size()), int64(n.tree.Restarts())

	commits, merges := &n.envs.publisher.Meters, &n.envs.compactor.Meters
	r.Commits, r.Syncs = commits.Commits.Load(), commits.Syncs.Load()
	r.CompactionScore, r.CompactionBytes = merges.Score.Load(), merges.WrittenBytes.Load()
	r.CompactionsDone, r.CompactionsFailed = merges.Done.Load(), merges.Failed.Load()

	pages := n.segments.Stats()
	r.MemoryBytes, r.MemoryLimitBytes, r.CacheBytes, r.ReadBytes = n.budget.Used(), n.budget.Limit(), pages.CacheBytes, pages.BytesRead
	r.CacheHits, r.CacheMisses = n.segments.CacheUse()
	r.WrittenTablets, r.DiskBytes = n.meta.Totals()
	if n.meta.IsFailing() {
		r.LogFailing = 1
	}
	var err error
	if r.DiskFreeBytes, err = n.freeBytes(); err != nil {
		r.DiskFreeBytes = -1
	}
	return r
}

// samples are the past rows of sys.samples. Any goroutine may use them.
type samples struct {
	mu   sync.Mutex
	past ring[activity.Sample]
	// cancel is nil until the first is taken.
	cancel  func()
	stopped bool
}

// sample takes one now, and then one so often.
func (n *Node) sample(every time.Duration) {
	s, now := &n.samples, n.Read()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.past.add(&now.Sample, keptSamples)
		s.cancel = n.host.After(every, func() { n.sample(every) })
	}
}

func (s *samples) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped = true; s.cancel != nil {
		s.cancel()
	}
}

func (o *outlook) Samples() []activity.Sample {
	n := o.session.node
	n.samples.mu.Lock()
	past := n.samples.past.appendTo(nil)
	n.samples.mu.Unlock()
	return append(past, n.Read().Sample)
}

func (o *outlook) Actors() []meter.Actor { return o.session.node.tree.Members() }
