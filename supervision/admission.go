package supervision

import (
	"sync"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// DefaultMaxConnections is the limit that Admit gets unless another is set.
	DefaultMaxConnections = 1000
	// reservedConnections, but at most a tenth of all, are kept for superusers, who can end others.
	reservedConnections = 3
)

// seats count the clients that have authenticated, at any of the node's listeners.
type seats struct {
	mu     sync.Mutex
	taken  int
	byRole map[catalog.ID]int
}

// Admit counts a client as one of at most so many, until it calls vacate.
func (n *Node) Admit(user string, most int) (vacate func(), err error) {
	role, s := n.Catalog().Role(user), &n.seats
	if role == nil {
		return func() {}, nil // Connect refuses it.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.taken >= most:
		return nil, sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
	case role.Superuser:
	case s.taken >= most-min(reservedConnections, most/10):
		return nil, sqlerr.New(sqlerr.TooManyConnections, "the remaining connections are reserved for superusers")
	case role.ConnectionLimit >= 0 && s.byRole[role.ID] >= role.ConnectionLimit:
		return nil, sqlerr.New(sqlerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	if s.byRole == nil {
		s.byRole = map[catalog.ID]int{}
	}
	s.taken++
	s.byRole[role.ID]++
	return func() { s.vacate(role.ID) }, nil
}

func (s *seats) vacate(role catalog.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
	if s.byRole[role]--; s.byRole[role] == 0 {
		delete(s.byRole, role)
	}
}
