package replica

import (
	"encoding/json"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/storage/meta"
)

// Checkpoint is the replica at one entry. It is to be saved or dumped before the next is taken.
type Checkpoint struct {
	replica *Replica
	cut     *meta.Cut
	place   place
}

// Checkpoint returns nil while a backup reads the store. No Write may be under way.
func (r *Replica) Checkpoint() *Checkpoint {
	cut := r.Meta.Cut()
	if cut == nil {
		return nil
	}
	return &Checkpoint{r, cut, r.placeOf(r.State())}
}

func (r *Replica) placeOf(state *State) place {
	return place{Node: r.ID, Observer: r.Observer, Logged: r.journal.trimmed, State: *state}
}

// Index returns that of its last entry.
func (c *Checkpoint) Index() uint64 { return c.place.Index }

// Saving returns the job that applies it to the KV and trims the log. It must have been part of a Write.
func (c *Checkpoint) Saving() func() error {
	r := c.replica
	r.jobs.Add(1)
	return func() error {
		defer r.jobs.Add(-1)
		err := c.cut.Save(toJSON(c.place))
		if err == nil {
			r.journal.log.Trim(c.place.Logged)
		}
		return err
	}
}

// Dumping returns the job that makes an image of it: a snapshot whose data is a list of the roster and of meta's dump.
func (c *Checkpoint) Dumping() func() (*raftpb.Snapshot, error) {
	c.replica.jobs.Add(1)
	return func() (*raftpb.Snapshot, error) {
		defer c.replica.jobs.Add(-1)
		dump, err := c.cut.Dump()
		if err != nil {
			return nil, err
		}
		image := c.place.snapshot()
		image.Data = list(toJSON(c.place.Roster), dump)
		return image, nil
	}
}

func (s *State) snapshot() *raftpb.Snapshot {
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: new(s.Index), Term: new(s.Term), ConfState: s.configuration()}}
}

// RosterOf returns an image's, or nil if it is malformed.
func RosterOf(image *raftpb.Snapshot) *Roster {
	state, _, _ := decodeImage(image)
	return state.Roster
}

func decodeImage(image *raftpb.Snapshot) (state State, dump []byte, err error) {
	parts, err := unlist(image.GetData(), 2)
	if err != nil {
		return state, nil, err
	}
	at := image.GetMetadata()
	state = State{Index: at.GetIndex(), Term: at.GetTerm(), Voters: slices.Clone(at.GetConfState().GetVoters()), Learners: slices.Clone(at.GetConfState().GetLearners())}
	return state, parts[1], json.Unmarshal(parts[0], &state.Roster)
}

// install puts an image, which the log has, in place of all that has been applied.
func (r *Replica) install(image *raftpb.Snapshot, intoMeta func(dump, place []byte) error) error {
	state, dump, err := decodeImage(image)
	if err != nil {
		return r.damaged(err)
	}
	if err := intoMeta(dump, toJSON(r.placeOf(&state))); err != nil {
		return err
	}
	r.state.Store(&state)
	return r.memory.ApplySnapshot(state.snapshot())
}
