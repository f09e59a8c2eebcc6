package expr

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/types"
)

// outcomes is a set of the ways in which two values can compare.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
)

var comparisons = map[string]outcomes{
	"=": equal, "<>": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

// accept returns 1 if o holds an order of -1, 0 or 1, and else 0.
func (o outcomes) accept(order int) int64 { return int64(o>>(uint(order+1)&3)) & 1 }

// mirrored returns the outcomes with the operands swapped.
func (o outcomes) mirrored() outcomes { return o&equal | o&less<<2 | o&greater>>2 }

func comparisonOperators() []function {
	// The commonest come first, since the search for an overload ends at an exact match.
	var signatures [][]types.Kind
	for _, kind := range slices.Concat([]types.Kind{types.Text}, numberKinds, []types.Kind{
		types.Bool, types.Char, types.UUID, types.Bytea, types.Date, types.Timestamp, types.TimestampTZ,
		types.Time, types.Interval, types.JSONB, types.Array, types.Record,
		types.OID, types.XID, types.InternalChar, types.ACLItem, types.Int2Vector, types.OIDVector,
	}) {
		signatures = append(signatures, []types.Kind{kind, kind})
	}
	signatures = append(signatures, []types.Kind{types.Real, types.Double}, []types.Kind{types.Double, types.Real}, []types.Kind{types.XID, types.Int})
	var all []function
	for _, name := range []string{"=", "<>", "<", "<=", ">", ">="} {
		wanted := comparisons[name]
		for _, params := range signatures {
			fn := defineOperator(name, types.Bool, func(s *step) error { s.compare(wanted); return nil }, params...)
			fn.build, fn.total = buildComparison, true
			all = append(all, fn)
		}
	}
	return all
}

// buildComparison gives the call two plain operands.
func buildComparison(b Builder, fn *function, args []Expr) (Expr, error) {
	x, y := args[0].Type(), args[1].Type()
	switch {
	case isExact(x) && isExact(y) && slices.ContainsFunc(args, isBeyondDecimals):
		args[0], args[1] = b.convert(args[0], types.Of(types.Double)), b.convert(args[1], types.Of(types.Double))
	case isExact(x) && isExact(y):
		return compareExact(fn, args), nil
	case !x.IsComparable():
		return nil, checkEquality(types.Of(cmp.Or(x.Of, x.Kind)))
	default:
		if err := fn.coerce(b, args, false); err != nil {
			return nil, err
		}
	}
	return newCall(fn, boolType, OrderKey(args[0]), OrderKey(args[1])), nil
}

// compareExact compares integers and decimals by no cast that could fail. It
// brings them to one scale where it can, so that they compare as plain integers.
func compareExact(fn *function, args []Expr) Expr {
	for i, arg := range args {
		if c, ok := arg.(*Const); ok && !c.Value.Null && c.T.Kind == types.Numeric {
			args[i] = decimalConst(c.Value)
		}
	}
	a, b := args[0].Type(), args[1].Type()
	if hasFixedScale(a) && hasFixedScale(b) {
		if scale := max(a.Scale, b.Scale); max(wholeDigits(a), wholeDigits(b))+int(scale) <= types.MaxDigits {
			return newCall(fn, boolType, atScale(args[0], scale), atScale(args[1], scale))
		}
	}
	return newCall(fn, boolType, args...)
}

func (s *step) compare(wanted outcomes) {
	a, b, out := s.args[0], s.args[1], s.outInts()
	if a.Type.Class() == types.Textual && (wanted == equal || wanted == less|greater) {
		for _, row := range s.live() {
			out[row] = int64(oneIf(bytes.Equal(a.textAt(row), b.textAt(row)) == (wanted == equal)))
		}
		return
	}
	if !arePlainIntegers(a, b) {
		for _, row := range s.live() {
			out[row] = wanted.accept(compareRow(a, b, row))
		}
		return
	}
	xs, xMask, ys, yMask := a.Ints, a.mask, b.Ints, b.mask
	for _, row := range s.rows {
		x, y := xs[row&xMask], ys[row&yMask]
		out[row] = wanted.accept(oneIf(x > y) - oneIf(x < y))
	}
}

func arePlainIntegers(a, b *operand) bool {
	return a.Type.Class() == types.Integral && !a.IsWide() && !b.IsWide() && haveOneScale(a.Type, b.Type)
}

func haveOneScale(a, b types.Type) bool {
	return a.Scale == b.Scale && a.Kind != types.Numeric && b.Kind != types.Numeric
}

func compareRow(a, b *operand, row int32) int {
	switch {
	case a.Type.Class() == types.Textual:
		return bytes.Compare(a.textAt(row), b.textAt(row))
	case a.Type.Class() == types.Floating:
		return compareFloats(a.floatAt(row), b.floatAt(row))
	case haveOneScale(a.Type, b.Type):
		return a.int128At(row).Cmp(b.int128At(row))
	default:
		return types.Compare(types.Of(types.Numeric), a.valueAt(row), b.valueAt(row))
	}
}

// compareFloats puts NaN above all, where cmp.Compare puts it below.
func compareFloats(x, y float64) int { return cmp.Compare(-y, -x) }

// IsDistinct builds x IS DISTINCT FROM y.
func (b Builder) IsDistinct(x, y Expr) (Expr, error) {
	same, err := b.Operator("=", x, y)
	if err != nil {
		return nil, err
	}
	switch c, ok := AsComparison(same); {
	case isNullConst(x):
		return Not(Is(y, IsNull)), nil
	case isNullConst(y):
		return Not(Is(x, IsNull)), nil
	case ok && c.Operator == "=":
		return Not(Same(c.Left, c.Right)), nil
	}
	differInNulls, err := b.Operator("<>", Is(x, IsNull), Is(y, IsNull))
	if err != nil {
		return nil, err
	}
	return Coalesce([]Expr{Not(same), differInNulls}), nil
}
