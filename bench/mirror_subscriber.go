package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// subscriber is an engine with a subscription, whose name and slot are the engine's name.
type subscriber struct {
	contender
	source *source
	// One of these is the engine, and the other nil.
	troupe *troupe
	peer   *postgres

	copies, backlogs []cost
	steady           steadiness
}

// cost is that of one turn, in seconds.
type cost struct{ elapsed, ownCPU, sourceCPU float64 }

// prepare gives the peer the source's tables and keys. Troupe makes its own, on the clock.
func (s *subscriber) prepare(ctx context.Context) error {
	if s.peer == nil {
		return nil
	}
	if err := runQuietly(s.peer.pgbench(ctx, "--initialize", "--init-steps", "tp")); err != nil {
		return err
	}
	return execute(ctx, s, createMarkers)
}

// subscribe returns once the rows can be read. Both engines copy a table in one transaction, so its last row stands for all.
func (s *subscriber) subscribe(ctx context.Context) error {
	if err := execute(ctx, s, fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION %s PUBLICATION everything", s.name, quote(s.source.connection()))); err != nil {
		return err
	}
	for _, lastRow := range []string{
		fmt.Sprint("pgbench_accounts WHERE aid = ", s.source.branches*accountsPerBranch),
		fmt.Sprint("pgbench_tellers WHERE tid = ", s.source.branches*tellersPerBranch),
		fmt.Sprint("pgbench_branches WHERE bid = ", s.source.branches),
	} {
		if err := await(ctx, s, slowPoll, "SELECT true FROM "+lastRow); err != nil {
			return err
		}
	}
	return nil
}

// awaitFollowing is no part of a copy's time, since the peer's workers mostly sleep while they hand their tables over.
func (s *subscriber) awaitFollowing(ctx context.Context) error {
	if s.peer != nil {
		return await(ctx, s, slowPoll, "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
	}
	return await(ctx, s, slowPoll, "SELECT state = 'following' FROM sys.subscriptions")
}

// catchUp enables the subscription, and returns once the last marker can be read.
func (s *subscriber) catchUp(ctx context.Context) error {
	if err := execute(ctx, s, "ALTER SUBSCRIPTION "+s.name+" ENABLE"); err != nil {
		return err
	}
	return await(ctx, s, slowPoll, fmt.Sprint("SELECT true FROM markers WHERE id = ", s.source.lastMarker))
}

func (s *subscriber) markAndCatchUp(ctx context.Context) error {
	if err := s.source.mark(ctx); err != nil {
		return err
	}
	return s.catchUp(ctx)
}

func (s *subscriber) disable(ctx context.Context) error {
	if err := execute(ctx, s, "ALTER SUBSCRIPTION "+s.name+" DISABLE"); err != nil {
		return err
	}
	return await(ctx, s.source, slowPoll, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = "+quote(s.name))
}

// endTurn leaves a subscriber that has caught up with nothing to read or to decode again.
func (s *subscriber) endTurn(ctx context.Context) error {
	if err := s.source.trim(ctx, s.name); err != nil {
		return err
	}
	return s.disable(ctx)
}

// unsubscribe drops the tables too.
func (s *subscriber) unsubscribe(ctx context.Context) error {
	if err := s.disable(ctx); err != nil {
		return err
	}
	statements := []string{"DROP SUBSCRIPTION " + s.name}
	for _, m := range mirrored {
		drop := "DROP TABLE " + m.table
		if s.troupe != nil {
			drop += " FORCE"
		}
		statements = append(statements, drop)
	}
	return execute(ctx, s, statements...)
}

func (s *subscriber) check(ctx context.Context, checks []query) error {
	for _, q := range checks {
		if _, err := q.timeOn(ctx, s.contender); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscriber) checkAndEndTurn(ctx context.Context, checks []query) error {
	if err := s.check(ctx, checks); err != nil {
		return err
	}
	return s.endTurn(ctx)
}

// time returns the cost of some work. If asked to, it also saves a profile of Troupe that begins with it.
func (s *subscriber) time(ctx context.Context, c config, phase string, work func(context.Context) error) (spent cost, _ error) {
	progress("timing %s on %s", phase, s.name)
	profile := func(context.Context) error { return nil }
	if s.troupe != nil && c.profileSeconds != 0 {
		profile = func(ctx context.Context) error {
			return s.troupe.saveProfile(ctx, c.profileSeconds, fmt.Sprintf("%s/mirror-%s.pprof", c.workDir, phase))
		}
	}
	err := together(ctx, profile, func(ctx context.Context) error {
		ownBefore, sourceBefore, err := s.cpuTimes()
		if err != nil {
			return err
		}
		began := time.Now()
		if err := work(ctx); err != nil {
			return err
		}
		took := time.Since(began)
		own, source, err := s.cpuTimes()
		spent = cost{took.Seconds(), (own - ownBefore).Seconds(), (source - sourceBefore).Seconds()}
		return err
	})
	return spent, err
}

func (s *subscriber) cpuTimes() (own, source time.Duration, _ error) {
	own, ownErr := cpuTime(s.pid())
	source, sourceErr := cpuTime(s.source.pid())
	return own, source, errors.Join(ownErr, sourceErr)
}
