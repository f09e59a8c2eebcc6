package types

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

func parseInteger(t Type, text []byte) (Value, error) {
	s, negative := cutSign(trimSpace(text))
	digits, rest := span(s, isDigit)
	n, fits := withDigits(Int128{}, digits)
	valid := len(digits) > 0
	if len(rest) > 0 {
		n, fits, valid = scanWhole(s)
	}
	if !valid && len(digits) > 1 {
		// PostgreSQL meets an overflow before the junk behind it, but notices one in the last digit only afterwards.
		if n, fits = withDigits(Int128{}, append(digits[:len(digits)-1:len(digits)-1], '0')); !fits || !t.holds(n) {
			fits, valid = false, true
		}
	}
	switch n = n.negIf(negative); {
	case !valid:
		return Value{}, invalidSyntax(t.Kind, text)
	case !fits || !t.holds(n):
		return Value{}, sqlerr.New(sqlerr.NumericOutOfRange, `value "%s" is out of range for type %s`, text, t.Kind)
	}
	return Value{Int: n}, nil
}

// cutBase removes 0x, 0o or 0b from the start of s.
func cutBase(s []byte) (rest []byte, base byte) {
	if len(s) > 2 && s[0] == '0' {
		switch s[1] | 0x20 {
		case 'x':
			return s[2:], 16
		case 'o':
			return s[2:], 8
		case 'b':
			return s[2:], 2
		}
	}
	return s, 10
}

// scanWhole reads an unsigned integer in any base, in which an underscore may precede a digit.
func scanWhole(s []byte) (n Int128, fits, valid bool) {
	s, base := cutBase(s)
	if base == 10 && s[0] == '_' {
		return n, false, false
	}
	for fits = true; len(s) > 0; s = s[1:] {
		if s, _ = cutByte(s, '_'); len(s) == 0 || digitValue(s[0]) >= base {
			return n, false, false
		}
		shifted, shiftFits := n.Mul(Int128Of(int64(base)))
		sum, sumFits := shifted.Add(Int128Of(int64(digitValue(s[0]))))
		n, fits = sum, fits && shiftFits && sumFits
	}
	return n, fits, true
}

// plainDecimal rewrites a number in another base, or with underscores between digits, as scanDecimal takes it.
func plainDecimal(s []byte) (plain []byte) {
	unsigned, negative := cutSign(s)
	if _, base := cutBase(unsigned); base != 10 {
		n, fits, valid := scanWhole(unsigned)
		if !valid {
			return nil
		} else if !fits {
			n = maxInt128 // Which no decimal holds either.
		}
		return n.negIf(negative).Append(nil)
	}
	for i, c := range s {
		if c != '_' || i == 0 || i == len(s)-1 || !isDigit(s[i-1]) || !isDigit(s[i+1]) {
			plain = append(plain, c)
		}
	}
	return plain
}

// withDigits returns n with more digits written after it, and whether that fits.
func withDigits(n Int128, digits []byte) (Int128, bool) {
	for len(digits) > 0 {
		count := min(len(digits), 9)
		shifted, shiftFits := n.Mul(Pow10(count))
		sum, sumFits := shifted.Add(Int128Of(int64(atoi(digits[:count]))))
		if !shiftFits || !sumFits {
			return n, false
		}
		n, digits = sum, digits[count:]
	}
	return n, true
}

// decimalText is a number as it was written, without leading zeros.
type decimalText struct {
	negative bool
	// The number is the digits of head and then of tail, divided by 10^scale.
	head, tail []byte
	scale      int
}

func scanDecimal(s []byte) (d decimalText, ok bool) {
	s, d.negative = cutSign(s)
	d.head, s = span(s, isDigit)
	if rest, found := cutByte(s, '.'); found {
		d.tail, s = span(rest, isDigit)
	}
	d.scale, ok = len(d.tail), d.digits() > 0
	if len(s) > 0 && s[0]|0x20 == 'e' {
		rest, negative := cutSign(s[1:])
		exponent, rest := span(rest, isDigit)
		if s, ok = rest, ok && len(exponent) > 0; negative {
			d.scale += atoi(exponent)
		} else {
			d.scale -= atoi(exponent)
		}
	}
	if d.head = bytes.TrimLeft(d.head, "0"); len(d.head) == 0 {
		d.head, d.tail = bytes.TrimLeft(d.tail, "0"), nil
	}
	return d, ok && len(s) == 0
}

func (d decimalText) digits() int { return len(d.head) + len(d.tail) }

// at returns the number rounded to a scale, and whether that fits in 128 bits.
func (d decimalText) at(scale int) (Int128, bool) {
	kept := min(d.digits()+scale-d.scale, d.digits())
	if kept < 0 {
		return Int128{}, true
	}
	inHead := min(kept, len(d.head))
	n, headFits := withDigits(Int128{}, d.head[:inHead])
	n, tailFits := withDigits(n, d.tail[:kept-inHead])
	fits := true
	switch {
	case kept == d.digits():
		n, fits = Rescale(n, d.scale, scale)
	case kept < len(d.head) && d.head[kept] >= '5', kept >= len(d.head) && d.tail[kept-inHead] >= '5':
		n, fits = n.Add(Int128Of(1))
	}
	return n.negIf(d.negative), headFits && tailFits && fits
}

