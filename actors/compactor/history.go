package compactor

import (
	"cmp"
	"errors"
	"slices"
)

// keptJobs bounds the ended merges that are listed, for each state: a
// stream of successes does not push out the failure that someone must see.
const keptJobs = 256

// entry is a Job with the id of its merge.
type entry struct {
	Job
	id uint64
}

func (c *compactor) describe(m *merge) entry {
	job := m.job
	job.Elapsed = c.self.Now().Sub(job.Started)
	if m.work != nil {
		job.Progress = m.work.Progress()
	}
	return entry{job, m.id}
}

func (c *compactor) record(m *merge, err error) {
	e := c.describe(m)
	switch {
	case err == nil:
		e.State = Done
	case m.work == nil && (isConflict(err) || errors.Is(err, errCancelled)):
		return // It never began.
	// In a cluster, any new epoch may cost a lease, with nothing wrong.
	case errors.Is(err, errCancelled), c.env.Seat != nil && isConflict(err):
		e.State = Cancelled
	default:
		e.State, e.Err = Failed, err
	}
	c.env.Meters.count(e.Job)
	c.history = append(c.history, e)
	alike := 0
	for i, other := range slices.Backward(c.history) {
		if other.State == e.State {
			if alike++; alike > keptJobs {
				c.history = slices.Delete(c.history, i, i+1)
				return
			}
		}
	}
}

func (c *compactor) list() []Job {
	all := slices.Clone(c.history)
	for _, m := range c.merges {
		if m.phase >= leasing {
			all = append(all, c.describe(m))
		}
	}
	slices.SortFunc(all, func(a, b entry) int { return cmp.Compare(a.id, b.id) })
	jobs := make([]Job, len(all))
	for i, e := range all {
		jobs[i] = e.Job
	}
	return jobs
}
