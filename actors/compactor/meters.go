package compactor

import "sync/atomic"

// Meters tell any thread what the compactor has done and has yet to do.
type Meters struct {
	// Done and Failed count merges, and WrittenBytes the new files of those that are done.
	Done, Failed, WrittenBytes atomic.Int64
	// Score is the highest of the tablets that have a merge running or to come.
	Score atomic.Int64
}

func (m *Meters) count(ended Job) {
	switch ended.State {
	case Done:
		m.Done.Add(1)
		m.WrittenBytes.Add(ended.Bytes)
	case Failed:
		m.Failed.Add(1)
	}
}

// rescore keeps the highest score known with no look at the other tablets.
func (c *compactor) rescore(t *candidate, score int) {
	if score == t.score {
		return
	}
	scores := c.backlog.scores
	if scores[t.score]--; scores[t.score] <= 0 {
		delete(scores, t.score)
	}
	if t.score = score; score > 0 {
		scores[score]++
	}
	highest := 0
	for score := range scores {
		highest = max(highest, score)
	}
	c.env.Meters.Score.Store(int64(highest))
}
