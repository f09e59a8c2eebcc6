package model

import "fmt"

// Partitions is how many a stream has.
const Partitions = 2

// Position is how far a table's job has come.
type Position struct {
	// Changes counts the job's pauses and resumptions, and Batches its commits.
	Changes, Batches uint64
	Paused           bool
	// Next has the first record of each partition that is not loaded.
	Next [Partitions]int64
}

// Result is what a ReadPosition gives for it.
func (p Position) Result() Result { return Success(1, []string{fmt.Sprint(p)}) }

// ReadPosition looks where the table's job stands.
type ReadPosition struct{}

func (ReadPosition) apply(t *table) Result { return t.position.Result() }

// Batch loads a stream's records from one position up to some offsets. As the
// job must still stand at that position, no record is loaded twice or passed over.
type Batch struct {
	From Position
	To   [Partitions]int64
	Load Op
}

func (op *Batch) apply(t *table) Result {
	if t.position != op.From {
		return NotSerializable
	}
	t.position.Batches, t.position.Next = op.From.Batches+1, op.To
	return op.Load.apply(t)
}

// SetPaused is PAUSE ROUTINE LOAD, or RESUME. It does nothing if it finds the job in that state.
type SetPaused struct {
	Paused bool

	isNeeded bool
}

// pick lets a row stand for the job.
func (op SetPaused) pick(t *table) []Row {
	if t.position.Paused == op.Paused {
		return nil
	}
	return []Row{{}}
}

func (op SetPaused) having(picked []Row) Op { return SetPaused{op.Paused, picked != nil} }

func (op SetPaused) apply(t *table) Result {
	if op.isNeeded {
		t.position.Changes, t.position.Paused = t.position.Changes+1, op.Paused
	}
	return done
}
