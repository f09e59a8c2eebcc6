package expr

import (
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/types"
)

func integerFunctions() []function {
	var all []function
	for kind := types.SmallInt; kind <= types.BigInt; kind++ {
		size := 8 * integerBytes(types.Of(kind))
		// A shift counts modulo the width, and a smallint shifts as an integer does.
		counts, spare := int64(max(size, 32)-1), 64-size
		all = append(all,
			bitOperator("&", func(x, y int64) int64 { return x & y }, kind, kind),
			bitOperator("|", func(x, y int64) int64 { return x | y }, kind, kind),
			bitOperator("#", func(x, y int64) int64 { return x ^ y }, kind, kind),
			bitOperator("~", func(x, _ int64) int64 { return ^x }, kind),
			bitOperator("<<", func(x, y int64) int64 { return x << (y & counts) << spare >> spare }, kind, types.Int),
			bitOperator(">>", func(x, y int64) int64 { return x >> (y & counts) }, kind, types.Int),
		)
		if kind != types.SmallInt {
			all = append(all,
				define("to_bin", types.Text, inBase(2, spare), kind).neverFailing(),
				define("to_oct", types.Text, inBase(8, spare), kind).neverFailing(),
				define("to_hex", types.Text, inBase(16, spare), kind).neverFailing(),
			)
		}
	}
	return append(all, define("factorial", types.Numeric, factorial, types.BigInt))
}

func bitOperator(name string, compute func(x, y int64) int64, params ...types.Kind) function {
	return defineOperator(name, params[0], func(s *step) error {
		a, b, out := s.args[0], s.args[len(s.args)-1], s.outInts()
		for _, row := range s.rows {
			out[row] = compute(a.intAt(row), b.intAt(row))
		}
		return nil
	}, params...).neverFailing()
}

// inBase writes two's complement, without the spare bits of 64.
func inBase(base, spare int) func(*step) error {
	return func(s *step) error {
		return s.eachText(func(dst []byte, row int32) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(s.args[0].intAt(row))&(math.MaxUint64>>spare), base), nil
		})
	}
}

func factorial(s *step) error {
	return s.eachValue(func(row int32) (product types.Value, err error) {
		n := s.args[0].intAt(row)
		if n < 0 {
			return product, outOfRange("factorial of a negative number is undefined")
		}
		for product = types.IntValue(1); n > 1 && err == nil; n-- {
			product, err = types.MulNumeric(product, types.IntValue(n))
		}
		return product, err
	})
}
