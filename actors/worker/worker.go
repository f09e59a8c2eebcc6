// Package worker runs the fragments of queries that are spread over a cluster.
//
// For each gather that a planner reads, each node's worker starts a task, which runs that node's
// fragments on its own pool, memory and disk. The task on the planner's node leads the
// others, and hands the planner its rows. No task outlives that one for long, nor that one its planner.
//
// It is a part of the engine and may change.
package worker

import (
	"cmp"
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Name is that of the worker among the root's children.
const Name = "worker"

// Env is what a node's tasks share.
type Env struct {
	Seat      *cluster.Seat
	Tablets   *actor.PID
	Pipelines *exec.Registry
	Memory    *memory.Budget
	Rowsets   *rowset.Store
	// IsWritten is that of meta.Store.
	IsWritten func(catalog.TabletID) bool
	// SpillBytes is that of operator.Env.
	SpillBytes int64
	// WindowBytes is the most that a fragment sends to one node ahead of its reader. It is less where memory is short.
	WindowBytes int64
}

// ErrLost ends a run that may well succeed if it starts again.
var ErrLost error = sqlerr.New(sqlerr.SerializationFailure, "a node that was running a part of the query has failed or cannot be reached").
	WithHint("Run the query again.")

// worker is the tasks' parent. So a panic ends only the query that caused it.
type worker struct {
	self  *host.Self
	env   *Env
	tasks map[ID]*actor.PID
}

// Produce returns the producer of a node's worker.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor { return &worker{self: self, env: env, tasks: map[ID]*actor.PID{}} }
}

func (w *worker) Receive(message host.Message) {
	switch m := message.(type) {
	case Run:
		first := order{ID: m.ID, Work: m.Work, Place: m.Home, Own: m.Own[m.Home], WindowBytes: w.env.window(len(m.Members))}
		w.tasks[m.ID] = w.self.Spawn("task", produceTask(w.env, first, &m))
	case order:
		w.tasks[m.ID] = w.self.Spawn("task", produceTask(w.env, m, nil))
	case Stop:
		if task := w.tasks[m.ID]; task != nil {
			delete(w.tasks, m.ID)
			w.self.Stop(task)
		}
	case addressed:
		w.forward(m)
	case cluster.CutOff:
		for _, id := range slices.SortedFunc(maps.Keys(w.tasks), compareIDs) {
			w.self.Send(w.tasks[id], m)
		}
	}
}

func compareIDs(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Life, b.Life), cmp.Compare(a.Serial, b.Serial))
}

func (w *worker) forward(message addressed) {
	if task := w.tasks[message.run()]; task != nil {
		w.self.Send(task, message)
		return
	}
	switch m := message.(type) {
	case Pull:
		w.self.Send(m.ReplyTo, Wave{ID: m.ID, Err: ErrLost})
	case interface{ head() header }:
		w.self.Send(m.head().ReplyTo, unknown{message.run(), m.head().To})
	}
}

// windowsShare is the part of a node's memory that what it sends by one exchange may take.
const windowsShare = 64

func (e *Env) window(nodes int) int64 {
	return min(e.WindowBytes, e.Memory.Limit()/windowsShare/int64(nodes))
}
