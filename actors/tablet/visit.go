package tablet

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/storage/meta"
)

// visit is the state of an actor that feeds fragments from another node's tablet. Every node has all of meta and
// reaches all files, so it needs no word from the owner: it reads the stored state again whenever that has moved on.
type visit struct {
	// through is a commit up to which the history lacks nothing.
	through meta.CommitNumber
}

type visited struct {
	State
	through meta.CommitNumber
}

func (t *tablet) readStored() {
	env, address, token := t.env, t.Address, t.recall.token
	t.self.IO(func() host.Message {
		_, through := env.Current()
		stored, err := env.Meta.Tablet(address.Tablet)
		c, _ := env.Current()
		return visited{State{Address: address, Token: token, Stored: stored, Defined: c.Holder(address.Table, address.Tablet), Held: env.Seat.Held(), Err: err}, through}
	})
}

func (t *tablet) visited(m visited) {
	if t.recall != nil && t.recall.token == m.Token {
		t.visit.through = m.through
		t.restore(m.State)
	}
}

// isBehind reports whether the history may lack something that a snapshot has.
func (t *tablet) isBehind(snapshot meta.CommitNumber) bool {
	if snapshot <= t.visit.through {
		return false
	}
	c, _ := t.env.Current()
	defined := c.Holder(t.Table, t.Tablet)
	return t.env.Meta.Revision(t.Tablet) != t.history.Revision() || defined != nil && defined.Version != t.history.Table().Version
}
