package cluster

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/storage/meta"
	"github.com/troupe-db/troupe/storage/replica"
	"github.com/troupe-db/troupe/storage/rowset"
)

// ticksPerReport trades the frames of an idle cluster against how soon a released snapshot frees what it kept.
const ticksPerReport = 2

// report is what every node tells every other of itself.
type report struct {
	// Stream and Serial order a node's reports.
	Stream, Serial uint64
	Address        string
	Observer       bool
	Starts         uint64
	Life           replica.Life
	Epoch, Applied uint64

	Held    meta.Held
	Writers rowset.Writers
	// Restarts counts those of its actors, for which other nodes' may be waiting.
	Restarts uint64
	// Dismisses are the members that its clients want removed.
	Dismisses []replica.NodeID
	// IsBusy is set while a member that is leaving has work, IsAdrift while it cannot keep up with a leader, and IsGone as it stops.
	IsBusy, IsAdrift, IsGone bool
}

func init() { pack.Register[report]() }

func (m *member) tickReports() {
	if m.ticks%ticksPerReport == 1 || m.troubled {
		m.gather()
		m.report(false)
	}
}

// reportRestarts tells the others at once.
func (m *member) reportRestarts() {
	if m.self.Restarts() != m.reign.own.Restarts {
		m.gather()
		m.report(false)
	}
}

// gather works out the node's own report, and what all the reports add up to.
func (m *member) gather() {
	r, view := m.env.Replica, m.seat.View()
	m.reports++
	own := &m.reign.own
	*own = report{
		Stream: m.stream, Serial: m.reports, Address: m.env.Address, Observer: r.Observer, Starts: r.Starts, Life: view.Life,
		Epoch: view.Epoch, Applied: m.state.Index, Held: m.env.Held(), Writers: m.env.Rowsets.Writers(), Restarts: m.self.Restarts(),
		Dismisses: m.env.waiters.dismissed(), IsAdrift: m.isAdrift() || m.isBehind() || m.reads.wasBehind,
	}
	if listed := view.Member(r.ID); listed != nil && listed.Leaving {
		// A statement that waits for this node's own removal must not hold that up.
		own.IsBusy = m.env.Busy() > m.env.waiters.dismissing(r.ID)
	}

	heard, helds := &gossip{writers: map[replica.Life]rowset.Writers{}}, []meta.Held{own.Held}
	for _, listed := range view.Members {
		said, silence := m.lastOf(listed.ID)
		if listed.Life != 0 {
			// What an earlier incarnation has heard of a writer's end must not be taken back.
			writers, held := m.seat.gossip.Load().writers[listed.Life], unknownHeld
			if said != nil && said.Life == listed.Life {
				if held = said.Held; said.Writers.Follows(writers) {
					writers = said.Writers
				}
			}
			heard.writers[listed.Life], helds = writers, append(helds, held)
		}
		state := describe(view.Roster, listed, said, time.Duration(silence)*m.env.Timing.Tick)
		// With no majority, no roster comes to say who is absent.
		state.Alive = state.Alive && state.Silence < m.env.Timing.Absence
		heard.nodes = append(heard.nodes, state)
	}
	heard.held = unite(helds)
	m.seat.gossip.Store(heard)
}

// lastOf returns a node's last report, which may be nil, and its age in ticks.
func (m *member) lastOf(id replica.NodeID) (*report, int) {
	if id == m.env.Replica.ID {
		return &m.reign.own, 0
	} else if p := m.peers[id]; p != nil {
		return p.report, p.silence
	}
	return nil, 0
}

func describe(roster *replica.Roster, listed replica.Member, said *report, silence time.Duration) NodeState {
	n := NodeState{Address: listed.Address, Role: "follower", Alive: !listed.Absent, Leaving: listed.Leaving, Silence: silence}
	if listed.Observer {
		n.Role = "observer"
	} else if listed.ID == roster.Leader {
		n.Role = "leader"
	}
	for _, group := range roster.Groups {
		if group.Owner == listed.ID {
			n.Groups++
		}
	}
	if said != nil {
		n.Applied = said.Applied
	}
	return n
}

// report sends what gather has worked out.
func (m *member) report(isGone bool) {
	if m.isMute() {
		return
	}
	own := m.reign.own
	if isGone {
		own.Serial, own.IsGone = own.Serial+1, true
	}
	data, err := new(pack.Encoder).Append(nil, own)
	if err != nil {
		panic("cluster: " + err.Error())
	}
	for _, p := range m.sortedPeers() {
		m.send(p.address, append(m.header(reportFrame, addressee(p.id, p.stream), p.sent, p.gaps), data...))
	}
	for _, address := range slices.Compact([]string{m.env.Join, m.guide}) {
		// A member that finds no leader may have only addresses that the others have left.
		if address != "" && (own.Epoch == 0 || m.isAdrift()) {
			m.send(address, append(m.header(reportFrame, 0, 0, 0), data...))
		}
	}
}

func (m *member) receiveReport(from replica.NodeID, isOurs bool, rest []byte) {
	var ours, sent, gaps uint64
	decoded, _ := new(pack.Decoder).Read(numbers(rest, &ours, &sent, &gaps))
	said, isReport := decoded.(report)
	if !isReport || !m.admits(from, isOurs, &said) {
		return
	}
	p := m.peers[from]
	if p == nil {
		p = m.meet(from, said.Address)
	}
	before := p.report
	// A copy of a member's folder must not take the place of the member while that runs.
	if before != nil && before.Address != said.Address && !before.IsGone && p.silence < m.ticksIn(m.env.Timing.Absence) {
		return
	}
	if !m.connect(p, said.Stream) || before != nil && before.Stream == said.Stream && before.Serial >= said.Serial {
		return
	}
	if p.report, p.address, p.silence = &said, said.Address, 0; !said.IsAdrift || before == nil {
		p.keptUpAt = m.ticks
	}
	if m.isAddressee(ours) {
		m.expect(p, sent)
		if gaps > p.theirGaps {
			p.theirGaps, m.troubled = gaps, true
			p.encoder.Forget()
		}
		m.deliver(p)
	}
	m.heardOfPanic = m.heardOfPanic || before != nil && before.Stream == said.Stream && before.Restarts != said.Restarts
	m.troubled = m.troubled || before == nil || before.Restarts != said.Restarts
	if m.isLeader() && (before == nil || before.Writers.Orphaned != said.Writers.Orphaned) {
		// A sweep must see that the writer has ended.
		m.gather()
		m.env.Rowsets.Abandon()
	}
	if said.IsGone && m.raft.BasicStatus().Lead == uint64(from) {
		m.election.quiet = m.ticksIn(m.env.Timing.Election)
		m.standIn(1)
	}
	if before == nil || before.Epoch != said.Epoch || before.Starts != said.Starts || said.IsGone {
		m.govern()
	}
}

// admits answers a node that is not to be a peer of this one, or that looks for the leader.
func (m *member) admits(from replica.NodeID, isOurs bool, said *report) bool {
	roster := m.state.Roster
	switch leader := roster.Member(roster.Leader); {
	case !isOurs:
		if said.Epoch == 0 && roster.Epoch > 0 {
			m.send(said.Address, m.header(refuseFrame))
		}
	case slices.Contains(roster.Former, from):
		m.send(said.Address, m.header(formerFrame, uint64(from)))
	case m.isLeader():
		return true
	default:
		isKnown := said.Epoch > 0 || roster.Member(from) != nil
		if leader != nil && leader.ID != from && (!isKnown || said.IsAdrift) {
			m.send(said.Address, append(m.header(guideFrame), leader.Address...))
		}
		return isKnown
	}
	return false
}
