package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	mirrorBranches, backlogTransactions = 100, 60_000
	pgbenchClients                      = 4
	slowPoll                            = 10 * time.Millisecond
)

// mirror is one run of that workload. Only the subscriber whose turn it is has its subscription enabled.
type mirror struct {
	config
	source *source
	// turns has Troupe last, so that no peer's turn comes right after its own, and meets the compactions that it has put off.
	turns []*subscriber
	// backlog is in transactions.
	backlog      int
	steadyLength time.Duration
}

// runMirror has subscribers copy pgbench's tables from one PostgreSQL, apply a backlog, and follow a steady load.
func runMirror(ctx context.Context, c config) (*report, error) {
	all, err := startAll(ctx, c)
	defer stopAll(all)
	if err != nil {
		return nil, err
	}
	m := mirror{config: c, backlog: c.scaled(backlogTransactions/pgbenchClients) * pgbenchClients}
	m.steadyLength = max(time.Duration(float64(steadyLength)*c.scale).Round(time.Second), 2*time.Second)
	if m.source, err = startSource(ctx, c, max(int(mirrorBranches*c.scale+0.5), 1)); m.source != nil {
		defer m.source.stop()
	}
	if err != nil {
		return nil, fmt.Errorf("the source: %w", err)
	}
	subscribers := make([]*subscriber, len(all))
	for i, next := range all {
		s := &subscriber{contender: next, source: m.source}
		switch e := next.engine.(type) {
		case *troupe:
			s.troupe, m.turns = e, append(m.turns, s)
		case *postgres:
			s.peer, m.turns = e, slices.Insert(m.turns, 0, s)
		default:
			return nil, fmt.Errorf("%s cannot subscribe", next.name)
		}
		subscribers[i] = s
	}
	for _, phase := range []func(context.Context) error{m.measureCopies, m.measureBacklogs, m.measureLag} {
		if err := phase(ctx); err != nil {
			return nil, err
		}
	}
	return m.report(all, subscribers)
}

func (m mirror) inTurns(turn func(*subscriber) error) error {
	for _, s := range m.turns {
		if err := turn(s); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// measureCopies leaves each subscriber with its last copy.
func (m mirror) measureCopies(ctx context.Context) error {
	checks, err := m.source.checks(ctx)
	for round := 1; round <= m.runs && err == nil; round++ {
		err = m.inTurns(func(s *subscriber) error {
			if err := s.prepare(ctx); err != nil {
				return err
			}
			spent, err := s.time(ctx, m.config, "copy", s.subscribe)
			if s.copies = append(s.copies, spent); err != nil {
				return err
			}
			if err := s.check(ctx, checks); err != nil {
				return err
			}
			if err := s.awaitFollowing(ctx); err != nil {
				return err
			}
			leave := s.unsubscribe
			if round == m.runs {
				leave = s.endTurn
			}
			if err := leave(ctx); err != nil || s.peer == nil {
				return err
			}
			return s.settle(ctx)
		})
	}
	return err
}

// settleTroupe comes before each round of changes. The peer is settled only after a copy: after each checkpoint it logs whole pages.
func (m mirror) settleTroupe(ctx context.Context) error {
	if last := m.turns[len(m.turns)-1]; last.troupe != nil {
		return last.settle(ctx)
	}
	return nil
}

func (m mirror) measureBacklogs(ctx context.Context) error {
	for range m.runs {
		progress("making a backlog")
		if err := together(ctx, m.settleTroupe, func(ctx context.Context) error { return m.source.pileUp(ctx, m.backlog) }); err != nil {
			return err
		}
		checks, err := m.source.checks(ctx)
		if err != nil {
			return err
		}
		err = m.inTurns(func(s *subscriber) error {
			spent, err := s.time(ctx, m.config, "backlog", s.catchUp)
			if s.backlogs = append(s.backlogs, spent); err != nil {
				return err
			}
			return s.checkAndEndTurn(ctx, checks)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m mirror) measureLag(ctx context.Context) error {
	if err := m.settleTroupe(ctx); err != nil {
		return err
	}
	return m.inTurns(func(s *subscriber) (err error) {
		// It has missed the load of the turn before.
		if err := s.markAndCatchUp(ctx); err != nil {
			return err
		}
		s.steady.cost, err = s.time(ctx, m.config, "lag", func(ctx context.Context) error { return s.followSteadily(ctx, m.steadyLength) })
		if err != nil {
			return err
		}
		if err := s.markAndCatchUp(ctx); err != nil {
			return err
		}
		checks, err := m.source.checks(ctx)
		if err != nil {
			return err
		}
		return s.checkAndEndTurn(ctx, checks)
	})
}

func (m mirror) report(all []contender, subscribers []*subscriber) (*report, error) {
	r := &report{contenders: all, title: fmt.Sprintf(
		"Subscribers of pgbench's tables with %d accounts; copies and backlogs are medians of %d rounds; tables checked after each turn\n"+
			"Troupe syncs each of its commits; PostgreSQL's workers have synchronous_commit = off\nsource: %s",
		m.source.branches*accountsPerBranch, m.runs, m.source.about())}
	for _, s := range subscribers {
		if s.troupe != nil {
			peakBytes, err := peakMemory(s.pid())
			if err != nil {
				return nil, err
			}
			r.title += fmt.Sprintf("\nTroupe's peak memory: %.0f MB", megabytes(peakBytes))
		}
	}
	addCosts := func(label string, costs func(*subscriber) []cost) {
		add := func(label string, figure func(cost) float64) {
			addEach(r, label, subscribers, func(s *subscriber) float64 {
				var figures []float64
				for _, spent := range costs(s) {
					figures = append(figures, figure(spent))
				}
				return median(figures)
			})
		}
		add(label+" (s)", func(c cost) float64 { return c.elapsed })
		add("its own CPU (s)", func(c cost) float64 { return c.ownCPU })
		add("the source's CPU (s)", func(c cost) float64 { return c.sourceCPU })
	}
	addCosts("first copy", func(s *subscriber) []cost { return s.copies })
	addCosts(fmt.Sprintf("backlog of %d transactions", m.backlog), func(s *subscriber) []cost { return s.backlogs })
	addCosts(fmt.Sprintf("steady load of %d a second", steadyRate), func(s *subscriber) []cost { return []cost{s.steady.cost} })
	addEach(r, "transactions a second, as reached", subscribers, func(s *subscriber) float64 { return s.steady.rate })
	addEach(r, "markers", subscribers, func(s *subscriber) float64 { return float64(len(s.steady.lagMilliseconds)) })
	addEach(r, "lag, p50 (ms)", subscribers, func(s *subscriber) float64 { return s.steady.percentile(50) })
	addEach(r, "lag, p99 (ms)", subscribers, func(s *subscriber) float64 { return s.steady.percentile(99) })
	addEach(r, "lag, most (ms)", subscribers, func(s *subscriber) float64 { return s.steady.percentile(100) })
	return r, nil
}