// significant returns the number of digits up to the last that is not zero.
func (d decimalText) significant() int {
	if tail := bytes.TrimRight(d.tail, "0"); len(tail) > 0 {
		return len(d.head) + len(tail)
	}
	return len(bytes.TrimRight(d.head, "0"))
}

func parseDecimal(t Type, text []byte) (Value, error) {
	s := trimSpace(text)
	d, ok := scanDecimal(s)
	if !ok {
		d, ok = scanDecimal(plainDecimal(s))
	}
	switch {
	case !ok:
		if unsigned, _ := cutSign(s); isWord(s, "nan") || isWord(unsigned, "inf") || isWord(unsigned, "infinity") {
			return Value{}, sqlerr.Unsupported(`numeric value "%s"`, s).WithHint("The type double precision holds NaN and infinities.")
		}
		return Value{}, invalidSyntax(t.Kind, text)
	case t.Kind == Numeric:
		return d.numeric()
	}
	if n, fits := d.at(int(t.Scale)); fits && t.holds(n) {
		return Value{Int: n}, nil
	}
	return Value{}, t.RangeError()
}

// floatDigits tell any two float64s apart.
const floatDigits = 17

// keptScale and keptDigits are those of the Numeric that holds the number.
func (d decimalText) keptScale() int {
	return max(min(d.scale, MaxDigits, MaxDigits-(d.digits()-d.scale)), 0)
}

func (d decimalText) keptDigits() int { return d.digits() - d.scale + d.keptScale() }

// numeric keeps the scale that was written, as far as it fits. A number so
// small that rounding would leave it less exact than a float is refused.
func (d decimalText) numeric() (Value, error) {
	scale := d.keptScale()
	if d.digits() > 0 && d.keptDigits() < min(d.significant(), floatDigits) {
		return Value{}, sqlerr.From(Of(Numeric).RangeError()).
			WithDetail("A numeric value has at most %d digits after the point.", MaxDigits)
	}
	n, fits := d.at(scale)
	if !fits {
		return Value{}, Of(Numeric).RangeError()
	}
	return fitNumeric(n.magnitude(), scale, d.negative)
}

// CheckExact refuses a text, which ParseText has taken, if that has rounded an unconstrained numeric in it, or made a finite interval infinite.
func CheckExact(t Type, text []byte) error {
	switch {
	case t.Kind == Numeric:
		return checkUnrounded(text)
	case t.Kind == Interval:
		return checkFinite(text)
	case t.Kind != Array:
		return nil
	case t.Element().Kind != Interval && (t.Element().Kind != Numeric || !mayRound(text)):
		return nil
	}
	held, err := Clock{}.parseArray(Of(Text), text)
	for elements, i := ReadArray(held), 0; i < elements.Len() && err == nil; i++ {
		err = CheckExact(t.Element(), elements.Text(i))
	}
	return err
}

// checkFinite refuses the greatest interval of PostgreSQL before 17, whose bits have since stood for infinity.
func checkFinite(text []byte) error {
	if !bytes.Contains(text, []byte("2147483647 days")) {
		return nil
	}
	if v, err := ParseText(Of(Interval), text); err == nil && SpanOf(v.Int).Infinite() != 0 {
		return Of(Interval).RangeError()
	}
	return nil
}

func mayRound(text []byte) bool { return len(text) > MaxDigits || bytes.ContainsAny(text, "eE") }

func checkUnrounded(text []byte) error {
	if !mayRound(text) {
		return nil
	}
	d, ok := scanDecimal(trimSpace(text))
	if !ok {
		d, _ = scanDecimal(plainDecimal(trimSpace(text)))
	}
	if d.digits() > 0 && d.keptDigits() < d.significant() {
		return sqlerr.New(sqlerr.NumericOutOfRange, "numeric value would be rounded").
			WithDetail("A numeric value has at most %d digits, and at most as many after the point.", MaxDigits)
	}
	return nil
}

func parseFloat(kind Kind, text []byte) (Value, error) {
	s := trimSpace(text)
	unsigned, _ := cutSign(s)
	if isWord(unsigned, "nan") {
		return FloatValue(math.NaN()), nil
	}
	size, exponentLetters := 64, "eE"
	if kind == Real {
		size = 32
	}
	// Unlike Go, C takes a hexadecimal number with no exponent, and no underscores.
	if len(unsigned) > 2 && isWord(unsigned[:2], "0x") {
		if exponentLetters = "pP"; !bytes.ContainsAny(s, exponentLetters) {
			s = append(s[:len(s):len(s)], "p0"...)
		}
	}
	f, err := strconv.ParseFloat(string(s), size)
	if errors.Is(err, strconv.ErrSyntax) || bytes.IndexByte(s, '_') >= 0 {
		return Value{}, invalidSyntax(kind, text)
	}
	if err != nil || f == 0 && !isWrittenZero(unsigned, exponentLetters) {
		return Value{}, sqlerr.New(sqlerr.NumericOutOfRange, `"%s" is out of range for type %s`, trimSpace(text), kind)
	}
	return FloatValue(f), nil
}

func isWrittenZero(unsigned []byte, exponentLetters string) bool {
	rest := bytes.TrimLeft(unsigned, "0.xX")
	return len(rest) == 0 || bytes.ContainsAny(rest[:1], exponentLetters)
}
