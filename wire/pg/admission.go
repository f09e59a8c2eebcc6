package pg

import (
	"crypto/tls"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Admission says how clients get in. Its zero value has the default limits, and no TLS.
type Admission struct {
	// Certificate turns TLS on. Clients on other machines must then use it.
	Certificate *tls.Certificate
	// MaxConnections counts those that have authenticated. As many more, and minLobby at least, may be about to.
	MaxConnections int
	// StartupTimeout is how long a client has from its connect until it has authenticated.
	StartupTimeout time.Duration
}

const (
	defaultMaxConnections = 1000
	defaultStartupTimeout = 10 * time.Second
	minLobby              = 64
	// reservedConnections, but at most a tenth of all, are kept for superusers, who can end others.
	reservedConnections = 3
)

// admit counts a connection of a role, until dismiss.
func (s *Server) admit(c *conn, role *catalog.Role) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch most := s.admission.MaxConnections; {
	case s.admitted >= most:
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
	case role.Superuser:
	case s.admitted >= most-min(reservedConnections, most/10):
		return sqlerr.New(sqlerr.TooManyConnections, "the remaining connections are reserved for superusers")
	case role.ConnectionLimit >= 0 && s.byRole[role.ID] >= role.ConnectionLimit:
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	c.role = role.ID
	s.admitted++
	s.byRole[role.ID]++
	return nil
}

// dismiss frees whatever place a connection has.
func (s *Server) dismiss(c *conn) {
	if c.role == 0 {
		s.lobby.Leave(c.socket)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admitted--
	if s.byRole[c.role]--; s.byRole[c.role] == 0 {
		delete(s.byRole, c.role)
	}
}
