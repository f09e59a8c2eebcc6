package sketch

import (
	"math"

	"github.com/zeebo/xxh3"
)

// HashInt returns what an HLL keeps of an integer: the n-th output of SplitMix64. No two integers share one.
func HashInt(n int64) uint64 {
	z := uint64(n) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// HashText returns what an HLL keeps of a text. That of a printed bigint counts as the bigint, since a load's fields are text.
func HashText(text []byte) uint64 {
	if n, ok := printedInt(text); ok {
		return HashInt(n)
	}
	return xxh3.Hash(text)
}

// printedInt reads only the one way in which an integer is printed: no plus sign, spaces or leading zeros.
func printedInt(text []byte) (_ int64, ok bool) {
	const mostDigits = 19
	digits, limit := text, uint64(math.MaxInt64)
	isNegative := len(text) > 0 && text[0] == '-'
	if isNegative {
		digits, limit = text[1:], limit+1
	}
	if len(digits) == 0 || len(digits) > mostDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var magnitude uint64
	for _, digit := range digits {
		if digit -= '0'; digit > 9 {
			return 0, false
		}
		magnitude = 10*magnitude + uint64(digit)
	}
	if isNegative {
		return -int64(magnitude), magnitude <= limit
	}
	return int64(magnitude), magnitude <= limit
}
