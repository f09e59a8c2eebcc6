package expr

import (
	"math/big"

	"github.com/troupe-db/troupe/internal/types"
)

func sizeFunctions() []function {
	return []function{
		define("pg_size_pretty", types.Text, prettySize, types.BigInt).neverFailing(),
		define("pg_size_pretty", types.Text, prettySize, types.Numeric).neverFailing(),
	}
}

var sizeUnits = [...]string{" kB", " MB", " GB", " TB", " PB"}

// prettySize picks the first unit of which there are, when rounded, under 10,240.
func prettySize(s *step) error {
	limit, kibi, one := big.NewInt(10<<10), big.NewInt(1<<10), big.NewInt(1)
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		size := s.args[0].valueAt(row)
		whole := bigAt(size, size.Scale)
		whole.Abs(whole).Quo(whole, bigAt(types.IntValue(1), size.Scale))
		if whole.Cmp(limit) < 0 {
			return append(s.appendOutput(dst, s.args[0], row), " bytes"...), nil
		}
		if size.Int.Sign() < 0 {
			dst = append(dst, '-')
		}
		halves, rounded := whole.Lsh(whole, 1), new(big.Int)
		for unit := 0; ; unit++ {
			rounded.Add(halves.Quo(halves, kibi), one).Rsh(rounded, 1)
			if rounded.Cmp(limit) < 0 || unit == len(sizeUnits)-1 {
				return append(rounded.Append(dst, 10), sizeUnits[unit]...), nil
			}
		}
	})
}
