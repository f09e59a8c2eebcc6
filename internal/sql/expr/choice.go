package expr

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// NullIf builds NULLIF(x, y), whose type is the one that = takes x for.
func (b Builder) NullIf(x, y Expr) (Expr, error) {
	same, err := b.Operator("=", x, y)
	if err != nil {
		return nil, err
	}
	to, other := x.Type(), y.Type()
	if to.Kind == types.Unknown {
		to, _ = commonType([]Expr{x, y})
	}
	switch {
	case to.Kind == types.Varchar && other.Kind == types.Char:
		to = bpchar
	case to.Kind == types.Varchar, to.Kind == types.Char && other.Kind == types.Text:
		to = textType
	case to.Kind == types.Time && other.Kind == types.Interval:
		to = types.Of(types.Interval)
	case isExact(to) && other.Class() == types.Floating:
		to = types.Of(types.Double)
	case to.IsInteger() && isExact(other) && !other.IsInteger():
		to = cappedDecimal(wholeDigits(to), 0)
	}
	if x, err = b.Cast(x, to, Implicit); err != nil {
		return nil, err
	}
	// Where x can be compared as it is held, it is written, and so evaluated, only once.
	if c, ok := AsComparison(same); ok && to.IsPlain() && (isExact(to) && isExact(c.Right.Type()) || Relabelled(c.Left) == Relabelled(x)) {
		return newCall(nullIf, to, x, c.Right, Null(to)), nil
	}
	return Case([]Expr{same}, []Expr{Null(to)}, x), nil
}

// nullIf takes, after its two arguments, the NULL to yield.
var nullIf = &function{name: "NULLIF", body: nullIfBody, seesNulls: true, total: true}

func nullIfBody(s *step) error {
	x, y, merger, alike, others := s.args[0], s.args[1], s.newMerger(), s.takeRows(), s.takeRows()
	for _, row := range s.rows {
		if !x.isNull(row) && !y.isNull(row) && compareRow(x, y, row) == 0 {
			alike = append(alike, row)
		} else {
			others = append(others, row)
		}
	}
	if err := cmp.Or(merger.add(x, others), merger.add(s.args[2], alike)); err != nil {
		return err
	}
	return merger.finish()
}

var (
	greatest = &function{name: "GREATEST", body: extremeBody(1), seesNulls: true, total: true}
	least    = &function{name: "LEAST", body: extremeBody(-1), seesNulls: true, total: true}
)

// Greatest builds GREATEST of arguments of one type.
func Greatest(args []Expr) Expr { return extreme(greatest, args) }

// Least builds LEAST of arguments of one type.
func Least(args []Expr) Expr { return extreme(least, args) }

// extreme follows the arguments with their keys, unless their type is plain.
func extreme(fn *function, args []Expr) Expr {
	if !args[0].Type().IsPlain() {
		args = slices.Concat(args, MapAll(args, OrderKey))
	}
	return newCall(fn, args[0].Type(), args...)
}

// contenders returns how many arguments of GREATEST or LEAST are not keys.
func (e *Call) contenders() int {
	if e.t.IsPlain() {
		return len(e.args)
	}
	return len(e.args) / 2
}

func extremeBody(winningOrder int) func(*step) error {
	return func(s *step) error {
		winners := s.takeZeroRows()
		values, keys := s.args[:s.call.contenders()], s.args[len(s.args)-s.call.contenders():]
		for i, arg := range keys[1:] {
			for _, row := range s.rows {
				best := keys[winners[row]]
				if !arg.isNull(row) && (best.isNull(row) || compareRow(arg, best, row) == winningOrder) {
					winners[row] = int32(i + 1)
				}
			}
		}
		merger, won := s.newMerger(), s.takeRows()
		for i, arg := range values {
			won = won[:0]
			for _, row := range s.rows {
				if winners[row] == int32(i) {
					won = append(won, row)
				}
			}
			if err := merger.add(arg, won); err != nil {
				return err
			}
		}
		return merger.finish()
	}
}
