// Package mirror keeps tables equal to those that PostgreSQL publishes. It carries out the statements about subscriptions,
// and each attempt of a subscriber. Both are clients of a session, as a connection is: they block, and start no goroutine.
//
// It is a part of the engine and may change.
package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/troupe-db/troupe/actors/subscriber"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/supervision"
)

// Timing says how eager subscribers are. None of it changes what they apply.
type Timing struct {
	// Pace is the least time between two commits of changes, and Idle that before a commit of the position alone.
	Pace, Idle time.Duration
	// Survey is the least time between two looks at the source's catalog.
	Survey time.Duration
	// PendingBytes is the most changes that are gathered before they go to the loaders, if a 32nd of the memory is no less.
	PendingBytes int64
}

// DefaultTiming returns that of a server.
func DefaultTiming() Timing {
	return Timing{Pace: 100 * time.Millisecond, Idle: time.Second, Survey: 2 * time.Second, PendingBytes: 32 << 20}
}

// Service implements supervision.Mirrorer.
type Service struct {
	node   *supervision.Node
	dialer replication.Dialer
	logger *slog.Logger
	timing Timing
	start  func(work func())
	life   context.Context
	end    context.CancelFunc
}

// New takes the function that gives an attempt a goroutine.
func New(node *supervision.Node, dialer replication.Dialer, logger *slog.Logger, timing Timing, start func(work func())) *Service {
	s := &Service{node: node, dialer: dialer, logger: logger, timing: timing, start: start}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends the attempts, and does not wait. What they have not committed, the source sends again.
func (s *Service) Close() { s.end() }

// Show implements supervision.Mirrorer.
func (s *Service) Show(connection string) (string, error) { return s.dialer.Show(connection) }

// Attempt implements supervision.Mirrorer.
func (s *Service) Attempt(subscription *catalog.Subscription, tell func(activity.Attempt), ended func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(s.life)
	a := &attempt{Service: s, ctx: ctx, subscription: subscription, tell: tell}
	s.start(func() {
		var err error
		defer func() {
			if reason := recover(); reason != nil {
				err = subscriber.Panic(fmt.Sprintf("%v\n%s", reason, debug.Stack()))
			}
			cancel()
			ended(err)
		}()
		err = a.run()
	})
	return func() {
		cancel()
		if session := a.session.Load(); session != nil {
			session.Terminate(ctx.Err())
		}
	}
}

func (s *Service) dial(ctx context.Context, connection, subscription string) (replication.Source, error) {
	return s.dialer.Dial(ctx, connection, "troupe "+subscription)
}
