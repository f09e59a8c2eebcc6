package activity

import "github.com/troupe-db/troupe/internal/catalog"

// Job is what a routine load has done and found since the server started. Its maps never change.
type Job struct {
	Position catalog.Position
	// Reading is set while it has its brokers. Otherwise Obstacle says what kept it from running when it last tried.
	Reading  bool
	Obstacle string
	// Remark is the last thing that went wrong and did not stop it, such as a bad record that was allowed.
	Remark string
	// Ends has the offset after each partition's last committed record, as last seen.
	Ends map[int32]int64

	LoadedRows, BadRows, UnselectedRows int64
	Tombstones, Bytes, Batches          int64
}

// State returns Doris's word for a job's state, and the reason for it.
func (j Job) State(job *catalog.Job) (state, reason string) {
	if job.State == catalog.JobRunning && !j.Reading {
		return "NEED_SCHEDULE", j.Obstacle
	}
	return string(job.State), job.Reason
}

// Lag returns how many offsets of each partition are yet to be read, where that is known.
func (j Job) Lag() map[int32]int64 {
	lag := map[int32]int64{}
	for partition, end := range j.Ends {
		if next, isKnown := j.Position.Offsets[partition]; isKnown {
			lag[partition] = max(end-next, 0)
		}
	}
	return lag
}
