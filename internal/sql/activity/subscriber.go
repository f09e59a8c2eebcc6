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

// State returns that of the subscription, and what keeps it from running, if anything has gone wrong.
func (r *Subscriber) State(s *catalog.Subscription) (state SubscriptionState, obstacle string) {
	if s.Pause != nil {
		obstacle = s.Pause.Reason
	}
	switch {
	case s.Disabled:
		return SubscriptionDisabled, obstacle
	case s.Pause != nil:
		return SubscriptionPaused, obstacle
	case r.Generation != s.Generation:
		return SubscriptionConnecting, ""
	case r.IsObstructed:
		return SubscriptionConnecting, r.LastError.Message
	default:
		return [...]SubscriptionState{SubscriptionConnecting, SubscriptionCopying, SubscriptionFollowing}[r.Phase], ""
	}
}
