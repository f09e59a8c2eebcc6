package join

import "sync/atomic"

const (
	// A turn is the work on a batch or so of rows, and a step has this many.
	turnsPerStep = 32
	// parallelRows is the size from which a table is worth building on several lanes.
	parallelRows = 1 << 16
)

// job is pieces of work that do not depend on each other. It is an operator.Work.
type job struct {
	pieces int
	// do takes a turn at a piece, until that has no more.
	do      func(lane, piece int) (more bool)
	claimed atomic.Int64
	// current is each lane's piece, plus 1.
	current []int
}

func (j *job) Lanes() int { return len(j.current) }

func (j *job) Step(lane int) (done bool, err error) {
	for turns := 0; turns < turnsPerStep && !done; turns++ {
		done = j.turn(lane)
	}
	return done, nil
}

func (j *job) turn(lane int) (done bool) {
	if j.current[lane] == 0 {
		j.current[lane] = int(j.claimed.Add(1))
	}
	if j.current[lane] > j.pieces {
		return true
	}
	if !j.do(lane, j.current[lane]-1) {
		j.current[lane] = 0
	}
	return false
}

// serial runs all the jobs of a builder that has one lane, as one operator.Work.
type serial struct {
	builder *builder
	job     *job
}

func (s *serial) Lanes() int { return 1 }

func (s *serial) Step(int) (done bool, err error) {
	for turns := 0; turns < turnsPerStep && !done; turns++ {
		done = s.turn()
	}
	return done, nil
}

func (s *serial) turn() (done bool) {
	for s.job == nil || s.job.turn(0) {
		if s.job = s.builder.next(); s.job == nil {
			return true
		}
	}
	return false
}
