package supervision

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/clerk"
	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/actors/compactor"
	"github.com/troupe-db/troupe/actors/janitor"
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/actors/publisher"
	"github.com/troupe-db/troupe/actors/refresher"
	"github.com/troupe-db/troupe/actors/sequencer"
	"github.com/troupe-db/troupe/actors/subscriber"
	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/actors/worker"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
)

const (
	rootName      = "troupe"
	publisherName = publisher.Name
	tabletsName   = tablet.DirectoryName
	compactorName = compactor.Name
	janitorName   = "janitor"
	refresherName = "refresher"
)

// root is the top of the tree:
//
//	root ─┬─ cluster and clerk, if there is a cluster
//	      ├─ worker, in a cluster ── a task for each query that is spread
//	      ├─ publisher, or in a cluster its proxy ── the publisher, on the leader
//	      ├─ tablets ──── a tablet for each that is in use
//	      ├─ compactor
//	      ├─ janitor
//	      ├─ refresher ── a planner for each refresh
//	      ├─ subscribers ── a subscriber for each subscription that runs
//	      ├─ sequencer, in a cluster
//	      ├─ deputies, in a cluster ── a deputy for each load of another node
//	      └─ a planner for each connection ──── a loader for each write
type root struct {
	self *host.Self
	envs
	// awaits have no answer yet. They outlast the incarnation, whose children's mailboxes do not.
	awaits map[uint64]cluster.Await
}

type envs struct {
	// cluster and sequencer are nil on one node.
	cluster     *cluster.Env
	sequencer   *sequencer.Env
	office      office
	publisher   *publisher.Env
	tablets     *tablet.Env
	compactor   *compactor.Env
	janitor     *janitor.Env
	planners    *planner.Env
	worker      *worker.Env
	failures    *refresher.Failures
	subscribers *subscriber.Env
}

// connect asks the root for a planner. The answer is a planner.Ready, or else connectLost.
type connect struct {
	client     *actor.PID
	connection catalog.Connection
}

type connectLost struct{}

func produceRoot(e envs) host.Producer {
	awaits := map[uint64]cluster.Await{}
	return func(self *host.Self) host.Actor { return &root{self, e, awaits} }
}

func (r *root) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started:
		if r.cluster != nil {
			r.self.SpawnNamed(worker.Name, worker.Produce(r.worker))
			r.self.SpawnNamed(cluster.Name, cluster.Produce(r.cluster))
			r.self.SpawnNamed(clerk.Name, clerk.Produce(r.office))
		}
		r.self.SpawnNamed(publisherName, publisher.Produce(r.publisher))
		r.self.SpawnNamed(tabletsName, tablet.Directory(r.tablets))
		r.self.SpawnNamed(compactorName, compactor.Produce(r.compactor))
		r.self.SpawnNamed(janitorName, janitor.Produce(r.janitor))
		r.self.SpawnNamed(refresherName, refresher.Produce(&refresher.Env{Planners: r.planners, Failures: r.failures}))
		r.self.SpawnNamed(subscriber.Name, subscriber.Produce(r.subscribers))
		if r.cluster != nil {
			r.self.SpawnNamed(sequencer.Name, sequencer.Produce(r.sequencer))
			r.self.SpawnNamed(loader.DeputiesName, loader.Deputies(r.planners.Loads))
		}
		for _, id := range slices.Sorted(maps.Keys(r.awaits)) {
			r.passOn(id)
		}
	case connect:
		r.self.Spawn("planner", planner.Produce(r.planners, m.client, m.connection))
	case host.Restarted:
		r.office.node.wakeRunner()
	case cluster.Await:
		id := r.self.Unique()
		r.awaits[id] = m
		r.passOn(id)
	case cluster.Answer:
		if asked, isOpen := r.awaits[m.ID]; isOpen {
			r.self.Send(asked.ReplyTo, cluster.Answer{ID: asked.ID, Err: m.Err})
			delete(r.awaits, m.ID)
		}
	case cluster.CutOff:
		for _, child := range r.self.Children() {
			r.self.Send(child, m)
		}
	case host.Ending:
		if lost, wasConnect := m.Lost.(connect); wasConnect {
			r.self.Send(lost.client, connectLost{})
		} else if lost, wasAwait := m.Lost.(cluster.Await); wasAwait {
			r.self.Send(r.self.PID(), lost)
		}
	}
}

func (r *root) passOn(await uint64) {
	r.self.Send(r.cluster.Seat.PID(), cluster.Await{ID: await, What: r.awaits[await].What, ReplyTo: r.self.PID()})
}

// restartPause keeps an actor that panics at once from spinning.
const restartPause = 5 * time.Millisecond

// restartAlways restarts an actor that panics, however often. No actor holds
// the only copy of a committed row, and it is the requests that give up.
type restartAlways struct {
	host host.Host
	log  *slog.Logger
}

// HandleFailure implements actor.SupervisorStrategy.
func (s *restartAlways) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ host.Message) {
	s.log.Error("an actor panicked and will restart", "actor", child.Id, "reason", fmt.Sprint(reason))
	s.host.After(restartPause, func() { parent.RestartChildren(child) })
}
