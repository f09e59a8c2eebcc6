package pg

import (
	"crypto/tls"
	"time"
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
	defaultStartupTimeout = 10 * time.Second
	minLobby              = 64
)

// dismiss frees whatever place a connection has.
func (s *Server) dismiss(c *conn) {
	if c.vacate == nil {
		s.lobby.Leave(c.socket)
	} else {
		c.vacate()
	}
}
