package numfmt

import (
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// reader takes a character for each cell of a template, and keeps those that belong to a number.
type reader struct {
	*Template
	rest string
	// sign is a space until one is read.
	sign            byte
	digits          []byte
	count, afterDot int
	passedPoint     bool
}

// Read returns the Numeric that text has in the template's places. An empty template gives NULL.
func (t *Template) Read(text string) (types.Value, error) {
	switch {
	case len(t.elements) == 0:
		return types.Null, nil
	case t.scientific:
		return types.Value{}, sqlerr.Unsupported(`"EEEE" for input`)
	}
	r := reader{Template: t, rest: text, sign: ' '}
	for _, e := range t.elements {
		if r.rest == "" {
			break
		}
		if err := r.read(e.keyword); err != nil {
			return types.Value{}, err
		}
	}
	v, err := types.ParseText(types.Of(types.Numeric), append([]byte{r.sign}, r.digits...))
	if err != nil || t.roman {
		return v, err
	}
	if whole := t.whole + t.shift; whole+r.afterDot < types.MaxDigits && v.Int.Abs().Cmp(types.Pow10(whole+r.afterDot)) >= 0 {
		return v, types.DecimalOf(whole+r.afterDot, r.afterDot).RangeError()
	}
	if !t.shifted {
		return v, nil
	}
	// The factor has as many digits as power(10, -shift) would.
	scale := min(16+t.shift, types.MaxDigits)
	return types.MulNumeric(v, types.Value{Int: types.Pow10(max(scale-t.shift, 0)), Scale: uint8(scale)})
}

// accept takes the next character if it is among some, and returns it or 0.
func (r *reader) accept(among string) (c byte) {
	if r.rest != "" && strings.IndexByte(among, r.rest[0]) >= 0 {
		c, r.rest = r.rest[0], r.rest[1:]
	}
	return c
}

func (r *reader) acceptSign(among string) bool {
	c := r.accept(among)
	if c != 0 {
		r.sign = '-'
	}
	if c == '+' {
		r.sign = c
	}
	return c != 0
}

func (r *reader) skip() {
	_, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
}

// skipFiller skips a character that cannot be part of a number.
func (r *reader) skipFiller() {
	if r.rest != "" && strings.IndexByte("0123456789.,+-", r.rest[0]) < 0 {
		r.skip()
	}
}

func (r *reader) read(keyword string) error {
	switch keyword {
	case "":
		r.skip()
	case "9", "0", ".", "D":
		r.readCell(keyword == "9" || keyword == "0")
	case ",", "G":
		if !r.compact {
			r.accept(",")
		}
	case "L":
		r.skipFiller()
	case "TH":
		if !r.roman && !r.point && r.sign != '-' {
			r.skipFiller()
			r.skipFiller()
		}
	case "MI", "PL", "SG":
		if !r.acceptSign(map[string]string{"MI": "-", "PL": "+", "SG": "+-"}[keyword]) {
			r.skipFiller()
		}
	case "RN":
		return r.readRoman()
	}
	return nil
}

func (r *reader) readCell(isDigitCell bool) {
	r.accept(" ")
	if isDigitCell && r.sign == ' ' && r.count == 0 && !r.acceptSign("+-") && r.bracketed {
		r.acceptSign("<")
	}
	switch c := r.accept("0123456789"); {
	case c != 0 && r.passedPoint && r.afterDot == r.fraction:
		return
	case c != 0:
		if r.digits, r.count = append(r.digits, c), r.count+1; r.passedPoint {
			r.afterDot++
		}
	case r.point && !r.passedPoint && r.accept(".") != 0:
		r.digits, r.passedPoint = append(r.digits, '.'), true
	default:
		if r.sign != ' ' || r.count == 0 || !r.plus && !r.minus || !r.acceptSign("+-") {
			r.skip()
		}
		return
	}
	if r.anchored && r.sign == ' ' && r.count > 0 {
		r.acceptSign("+-")
	}
}

func (r *reader) readRoman() error {
	r.rest = strings.TrimLeft(r.rest, " \t\r\n")
	length := min(len(r.rest)-len(strings.TrimLeft(r.rest, "IVXLCDMivxlcdm")), romanWidth)
	written, n := strings.ToUpper(r.rest[:length]), 0
	r.rest = r.rest[length:]
	rest := written
	for _, numeral := range romanNumerals {
		for ; strings.HasPrefix(rest, numeral.letters); rest = rest[len(numeral.letters):] {
			n += numeral.value
		}
	}
	if toRoman(n) != written {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid Roman numeral")
	}
	r.digits = types.Int128Of(int64(n)).Append(r.digits)
	return nil
}
