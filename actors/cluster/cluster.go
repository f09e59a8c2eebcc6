// Package cluster has the actor that makes a node one of many. It runs Raft, applies the log, carries
// other actors' messages between nodes and, on the leader, decides who is present and who owns which tablets.
//
// It is a part of the engine and may change.
package cluster

import (
	"maps"
	"slices"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
)

// Network carries frames to other nodes. Any thread may use it.
type Network interface {
	// Send keeps the frame, and never waits. Frames may be lost, repeated or reordered, though that is costly.
	Send(address string, frame []byte)
}

// Timing decides only how soon a failure is overcome: no clock is trusted for what is safe.
// Spans are counted in ticks, so a node that was paused does not blame the others.
type Timing struct {
	Tick time.Duration
	// Election is how long the leader may be silent before another stands.
	Election time.Duration
	// Absence is how long a node may be silent before its tablets move, and Lease before its life ends.
	Absence, Lease time.Duration
	// Patience is how long a statement waits for a leader, or for a silent node.
	Patience time.Duration
}

// DefaultTiming lets writes resume in under three seconds.
func DefaultTiming() Timing {
	return Timing{Tick: 100 * time.Millisecond, Election: time.Second, Absence: 2 * time.Second, Lease: 30 * time.Second, Patience: 4 * time.Second}
}

// Env is what the actor needs of its node.
type Env struct {
	Seat    *Seat
	Replica *replica.Replica
	Rowsets *rowset.Store
	Network Network
	Timing  Timing
	// Address is the node's own, and Join any member's. Store is the identity of the files that they share.
	Address, Join string
	Store         uint64
	// KeptBytes is how much of the applied log is kept for nodes that lag.
	KeptBytes int64

	// Follow shows readers what a record has done. With no news, any number of records may have been skipped.
	Follow func(applied meta.Applied, news []byte)
	// Held returns the commits of the node's snapshots.
	Held func() meta.Held
	// Renew ends the node's sessions and writers, for a new life or for none.
	Renew func(replica.Life)
	// Busy counts the sessions that are in a statement or a transaction.
	Busy func() int
	// Routers are the root's children that pass messages on. Each is told of a loss behind the messages that came before it.
	Routers []string

	// These outlast the incarnations.
	incarnations uint64
	waiters      waiters
	// livesEnded is the last that an image has shown not to be the node's. An older roster, which is applied meanwhile, must not bring it back.
	livesEnded replica.Life
	// refusal is set for good once the node has been turned away or dismissed.
	refusal     error
	isDismissed bool
}

type member struct {
	self *host.Self
	env  *Env
	seat *Seat
	// stream tells this incarnation from all others of the node, and is greater for a later one.
	stream uint64

	// raft is nil until the predecessor's jobs have ended, and again once the replica is broken.
	raft *raft.RawNode
	// state is what has been applied and shown to readers.
	state    *replica.State
	disk     disk
	images   images
	election election
	proposal proposal
	reign    reign
	reads    reads

	peers map[replica.NodeID]*peer
	ticks int
	// troubled is set when actors must ask again, which they are told at the next tick.
	troubled, heardOfPanic bool
	// reports counts those that have been sent.
	reports uint64
	// guide is the leader's address, as another member has told it.
	guide string
}

type tick struct{}

// Produce returns the producer of a node's one cluster actor.
func Produce(env *Env) host.Producer {
	return func(self *host.Self) host.Actor {
		return &member{self: self, env: env, seat: env.Seat, peers: map[replica.NodeID]*peer{}}
	}
}

func (m *member) Receive(message host.Message) {
	switch e := message.(type) {
	case host.Started:
		const incarnationBits = 24
		m.env.incarnations++
		m.stream = m.env.Replica.Starts<<incarnationBits + m.env.incarnations
		m.tick()
	case tick:
		m.tick()
	case Await, Dismiss:
		m.enlist(e)
	case host.Ending:
		m.end(e.Lost)
		return
	default:
		if m.raft != nil {
			m.take(e)
		}
	}
	if m.raft != nil {
		m.proceed()
	}
	m.answerWaiters()
}

func (m *member) take(message host.Message) {
	switch e := message.(type) {
	case Frame:
		m.receive(e)
	case outbound:
		m.post(e)
	case Propose:
		m.accept(e)
	case written:
		m.written(e)
	case saved:
		m.saved(e.err)
	case dumped:
		m.dumped(e)
	case host.Restarted:
		m.reportRestarts()
	}
}

// ticksIn returns at least one.
func (m *member) ticksIn(span time.Duration) int { return max(int(span/m.env.Timing.Tick), 1) }

func (m *member) tick() {
	m.self.After(m.env.Timing.Tick, tick{})
	m.ticks++
	if r := m.env.Replica; m.state == nil && !r.IsBusy() && r.Broken() == nil && m.env.refusal == nil {
		m.start()
	}
	m.env.waiters.age()
	if m.raft != nil {
		for _, p := range m.peers {
			p.silence++
		}
		m.tickDisk()
		m.tickRaft()
		m.tickImages()
		m.tickPulse()
		m.tickReports()
		m.govern()
	}
	m.judge()
	if m.troubled {
		m.self.Send(m.self.Root(), host.Restarted{NoPanic: !m.heardOfPanic})
		m.troubled, m.heardOfPanic = false, false
		for _, name := range m.env.Routers {
			m.self.Send(m.self.Child(name), host.Restarted{NoPanic: true})
		}
	}
}

// halt takes the node out of the cluster until it starts again. The others will find it silent.
func (m *member) halt(cause error) {
	if !m.env.isDismissed {
		m.self.Log.Error("this node takes no more part in the cluster", "error", cause)
	}
	m.raft = nil
	m.lapse()
	m.self.Send(m.self.Root(), host.Restarted{NoPanic: true})
}

// end has a node that stops say so, which spares the others their wait.
func (m *member) end(lost host.Message) {
	if lost != nil {
		m.enlist(lost)
	} else if m.raft != nil {
		m.report(true)
	}
}

func (m *member) sortedPeers() (peers []*peer) {
	for _, id := range slices.Sorted(maps.Keys(m.peers)) {
		peers = append(peers, m.peers[id])
	}
	return peers
}
