package filter

import (
	"slices"

	"github.com/troupe-db/troupe/internal/vector"
)

// Predicate is a DELETE's condition in the form that a tablet can store.
// It holds for the rows that meet every one of Match and none of Except.
type Predicate struct {
	// Text is the condition as SQL.
	Text          string
	Match, Except []Condition
}

// Required returns all that a row must meet for p to hold. As in SQL,
// a NULL does not pass for failing to meet one of Except.
func (p *Predicate) Required() []Condition {
	required := slices.Clip(p.Match)
	for i := range p.Except {
		required = append(required, Condition{Column: p.Except[i].Column})
	}
	return required
}

// Spare returns those rows of sel for which p does not hold, in sel's buffer.
func (p *Predicate) Spare(column func(position int) *vector.Vector, sel []int32) []int32 {
	doomed := append([]int32{}, sel...)
	for _, c := range p.Required() {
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
