package supervision

import (
	"cmp"
	"strings"

	"github.com/troupe-db/troupe/actors/clerk"
	"github.com/troupe-db/troupe/actors/planner"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// JobRunner runs the catalog's routine loads. Any goroutine may call it.
type JobRunner interface {
	// Wake says that the catalog or the leader may have changed. It must not wait.
	Wake()
	// AfterStart calls then, within a few seconds, once a job knows where it starts or has met an obstacle. It must not wait.
	AfterStart(job catalog.ID, then func())
	// Report leaves out the Position.
	Report(job catalog.ID) activity.Job
}

// RunJobsBy names the node's runner. Without one, jobs are only kept.
func (n *Node) RunJobsBy(runner JobRunner) { n.runner.Store(&runner) }

func (n *Node) wakeRunner() {
	if runner := n.runner.Load(); runner != nil {
		(*runner).Wake()
	}
}

func (n *Node) job(id catalog.ID) (doing activity.Job) {
	if runner := n.runner.Load(); runner != nil {
		doing = (*runner).Report(id)
	}
	doing.Position = n.Position(id)
	return doing
}

func (o *outlook) Job(id catalog.ID) activity.Job { return o.session.node.job(id) }

// JobLoads returns the jobs' rows of sys.loads. Only the leader has any.
func (n *Node) JobLoads() (rows []activity.Load) {
	if !n.Leads() {
		return nil
	}
	for _, job := range n.Catalog().Jobs() {
		doing := n.job(job.ID)
		state, reason := doing.State(job)
		row := activity.Load{
			ID: uint64(job.ID), Kind: activity.RoutineLoad, Label: job.Name, Table: job.Table, Role: job.Owner, Started: job.Created,
			State: strings.ToLower(state), Error: cmp.Or(reason, doing.Remark),
			Bytes: doing.Bytes, Loaded: doing.LoadedRows, Filtered: doing.BadRows, Unselected: doing.UnselectedRows,
		}
		if job.HasEnded() {
			row.Ended = job.Changed
		} else if lags := doing.Lag(); len(lags) > 0 {
			row.Lag = new(int64)
			for _, lag := range lags {
				*row.Lag += lag
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// ConnectJob starts a session that has the privileges of a job's owner, but none of that role's settings.
func (n *Node) ConnectJob(job *catalog.Job, startup []settings.Setting) (*Session, error) {
	c := n.Catalog()
	if !c.Holds(job) {
		return nil, sqlerr.New(sqlerr.SerializationFailure, "the routine load has changed")
	}
	return n.openAs(*c.RoleByID(job.Owner), c.DatabaseByID(job.Database).Name, startup)
}

// PauseJob pauses a job for a reason, unless it has changed.
func (n *Node) PauseJob(job *catalog.Job, reason string) error {
	// A former leader's reason may come of a position that is out of date.
	if err := n.CatchUp(); err != nil || !n.Leads() {
		return cmp.Or[error](err, sqlerr.New(sqlerr.SerializationFailure, "the routine load has moved to another node"))
	}
	failure := &catalog.SetJobState{ID: job.ID, Generation: job.Generation, State: catalog.JobPaused, Reason: reason, At: n.host.Now()}
	return n.administer(&parse.ControlRoutineLoad{Verb: "PAUSE", Failure: failure})
}

// noteJobs comes before a statement. If that starts a job, its commit is answered only once the job has
// found the ends of its partitions, so that it misses no record which the client produces afterwards.
func (s *Session) noteJobs(statement parse.Statement) {
	control, _ := statement.(*parse.ControlRoutineLoad)
	if _, creates := statement.(*parse.CreateRoutineLoad); s.jobsBefore == nil && (creates || control != nil && control.Verb == "RESUME") {
		s.jobsBefore = s.node.Catalog()
	}
}

// awaitJob returns how a job is doing, on whichever node, once it has tried to start.
func (n *Node) awaitJob(id catalog.ID) activity.Job {
	if n.Seat() == nil {
		started := n.host.Queue()
		office{n}.AfterStart(id, func() { started.Put(id) })
		started.Take()
		return n.job(id)
	}
	all, err := n.inquire(clerk.Question{Topics: clerk.Jobs, AwaitJob: id})
	if err != nil {
		return activity.Job{Obstacle: err.Error()}
	}
	return all.Jobs[id]
}

// awaitJobs follows a statement that has ended, and warns of the jobs that could not start.
func (s *Session) awaitJobs(e *Execution) {
	before, runner := s.jobsBefore, s.node.runner.Load()
	if before == nil || s.standing.Status != planner.Idle || !e.hasEnded() {
		return
	}
	s.jobsBefore = nil
	c := s.node.Catalog()
	for _, job := range c.Jobs() {
		if runner == nil || before.Holds(job) || job.State != catalog.JobRunning || !c.Controls(s.settings.Role(), job) {
			continue
		}
		if _, reason := s.node.awaitJob(job.ID).State(cmp.Or(s.node.Catalog().JobByID(job.ID), job)); reason != "" {
			warning := sqlerr.Noticef(sqlerr.Warning, `routine load "%s" is not running: %s`, job.Name, reason)
			warning.Warning = true
			e.last.Notices = append(e.last.Notices, warning)
		}
	}
}
