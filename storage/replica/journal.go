package replica

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/storage/internal/disk"
	"github.com/troupe-db/troupe/storage/meta"
)

// The first byte of a record's later parts.
const (
	partEntry    = 'e'
	partSnapshot = 's'
)

// journal is Raft's log on the disk. While a Write is under way, it is that job's.
type journal struct {
	log meta.Log
	// hard is the last that has been written.
	hard *raftpb.HardState
	// Of the records up to last, those up to trimmed are needed no more. reach has the greatest index in each of the others.
	last, trimmed uint64
	reach         []uint64
}

// Write is what Raft wants made durable. One goes at a time.
type Write struct {
	Hard *raftpb.HardState
	// Appends are messages of the type MsgStorageAppend.
	Appends []*raftpb.Message
	// Checkpoint, unless nil, is made ready to Save.
	Checkpoint *Checkpoint
}

// Writing returns the job of a write. After an error it may be tried again, unless the replica is Broken.
func (r *Replica) Writing(w Write) func() error {
	r.jobs.Add(1)
	return func() error {
		defer r.jobs.Add(-1)
		if err := r.log(w); err != nil {
			return err
		}
		for _, m := range w.Appends {
			if image := m.GetSnapshot(); image != nil {
				if err := r.install(image, r.Meta.Install); err != nil {
					return r.breakBy(err)
				}
			}
			if err := r.memory.Append(m.GetEntries()); err != nil {
				return r.breakBy(err)
			}
		}
		if c := w.Checkpoint; c != nil {
			c.place.Logged = r.journal.forgetThrough(c.place.Index)
		}
		return nil
	}
}

func (r *Replica) log(w Write) error {
	j, reach := &r.journal, uint64(0)
	record := list(protowire.AppendVarint(nil, r.Starts), toProto(w.Hard))
	add := func(kind byte, part proto.Message, index uint64) {
		record = append(protowire.AppendVarint(record, uint64(1+proto.Size(part))), kind)
		record, reach = must(proto.MarshalOptions{}.MarshalAppend(record, part)), max(reach, index)
	}
	for _, m := range w.Appends {
		if image := m.GetSnapshot(); image != nil {
			add(partSnapshot, image, image.GetMetadata().GetIndex())
		}
		for _, e := range m.GetEntries() {
			add(partEntry, e, e.GetIndex())
		}
	}
	if err := j.log.Reserve(len(record), false); err != nil {
		return disk.Fault(err, "extend", j.log.Path())
	}
	if err := j.log.Append(j.last+1, record); err != nil {
		// The kernel may have dropped the pages that it failed to write, so a second try proves nothing.
		return r.breakBy(sqlerr.New(sqlerr.IOError, "the node has left the cluster since a write to %q failed: %w", j.log.Path(), err).
			WithHint("Check the disk, then restart the server."))
	}
	j.hard, j.last, j.reach = w.Hard, j.last+1, append(j.reach, reach)
	return nil
}

// forgetThrough returns the last record up to which none has an entry after an index. The newest is kept, for its term and vote.
func (j *journal) forgetThrough(index uint64) uint64 {
	count := slices.IndexFunc(j.reach, func(reach uint64) bool { return reach > index })
	if count < 0 {
		count = len(j.reach) - 1
	}
	j.trimmed, j.reach = j.trimmed+uint64(count), j.reach[count:]
	return j.trimmed
}
