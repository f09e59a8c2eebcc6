// Package replica keeps one node's copy of a cluster's metadata: Raft's log, and
// the roster and the meta.Store that it is applied to. It is a part of the engine and may change.
//
// Each of Raft's writes is one record of a meta.Log, which is a list of parts, each after its length:
//
//	starts | term, vote and commit | 'e' an entry, or 's' a snapshot | …
//
// A checkpoint stores a place beside meta's entries: the State at that entry, and the last record that has nothing later.
// A start redoes the committed entries of the records after that one.
package replica

import (
	"errors"
	"sync/atomic"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// Replica is used by one goroutine, but for the jobs that it hands out. It outlives each incarnation of that actor.
type Replica struct {
	// ID, Starts and Observer are the node's own, and Meta its store.
	ID       NodeID
	Starts   uint64
	Observer bool
	Meta     *meta.Store

	state  atomic.Pointer[State]
	memory *raft.MemoryStorage
	// kept has the size of each applied entry that memory has, which add up to keptBytes.
	kept      []int
	keptBytes int64
	// jobs counts those that have been handed out and have not ended.
	jobs atomic.Int32
	// broken is set for good by a write of unknown effect.
	broken atomic.Pointer[error]

	journal journal
}

// place is what a checkpoint says of itself.
type place struct {
	Node     NodeID
	Observer bool `json:",omitzero"`
	// Logged is the last record of the log that is needed no more.
	Logged uint64
	State
}

// State returns what has been applied.
func (r *Replica) State() *State { return r.state.Load() }

// IsBusy reports whether a job is under way.
func (r *Replica) IsBusy() bool { return r.jobs.Load() > 0 }

// Broken returns why the replica is of no use until it is opened again, or nil.
func (r *Replica) Broken() error {
	if err := r.broken.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *Replica) breakBy(err error) error {
	if err != nil {
		r.broken.CompareAndSwap(nil, &err)
	}
	return err
}

// Apply follows a committed entry. It does no I/O. Applied is nil if that has no record, or one of an older epoch.
func (r *Replica) Apply(e *raftpb.Entry) (effect Effect, applied *meta.Applied, err error) {
	state, effect, err := r.State().after(e)
	switch {
	case err != nil:
		err = r.damaged(err)
	case effect.Roster != nil:
		r.Meta.RaiseEpoch(uint64(effect.Roster.LastLife))
	case len(effect.Record) > 0:
		applied = new(meta.Applied)
		*applied, err = r.Meta.Apply(effect.Record)
	}
	if err != nil {
		return Effect{}, nil, r.breakBy(err)
	}
	r.state.Store(state)
	r.keep(e)
	return effect, applied, nil
}

func (r *Replica) keep(e *raftpb.Entry) {
	const entryBytes = 128
	r.kept = append(r.kept, entryBytes+len(e.GetData()))
	r.keptBytes += int64(entryBytes + len(e.GetData()))
}

// Forget lets go of the oldest applied entries once they take twice the limit. A node that needs those gets an image.
func (r *Replica) Forget(limitBytes int64) {
	if r.keptBytes <= 2*limitBytes {
		return
	}
	for ; r.keptBytes > limitBytes; r.kept = r.kept[1:] {
		r.keptBytes -= int64(r.kept[0])
	}
	if index := r.State().Index; index > uint64(len(r.kept)) {
		_ = r.memory.Compact(index - uint64(len(r.kept))) // It fails if an image has taken their place.
	}
}

func (r *Replica) damaged(reason error) error {
	if _, isWorded := errors.AsType[*sqlerr.Error](reason); isWorded || reason == nil {
		return reason
	}
	return sqlerr.New(sqlerr.DataCorrupted, "%q is damaged: %w", r.journal.log.Path(), reason)
}

// Storage returns Raft's view of the replica. Image is asked for the snapshot that a peer needs, and returns nil until it has one.
func (r *Replica) Storage(image func() *raftpb.Snapshot) raft.Storage {
	return storage{r.memory, r, image}
}

type storage struct {
	*raft.MemoryStorage
	replica *Replica
	image   func() *raftpb.Snapshot
}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard, state := s.replica.journal.hard, s.replica.State()
	return &raftpb.HardState{Term: new(hard.GetTerm()), Vote: new(hard.GetVote()), Commit: new(max(hard.GetCommit(), state.Index))}, state.configuration(), nil
}

func (s storage) Snapshot() (*raftpb.Snapshot, error) {
	image := s.image()
	if image == nil {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return image, nil
}

// LastIndex returns that of the last entry that is durable.
func (r *Replica) LastIndex() uint64 {
	last, _ := r.memory.LastIndex()
	return last
}

// Reaches reports whether the log still has all that follows an index.
func (r *Replica) Reaches(index uint64) bool {
	first, _ := r.memory.FirstIndex()
	return index+1 >= first
}
