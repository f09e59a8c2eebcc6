package activity

import (
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Subscriber is what the attempts of a subscription have done since their node began to lead.
type Subscriber struct {
	// Attempt is the latest one, but its Counts are those of all, and what it does not know yet is as an earlier one left it.
	Attempt
	// Generation is the one that Phase, IsCurrent, Copies and IsObstructed are of.
	Generation uint64
	// Failures counts the attempts that have failed. IsObstructed is set from such a one until another has connected.
	Failures     int64
	IsObstructed bool
	// LastError is zero until an attempt has failed or the subscription has paused.
	LastError Setback
	Node      string
}

// Setback is an error, whose Message may quote a row.
type Setback struct {
	State   sqlerr.State
	Message string
	At      time.Time
}

// SubscriptionState is a word of sys.subscriptions.
type SubscriptionState string

const (
	SubscriptionDisabled   SubscriptionState = "disabled"
	SubscriptionPaused     SubscriptionState = "paused"
	SubscriptionConnecting SubscriptionState = "connecting"
	SubscriptionCopying    SubscriptionState = "copying"
	SubscriptionFollowing  SubscriptionState = "following"
)

// Status is a subscription as its views and metrics show it.
type Status struct {
	*catalog.Subscription
	Subscriber
	State SubscriptionState
	// Obstacle, unless empty, is what has gone wrong and keeps it from running.
	Obstacle string
}

// StatusOf puts a subscription and its report together.
func StatusOf(s *catalog.Subscription, r Subscriber) *Status {
	status := &Status{Subscription: s, Subscriber: r, State: SubscriptionConnecting}
	if s.Pause != nil {
		status.State, status.Obstacle = SubscriptionPaused, s.Pause.Reason
	}
	switch {
	case s.Disabled:
		status.State = SubscriptionDisabled
	case s.Pause != nil, r.Generation < s.Generation:
	case r.IsObstructed:
		status.Obstacle = r.LastError.Message
	case r.Phase == Copying:
		status.State = SubscriptionCopying
	case r.Phase == Following:
		status.State = SubscriptionFollowing
	}
	if status.State != SubscriptionCopying {
		status.Copies = nil
	}
	return status
}

// Lag returns how long ago the tables last had all that the source had committed.
func (s *Status) Lag(now time.Time) (lag time.Duration, isKnown bool) {
	if s.State == SubscriptionFollowing && s.IsCurrent {
		return 0, true
	}
	return max(now.Sub(s.AsOf), 0), !s.AsOf.IsZero()
}

// LagBytes returns how much of the source's log is known to lie beyond the position.
func (s *Status) LagBytes() (bytes int64, isKnown bool) {
	return int64(max(s.SourceEnd, s.Applied) - s.Applied), s.Applied != 0 && s.SourceEnd != 0
}

// Progress returns the share of its rows that a copy has read. A table with no estimate counts as one of average size, once it is done.
func (s *Status) Progress() (share float64, isCopying bool) {
	var read, expected, unknown int64
	for _, c := range s.Copies {
		switch {
		case c.IsDone:
			read, expected = read+c.Rows+1, expected+c.Rows+1 // So that an empty one counts.
		case c.Expected >= 0:
			read, expected = read+c.Rows, expected+max(c.Expected, c.Rows)+1
		default:
			unknown++
		}
	}
	if all := int64(len(s.Copies)); unknown < all {
		share = float64(read) / float64(expected) * float64(all-unknown) / float64(all)
	}
	return share, s.State == SubscriptionCopying
}

// TableState is a word of sys.subscription_tables.
type TableState string

const (
	TableWaiting     TableState = "waiting"
	TableCopying     TableState = "copying"
	TableCopied      TableState = "copied"
	TableFollowing   TableState = "following"
	TableUnpublished TableState = "unpublished"
)

// TableStatus is a mirror as its view shows it.
type TableStatus struct {
	*catalog.Mirror
	State TableState
	// Copy is nil unless the table is in the one that is under way.
	Copy *Copy
}

// Tables has an entry for each mirror.
func (s *Status) Tables() []TableStatus {
	copies := make(map[catalog.ID]*Copy, len(s.Copies))
	for i, c := range s.Copies {
		copies[c.Table] = &s.Copies[i]
	}
	tables := make([]TableStatus, len(s.Mirrors))
	for i := range s.Mirrors {
		t := TableStatus{&s.Mirrors[i], TableFollowing, copies[s.Mirrors[i].Table]}
		switch {
		case t.Source.Terms == "":
			t.State = TableUnpublished
		case t.Copy != nil && t.Copy.IsDone:
			t.State = TableCopied
		case t.Copy != nil && t.Copy.HasBegun:
			t.State = TableCopying
		case t.Copy != nil || t.NeedsCopy != "":
			t.State = TableWaiting
		}
		tables[i] = t
	}
	return tables
}
