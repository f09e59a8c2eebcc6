package supervision

import "github.com/troupe-db/troupe/internal/types"

// Clock returns the clock by which the connection's parameters are read and its results written.
func (s *Session) Clock() types.Clock {
	return types.Clock{Zone: s.settings.Location(), Now: s.node.host.Now()}
}
