package simtests

import (
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/supervision"
)

// nodesPerSystem bounds what the actors of crashed nodes keep in memory, as nothing takes them out of their system.
const nodesPerSystem = 32

var shared struct {
	sync.Mutex
	system *actor.ActorSystem
	nodes  int
}

// actorSystem returns one for a node to join. To make one for each would take a fifth of the time.
func actorSystem() *actor.ActorSystem {
	shared.Lock()
	defer shared.Unlock()
	if shared.nodes%nodesPerSystem == 0 {
		shared.system = supervision.NewSystem()
	}
	shared.nodes++
	return shared.system
}
