package catalog

import (
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxEndedJobs is how many of them a database remembers.
const maxEndedJobs = 100

// CreateJob adds a running job, which the acting role owns. Job needs only Name, Comment, Table, Created and the options.
type CreateJob struct{ Job Job }

func (edit CreateJob) apply(e *editor) error {
	c, job := e.Catalog, edit.Job
	if c.tables[job.Table] == nil {
		return dropped("table")
	}
	if err := e.keepMirroredRows(job.Table, "write to"); err != nil {
		return err
	}
	if job.Database = c.databaseOf(job.Table); c.Job(job.Database, job.Name) != nil {
		return sqlerr.New(sqlerr.DuplicateObject, `routine load "%s" already exists`, job.Name)
	}
	job.ID, job.Owner, job.State = e.takeIDs(1), e.actor, JobRunning
	e.putJob(job)
	return nil
}

// AlterJob gives a paused job other options, which were worked out from those of a Generation.
type AlterJob struct {
	ID         ID
	Generation uint64
	Options    JobOptions
}

func (edit AlterJob) apply(e *editor) error {
	return e.alterJob(edit.ID, edit.Generation, func(job *Job) { job.JobOptions = edit.Options })
}

// SetJobState pauses, resumes or stops a job.
type SetJobState struct {
	ID ID
	// Generation, unless 0, must be the job's.
	Generation uint64
	State      JobState
	Reason     string
	At         time.Time
}

func (edit SetJobState) apply(e *editor) error {
	return e.alterJob(edit.ID, edit.Generation, func(job *Job) {
		job.State, job.Reason, job.Changed = edit.State, edit.Reason, edit.At
	})
}

func (e *editor) alterJob(id ID, generation uint64, change func(*Job)) error {
	old := e.Catalog.jobs[id]
	if old == nil || old.HasEnded() || generation != 0 && generation != old.Generation {
		return sqlerr.New(sqlerr.SerializationFailure, "the routine load was changed by another statement while this one ran")
	}
	job := *old
	change(&job)
	e.putJob(job)
	return nil
}

// putJob begins a job's next generation.
func (e *editor) putJob(job Job) {
	job.Generation++
	e.Catalog.jobs[job.ID] = &job
	e.Diff.Added.Jobs = append(e.Diff.Added.Jobs, &job)
	if job.HasEnded() {
		others := matching(e.Catalog.jobs, func(j *Job) bool { return j.Database == job.Database && j.HasEnded() && j.ID != job.ID })
		if len(others) >= maxEndedJobs {
			e.removeJobs(func(j *Job) bool { return j == others[0] })
		}
	}
}

// cancelJobs ends those of a table that is being dropped.
func (e *editor) cancelJobs(table *Table) {
	for _, old := range matching(e.Catalog.jobs, func(j *Job) bool { return j.Table == table.ID }) {
		if e.Catalog.jobs[old.ID] == nil {
			continue // It has made room for one that ended before it here.
		}
		job := *old
		if job.TableName = table.Name; !job.HasEnded() {
			job.State, job.Reason, job.Changed = JobCancelled, "its table was dropped", time.Time{}
			e.warn(sqlerr.Success, `drop cancels routine load "%s"`, job.Name)
		}
		e.putJob(job)
	}
}

func (e *editor) removeJobs(which func(*Job) bool) {
	for _, job := range matching(e.Catalog.jobs, which) {
		delete(e.Catalog.jobs, job.ID)
		e.Diff.Removed = append(e.Diff.Removed, job.ID)
	}
}

// ownedJobs picks those of some roles in a database.
func ownedJobs(database ID, owners []ID) func(*Job) bool {
	return func(j *Job) bool { return j.Database == database && slices.Contains(owners, j.Owner) }
}

// Lookup returns the value of the property that has a name, or "".
func Lookup(properties []Property, name string) string {
	for _, p := range properties {
		if p.Name == name {
			return p.Value
		}
	}
	return ""
}
