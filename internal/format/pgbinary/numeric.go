package pgbinary

import (
	"encoding/binary"
	"slices"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// A binary numeric is a row of 16-bit words:
//
//	+-------+--------+------+-------+-----------------+
//	| count | weight | sign | scale | count groups... |
//	+-------+--------+------+-------+-----------------+
//
// A group is a digit in base 10,000, and the first is worth 10,000^weight.
// Groups of zero at either end are left out. The scale counts the decimal
// digits that are shown after the point.
const (
	numericHeaderBytes = 8
	groupDigits        = 4
	maxNumericScale    = 0x3fff
	// maxSpelledGroups are more than any type holds, and keep a few bytes from becoming 100,000 digits.
	maxSpelledGroups = 64

	signPositive    = 0x0000
	signNegative    = 0x4000
	signNaN         = 0xc000
	signInfinity    = 0xd000
	signNegInfinity = 0xf000
)

// appendNumeric appends n / 10^scale.
func appendNumeric(dst []byte, n types.Int128, scale int) []byte {
	var scratch [48]byte
	digits, sign := n.Append(scratch[:0]), uint16(signPositive)
	if digits[0] == '-' {
		digits, sign = digits[1:], signNegative
	}
	// Pad the fraction, so that groups counted from the right meet at the point.
	fractionGroups := (scale + groupDigits - 1) / groupDigits
	digits = append(digits, "000"[:fractionGroups*groupDigits-scale]...)

	var groups [len(scratch) / groupDigits]uint16
	count := (len(digits) + groupDigits - 1) / groupDigits
	for i, digit := range digits {
		group := &groups[count-1-(len(digits)-1-i)/groupDigits]
		*group = *group*10 + uint16(digit-'0')
	}
	weight := count - 1 - fractionGroups
	for count > 0 && groups[count-1] == 0 {
		count--
	}
	if count == 0 {
		weight = 0
	}
	for _, word := range [...]uint16{uint16(count), uint16(weight), sign, uint16(scale)} {
		dst = binary.BigEndian.AppendUint16(dst, word)
	}
	for _, group := range groups[:count] {
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

// numericText spells a binary numeric out, so that one input function rounds and checks both formats.
func numericText(data []byte) ([]byte, error) {
	if len(data) < numericHeaderBytes {
		return nil, errShort
	}
	word := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	if err := checkSize(data, numericHeaderBytes+2*count); err != nil {
		return nil, err
	}
	var text []byte
	switch sign {
	case signPositive:
	case signNegative:
		text = append(text, '-')
	case signNaN:
		return []byte("NaN"), nil
	case signInfinity:
		return []byte("Infinity"), nil
	case signNegInfinity:
		return []byte("-Infinity"), nil
	default:
		return nil, invalidNumeric("sign")
	}
	if scale > maxNumericScale {
		return nil, invalidNumeric("scale")
	}
	groups := make([]int, count)
	for i := range groups {
		if groups[i] = word(numericHeaderBytes/2 + i); groups[i] > 9999 {
			return nil, invalidNumeric("digit")
		}
	}
	appendGroups := func(from, to int) {
		for i := from; i < to; i++ {
			group := 0
			if i >= 0 && i < count {
				group = groups[i]
			}
			text = append(text, byte('0'+group/1000), byte('0'+group/100%10), byte('0'+group/10%10), byte('0'+group%10))
		}
	}
	text = append(text, '0') // A fraction has no whole groups.
	first := slices.IndexFunc(groups, func(group int) bool { return group != 0 })
	if first >= 0 {
		appendGroups(first, min(weight+1, first+maxSpelledGroups))
	}
	if scale = min(scale, maxSpelledGroups*groupDigits); scale == 0 {
		return text, nil
	}
	text = append(text, '.')
	end := len(text) + scale
	appendGroups(weight+1, weight+1+(scale+groupDigits-1)/groupDigits)
	return text[:end], nil
}

func invalidNumeric(part string) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
}
