package supervision

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/troupe-db/troupe/storage/rowset"
)

// connections are a node's sessions, by process id. Any goroutine may use them.
type connections struct {
	mu       sync.Mutex
	sessions map[int32]*Session
	lastPID  int32
}

// pidBits are the low ones of a process id in a cluster. The others differ between nodes, so that a number meant for another hits nothing here.
const pidBits = 21

func (c *connections) add(s *Session) {
	first, count := int32(0), int32(math.MaxInt32)
	if seat := s.node.Seat(); seat != nil {
		first, count = int32(seat.View().Life%rowset.Seats)<<pidBits, 1<<pidBits-1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions == nil {
		c.sessions = map[int32]*Session{}
	}
	for s.pid == 0 || c.sessions[s.pid] != nil {
		c.lastPID = c.lastPID%count + 1
		s.pid = first + c.lastPID
	}
	c.sessions[s.pid] = s
}

func (c *connections) remove(s *Session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[s.pid] == s {
		delete(c.sessions, s.pid)
	}
}

func (c *connections) find(pid int32) *Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sessions[pid]
}

func (c *connections) all() []*Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.sessions), func(a, b *Session) int { return cmp.Compare(a.pid, b.pid) })
}
