package settings

import (
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types/zone"
)

// ForWork returns settings for what the server does in a role's name. The role's own, such as a read-only default, must not stand in its way.
func (d Defaults) ForWork(role catalog.Role, database string, startup []Setting) (*Settings, error) {
	role.Settings = nil
	return d.New(catalog.New(catalog.Objects{Roles: []*catalog.Role{&role}}), role.Name, database, startup)
}

// Mirroring returns the settings of a session that may write a subscription's tables. No variable gives that right.
func (s *Settings) Mirroring(subscription catalog.ID) *Settings {
	next := s.clone()
	next.subscription = subscription
	return next
}

// ActingFor returns the settings with another role's privileges, which nobody is asked for.
func (s *Settings) ActingFor(role catalog.ID) *Settings {
	next := s.clone()
	next.identity.current = role
	return next
}

// Subscription returns the one whose tables the session writes, or 0.
func (s *Settings) Subscription() catalog.ID { return s.subscription }

// InZone returns the settings with the time zone whose Location has a name.
func (s *Settings) InZone(name string) *Settings {
	next := s.clone()
	at, _ := find("timezone")
	next.location, next.values[at] = zone.Named(name), name
	return next
}
