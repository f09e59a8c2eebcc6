package cluster

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
)

// reign is what a node needs in order to lead.
type reign struct {
	// own is its report.
	own report
	// term is the last in which it led, since the tick began.
	term  uint64
	began int
	// proposes and reconfigures are set while a roster, or a change of Raft's configuration, is on its way through the log.
	proposes, reconfigures bool
	// leavingSince has the tick at which it first saw each member leave.
	leavingSince map[replica.NodeID]int
}

// govern has the leader bring the roster in line with what it hears, and Raft's configuration with the roster. It changes one thing at a time.
func (m *member) govern() {
	if !m.isLeader() {
		return
	}
	r, term := &m.reign, m.raft.BasicStatus().GetTerm()
	if r.term != term {
		*r = reign{own: r.own, term: term, began: m.ticks, leavingSince: map[replica.NodeID]int{}}
	}
	// Until it has applied an entry of its own term, its roster may not be the last.
	if m.state.Term != term || r.proposes || r.reconfigures || m.disk.secretCommit != 0 {
		return
	}
	roster := m.state.Roster
	if next := m.nextRoster(term); next.Term != roster.Term || !slices.Equal(next.Members, roster.Members) {
		place(next, roster)
		r.proposes = m.raft.Propose(replica.Entry{Epoch: roster.Epoch, Roster: next}.Encode()) == nil
	} else if change := m.nextChange(); change != nil {
		r.reconfigures = m.raft.ProposeConfChange(change) == nil
	} else if roster.Member(m.env.Replica.ID).Leaving {
		m.abdicate()
	}
}

func (m *member) nextRoster(term uint64) *replica.Roster {
	next := *m.state.Roster
	next.Term, next.Leader, next.Members, next.Former = term, m.env.Replica.ID, slices.Clone(next.Members), slices.Clip(next.Former)
	for i := range next.Members {
		m.review(&next, &next.Members[i])
	}
	for _, asker := range next.Members {
		said, _ := m.lastOf(asker.ID)
		for i := 0; said != nil && !asker.Absent && i < len(said.Dismisses); i++ {
			if listed := next.Member(said.Dismisses[i]); listed != nil && canSpare(&next, listed.ID) {
				listed.Leaving = true
			}
		}
	}
	for _, listed := range slices.Clone(next.Members) {
		// A member stops once it is removed, so Raft must have ceased to count on its vote.
		if listed.Leaving && listed.ID != next.Leader && m.isDrained(listed) && !slices.Contains(m.state.Voters, uint64(listed.ID)) {
			remove(&next, listed.ID)
		}
	}
	for _, p := range m.sortedPeers() {
		m.welcome(&next, p)
	}
	return &next
}

// review decides whether a member is present, and in which life.
func (m *member) review(next *replica.Roster, listed *replica.Member) {
	timing := m.env.Timing
	said, silence := m.lastOf(listed.ID)
	isOwn := listed.ID == next.Leader
	switch {
	case !isOwn && said != nil && said.IsAdrift && m.ticks-max(m.peers[listed.ID].keptUpAt, m.reign.began) >= m.ticksIn(timing.Lease):
		// It would hold every later snapshot for as long as it reports.
		listed.Life, listed.Absent = 0, true
	// A new leader may itself have been the one that was cut off.
	case said != nil && said.IsGone && said.Starts >= listed.Starts || silence >= m.ticksIn(timing.Lease) && m.ticks-m.reign.began >= m.ticksIn(timing.Absence):
		listed.Life, listed.Absent = 0, true
	case silence >= m.ticksIn(timing.Absence) || !isOwn && said != nil && said.IsAdrift && m.ticks-m.reign.began >= m.ticksIn(timing.Election):
		listed.Absent = true
	case said == nil || said.Starts < listed.Starts:
	case isOwn || said.Epoch == next.Epoch && !said.IsAdrift:
		if listed.Life == 0 || said.Starts > listed.Starts {
			listed.Life, listed.Starts, listed.Address = nextLife(next), said.Starts, said.Address
		}
		listed.Absent = false
	case said.Starts > listed.Starts:
		listed.Life, listed.Absent = 0, true
	}
}

