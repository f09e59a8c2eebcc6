package filter

import "github.com/troupe-db/troupe/internal/vector"

// Predicate is a DELETE's condition in the form that a tablet can store.
// It holds for the rows that meet every one of Match and none of Except. A NULL
// meets no comparison, so SQL's x <> 1 is a Match of IS NOT NULL beside an Except.
type Predicate struct {
	// Text is the condition as SQL.
	Text          string
	Match, Except []Condition
}

// Spare returns those rows of sel for which p does not hold, in sel's buffer.
func (p *Predicate) Spare(column func(position int) *vector.Vector, sel []int32) []int32 {
	doomed := append([]int32{}, sel...)
	for _, c := range p.Match {
		doomed = c.Select(column(c.Column), doomed, doomed)
	}
	for _, c := range p.Except {
		doomed = without(doomed, c.Select(column(c.Column), doomed, nil))
	}
	return without(sel, doomed)
}

// without removes some of its rows from an ascending list.
func without(rows, some []int32) []int32 {
	return keep(rows, func(row int32) bool {
		if len(some) == 0 || some[0] != row {
			return true
		}
		some = some[1:]
		return false
	})
}
