package model

import "slices"

// Calendar is for a table whose partitions are hours. It is zero for any other.
type Calendar struct {
	// Keeps is how many past hours must stay, and the partition that is the present when the clock starts.
	Keeps int64
	// Ahead is how many hours to come the node makes partitions for. If it is 0, loads make what they need.
	Ahead int64
}

// unmade returns the partitions that a new table lacks.
func (c Calendar) unmade() Set {
	if c.Ahead == 0 {
		return 0
	}
	return ^(Only(c.Keeps+c.Ahead+1) - 1)
}

// PassHours is a move of the clock.
type PassHours struct{ Hours int64 }

func (op PassHours) apply(t *table) Result {
	t.hoursPassed += op.Hours
	return done
}

// turnedTo returns the table once the node has caught up with some hours. It may shed less under a retention count, which passes over gaps.
func (t *table) turnedTo(hours int64) *table {
	turned := t.clone()
	for p := range hours {
		turned.take(p)
	}
	if t.Ahead > 0 {
		turned.absent, turned.hoursTurned = t.unmade()<<hours|(Only(hours)-1), hours
	}
	return turned
}

// withUpkeep returns all that the node may have made of a state by itself, as it does that whenever it likes.
func (s state) withUpkeep() []state {
	states := []state{s}
	for place, t := range s.tables {
		for hours := t.hoursTurned + 1; hours <= t.hoursPassed; hours++ {
			if turned := t.turnedTo(hours); !turned.equal(t) {
				next := s
				next.tables = slices.Clone(s.tables)
				next.tables[place], states = turned, append(states, next)
			}
		}
	}
	return states
}
