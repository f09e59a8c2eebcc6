// Package kafka runs the catalog's routine loads. Each reads a topic with no consumer
// group, and loads batches of records whose offsets commit with their rows.
//
// It is a part of the engine and may change.
package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/supervision"
)

// Timing says how eager jobs are. None of it changes what they load.
type Timing struct {
	// Pace is the least time between the batches of a job that keeps up.
	Pace time.Duration
	// Survey is how often a job asks for its topic's partitions and their ends, and so notices an outage.
	Survey time.Duration
	// The wait after a failure doubles from FirstRetry to LastRetry.
	FirstRetry, LastRetry time.Duration
	// Patience is how long a statement waits for its job to start.
	Patience time.Duration
}

// DefaultTiming returns that of a server.
func DefaultTiming() Timing {
	return Timing{
		Pace: 250 * time.Millisecond, Survey: 2 * time.Second,
		FirstRetry: 100 * time.Millisecond, LastRetry: 5 * time.Second, Patience: 5 * time.Second,
	}
}

// Service keeps a runner going for each job that should run, while its node leads.
type Service struct {
	node   *supervision.Node
	logger *slog.Logger
	timing Timing

	life    context.Context
	end     context.CancelFunc
	changed chan struct{}
	running sync.WaitGroup

	mu sync.Mutex
	// runners has the newest of each job, which holds its report after it has stopped.
	runners map[catalog.ID]*runner
	// led says that the node did at the last look.
	led bool
}

// Start resumes a node's jobs, and follows its catalog until Close.
func Start(node *supervision.Node, logger *slog.Logger, timing Timing) *Service {
	s := &Service{node: node, logger: logger, timing: timing, changed: make(chan struct{}, 1), runners: map[catalog.ID]*runner{}}
	s.life, s.end = context.WithCancel(context.Background())
	node.RunJobsBy(s)
	s.follow()
	s.running.Go(func() {
		for {
			select {
			case <-s.changed:
				s.follow()
			case <-s.life.Done():
				return
			}
		}
	})
	return s
}

// follow stops the runners of jobs that have changed, and starts their successors.
func (s *Service) follow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return
	}
	// The statement that started a job which the node takes over may have returned long ago.
	isAwaited := s.led
	s.led = s.node.Leads()
	c := s.node.Catalog()
	for id, r := range s.runners {
		if !s.led || !c.Holds(r.job) {
			r.stop()
		}
		if !s.led || c.JobByID(id) == nil {
			delete(s.runners, id)
		}
	}
	for _, job := range c.Jobs() {
		if previous := s.runners[job.ID]; s.led && job.State == catalog.JobRunning && (previous == nil || !c.Holds(previous.job)) {
			s.runners[job.ID] = s.launch(job, previous, isAwaited)
		}
	}
}

func (s *Service) runnerOf(job catalog.ID) *runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runners[job]
}

// Wake implements supervision.JobRunner.
func (s *Service) Wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// AfterStart implements supervision.JobRunner.
func (s *Service) AfterStart(job catalog.ID, then func()) {
	go func() {
		defer then()
		s.awaitStart(job)
	}()
}

func (s *Service) awaitStart(job catalog.ID) {
	s.follow()
	if r := s.runnerOf(job); r != nil {
		select {
		case <-r.tried:
		case <-time.After(time.Until(r.patientUntil)):
			r.report.change(func(doing *activity.Job) {
				doing.Obstacle = cmp.Or(doing.Obstacle, "the brokers have not answered yet")
			})
		}
	}
}

// Report implements supervision.JobRunner.
func (s *Service) Report(job catalog.ID) (copied activity.Job) {
	if r := s.runnerOf(job); r != nil {
		r.report.change(func(doing *activity.Job) { copied = *doing })
	}
	return copied
}

// Close abandons the batches that have not committed. The jobs read those again after the next Start.
func (s *Service) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
}
