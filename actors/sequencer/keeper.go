package sequencer

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/sequence"
)

// Keeper is the sequence.Keeper of a cluster's node. Its callers are CPU jobs, which it parks.
type Keeper struct{ Tree *host.Tree }

// Do implements sequence.Keeper.
func (k Keeper) Do(op sequence.Op, values []int64) (move sequence.Move, err error) {
	inbox, sequencer := k.Tree.NewInbox(), k.Tree.Child(Name)
	defer inbox.Close()
	// A stop drops the requests that are queued, and then waits for the jobs.
	inbox.Watch(sequencer)
	k.Tree.Send(sequencer, request{op, inbox.PID()})
	m, isAnswer := inbox.Await().(answer)
	if inbox.Unwatch(sequencer); !isAnswer {
		return move, errStopped
	} else if m.Err != nil {
		return move, m.Err
	}
	move = m.Before
	move.Progress, err = op.Apply(move.Progress, values)
	return move, err
}
