package expr

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/sketch"
)

func hllFunctions() []function {
	hash := define("hll_hash", types.HLL, orEmpty(sketch.EmptyHLL, func(s *step, dst []byte, row int32) ([]byte, error) {
		return sketch.AppendHash(dst, s.distinctHash(row)), nil
	}), anyAsIs).takingNulls().neverFailing()
	hash.build = func(_ Builder, fn *function, args []Expr) (Expr, error) {
		return newCall(fn, types.Of(types.HLL), args...), checkEquality(args[0].Type())
	}
	return []function{
		hash,
		define("hll_empty", types.HLL, constantBody(types.TextValue(sketch.EmptyHLL))).neverFailing(),
		define("hll_cardinality", types.BigInt, countOrZero(sketch.HLL.Count), types.HLL).takingNulls().neverFailing(),
	}
}

var distinctHashForm = &function{name: "distinct_hash", total: true, body: func(s *step) error {
	arg, out := s.args[0], s.outInts()
	if arg.Type.IsInteger() && !arg.IsWide() {
		for _, row := range s.live() {
			out[row] = int64(sketch.HashInt(arg.intAt(row)))
		}
		return nil
	}
	s.countRows()
	for _, row := range s.live() {
		out[row] = int64(s.distinctHash(row))
	}
	return nil
}}

// DistinctHash returns, as a bigint, the hash that hll_hash keeps of e.
func DistinctHash(e Expr) Expr { return newCall(distinctHashForm, types.Of(types.BigInt), e) }

// distinctHash is stored. It is that of a value's text, so that a load's field counts as the value that it spells.
// Where equal values print differently, it is that of the shortest text or of the order key.
func (s *step) distinctHash(row int32) uint64 {
	arg := s.args[0]
	switch t := arg.Type; {
	case t.IsInteger() && !arg.IsWide():
		return sketch.HashInt(arg.intAt(row))
	case t.Kind == types.Char:
		return sketch.HashText(bytes.TrimRight(arg.textAt(row), " "))
	case t.IsText() || t.Kind == types.Bytea:
		return sketch.HashText(arg.textAt(row))
	case !t.IsPlain() || t.IsReference():
		s.text = appendOrderKey(s.text[:0], t, arg.borrow(row))
	case t.Class() == types.Floating && arg.floatAt(row) == 0:
		s.text = append(s.text[:0], '0')
	case isExact(t):
		if s.text = types.AppendText(s.text[:0], t, arg.borrow(row)); bytes.IndexByte(s.text, '.') >= 0 {
			s.text = bytes.TrimSuffix(bytes.TrimRight(s.text, "0"), []byte{'.'})
		}
	default:
		s.text = types.AppendText(s.text[:0], t, arg.borrow(row))
	}
	return sketch.HashText(s.text)
}
