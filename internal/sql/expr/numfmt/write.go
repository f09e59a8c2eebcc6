package numfmt

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

// Append appends a number of a kind. Even a Decimal's value has its Scale.
func (t *Template) Append(dst []byte, kind types.Kind, v types.Value) ([]byte, error) {
	floating := kind == types.Real || kind == types.Double
	switch {
	case t.scientific:
		return t.appendScientific(dst, floating, v), nil
	case t.roman:
		n, _ := types.Rescale(v.Int, int(v.Scale), 0)
		whole := n.Float64() + math.RoundToEven(v.Float)
		if !(math.Abs(whole) <= maxRoman) {
			whole = 0
		}
		return t.appendDigits(dst, toRoman(int(whole)), false, 0)
	case floating:
		digits, fraction := t.floatDigits(kind, v.Float)
		unsigned, negative := strings.CutPrefix(digits, "-")
		return t.appendDigits(dst, unsigned, negative, fraction)
	}
	digits := rounded(v, t.shift, t.fraction)
	return t.appendDigits(dst, digits, v.Int.Sign() < 0 && strings.Trim(digits, "0.") != "", t.fraction)
}

// rounded writes |v| * 10^shift with so many digits after the point.
func rounded(v types.Value, shift, fraction int) string {
	n, _ := types.Rescale(v.Int.Abs(), int(v.Scale), min(int(v.Scale), shift+fraction))
	digits := strings.TrimLeft(string(n.Append(nil))+strings.Repeat("0", max(shift+fraction-int(v.Scale), 0)), "0")
	digits = strings.Repeat("0", max(fraction+1-len(digits), 0)) + digits
	if fraction == 0 {
		return digits
	}
	return digits[:len(digits)-fraction] + "." + digits[len(digits)-fraction:]
}

// floatDigits leaves off the digits after the point that a float cannot be trusted with.
func (t *Template) floatDigits(kind types.Kind, f float64) (digits string, fraction int) {
	trusted := 15
	if f *= math.Pow10(t.shift); kind == types.Real {
		trusted, f = 6, float64(float32(f))
	}
	write := func(f float64, fraction int) string {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return string(types.AppendText(nil, types.Of(kind), types.FloatValue(f)))
		}
		return strconv.FormatFloat(f, 'f', fraction, 64)
	}
	fraction = max(min(t.fraction, trusted-len(write(math.Abs(f), 0))), 0)
	return write(f, fraction), fraction
}

func (t *Template) appendScientific(dst []byte, floating bool, v types.Value) []byte {
	if math.IsNaN(v.Float) || math.IsInf(v.Float, 0) {
		return append(dst, " "+strings.Repeat("#", t.whole)+"."+strings.Repeat("#", t.fraction+len("e+00"))...)
	}
	if floating {
		return fmt.Appendf(dst, "% .*e", t.fraction, v.Float)
	}
	sign, length, exponent := byte(' '), len(v.Int.Abs().Append(nil)), 0
	if v.Int.Sign() != 0 {
		exponent = length - 1 - int(v.Scale)
	}
	if v.Int.Sign() < 0 {
		sign = '-'
	}
	return fmt.Appendf(dst, "%c%se%+03d", sign, rounded(types.Value{Int: v.Int, Scale: uint8(length - 1)}, 0, t.fraction), exponent)
}

// writer lays a number out in cells, one for each digit and the point of a template.
type writer struct {
	*Template
	out []byte
	// digits fill the cells that follow the first blanks.
	digits       string
	blanks, cell int
	// last is the last of digits that a compact template shows.
	last int
	// lastCell is the one that a closing sign follows.
	lastCell                     int
	negative, signed, afterDigit bool
	// bareZero is set if the zero before the point is left out.
	bareZero bool
}

func (t *Template) appendDigits(dst []byte, digits string, negative bool, fraction int) ([]byte, error) {
	w := writer{Template: t, out: dst, digits: digits, negative: negative}
	if !t.roman {
		w.arrange(fraction)
	}
	for _, e := range t.elements {
		if err := w.write(e); err != nil {
			return nil, err
		}
	}
	return w.out, nil
}

