package janitor

import "github.com/troupe-db/troupe/internal/host"

// scratchSweeper removes what failed work has left on this node's disk, where a sweep of a remote store does not look.
type scratchSweeper struct{ due, running bool }

type sweptScratch struct{ err error }

func (j *janitor) sweepScratch() {
	s, rowsets := &j.scratch, j.env.Rowsets
	if s.due = rowsets.TakeLeftovers() || s.due; s.due && !s.running {
		s.due, s.running = false, true
		j.self.IO(func() host.Message { return sweptScratch{rowsets.SweepLeftovers()} })
	}
}

func (j *janitor) sweptScratch(m sweptScratch) {
	j.scratch.running = false
	j.scratch.due = j.failed("remove temporary files", m.err) || j.scratch.due
}
