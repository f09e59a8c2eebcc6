package replica

import (
	"encoding/json"
	"errors"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// Entry is what the leader puts in the log. One with neither a Record nor a Roster only proves that it still leads.
type Entry struct {
	// Epoch is that of the roster under which it was made. It has no effect under any other.
	Epoch uint64
	// Token lets its maker know it again.
	Token uint64
	// Record is one of meta's, and News what else its readers should know.
	Record, News []byte
	// Roster gets its Epoch as it is applied, and so do its groups that have none.
	Roster *Roster
}

// Encode returns the data of a Raft entry: a list of the fields, in order.
func (e Entry) Encode() []byte {
	var roster []byte
	if e.Roster != nil {
		roster = toJSON(e.Roster)
	}
	return list(protowire.AppendVarint(nil, e.Epoch), protowire.AppendVarint(nil, e.Token), e.Record, e.News, roster)
}

func decodeEntry(data []byte) (e Entry, err error) {
	parts, err := unlist(data, 5)
	if err != nil {
		return e, err
	}
	e.Epoch, _ = protowire.ConsumeVarint(parts[0])
	e.Token, _ = protowire.ConsumeVarint(parts[1])
	if e.Record, e.News = parts[2], parts[3]; len(parts[4]) > 0 {
		err = json.Unmarshal(parts[4], &e.Roster)
	}
	return e, err
}

var errMalformed = errors.New("its fields are malformed")

// list writes each part after its length.
func list(parts ...[]byte) (data []byte) {
	for _, part := range parts {
		data = protowire.AppendBytes(data, part)
	}
	return data
}

// unlist reads at least so many parts.
func unlist(data []byte, least int) (parts [][]byte, err error) {
	for len(data) > 0 {
		part, size := protowire.ConsumeBytes(data)
		if size < 0 {
			return nil, errMalformed
		}
		parts, data = append(parts, part), data[size:]
	}
	if len(parts) < least {
		return nil, errMalformed
	}
	return parts, nil
}

func toJSON[T *Roster | place](value T) []byte { return must(json.Marshal(value)) }

func toProto(message proto.Message) []byte { return must(proto.Marshal(message)) }

func must(data []byte, err error) []byte {
	if err != nil {
		panic("replica: " + err.Error())
	}
	return data
}

// State is what the log has come to at an entry, beside meta. It never changes once it is shared.
type State struct {
	Index, Term uint64
	// Voters and Learners are Raft's configuration, which follows the roster's members.
	Voters, Learners []uint64
	Roster           *Roster
}

func (s *State) configuration() *raftpb.ConfState {
	return raftpb.EnsureConfState(&raftpb.ConfState{Voters: slices.Clone(s.Voters), Learners: slices.Clone(s.Learners)})
}

// Effect is what one of Raft's entries asks for.
type Effect struct {
	// Entry is zero if it is of an older epoch.
	Entry
	Change *raftpb.ConfChange
}

// after returns the state that an entry leaves.
func (s State) after(e *raftpb.Entry) (_ *State, effect Effect, err error) {
	s.Index, s.Term = e.GetIndex(), e.GetTerm()
	switch {
	case e.GetType() == raftpb.EntryConfChange:
		effect.Change = new(raftpb.ConfChange)
		err = proto.Unmarshal(e.GetData(), effect.Change)
		s.reconfigure(effect.Change)
	case len(e.GetData()) > 0:
		if effect.Entry, err = decodeEntry(e.GetData()); effect.Epoch != s.Roster.Epoch {
			effect.Entry = Entry{}
		} else if effect.Roster != nil {
			s.Roster = effect.Roster
			s.Roster.stamp(s.Index)
		}
	}
	return &s, effect, err
}

func (r *Roster) stamp(epoch uint64) {
	r.Epoch = epoch
	for i := range r.Groups {
		if r.Groups[i].Epoch == 0 {
			r.Groups[i].Epoch = epoch
		}
	}
}

func (s *State) reconfigure(change *raftpb.ConfChange) {
	id := change.GetNodeId()
	without := func(ids []uint64) []uint64 {
		return slices.DeleteFunc(slices.Clone(ids), func(other uint64) bool { return other == id })
	}
	s.Voters, s.Learners = without(s.Voters), without(s.Learners)
	switch change.GetType() {
	case raftpb.ConfChangeAddNode:
		s.Voters = append(s.Voters, id)
	case raftpb.ConfChangeAddLearnerNode:
		s.Learners = append(s.Learners, id)
	}
}
