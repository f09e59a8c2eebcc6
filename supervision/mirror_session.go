package supervision

import (
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// ConnectMirror starts a session for the server's own work. It has a role's privileges, but none of its settings, and so no timeouts and UTC for its zone.
// Unless subscription is 0, it may write and alter that subscription's mirrors.
func (n *Node) ConnectMirror(role, database, subscription catalog.ID, startup []settings.Setting) (*Session, error) {
	c := n.Catalog()
	r, d := c.RoleByID(role), c.DatabaseByID(database)
	if r == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "the subscription's role has been dropped")
	} else if d == nil {
		return nil, sqlerr.New(sqlerr.InvalidDatabaseName, "the subscription's database has been dropped")
	}
	initial, err := n.defaults.ForWork(*r, d.Name, startup)
	if err != nil {
		return nil, err
	}
	return n.open(initial.Mirroring(subscription))
}

// Catalog returns the one that the next statement would see, with the open transaction's edits.
func (s *Session) Catalog() (*catalog.Catalog, error) {
	if err := s.catchUp(); err != nil {
		return nil, err
	}
	e := s.begin(false)
	s.send(planner.Inspect{Request: s.request(e)})
	s.await(e.hasEnded)
	return e.last.Catalog, e.last.Err
}