// nextLife passes over those that would name files as a member's does.
func nextLife(r *replica.Roster) replica.Life {
	for {
		r.LastLife++
		if !slices.ContainsFunc(r.Members, func(m replica.Member) bool { return m.Life != 0 && (r.LastLife-m.Life)%rowset.Seats == 0 }) {
			return r.LastLife
		}
	}
}

// canSpare reports whether most of the followers that would stay without a member are present.
func canSpare(r *replica.Roster, id replica.NodeID) bool {
	var staying, present int
	for _, m := range r.Members {
		if m.ID != id && !m.Observer && !m.Leaving {
			if staying++; !m.Absent {
				present++
			}
		}
	}
	return 2*present > staying
}

// isDrained gives the statements and transactions of a member that is leaving one lease to end.
func (m *member) isDrained(listed replica.Member) bool {
	since, isKnown := m.reign.leavingSince[listed.ID]
	if !isKnown {
		since, m.reign.leavingSince[listed.ID] = m.ticks, m.ticks
	}
	said, _ := m.lastOf(listed.ID)
	knows := m.state.Roster.Member(listed.ID).Leaving && said != nil && said.Epoch == m.state.Roster.Epoch
	return listed.Absent || knows && !said.IsBusy || m.ticks-since >= m.ticksIn(m.env.Timing.Lease)
}

func remove(r *replica.Roster, id replica.NodeID) {
	r.Members, r.Former = slices.DeleteFunc(r.Members, func(m replica.Member) bool { return m.ID == id }), append(r.Former, id)
}

// welcome lists a node that asks to join. It takes the place of an absent one at its address, whose disk it has lost.
func (m *member) welcome(next *replica.Roster, p *peer) {
	said := p.report
	if said == nil || said.Epoch > 0 || said.IsGone || p.silence >= m.ticksIn(m.env.Timing.Absence) ||
		next.Member(p.id) != nil || slices.Contains(next.Former, p.id) || len(next.Members) == rowset.Seats-1 {
		return
	}
	if former := next.At(said.Address); former != nil {
		if _, silence := m.lastOf(former.ID); !former.Absent || silence < m.ticksIn(m.env.Timing.Absence) {
			return
		}
		remove(next, former.ID)
	}
	next.Members = append(next.Members, replica.Member{ID: p.id, Address: said.Address, Observer: said.Observer, Absent: true})
}

// nextChange returns nil if Raft has the roster's members. A follower votes only once it has caught up, and until it is leaving.
func (m *member) nextChange() *raftpb.ConfChange {
	change := func(kind raftpb.ConfChangeType, id replica.NodeID) *raftpb.ConfChange {
		return &raftpb.ConfChange{Type: kind.Enum(), NodeId: new(uint64(id))}
	}
	s := m.state
	for _, id := range slices.Concat(s.Voters, s.Learners) {
		if s.Roster.Member(replica.NodeID(id)) == nil {
			return change(raftpb.ConfChangeRemoveNode, replica.NodeID(id))
		}
	}
	for _, listed := range s.Roster.Members {
		switch id := uint64(listed.ID); {
		case slices.Contains(s.Voters, id):
			if listed.Leaving && listed.ID != s.Roster.Leader {
				return change(raftpb.ConfChangeAddLearnerNode, listed.ID)
			}
		case !slices.Contains(s.Learners, id):
			return change(raftpb.ConfChangeAddLearnerNode, listed.ID)
		case !listed.Observer && !listed.Absent && !listed.Leaving:
			return change(raftpb.ConfChangeAddNode, listed.ID)
		}
	}
	return nil
}

func (m *member) abdicate() {
	for _, heir := range m.state.Roster.Present() {
		if !heir.Leaving && slices.Contains(m.state.Voters, uint64(heir.ID)) {
			m.raft.TransferLeader(uint64(heir.ID))
			return
		}
	}
}
