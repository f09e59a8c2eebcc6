package jsonb

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The most digits that PostgreSQL's numbers have before and after the point.
const (
	maxWholeDigits = 131072
	maxScale       = 16383
)

// digits is a number without an exponent.
type digits struct {
	negative        bool
	whole, fraction []byte
}

func splitDigits(text []byte) (d digits) {
	text, d.negative = bytes.CutPrefix(text, []byte("-"))
	d.whole, d.fraction, _ = bytes.Cut(text, []byte("."))
	return d
}

func (d digits) len() int { return len(d.whole) + len(d.fraction) }

// at counts from the first digit. There are zeros on either side.
func (d digits) at(i int) byte {
	switch {
	case i < 0 || i >= d.len():
		return '0'
	case i < len(d.whole):
		return d.whole[i]
	default:
		return d.fraction[i-len(d.whole)]
	}
}

func (d digits) leadingZeros() (n int) {
	for n < d.len() && d.at(n) == '0' {
		n++
	}
	return n
}

// plainNumber returns a number token without an exponent or a negative zero. It is the token or in scratch.
func plainNumber(text []byte, scratch *[]byte) ([]byte, error) {
	exponent := 0
	if at := slices.IndexFunc(text, func(c byte) bool { return c|0x20 == 'e' }); at >= 0 {
		clamped, _ := strconv.ParseInt(string(text[at+1:]), 10, 32)
		text, exponent = text[:at], int(clamped)
	} else if len(text) <= maxScale && !bytes.HasPrefix(text, []byte("-0")) {
		return text, nil
	}
	d := splitDigits(text)
	first, point, scale := d.leadingZeros(), len(d.whole)+exponent, max(len(d.fraction)-exponent, 0)
	isZero := first == d.len()
	if isZero {
		first = point
	}
	if point-first > maxWholeDigits || scale > maxScale || exponent > math.MaxInt32/2 {
		return nil, sqlerr.New(sqlerr.NumericOutOfRange, "value overflows numeric format")
	}
	out := (*scratch)[:0]
	if d.negative && !isZero {
		out = append(out, '-')
	}
	for i := min(first, point-1); i < point+scale; i++ {
		if i == point {
			out = append(out, '.')
		}
		out = append(out, d.at(i))
	}
	*scratch = out
	return out, nil
}

// AppendNumberKey appends bytes that compare as numbers without exponents do,
// and of which none begins with another's.
func AppendNumberKey(dst, text []byte) []byte {
	const negative, zero, positive = 1, 2, 3
	d := splitDigits(text)
	first, end := d.leadingZeros(), d.len()
	if first == end {
		return append(dst, zero)
	}
	for d.at(end-1) == '0' {
		end--
	}
	sign := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, uint32(positive<<24|(1<<23+len(d.whole)-first)))
	for i := first; i < end; i++ {
		dst = append(dst, d.at(i))
	}
	if dst = append(dst, 0); d.negative {
		for i := sign; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst[sign] = negative
	}
	return dst
}
