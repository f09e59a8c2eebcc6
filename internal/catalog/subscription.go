package catalog

import (
	"slices"
	"time"
)

// Subscription mirrors the tables that a PostgreSQL database publishes. Once in a catalog, it never
// changes. How far it has read is a Position, which is kept apart, with the rows.
type Subscription struct {
	ID, Database, Owner ID
	Name                string
	// Connection may hold a password. Source is what may be shown of it.
	Connection, Source string
	Publications       []string
	// Slot is empty once the subscription has let go of it.
	Slot string `json:",omitzero"`
	// Generation grows with each change that its subscriber has not made itself. Rows commit only in the generation that they were read in.
	Generation uint64
	Created    time.Time
	Disabled   bool `json:",omitzero"`
	// Pause, unless nil, is why it has stopped itself.
	Pause *Pause `json:",omitzero"`
	// Mirrors ascend by Table.
	Mirrors []Mirror `json:",omitzero"`
}

// Pause is a failure that only a person can mend.
type Pause struct {
	// Reason names the table, the cause and the way to go on.
	Reason string
	// Table is 0 if none is at fault.
	Table ID `json:",omitzero"`
	// IsInLog says that the source could not send a part of its log, which only a new copy of every table can pass.
	IsInLog bool `json:",omitzero"`
	At      time.Time
}

// Mirror is a table that only its subscription writes. It and its columns have the names that they have at the source.
type Mirror struct {
	Table ID
	// Source is the definition that the table's rows are of.
	Source SourceTable
	// NeedsCopy, unless empty, says why its rows are to be copied before any more changes are applied.
	NeedsCopy string `json:",omitzero"`
	// IsNew is set while it has no rows, because it has never been copied.
	IsNew bool `json:",omitzero"`
	// SkippedCopy is set if it began with the rows that the user gave it.
	SkippedCopy bool `json:",omitzero"`
}

// IsExact reports whether the table has the source's rows and no others, so that a new copy would lose none.
func (m *Mirror) IsExact() bool { return !m.SkippedCopy && m.Source.HasAllChanges }

// Runs reports whether the subscription should have a subscriber.
func (s *Subscription) Runs() bool { return !s.Disabled && s.Pause == nil }

// SubscriptionByID returns a subscription, or nil.
func (c *Catalog) SubscriptionByID(id ID) *Subscription { return c.subscriptions[id] }

// Subscriptions returns those of every database, oldest first.
func (c *Catalog) Subscriptions() []*Subscription {
	return matching(c.subscriptions, func(*Subscription) bool { return true })
}

// Subscription returns the subscription of that name, or nil.
func (c *Catalog) Subscription(database ID, name string) *Subscription {
	for _, s := range c.subscriptions {
		if s.Database == database && s.Name == name {
			return s
		}
	}
	return nil
}

// Generation returns that of a job or a subscription, or 0 if there is none.
func (c *Catalog) Generation(id ID) uint64 {
	if job := c.jobs[id]; job != nil {
		return job.Generation
	} else if s := c.subscriptions[id]; s != nil {
		return s.Generation
	}
	return 0
}

// MirrorOf returns the subscription that writes a table, and its entry for that. Both are nil if none does.
func (c *Catalog) MirrorOf(table ID) (*Subscription, *Mirror) {
	for _, s := range c.subscriptions {
		if at, has := s.find(table); has {
			return s, &s.Mirrors[at]
		}
	}
	return nil, nil
}

func (s *Subscription) find(table ID) (at int, has bool) {
	return slices.BinarySearchFunc(s.Mirrors, table, func(m Mirror, id ID) int { return int(m.Table) - int(id) })
}
