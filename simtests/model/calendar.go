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

// chores returns what each single piece of the upkeep that is due would make of a table.
func (t *table) chores() (after []*table) {
	if t.Keeps == 0 {
		return nil
	}
	for p := range t.Count {
		isOld, isDynamic := p < t.hoursPassed, t.Ahead > 0
		switch {
		case isOld && t.hasPartition(p) && (isDynamic || slices.ContainsFunc(t.rows, func(r Row) bool { return t.Of(r.K) == p })):
			shed := t.clone()
			if shed.take(p); isDynamic {
				shed.absent |= Only(p)
			}
			after = append(after, shed)
		case !isOld && p <= t.hoursPassed+t.Keeps+t.Ahead && !t.hasPartition(p):
			made := t.clone()
			made.absent &^= Only(p)
			after = append(after, made)
		}
	}
	return after
}

// withUpkeep returns all that the node may have made of a state by itself, as it does that whenever it likes.
func (s state) withUpkeep() []state {
	states := []state{s}
	for i := 0; i < len(states); i++ {
		for place, t := range states[i].tables {
			for _, changed := range t.chores() {
				next := states[i]
				next.tables = slices.Clone(next.tables)
				if next.tables[place] = changed; !slices.ContainsFunc(states, next.equal) {
					states = append(states, next)
				}
			}
		}
	}
	return states
}
