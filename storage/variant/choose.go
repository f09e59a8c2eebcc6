package variant

import (
	"bytes"
	"slices"

	"github.com/troupe-db/troupe/internal/types/jsonb"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// MaxColumns is how many paths have a column at once. A writer holds a page of each.
	MaxColumns = 256
	// MaxPaths is how many may have had one in a segment. It bounds the list that each reader loads.
	MaxPaths = 2048
	// idleShare: a column with a value in under one in so many rows gives its place to a frequent path that has none.
	idleShare = 64
	// maxThinChunks is how long an idle column lasts if it has any values. Each of its NULLs costs a writer, and a
	// reader of whole documents, a few nanoseconds. One with no values is cheap, and lets scans skip its rows.
	maxThinChunks = 4
)

// node is a path that has had a column, or leads to one that has.
type node struct {
	key []byte
	// children are in the order of an object's keys. live are those that have a column now, or lead to one.
	children, live []*node
	// number counts the paths in the order that they first got a column, or is -1.
	number int
	column *column
}

func place(nodes []*node, key []byte) (int, bool) {
	return slices.BinarySearchFunc(nodes, key, func(child *node, key []byte) int { return jsonb.CompareKeys(child.key, key) })
}

// find returns nil if the path is unknown.
func (n *node) find(keys [][]byte) *node {
	for _, key := range keys {
		at, found := place(n.children, key)
		if !found {
			return nil
		}
		n = n.children[at]
	}
	return n
}

func (n *node) add(keys [][]byte) *node {
	for _, key := range keys {
		at, found := place(n.children, key)
		if !found {
			n.children = slices.Insert(n.children, at, &node{key: bytes.Clone(key), number: -1})
		}
		n = n.children[at]
	}
	return n
}

// relink works out what is live beneath n, and reports whether n is.
func (n *node) relink() bool {
	n.live = n.live[:0]
	for _, child := range n.children {
		if child.relink() {
			n.live = append(n.live, child)
		}
	}
	return n.column != nil || len(n.live) > 0
}

// StartChunk gives columns to the frequent paths of the documents that are to be split next, as far as there is room.
func (s *Shredder) StartChunk(documents *vector.Vector) {
	c := censuses.Get().(*census)
	defer c.release()
	var buffer [MaxDepth][]byte
	hasRoom, hasChanged := true, false
	for at, c := range slices.Backward(s.columns) {
		if c.thinChunks >= maxThinChunks {
			s.removeColumn(at)
			hasChanged = true
		}
	}
	for _, found := range c.take(documents) {
		keys, kind := c.appendKeys(buffer[:0], found), found.commonest()
		switch n := s.root.find(keys); {
		case n != nil && n.column != nil:
			if n.column.isIdle = false; found.count() > 2*int(found.counts[n.column.kind]) {
				s.endPage(n.column, s.row)
				n.column.kind, n.column.values.Type = kind, kind.Type()
			}
		case hasRoom && (s.paths < MaxPaths || n != nil && n.number >= 0):
			if hasRoom = s.makeRoom(); hasRoom {
				s.addColumn(s.root.add(keys), kind)
				hasChanged = true
			}
		}
	}
	if s.chunkFrom = s.row; hasChanged {
		s.root.relink()
		s.pageBytes = min(s.tablePageBytes, maxPageBytes, sharedPageBytes/max(len(s.columns), 1))
	}
}

func (s *Shredder) makeRoom() bool {
	if len(s.columns) < MaxColumns {
		return true
	}
	at := slices.IndexFunc(s.columns, func(c *column) bool { return c.isIdle })
	if at >= 0 {
		s.removeColumn(at)
	}
	return at >= 0
}

func (s *Shredder) removeColumn(at int) {
	s.endPage(s.columns[at], s.row)
	s.columns[at].node.column = nil
	s.columns = slices.Delete(s.columns, at, at+1)
}

func (s *Shredder) addColumn(n *node, kind Kind) {
	if n.number < 0 {
		n.number, s.paths = s.paths, s.paths+1
	}
	n.column = &column{node: n, kind: kind, from: s.row, to: s.row, values: vector.Vector{Type: kind.Type()}}
	s.columns = append(s.columns, n.column)
}

// EachPath visits every path that has had a column or leads to one, in the order of a document. The number of the latter is -1.
func (s *Shredder) EachPath(visit func(depth int, key []byte, number int)) {
	var walk func(n *node, depth int)
	walk = func(n *node, depth int) {
		for _, child := range n.children {
			visit(depth, child.key, child.number)
			walk(child, depth+1)
		}
	}
	walk(&s.root, 0)
}
