package source

import (
	"time"

	"github.com/troupe-db/troupe/internal/replication"
)

// Machine is the Peer of a client on the real clock.
type Machine struct{}

func (Machine) Now() time.Time                { return time.Now() }
func (Machine) IsFrozen() bool                { return false }
func (Machine) Confirms(replication.LSN, int) {}

func (Machine) Await(deadline time.Time, holds func() bool) {
	for time.Now().Before(deadline) && !holds() {
		time.Sleep(min(time.Until(deadline), time.Millisecond))
	}
}
