package web

import (
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/supervision"
)

var subscriptionStates = []activity.SubscriptionState{
	activity.SubscriptionConnecting, activity.SubscriptionCopying, activity.SubscriptionFollowing, activity.SubscriptionPaused, activity.SubscriptionDisabled,
}

// subscriptions come from the leader alone, so that a cluster has each series once.
func (m metrics) subscriptions(node *supervision.Node) {
	if !node.Leads() || node.Seat().Trouble() != nil {
		return
	}
	c := node.Catalog()
	for _, s := range c.Subscriptions() {
		m.subscription(activity.StatusOf(s, node.Subscriber(s.ID)), c.DatabaseByID(s.Database).Name, node.Now())
	}
}

func (m metrics) subscription(s *activity.Status, database string, now time.Time) {
	labels := prometheus.Labels{"database": database, "subscription": s.Name}
	with := func(name, value string) prometheus.Labels {
		more := maps.Clone(labels)
		more[name] = value
		return more
	}
	for _, state := range subscriptionStates {
		m.gauge("subscription_state", "1 for the state that a subscription is in.", flag[s.State == state], with("state", string(state)))
	}
	if lag, isKnown := s.Lag(now); isKnown {
		m.realGauge("subscription_lag_seconds", "Time since its tables last had all that the source had committed.", lag.Seconds(), labels)
	}
	if bytes, isKnown := s.LagBytes(); isKnown {
		m.gauge("subscription_lag_bytes", "The source's log that is known to lie beyond its position.", bytes, labels)
	}
	if share, isCopying := s.Progress(); isCopying {
		m.realGauge("subscription_copy_progress_ratio", "The share of its rows that a copy has read, by the source's estimates.", share, labels)
	}
	m.counter("subscription_transactions_total", "The source's transactions that a subscription has applied.", s.Transactions, labels)
	m.counter("subscription_changes_total", "The source's changes that a subscription has applied.", s.Changes, labels)
	m.counter("subscription_commits_total", "Commits in which a subscription has applied transactions.", s.Commits, labels)
	m.counter("subscription_copied_rows_total", "Rows of the copies that have committed.", s.CopiedRows, labels)
	m.counter("subscription_failures_total", "Attempts that have failed, and been retried.", s.Failures, labels)
	if last := s.LastError; last.State != "" {
		m.gauge("subscription_last_error_timestamp_seconds", "When it last failed or paused, and with what SQLSTATE.", last.At.Unix(), with("code", string(last.State)))
	}
}
