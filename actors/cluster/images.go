package cluster

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/replica"
)

// imageBytesPerSecond is the least pace at which an image is taken to travel and be installed. A slower one is sent again.
const imageBytesPerSecond = 4 << 20

// keptForImages is how many times more of the log is kept while a node takes an image. If the log went on without it, it would need another, and so on for ever.
const keptForImages = 4

// images is the leader's state of bringing nodes up to date for which the log does not reach back.
type images struct {
	isWanted bool
	// ready is kept until the tick keptUntil, for others who need it.
	ready     *raftpb.Snapshot
	keptUntil int
}

type dumped struct {
	image *raftpb.Snapshot
	err   error
}

// image is asked by Raft, at each heartbeat of a node that needs one.
func (m *member) image() *raftpb.Snapshot {
	if m.disk.secretCommit != 0 {
		return nil
	}
	at := m.images.ready.GetMetadata()
	// A node ignores an image that is from before it joined.
	if at == nil || !m.env.Replica.Reaches(at.GetIndex()) || !slices.Equal(at.GetConfState().GetLearners(), m.state.Learners) {
		m.images = images{isWanted: true}
	}
	return m.images.ready
}

func (m *member) dump() {
	c := m.env.Replica.Checkpoint()
	if c == nil {
		return
	}
	m.disk.cutting = true
	job := c.Dumping()
	m.self.IO(func() host.Message {
		image, err := job()
		return dumped{image, err}
	})
}

func (m *member) dumped(d dumped) {
	m.disk.cutting, m.images = false, images{ready: d.image, keptUntil: m.ticks + m.ticksIn(m.env.Timing.Election)}
	if d.err != nil {
		m.self.Log.Error("cannot make an image of the metadata for another node", "error", d.err)
		m.disk.restsUntil = m.images.keptUntil
	}
}

func (m *member) imageSent(to *peer, sizeBytes int) {
	m.seat.Meters.Images.Add(1)
	to.imageDue = m.ticks + m.ticksIn(m.env.Timing.Election+time.Duration(sizeBytes/imageBytesPerSecond)*time.Second)
}

// keptBytes returns how much of the applied log to keep.
func (m *member) keptBytes() int64 {
	isNeeded := m.images.isWanted || m.images.ready != nil
	for _, p := range m.peers {
		// After the image, it has the entries since to catch up with.
		isNeeded = isNeeded || p.imageDue > 0 && m.ticks < p.imageDue+m.ticksIn(m.env.Timing.Patience)
	}
	if isNeeded {
		return keptForImages * m.env.KeptBytes
	}
	return m.env.KeptBytes
}

func (m *member) tickImages() {
	if m.ticks > m.images.keptUntil {
		m.images.ready = nil
	}
	for _, p := range m.sortedPeers() {
		// Raft then asks the node where it stands, and sends another if that has not arrived.
		if p.imageDue == m.ticks {
			m.raft.ReportSnapshot(uint64(p.id), raft.SnapshotFinish)
		}
	}
}

// awaitImage ends the node's life if the image says so, before the image can take what its snapshots read.
func (m *member) awaitImage(image *raftpb.Snapshot) {
	r, roster := m.env.Replica, replica.RosterOf(image)
	if roster == nil {
		return // It will not be installed.
	}
	ended := roster.LastLife
	if life := roster.LifeOf(r.ID, r.Starts); life != 0 {
		ended = life - 1
	}
	if m.env.livesEnded = max(m.env.livesEnded, ended); m.seat.View().Life <= m.env.livesEnded {
		m.lapse()
	}
}
