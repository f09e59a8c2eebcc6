package simtests

import (
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/supervision"
)

// runsPerSystem bounds what the actors of crashed nodes keep in memory, as nothing takes them out of their system.
const runsPerSystem = 24

var shared struct {
	sync.Mutex
	system *actor.ActorSystem
	runs   int
}

// actorSystem returns one for all of a run's nodes to join. To make one for each would take a fifth of the time,
// and a run in two systems would keep the older alive through the newer, and so on back to the first.
func actorSystem() *actor.ActorSystem {
	shared.Lock()
	defer shared.Unlock()
	if shared.runs%runsPerSystem == 0 {
		shared.system = supervision.NewSystem()
	}
	shared.runs++
	return shared.system
}
