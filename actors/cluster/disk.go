package cluster

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/replica"
)

// checkpointWhenQuiet is after how many ticks with no new entry the log is applied to the KV, however little it has.
const checkpointWhenQuiet = 20

// disk is the state of Raft's writes, and of checkpoints.
type disk struct {
	// hard is the newest that Raft has given. A change of its commit alone waits for the next write.
	hard *raftpb.HardState
	// due are the orders that the next write carries out. What arrives during one sync shares the next.
	due []*raftpb.Message
	// mustSync is set if any of them has more than responses, which only wait their turn.
	mustSync, writing bool
	// secretCommit, unless 0, is the index of a change of voters whose commit is not yet on this disk, and so is told to nobody.
	secretCommit uint64
	// beganAt is the tick at which the last write began.
	beganAt int
	// failure is why the last write failed. It is tried again at each tick.
	failure error
	retries bool

	// cutting is set from the taking of a checkpoint until it is saved or dumped.
	cutting bool
	// savedIndex is the last checkpoint's. None is taken before the tick restsUntil.
	savedIndex uint64
	restsUntil int
	// appliedAt is the tick of the last entry.
	appliedAt   int
	saveFailure string
}

type (
	written struct {
		replica.Write
		err error
	}
	saved struct{ err error }
)

// store takes an order to write.
func (m *member) store(order *raftpb.Message) {
	d := &m.disk
	mustSync := len(order.GetEntries()) > 0 || order.GetSnapshot() != nil
	if order.Term != nil {
		mustSync = mustSync || order.GetTerm() != d.hard.GetTerm() || order.GetVote() != d.hard.GetVote()
		d.hard = &raftpb.HardState{Term: order.Term, Vote: order.Vote, Commit: order.Commit}
	}
	if image := order.GetSnapshot(); image != nil {
		m.awaitImage(image)
	}
	if d.mustSync = d.mustSync || mustSync; d.mustSync || d.writing {
		d.due = append(d.due, order)
	} else {
		m.respond(order)
	}
}

// guardVotes makes the commit of a change that takes a vote away durable. If the leader of two voters forgot it in a crash while
// the other knew, neither could be elected: one would not stand, and would not vote for a log that is shorter than its own.
func (m *member) guardVotes(committed []*raftpb.Entry) {
	isGoing := func(id uint64) bool {
		listed := m.state.Roster.Member(replica.NodeID(id))
		return listed == nil || listed.Leaving
	}
	for _, e := range committed {
		if e.GetType() == raftpb.EntryConfChange && slices.ContainsFunc(m.state.Voters, isGoing) {
			m.disk.secretCommit, m.disk.mustSync = e.GetIndex(), true
		}
	}
}

func (m *member) write() {
	d := &m.disk
	if d.writing || d.failure != nil && !d.retries {
		return
	}
	w := replica.Write{Hard: d.hard, Appends: d.due}
	if !d.cutting && m.ticks >= d.restsUntil && !slices.ContainsFunc(d.due, hasImage) {
		if m.images.isWanted {
			m.dump()
		} else if m.isCheckpointDue() {
			w.Checkpoint = m.env.Replica.Checkpoint()
			d.cutting = w.Checkpoint != nil
		}
	}
	if !d.mustSync && w.Checkpoint == nil {
		return
	}
	d.due, d.mustSync, d.writing, d.retries, d.beganAt = nil, false, true, false, m.ticks
	job := m.env.Replica.Writing(w)
	m.self.IO(func() host.Message { return written{w, job()} })
}

// isMute reports whether the node cannot write its log. It then has no part in Raft and sends no report, so that the others go on without it.
func (m *member) isMute() bool {
	d := &m.disk
	return d.failure != nil || d.writing && m.ticks > d.beganAt+m.ticksIn(m.env.Timing.Patience)
}

func hasImage(order *raftpb.Message) bool { return order.GetSnapshot() != nil }

func (m *member) isCheckpointDue() bool {
	d := &m.disk
	return m.env.Replica.Meta.CheckpointDue() || m.state.Index > d.savedIndex && m.ticks >= d.appliedAt+checkpointWhenQuiet
}

func (m *member) written(w written) {
	d := &m.disk
	if d.writing = false; m.env.Replica.Broken() != nil {
		m.halt(m.env.Replica.Broken())
		return
	}
	if w.err != nil && d.failure == nil {
		m.self.Log.Error("cannot write the cluster's log; this node is silent until it can", "error", w.err)
	}
	if d.failure = w.err; w.err != nil {
		d.due, d.mustSync, d.cutting = append(w.Appends, d.due...), true, d.cutting && w.Checkpoint == nil
		return
	}
	if w.Hard.GetCommit() >= d.secretCommit {
		d.secretCommit = 0
	}
	if c := w.Checkpoint; c != nil {
		d.savedIndex = c.Index()
		job := c.Saving()
		m.self.IO(func() host.Message { return saved{job()} })
	}
	if slices.ContainsFunc(w.Appends, hasImage) {
		m.seat.Meters.Images.Add(1)
		m.refresh()
	}
	if !d.mustSync {
		w.Appends, d.due = append(w.Appends, d.due...), nil
	}
	for _, order := range w.Appends {
		if m.raft != nil {
			m.respond(order)
		}
	}
}

func (m *member) saved(err error) {
	d := &m.disk
	if d.cutting = false; err == nil {
		return
	}
	if err.Error() != d.saveFailure {
		m.self.Log.Warn("cannot apply the commit log", "error", err)
	}
	d.saveFailure, d.savedIndex, d.restsUntil = err.Error(), 0, m.ticks+m.ticksIn(m.env.Timing.Election)
}

func (m *member) tickDisk() {
	m.disk.retries = m.disk.failure != nil
	if !m.disk.writing {
		m.env.Replica.Forget(m.keptBytes())
	}
}
