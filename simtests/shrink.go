package simtests

import "slices"

const (
	// ordersPerTry is how many schedules a smaller trial gets: leaving anything out reshuffles the race.
	ordersPerTry = 12
	// mostTries bounds the runs that shrinking takes.
	mostTries = 2000
)

// shrink returns a trial with as few faults and statements as it can find that still fails.
func shrink(t trial, fails func(trial) bool) trial {
	p := t.plan()
	t.faults, t.statements = p.faults, []int{}
	for _, s := range p.statements {
		t.statements = append(t.statements, s.number)
	}
	tries := 0
	adopt := func(smaller trial) bool {
		for order := t.order; order < t.order+ordersPerTry && tries < mostTries; order++ {
			tries++
			if smaller.order = order; fails(smaller) {
				t = smaller
				return true
			}
		}
		return false
	}
	for size := 0; size != len(t.faults)+len(t.statements); {
		size = len(t.faults) + len(t.statements)
		dropParts(t.statements, func(rest []int) bool {
			return adopt(trial{seed: t.seed, clustered: t.clustered, faults: t.faults, statements: rest})
		})
		dropParts(t.faults, func(rest []string) bool {
			return adopt(trial{seed: t.seed, clustered: t.clustered, faults: rest, statements: t.statements})
		})
	}
	return t
}

// recursIn reports whether a trial fails in the same kind of way.
func (v *violation) recursIn(t trial) bool {
	other := simulate(t).violation
	return other != nil && other.kind == v.kind
}

// dropParts offers a list without each half, then each quarter, and so on, and goes on from every offer that is taken.
func dropParts[T any](list []T, take func(rest []T) bool) {
	for size := (len(list) + 1) / 2; size > 0; size /= 2 {
		for end := len(list); end > 0; end -= size {
			if rest := slices.Delete(slices.Clone(list), max(end-size, 0), end); take(rest) {
				list = rest
			}
		}
	}
}
