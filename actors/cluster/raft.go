package cluster

import (
	"fmt"
	"io"
	"log"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-db/troupe/storage/replica"
)

const (
	// maxAppendBytes is about the most entries in one frame. A follower has at most maxInflight frames, or maxInflightBytes, on their way.
	maxAppendBytes   = 1 << 20
	maxInflight      = 256
	maxInflightBytes = 16 << 20
)

// election is when the node stands. Raft's own timer draws from the process's randomness, so only a leader ticks Raft.
type election struct {
	// quiet counts the ticks since a leader was heard, and at standsAt the node stands.
	quiet, standsAt int
}

// start takes up what the replica has, as a follower.
func (m *member) start() {
	r := m.env.Replica
	node, err := raft.NewRawNode(&raft.Config{
		ID: uint64(r.ID), ElectionTick: max(m.ticksIn(m.env.Timing.Election), 2), HeartbeatTick: 1,
		Storage: r.Storage(m.image), Applied: r.State().Index, AsyncStorageWrites: true,
		MaxSizePerMsg: maxAppendBytes, MaxInflightMsgs: maxInflight, MaxInflightBytes: maxInflightBytes,
		CheckQuorum: true, PreVote: true, DisableProposalForwarding: true,
		// The changes of leader and of members are logged from the roster. This logger still panics.
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	if err != nil {
		panic(fmt.Sprint("cluster: ", err))
	}
	m.raft, m.disk.hard = node, node.BasicStatus().HardState
	if m.refresh(); len(m.state.Voters) > 1 {
		m.standIn(1)
	}
}

// standIn has the node stand after some ticks, and up to half an election's more.
func (m *member) standIn(ticks int) {
	m.election.standsAt = m.election.quiet + ticks + int(m.self.Random()%uint64(m.ticksIn(m.env.Timing.Election)/2+2))
}

func (m *member) hearLeader() {
	m.election.quiet = 0
	m.standIn(m.ticksIn(m.env.Timing.Election))
}

func (m *member) tickRaft() {
	e := &m.election
	if e.quiet++; m.isMute() {
		return
	}
	if m.raft.BasicStatus().RaftState == raft.StateLeader {
		m.hearLeader()
		m.raft.Tick()
		return
	}
	if e.quiet >= m.ticksIn(m.env.Timing.Election) {
		// Until then it votes for no other, so a node that returns cannot unseat a leader.
		_ = m.raft.ForgetLeader()
	}
	if e.quiet >= e.standsAt && slices.Contains(m.state.Voters, uint64(m.env.Replica.ID)) {
		m.standIn(m.ticksIn(m.env.Timing.Election)/2 + 1)
		_ = m.raft.Campaign()
	}
}

// reigns reports whether the node leads in the roster's term. It has then applied all that earlier leaders committed.
func (m *member) reigns() bool {
	status := m.raft.BasicStatus()
	return status.RaftState == raft.StateLeader && status.GetTerm() == m.state.Roster.Term
}

// step takes a frame of Raft's. One that Raft refuses is as good as lost.
func (m *member) step(data []byte) {
	message := new(raftpb.Message)
	if proto.Unmarshal(data, message) != nil || message.GetTo() != uint64(m.env.Replica.ID) || m.isMute() {
		return
	}
	// A heartbeat commits only what this node has said that it has. Its vote would now put those entries at risk.
	if message.GetType() == raftpb.MsgHeartbeat && message.GetCommit() > m.env.Replica.LastIndex() {
		m.refused(errOlderCopy)
		return
	}
	// A lone voter would answer from a commit index that a restart has set back.
	if message.GetType() == raftpb.MsgReadIndex && !m.reigns() {
		return
	}
	_ = m.raft.Step(message)
	switch status := m.raft.BasicStatus(); {
	case status.Lead == message.GetFrom() && status.GetTerm() == message.GetTerm():
		m.hearLeader()
	case message.GetType() == raftpb.MsgVote && status.GetVote() == message.GetFrom():
		m.standIn(m.ticksIn(m.env.Timing.Election)/2 + 1)
	}
}

// proceed does all that Raft has ready.
func (m *member) proceed() {
	m.propose()
	for m.askReadIndex(); m.raft != nil && m.raft.HasReady(); m.askReadIndex() {
		ready := m.raft.Ready()
		m.guardVotes(ready.CommittedEntries)
		for _, read := range ready.ReadStates {
			m.confirm(read)
		}
		for _, message := range ready.Messages {
			if m.raft == nil {
				return
			}
			m.route(message)
		}
		if ready.SoftState != nil {
			m.govern()
		}
	}
	if m.raft != nil {
		m.write()
	}
}

func (m *member) route(message *raftpb.Message) {
	switch to := message.GetTo(); to {
	case raft.LocalAppendThread:
		m.store(message)
	case raft.LocalApplyThread:
		if m.apply(message.GetEntries()); m.raft != nil {
			m.respond(message)
			m.govern()
		}
	case uint64(m.env.Replica.ID):
		_ = m.raft.Step(message)
	default:
		p := m.peers[replica.NodeID(to)]
		// A read would have a mute leader send heartbeats, and so keep it in office.
		if p == nil || m.isMute() {
			return
		}
		if secret := m.disk.secretCommit; secret != 0 && message.GetCommit() >= secret {
			message.Commit = new(secret - 1)
		}
		// Raft confirms each read by a heartbeat to all. An observer's answer counts for nothing, so it gets one a tick.
		if message.GetType() == raftpb.MsgHeartbeat && !slices.Contains(m.state.Voters, to) {
			if p.beatAt == m.ticks {
				return
			}
			p.beatAt = m.ticks
		}
		frame, err := proto.MarshalOptions{}.MarshalAppend(m.header(raftFrame), message)
		if err != nil {
			panic(fmt.Sprint("cluster: ", err))
		}
		if message.GetType() == raftpb.MsgSnap {
			m.imageSent(p, len(frame))
		}
		m.send(p.address, frame)
	}
}

// respond passes on the messages that waited for one of Raft's orders to be carried out.
func (m *member) respond(order *raftpb.Message) {
	for _, response := range order.GetResponses() {
		m.route(response)
	}
}
