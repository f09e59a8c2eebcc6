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

// turnedTo returns the table once the node has caught up with some hours.
func (t *table) turnedTo(hours int64) *table {
	turned := t.clone()
	for p := range hours {
		turned.take(p)
	}
	turned.absent, turned.hoursTurned = t.unmade()<<hours|(Only(hours)-1), hours
	return turned
}

// turns returns all that upkeep may have changed the table into. A retention count may shed
// any of the old hours, as it passes over gaps and spares a partition while the load that made it runs.
func (t *table) turns() (all []*table) {
	all = []*table{t}
	for hours := t.hoursTurned + 1; hours <= t.hoursPassed; hours++ {
		if t.Ahead > 0 {
			all = append(all, t.turnedTo(hours))
			continue
		}
		for _, before := range all {
			if after := before.clone(); after.take(hours-1) != nil {
				all = append(all, after)
			}
		}
	}
	return all[1:]
}

// withUpkeep returns all that the node may have made of a state by itself, as it does that whenever it likes.
func (s state) withUpkeep() []state {
	states := []state{s}
	for place, t := range s.tables {
		for _, turned := range t.turns() {
			next := s
			next.tables = slices.Clone(s.tables)
			next.tables[place], states = turned, append(states, next)
		}
	}
	return states
}
