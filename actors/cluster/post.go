package cluster

import "github.com/troupe-db/troupe/storage/replica"

// Post is a node in one epoch. A question to every node carries it, and each answer brings it back. It is zero on one node.
type Post struct {
	Node  replica.NodeID
	Epoch uint64
}

// Origin returns that of the answer which embeds it.
func (p Post) Origin() Post { return p }
