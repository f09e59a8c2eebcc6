package replica

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/meta"
)

// Origin is how a store that is no replica yet becomes one.
type Origin struct {
	// ID is drawn at each start, and is not 0.
	ID       NodeID
	Address  string
	Observer bool
	// Found, unless nil, readies the store to be a new cluster's, with so many Groups. Otherwise it must be empty, and waits for an image.
	Found  func(*meta.Store) error
	Groups int
}

// luckBits of Starts are random. A copy of a folder would otherwise take up the life of its original's next start, and name files as that did.
const luckBits = 16

// Open recovers the replica that a log and a KV hold, or makes one of them. Closing its Meta closes them.
func Open(log meta.Log, kv meta.KV, logBytes int64, origin Origin) (r *Replica, err error) {
	r = &Replica{memory: raft.NewMemoryStorage(), journal: journal{log: log, hard: new(raftpb.HardState)}}
	if r.Meta, err = meta.OpenReplica(log, kv, logBytes, r.recover); err != nil {
		return nil, err
	}
	if r.State() == nil {
		err = r.begin(origin)
	}
	if r.Starts = (r.Starts>>luckBits+1)<<luckBits | uint64(origin.ID>>1)%(1<<luckBits); err == nil && r.Observer != origin.Observer {
		err = sqlerr.New(sqlerr.ObjectNotInState, "%q belongs to a node that joined in the other role", kv.Path()).
			WithHint("Give the same --role, or decommission the node and let it join with an empty folder.")
	} else if err == nil {
		err = r.log(Write{Hard: r.journal.hard})
	}
	if err != nil {
		return nil, errors.Join(err, r.Meta.Close())
	}
	return r, nil
}

func (r *Replica) begin(origin Origin) error {
	state := &State{Roster: new(Roster)}
	if origin.Found != nil {
		if err := origin.Found(r.Meta); err != nil {
			return err
		}
		// The log begins after its first entry, so that every other node starts from an image.
		state = &State{Index: 1, Term: 1, Voters: []uint64{uint64(origin.ID)}, Roster: &Roster{
			Epoch: 1, LastLife: Life(r.Meta.Epoch()), Groups: make([]Group, origin.Groups),
			Members: []Member{{ID: origin.ID, Address: origin.Address, Absent: true}},
		}}
	} else if held, err := r.Meta.Current(); err != nil {
		return err
	} else if held.Last > 0 {
		return sqlerr.New(sqlerr.ObjectNotInState, "%q holds a database, and so cannot join a cluster", r.journal.log.Path()).
			WithHint("Give an empty data folder, or leave out --join to found a cluster with this data.")
	}
	var first place
	err := r.Meta.Adopt(func(logged uint64) []byte {
		first = place{origin.ID, origin.Observer, logged, *state}
		return toJSON(first)
	})
	if err != nil {
		return err
	}
	return r.resume(first)
}

// resume starts from a checkpoint.
func (r *Replica) resume(at place) error {
	r.ID, r.Observer, r.journal.last, r.journal.trimmed = at.Node, at.Observer, at.Logged, at.Logged
	if r.state.Store(&at.State); at.Index == 0 {
		return nil
	}
	r.journal.hard.Term = new(at.Term)
	return r.memory.ApplySnapshot(at.snapshot())
}

// recovery reads the records after a checkpoint.
type recovery struct {
	*Replica
	redo meta.Redo
	// image, unless nil, is newer than the checkpoint. entries follow the newer of the two.
	image   *raftpb.Snapshot
	base    uint64
	entries []*raftpb.Entry
}

func (r *Replica) recover(stored []byte, redo meta.Redo) error {
	var at place
	if err := json.Unmarshal(stored, &at); err != nil {
		return r.damaged(err)
	} else if err := r.resume(at); err != nil {
		return err
	}
	found := &recovery{Replica: r, redo: redo, base: at.Index}
	if err := r.journal.log.Replay(at.Logged, func(_ uint64, record []byte) error { return r.damaged(found.read(record)) }); err != nil {
		return err
	}
	if found.image != nil {
		if err := r.install(found.image, redo.Install); err != nil {
			return err
		}
	}
	return r.damaged(found.repeat())
}

func (r *recovery) read(record []byte) error {
	parts, err := unlist(record, 2)
	if err != nil {
		return err
	}
	j, reach := &r.journal, uint64(0)
	r.Starts, _ = protowire.ConsumeVarint(parts[0])
	if err := proto.Unmarshal(parts[1], j.hard); err != nil {
		return err
	}
	for _, part := range parts[2:] {
		index, err := r.take(part)
		if err != nil {
			return err
		}
		reach = max(reach, index)
	}
	j.last, j.reach = j.last+1, append(j.reach, reach)
	return nil
}

// take adds an entry or an image. Either voids the entries that came before it with a later index.
func (r *recovery) take(part []byte) (index uint64, err error) {
	switch e, image := new(raftpb.Entry), new(raftpb.Snapshot); {
	case len(part) > 0 && part[0] == partSnapshot:
		err = proto.Unmarshal(part[1:], image)
		if index, r.entries = image.GetMetadata().GetIndex(), nil; index > r.base {
			r.image, r.base = image, index
		}
	case len(part) > 0 && part[0] == partEntry:
		err = proto.Unmarshal(part[1:], e)
		switch index = e.GetIndex(); {
		case index <= r.base:
			r.entries = nil
		case index > r.base+uint64(len(r.entries))+1:
			err = fmt.Errorf("entry %d follows entry %d", index, r.base+uint64(len(r.entries)))
		default:
			r.entries = append(r.entries[:index-r.base-1], e)
		}
	default:
		err = errMalformed
	}
	return index, err
}

// repeat applies the entries that are known to be committed.
func (r *recovery) repeat() error {
	committed := max(r.journal.hard.GetCommit(), r.base) - r.base
	if committed > uint64(len(r.entries)) {
		return fmt.Errorf("it ends at entry %d, but %d were committed", r.base+uint64(len(r.entries)), r.base+committed)
	}
	for _, e := range r.entries[:committed] {
		state, effect, err := r.State().after(e)
		if err == nil && len(effect.Record) > 0 {
			err = r.redo.Record(effect.Record)
		}
		if err != nil {
			return err
		}
		r.redo.RaiseEpoch(uint64(state.Roster.LastLife))
		r.state.Store(state)
		r.keep(e)
	}
	return r.memory.Append(slices.Clip(r.entries))
}
