package expr

import (
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

var (
	// caseForm's arguments are each condition and its result, and last the result of ELSE.
	caseForm = &function{name: "CASE", body: caseBody, conditional: true, total: true}
	coalesce = &function{name: "COALESCE", body: coalesceBody, conditional: true, total: true}
)

// Case builds CASE from boolean conditions and results of one type. A branch that no row takes raises nothing.
func Case(conditions, results []Expr, otherwise Expr) Expr {
	var args []Expr
	for i, condition := range conditions {
		if c, ok := condition.(*Const); !ok {
			args = append(args, condition, results[i])
		} else if !c.Value.Null && c.Value.Int.Low != 0 {
			otherwise = results[i]
			break
		}
	}
	if len(args) == 0 {
		return otherwise
	}
	return newCall(caseForm, otherwise.Type(), append(args, otherwise)...)
}

// Coalesce builds COALESCE of arguments of one type. One that no row needs raises nothing.
func Coalesce(args []Expr) Expr { return newCall(coalesce, args[0].Type(), args...) }

func caseBody(s *step) error {
	merger, open, taking := s.newMerger(), append(s.takeRows(), s.rows...), s.takeRows()
	before, branches := s.taken, s.branches
	for ; len(branches) > 1 && len(open) > 0; branches = branches[2:] {
		condition := branches[0]
		if err := run(condition.steps, open); err != nil {
			return err
		}
		taking = taking[:len(open)]
		taken, left := 0, 0
		for _, row := range open {
			holds := oneIf(condition.result.isTrue(row))
			taking[taken], open[left] = row, row
			taken, left = taken+holds, left+1-holds
		}
		if err := merger.evaluate(branches[1], taking[:taken]); err != nil {
			return err
		}
		s.taken, open = before, open[:left]
	}
	if err := merger.evaluate(branches[0], open); err != nil {
		return err
	}
	return merger.finish()
}

func coalesceBody(s *step) error {
	merger, open, taking := s.newMerger(), append(s.takeRows(), s.rows...), s.takeRows()
	before, last := s.taken, len(s.branches)-1
	for _, b := range s.branches[:last] {
		if len(open) == 0 {
			break
		}
		if err := run(b.steps, open); err != nil {
			return err
		}
		taking = taking[:len(open)]
		taken, left := 0, 0
		for _, row := range open {
			null := oneIf(b.result.isNull(row))
			taking[taken], open[left] = row, row
			taken, left = taken+1-null, left+null
		}
		if err := merger.add(b.result, taking[:taken]); err != nil {
			return err
		}
		s.taken, open = before, open[:left]
	}
	if err := merger.evaluate(s.branches[last], open); err != nil {
		return err
	}
	return merger.finish()
}

// merger assembles a step's output from rows of several operands, in any order.
// Numbers go straight to their places, but text must wait until all has come.
type merger struct {
	s *step
	// pieces holds a row of filler, then the text in the order it came.
	pieces *vector.Vector
	// positions gives each row's place in pieces.
	positions []int32
}

func (s *step) newMerger() merger {
	m := merger{s: s}
	switch t := s.call.t; {
	case t.Class() == types.Textual:
		m.pieces, m.positions = s.takeVector(t), s.takeZeroRows()
		m.pieces.Append(types.Value{})
	case t.Class() == types.Floating:
		s.outFloats()
	case t.Kind == types.Numeric:
		s.out.Scales = sized(s.out.Scales, s.length)
		fallthrough
	default:
		// Stale values would spoil the bounds that later arithmetic finds.
		clear(s.outInts())
	}
	return m
}

func (m merger) evaluate(b branch, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	if err := run(b.steps, rows); err != nil {
		return err
	}
	return m.add(b.result, rows)
}

func (m merger) add(from *operand, rows []int32) error {
	if m.pieces == nil {
		m.s.place(from, rows)
		return nil
	}
	first := int32(m.pieces.Len())
	for i, row := range rows {
		m.positions[row] = first + int32(i)&from.mask
	}
	if from.isConst() && len(rows) > 0 {
		rows = []int32{0}
	}
	return m.s.gather(m.pieces, from.Vector, rows)
}

func (m merger) finish() error {
	if m.pieces == nil {
		return nil
	}
	return m.s.gather(m.s.out.Vector, m.pieces, m.positions)
}

// place copies rows that are not text to the same rows of the output.
func (s *step) place(from *operand, rows []int32) {
	switch {
	case s.call.t.Class() == types.Floating:
		copyRows(s.out.Floats, from.Floats, from.mask, rows)
	case from.IsWide() || s.out.IsWide():
		for _, row := range rows {
			s.setInt128(row, from.int128At(row))
		}
	default:
		copyRows(s.out.Ints, from.Ints, from.mask, rows)
	}
	if s.call.t.Kind == types.Numeric {
		copyRows(s.out.Scales, from.Scales, from.mask, rows)
	}
	if from.HasNulls() {
		copyRows(s.outNulls(), from.Nulls, from.mask, rows)
	}
}

func copyRows[T any](dst, src []T, mask int32, rows []int32) {
	for _, row := range rows {
		dst[row] = src[row&mask]
	}
}
