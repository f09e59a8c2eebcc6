// Package janitor has the actor that gives back the room of what nothing can
// read any more: retired rowsets, what has expired in the recycle bin, the temporary
// tables of ended connections, abandoned files, and the slack of meta.
// It also adds and drops the partitions that follow the clock. Of a cluster's
// janitors, only the leader's touches what the nodes share.
//
// It is a part of the engine and may change.
package janitor

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/rowset"
	"github.com/troupe-db/troupe/storage/segment"
)

// Env is what the janitor needs of its node.
type Env struct {
	Seat      *cluster.Seat
	Publisher *actor.PID
	Snapshots *publisher.Snapshots
	Meta      *meta.Store
	Files     *blob.Store
	Segments  *segment.Store
	Rowsets   *rowset.Store
	// Every is how often it looks for work. Releasing a snapshot or ending a writer sends no message.
	Every time.Duration
	// RemoteRestTicks is how many of those pass between two listings of a remote store, at least.
	RemoteRestTicks int
	// Bin is how long the recycle bin keeps an entry.
	Bin time.Duration
}

// quietTicks is how long meta goes without a record before it is shrunk.
const quietTicks = 3

type janitor struct {
	self *host.Self
	env  *Env

	reclaiming bool
	// dropping is the transaction that drops what is unwanted, or 0.
	dropping meta.TxnID
	rotator  rotator
	hidden   hiddenRollups
	sweeper  sweeper
	scratch  scratchSweeper
	shrinker shrinker
	tidier   tidier
	// failing, by chore, keeps a lasting fault from filling the log.
	failing map[string]bool
}

type shrinker struct {
	// records is meta's count at the last tick, and has stood still for quiet ticks.
	records uint64
	quiet   int
	// done says that a shrink has started since.
	done, running bool
}

type (
	tick    struct{}
	removed struct{ err error }
	shrunk  struct{ err error }
)

// Produce returns the producer of a node's one janitor.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &janitor{self: self, env: env, sweeper: sweeper{due: true}, failing: map[string]bool{}}
	}
}

func (j *janitor) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started:
		j.self.After(j.env.Every, tick{})
		j.dropUnwanted()
	case Disconnected:
		j.dropUnwanted()
	case publisher.Outcome:
		j.dropped(m)
		j.rotated(m)
	case host.Ending:
		j.endDrop()
		j.endRotation()
	case tick:
		j.self.After(j.env.Every, tick{})
		if j.env.Seat.Leads() {
			j.dropUnwanted()
			j.rotate()
			j.reclaim()
			j.sweep()
		}
		j.sweepScratch()
		j.shrink()
		j.tidyTiers()
	case publisher.Reclaimed:
		j.reclaimed(m)
	case removed:
		j.sweeper.due = j.failed("remove retired files", m.err) || j.sweeper.due
	case listed:
		j.listed(m)
	case publisher.Passed:
		j.passed(m)
	case swept:
		j.swept(m.err)
	case sweptScratch:
		j.sweptScratch(m)
	case shrunk:
		if j.shrinker.running = false; j.failed("shrink the metadata", m.err) {
			j.shrinker.quiet, j.shrinker.done = 0, false
		}
	case tidied:
		j.tidied(m)
	case host.Restarted:
		// A Reclaimed that was lost leaves its files to a sweep, and so does a former leader.
		j.reclaiming, j.sweeper.due = false, true
		j.askBarrier()
		j.endDrop()
		j.endRotation()
	}
}

func (j *janitor) reclaim() {
	if !j.reclaiming && j.env.Meta.Reclaimable() != 0 {
		j.reclaiming = true
		j.self.Send(j.env.Publisher, publisher.Reclaim{ReplyTo: j.self.PID()})
	}
}

func (j *janitor) reclaimed(m publisher.Reclaimed) {
	j.reclaiming = false
	j.failed("forget retired rowsets", m.Err)
	if env := j.env; len(m.Unlisted) > 0 {
		j.self.IO(func() host.Message { return removed{env.remove(m.Unlisted)} })
	}
}

// remove tries every file, and returns the first failure.
func (env *Env) remove(ids []blob.ID) (first error) {
	for _, id := range ids {
		env.Segments.Forget(id)
		if err := env.Files.Remove(id); first == nil {
			first = err
		}
	}
	return first
}

func (j *janitor) shrink() {
	s, store := &j.shrinker, j.env.Meta
	if records := store.Records(); records != s.records {
		s.records, s.quiet, s.done = records, 0, false
	} else if s.quiet++; s.quiet >= quietTicks && !s.done && !s.running {
		s.running, s.done = true, true
		j.self.IO(func() host.Message { return shrunk{store.Shrink()} })
	}
}

// failed logs a chore's failure, unless its last attempt failed too.
func (j *janitor) failed(chore string, err error) bool {
	if err != nil && !j.failing[chore] {
		j.self.Log.Warn("cannot "+chore, "error", err)
	}
	j.failing[chore] = err != nil
	return err != nil
}
