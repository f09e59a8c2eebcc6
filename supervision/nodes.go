package supervision

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/activity"
)

// Leads reports whether the node has the duties that are done once in a cluster.
func (n *Node) Leads() bool { return n.Seat().Leads() }

// Nodes returns the rows of sys.nodes, in the order of their joining. It sends no message.
func (n *Node) Nodes() (nodes []activity.Node) {
	own, now := n.envs.planners.Node, n.host.Now()
	if n.Seat() == nil {
		return []activity.Node{{Address: own, Role: activity.Leader, IsSelf: true, Alive: true, LastHeard: now}}
	}
	for _, state := range n.Seat().Nodes() {
		nodes = append(nodes, activity.Node{
			Address: state.Address, Role: state.Role, IsSelf: state.Address == own, Alive: state.Alive, Leaving: state.Leaving,
			Groups: new(int64(state.Groups)), Applied: new(int64(state.Applied)), LastHeard: now.Add(-state.Silence),
		})
	}
	return nodes
}

func (o *outlook) Nodes() []activity.Node { return o.session.node.Nodes() }

// ClusterReading is a Reading's part about the cluster.
type ClusterReading struct {
	Leads, IsCutOff        bool
	Epoch, Applied, Groups int64
	Alive, Lost            int64

	SentBytes, ReceivedBytes, SentFrames, ReceivedFrames, Losses, Images int64
}

// ReadCluster returns nil on one node.
func (n *Node) ReadCluster() *ClusterReading {
	seat := n.Seat()
	if seat == nil {
		return nil
	}
	m, nodes := &seat.Meters, n.Nodes()
	r := &ClusterReading{
		Leads: seat.Leads() && seat.Trouble() == nil, IsCutOff: seat.Trouble() != nil, Epoch: int64(seat.View().Epoch),
		SentBytes: m.SentBytes.Load(), ReceivedBytes: m.ReceivedBytes.Load(), SentFrames: m.SentFrames.Load(), ReceivedFrames: m.ReceivedFrames.Load(),
		Losses: m.Losses.Load(), Images: m.Images.Load(),
	}
	if at := slices.IndexFunc(nodes, func(node activity.Node) bool { return node.IsSelf }); at >= 0 {
		r.Applied, r.Groups = *nodes[at].Applied, *nodes[at].Groups
	}
	for _, node := range nodes {
		if node.Alive {
			r.Alive++
		} else {
			r.Lost++
		}
	}
	return r
}
