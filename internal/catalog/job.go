package catalog

import (
	"slices"
	"time"
)

// JobState is whether a job should run. Its values are Doris's words.
type JobState string

const (
	JobRunning JobState = "RUNNING"
	JobPaused  JobState = "PAUSED"
	// JobStopped and JobCancelled are final. The first is asked for, and the second comes of dropping the table.
	JobStopped   JobState = "STOPPED"
	JobCancelled JobState = "CANCELLED"
)

// Job is a routine load. Once in a catalog, it never changes. How far it has read is kept apart, with the rows.
type Job struct {
	ID, Database ID
	// Name is unique among the database's jobs that have not ended.
	Name    string
	Comment string `json:",omitzero"`
	Table   ID
	// TableName is set once the table has been dropped.
	TableName string `json:",omitzero"`
	// Owner is the role with whose privileges it loads.
	Owner ID
	// Generation grows with each change. A batch commits only in the generation that it was read in.
	Generation uint64
	State      JobState
	Reason     string `json:",omitzero"`
	Created    time.Time
	// Changed is when it was last paused, resumed or stopped.
	Changed time.Time `json:",omitzero"`
	JobOptions
}

// JobOptions say what a job reads, and how.
type JobOptions struct {
	// Clauses are those before PROPERTIES, by the names of Stream Load's headers.
	Clauses    []Property `json:",omitzero"`
	Properties []Property `json:",omitzero"`
	// Source is the list after FROM KAFKA, whose kafka_offsets have become Starts. It may hold passwords.
	Source []Property
	// Starts has the newest for each partition.
	Starts []Start `json:",omitzero"`
}

// Start is where a statement has told a job to read a partition from. It holds until a batch commits in its Generation or a later one.
type Start struct {
	Partition  int32
	Offset     string
	Generation uint64
}

// Pending returns the offset that a statement has given for a partition since the job's position last moved.
func (j *Job) Pending(partition int32, at Position) (offset string, isGiven bool) {
	for _, start := range j.Starts {
		if start.Partition == partition && start.Generation > at.Generation {
			return start.Offset, true
		}
	}
	return "", false
}

// HasEnded reports whether the job will never run again.
func (j *Job) HasEnded() bool { return j.State == JobStopped || j.State == JobCancelled }

// JobByID returns a job, or nil.
func (c *Catalog) JobByID(id ID) *Job { return c.jobs[id] }

// Holds reports whether the catalog has a job, in the same generation.
func (c *Catalog) Holds(job *Job) bool {
	return c.jobs[job.ID] != nil && c.jobs[job.ID].Generation == job.Generation
}

// Jobs returns those of every database, ended ones too, oldest first.
func (c *Catalog) Jobs() []*Job { return matching(c.jobs, func(*Job) bool { return true }) }

// Job returns the job of that name that has not ended, or nil.
func (c *Catalog) Job(database ID, name string) *Job {
	jobs := c.Jobs()
	if i := slices.IndexFunc(jobs, func(j *Job) bool { return j.Database == database && j.Name == name && !j.HasEnded() }); i >= 0 {
		return jobs[i]
	}
	return nil
}

// Controls reports whether a role may see, pause, resume and stop a job, as its owner and its table's may.
func (c *Catalog) Controls(role ID, job *Job) bool {
	return c.IsSuperuser(role) || c.Inherits(role, job.Owner) || c.tables[job.Table] != nil && c.Owns(role, job.Table)
}
