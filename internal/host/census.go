package host

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/meter"
)

// census knows a tree's actors from their start to their stop, so that listing them needs no message.
type census struct {
	mu      sync.Mutex
	members map[*shell]meter.Actor
}

func (c *census) enter(s *shell) {
	m := meter.Actor{Path: s.self.PID().Id, Kind: strings.TrimRight(s.name, "0123456789")}
	if m.Path != s.tree.root.Id {
		m.Parent = s.self.Parent().Id
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members == nil {
		c.members = map[*shell]meter.Actor{}
	}
	c.members[s] = m
}

func (c *census) leave(s *shell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, s)
}

// Size counts the live actors.
func (t *Tree) Size() int {
	t.census.mu.Lock()
	defer t.census.mu.Unlock()
	return len(t.census.members)
}

// Members lists the live actors by path. Any thread may call it.
func (t *Tree) Members() []meter.Actor {
	t.census.mu.Lock()
	live := maps.Clone(t.census.members)
	t.census.mu.Unlock()
	members := make([]meter.Actor, 0, len(live))
	for s, m := range live {
		m.Mailbox, m.Restarts = s.mailbox.UserMessageCount(), s.restarts.Load()
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b meter.Actor) int { return cmp.Compare(a.Path, b.Path) })
	return members
}
