package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// stretchRest is how many batches are not examined after one that had too few equal neighbours.
const stretchRest = 16

// stretches finds neighbouring rows with equal keys, as a table in key order has them, so that only the first is looked up.
type stretches struct {
	// resting counts the batches until the next try.
	resting int
	// numbers has each row's stretch, and heads the first row of each.
	numbers, heads []int32
}

func (s *stretches) sizeBytes() int64 { return int64(4 * (cap(s.numbers) + cap(s.heads))) }

// split returns the first row of each stretch, or nil if that saves little.
func (s *stretches) split(keys []*vector.Vector, rows []int32) []int32 {
	if s.resting > 0 {
		s.resting--
		return nil
	}
	for _, v := range keys {
		if v.HasNulls() || v.Dict == nil && !operator.IsNarrow(v) {
			return nil
		}
	}
	s.numbers, s.heads = operator.Resized(s.numbers, len(rows)), operator.Resized(s.heads, len(rows)+1)
	clear(s.numbers)
	for _, v := range keys[1:] {
		markChanges(s.numbers, v.Ints, rows)
	}
	count := numberStretches(s.numbers, s.heads, keys[0].Ints, rows)
	if 4*count > 3*len(rows) {
		s.resting = stretchRest
		return nil
	}
	return s.heads[:count]
}

func markChanges(marks []int32, values []int64, rows []int32) {
	marks, previous := marks[:len(rows)], values[rows[0]]
	for i, row := range rows {
		marks[i] |= asInt(values[row] != previous)
		previous = values[row]
	}
}

// numberStretches replaces the marks of other keys' changes by each row's stretch, with no branch to mispredict.
//
//go:noinline
func numberStretches(marks, heads []int32, values []int64, rows []int32) int {
	marks, previous, last := marks[:len(rows)], ^values[rows[0]], int32(-1)
	for i, row := range rows {
		value := values[row]
		heads[last+1] = row
		last += marks[i] | asInt(value != previous)
		marks[i], previous = last, value
	}
	return int(last + 1)
}

// spread returns each row's group, given that of each head.
func (s *stretches) spread(groups []int32) []int32 {
	numbers := s.numbers
	for i, stretch := range numbers {
		numbers[i] = groups[stretch]
	}
	return numbers
}

func asInt(b bool) int32 {
	if b {
		return 1
	}
	return 0
}
