package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/routine"
	"github.com/troupe-db/troupe/internal/sql/settings"
)

// runner runs one generation of a job, in attempts. Each starts from the stored position, so no failure needs more than a new one.
type runner struct {
	service *Service
	job     *catalog.Job
	spec    *routine.Spec
	report  *report
	errors  errorWindow
	stop    context.CancelFunc
	// tried is closed by hasTried, once the first attempt is reading or has failed. Until then and patientUntil, a statement waits.
	tried        chan struct{}
	hasTried     func()
	patientUntil time.Time
	// wasAwaited says that the statement which started the job had not returned at the launch.
	wasAwaited bool
	ended      chan struct{}
}

// report is shared by a job's runners.
type report struct {
	mu    sync.Mutex
	doing activity.Job
}

func (r *report) change(how func(*activity.Job)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	how(&r.doing)
}

func (r *report) remark(format string, args ...any) {
	r.change(func(doing *activity.Job) { doing.Remark = fmt.Sprintf(format, args...) })
}

func (r *report) noteEnds(ends map[int32]int64) {
	r.change(func(doing *activity.Job) {
		all := map[int32]int64{}
		maps.Copy(all, doing.Ends)
		maps.Copy(all, ends)
		doing.Ends = all
	})
}

// halt is a failure that only a person can mend. It pauses the job.
type halt string

func (h halt) Error() string { return string(h) }

func haltf(format string, args ...any) halt { return halt(fmt.Sprintf(format, args...)) }

// errStale ends an attempt after which the next can start at once.
var errStale = errors.New("the topic has changed")

func (s *Service) launch(job *catalog.Job, previous *runner, isAwaited bool) *runner {
	r := &runner{service: s, job: job, report: new(report), tried: make(chan struct{}), wasAwaited: isAwaited, ended: make(chan struct{})}
	r.patientUntil = time.Now().Add(s.timing.Patience)
	r.hasTried = sync.OnceFunc(func() { close(r.tried) })
	var predecessorEnded chan struct{}
	if previous != nil {
		r.report, predecessorEnded = previous.report, previous.ended
	}
	ctx, stop := context.WithCancel(s.life)
	r.stop = stop
	s.running.Go(func() {
		defer close(r.ended)
		defer r.hasTried()
		if predecessorEnded != nil {
			<-predecessorEnded
		}
		r.run(ctx)
	})
	return r
}

func (r *runner) run(ctx context.Context) {
	s := r.service
	defer r.report.change(func(doing *activity.Job) { doing.Reading, doing.Obstacle = false, "" })
	logger := s.logger.With("job", r.job.Name)
	for wait := s.timing.FirstRetry; ; wait = min(2*wait, s.timing.LastRetry) {
		began := time.Now()
		err := r.attempt(ctx)
		if ctx.Err() != nil || !s.node.Catalog().Holds(r.job) {
			return
		}
		if reason, halts := errors.AsType[halt](err); halts && s.node.PauseJob(r.job, string(reason)) == nil {
			// The reason may quote a row, which is not for the log.
			logger.Warn("a routine load has paused itself; SHOW ROUTINE LOAD says why")
			return
		}
		if errors.Is(err, errStale) || time.Since(began) > s.timing.LastRetry {
			wait = s.timing.FirstRetry
		}
		if !errors.Is(err, errStale) {
			if wait == s.timing.FirstRetry {
				logger.Warn("a routine load has failed, and will try again", "error", err)
			}
			r.report.change(func(doing *activity.Job) { doing.Reading, doing.Obstacle = false, err.Error() })
		}
		r.hasTried()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// isAwaited reports whether the statement that started the job has yet to return.
func (r *runner) isAwaited() bool {
	select {
	case <-r.tried:
		return false
	default:
		return r.wasAwaited && time.Now().Before(r.patientUntil)
	}
}

// attempt loads until something fails. It reads one batch while it loads the one before.
func (r *runner) attempt(ctx context.Context) (err error) {
	if r.spec, err = routine.Read(r.job.JobOptions); err != nil {
		return halt(err.Error())
	}
	node := r.service.node
	session, err := node.ConnectJob(r.job, []settings.Setting{
		{Name: "TimeZone", Value: r.spec.Zone.String()}, {Name: "application_name", Value: "routine load " + r.job.Name},
	})
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { session.Terminate(ctx.Err()) })()

	budget, _ := node.Memory()
	reading, endReading := context.WithCancelCause(ctx)
	defer endReading(nil)
	topic, err := r.dial(reading, budget.Limit())
	if err != nil {
		return err
	}
	defer topic.client.Close()
	l := &loader{runner: r, session: session}
	partitions, err := l.start(reading, topic)
	if err != nil {
		return err
	}
	reader := r.newReader(topic, l.place, partitions, budget)
	r.report.change(func(doing *activity.Job) { doing.Reading, doing.Obstacle = true, "" })
	r.hasTried()

	batches := make(chan *batch)
	var helpers sync.WaitGroup
	helpers.Go(func() { endReading(r.watch(reading, topic, partitions)) })
	helpers.Go(func() {
		defer close(batches)
		endReading(reader.read(reading, batches))
	})
	for b := range batches {
		if err == nil {
			if err = l.load(b.records); err != nil {
				endReading(err)
			}
		}
		b.account.Close()
	}
	helpers.Wait()
	return cmp.Or(err, context.Cause(reading))
}

// watch keeps the lag up to date, until the brokers cannot be reached or the topic is no longer as it was.
func (r *runner) watch(ctx context.Context, topic *topic, was layout) error {
	for {
		select {
		case <-time.After(r.service.timing.Survey):
		case <-ctx.Done():
			return nil
		}
		is, err := topic.describe(ctx)
		if err != nil {
			return err
		}
		if is.id != was.id || len(is.epochs) != len(was.epochs) {
			return errStale
		}
		ends, err := topic.committedEnds(ctx, is)
		if len(ends) == 0 {
			return err
		}
		if r.report.noteEnds(ends); err != nil && ctx.Err() == nil {
			r.report.remark("%s: %v", time.Now().In(r.spec.Zone).Format(time.DateTime), err)
		}
	}
}
