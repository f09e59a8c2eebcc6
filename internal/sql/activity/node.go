package activity

import "time"

// The roles of a Node.
const (
	Leader   = "leader"
	Follower = "follower"
	Observer = "observer"
)

// Node is a row of sys.nodes, as the node that answers sees it.
type Node struct {
	Address, Role string
	// IsSelf marks the node that answers.
	IsSelf, Alive, Leaving bool
	// Groups counts the groups of tablets that it owns, and Applied the entries of Raft's log that it has applied. Both are nil on one node.
	Groups, Applied *int64
	LastHeard       time.Time
}