func (w *writer) arrange(fraction int) {
	whole, _, _ := strings.Cut(w.digits, ".")
	cells := w.whole + w.shift
	if w.blanks = cells - len(whole); w.blanks < 0 {
		w.digits, w.blanks = strings.Repeat("#", cells)+"."+strings.Repeat("#", fraction), 0
	}
	if w.lastCell = cells + fraction - 1; w.point {
		w.lastCell++
	}
	w.last = len(w.digits)
	if w.compact && w.point && strings.Contains(w.digits, ".") {
		w.last = max(len(strings.TrimRight(w.digits, "0"))-1, min(w.zerosTo-w.blanks, len(w.digits)-1))
	}
	w.signed = w.minus || !w.plus && !w.negative && w.compact && !w.anchored
	w.bareZero = w.zerosFrom == 0 && fraction > 0 && w.digits[0] == '0'
}

// pick writes one sign for a negative number and another for the rest. A compact template leaves out a space.
func (w *writer) pick(negative, other byte) {
	if w.negative {
		other = negative
	}
	if other != ' ' || !w.compact {
		w.out = append(w.out, other)
	}
}

func (w *writer) space() { w.pick(' ', ' ') }

func (w *writer) write(e element) error {
	switch e.keyword {
	case "":
		w.out = append(w.out, e.written...)
	case "9", "0", ".", "D":
		if !w.roman {
			w.writeCell(e.keyword == "0")
		}
	case ",", "G":
		if w.afterDigit {
			w.out = append(w.out, ',')
		} else {
			w.space()
		}
	case "L":
		w.out = append(w.out, ' ')
	case "MI":
		w.pick('-', ' ')
	case "PL":
		w.pick(' ', '+')
	case "SG":
		w.pick('-', '+')
	case "RN":
		if !w.compact {
			w.out = append(w.out, strings.Repeat(" ", romanWidth-len(w.digits))...)
		}
		w.writeInCase(w.digits, e)
	case "TH":
		return w.writeOrdinal(e)
	}
	return nil
}

func (w *writer) writeInCase(text string, e element) {
	if e.written != e.keyword {
		text = strings.ToLower(text)
	}
	w.out = append(w.out, text...)
}

func (w *writer) writeOrdinal(e element) error {
	if w.roman || w.negative || w.point || w.digits[0] == '#' {
		return nil
	}
	suffix, n := "TH", len(w.digits)
	switch last := w.digits[n-1] - '0'; {
	case last > 9:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" is not a number`, w.digits)
	case last >= 1 && last <= 3 && (n == 1 || w.digits[n-2] != '1'):
		suffix = "STNDRD"[2*last-2:][:2]
	}
	w.writeInCase(suffix, e)
	return nil
}

func (w *writer) writeCell(forced bool) {
	at := w.cell - w.blanks
	shown := at >= 0 || w.zerosFrom > 0 && w.cell+1 >= w.zerosFrom
	// A compact number that has nothing after its point keeps the zero before it.
	hidden := w.bareZero && at <= 0 && !(w.last < len(w.digits) && w.digits[w.last] == '.')
	signLast := w.anchored && (!w.signFirst || w.signAfter == w.whole+w.shift)
	if shown && !hidden && !w.signed && !signLast {
		w.writeOpeningSign()
	}
	switch w.afterDigit = false; {
	case !shown || hidden:
		w.space()
	case at < 0:
		w.out, w.afterDigit = append(w.out, '0'), true
	case at < len(w.digits) && (at <= w.last || forced):
		w.out, w.afterDigit = append(w.out, w.digits[at]), w.digits[at] != '.' && !(w.bareZero && at == 0)
	}
	switch w.cell++; {
	case w.cell-1 != w.lastCell:
	case w.bracketed && w.signed:
		w.pick('>', ' ')
	case signLast:
		w.pick('-', '+')
	}
}

func (w *writer) writeOpeningSign() {
	switch w.signed = true; {
	case w.anchored:
		w.pick('-', '+')
	case w.bracketed:
		w.pick('<', ' ')
	default:
		w.pick('-', ' ')
	}
}
