package cluster

import (
	"maps"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/replica"
)

// proposal is the publisher's last.
type proposal struct {
	Propose
	// token is 0 until Raft has taken it, which it does not while it hands the lead to another.
	token  uint64
	isOpen bool
}

func (m *member) accept(p Propose) {
	if last := m.proposal; p.Epoch == m.state.Roster.Epoch && (last.Epoch != p.Epoch || last.Fence <= p.Fence) {
		m.proposal = proposal{Propose: p, isOpen: true}
	}
}

func (m *member) propose() {
	p := &m.proposal
	if !p.isOpen || p.token != 0 || p.Epoch != m.state.Roster.Epoch || !m.reigns() {
		return
	}
	token := m.self.Unique()
	if m.raft.Propose(replica.Entry{Epoch: p.Epoch, Token: token, Record: p.Record, News: p.News}.Encode()) == nil {
		p.token, p.Record, p.News = token, nil, nil
	}
}

func (m *member) apply(entries []*raftpb.Entry) {
	m.disk.appliedAt = m.ticks
	for _, e := range entries {
		effect, applied, err := m.env.Replica.Apply(e)
		if err != nil {
			m.halt(err)
			return
		}
		m.state = m.env.Replica.State()
		var agreed Agreed
		switch {
		case effect.Change != nil:
			m.raft.ApplyConfChange(effect.Change)
			m.reign.reconfigures = false
		case effect.Roster != nil:
			if m.adopt(); m.raft == nil {
				return
			}
		case applied != nil:
			m.env.Follow(*applied, effect.News)
			agreed.Unlisted = applied.Unlisted
		}
		if p := &m.proposal; p.isOpen && effect.Epoch == p.Epoch && effect.Token == p.token && p.token != 0 {
			p.isOpen, agreed.Fence = false, p.Fence
			m.self.Send(p.ReplyTo, agreed)
		}
	}
	m.deliverAll()
}

// refresh shows readers what the replica has, after a start or an image.
func (m *member) refresh() {
	m.state = m.env.Replica.State()
	current, err := m.env.Replica.Meta.Current()
	if err != nil {
		m.env.refusal = err
		m.halt(err)
		return
	}
	m.disk.savedIndex = m.state.Index
	// The view goes first: a read at the new snapshot must not reach a tablet that has moved.
	m.show()
	m.env.Follow(current, nil)
	if m.adopt(); m.raft != nil {
		m.deliverAll()
	}
}

// show makes the roster the node's view.
func (m *member) show() {
	r, before := m.env.Replica, m.seat.View()
	life := m.state.Roster.LifeOf(r.ID, r.Starts)
	if life <= m.env.livesEnded {
		life = 0
	}
	if life != before.Life {
		m.lapse()
		m.env.Renew(life)
	}
	m.seat.view.Store(&View{m.state.Roster, r.ID, life})
	m.logChanges(before.Roster)
}

// lapse ends the node's life, if it has one.
func (m *member) lapse() {
	if view := *m.seat.View(); view.Life != 0 {
		view.Life = 0
		m.seat.view.Store(&view)
		m.env.Renew(0)
	}
}

// adopt follows a new roster.
func (m *member) adopt() {
	roster := m.state.Roster
	if own := roster.Member(m.env.Replica.ID); own != nil && own.Starts > m.env.Replica.Starts {
		m.refused(errOlderCopy)
		return
	}
	m.show()
	m.seat.Meters.Epochs.Add(1)
	m.reign.proposes = false
	if slices.Contains(roster.Former, m.env.Replica.ID) {
		m.dismissed()
		return
	}
	maps.DeleteFunc(m.peers, func(id replica.NodeID, _ *peer) bool { return slices.Contains(roster.Former, id) })
	for _, listed := range roster.Members {
		switch p := m.peers[listed.ID]; {
		case listed.ID == m.env.Replica.ID:
		case p == nil:
			m.meet(listed.ID, listed.Address)
		case p.report == nil || p.report.Starts < listed.Starts:
			// If both have moved, neither's reports reach the other.
			p.address = listed.Address
		}
	}
	// The files of a life that has ended have no writer.
	m.env.Rowsets.Abandon()
	m.gather()
	m.self.Send(m.self.Root(), host.Restarted{NoPanic: true})
	m.report(false)
}

func (m *member) logChanges(before *replica.Roster) {
	now, log := m.state.Roster, m.self.Log
	if leader := now.Member(now.Leader); leader != nil && now.Term != before.Term {
		log.Info("the cluster has a new leader", "node", leader.Address, "term", now.Term)
	}
	for _, is := range now.Members {
		switch was := before.Member(is.ID); {
		case !is.Absent && (was == nil || was.Absent || was.Life != is.Life):
			log.Info("a node is present", "node", is.Address)
		case is.Absent && was != nil && !was.Absent:
			log.Warn("a node is absent, and its tablets have moved", "node", is.Address)
		case is.Life == 0 && was != nil && was.Life != 0:
			log.Info("an absent node has lost its lease, and with it its snapshots", "node", is.Address)
		}
	}
	for _, was := range before.Members {
		if now.Member(was.ID) == nil {
			log.Info("a node has been removed", "node", was.Address)
		}
	}
}

func (m *member) isLeader() bool {
	return m.raft != nil && m.raft.BasicStatus().RaftState == raft.StateLeader
}
