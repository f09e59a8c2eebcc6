package sniff

import (
	"bytes"
	"strings"
)

// notation is a way to write numbers.
type notation struct {
	point byte
	// groups lists what may stand between thousands.
	groups []string
}

const (
	noBreakSpace, narrowSpace = "\u00a0", "\u202f"
	minusSign                 = "\u2212"
	// int64Digits is the most digits that always fit in an int64.
	int64Digits = 18
)

// notations has that of the decimal point, and then that of the decimal comma.
var notations = [...]notation{{'.', []string{",", noBreakSpace, narrowSpace}}, {',', []string{".", noBreakSpace, narrowSpace}}}

// number is what a scan finds.
type number struct {
	// value has the digits without the point, if there are no more than int64Digits.
	value            int64
	digits, fraction int
	// isCode says that the digits are a name, which a number would not keep: 02134, +4930123456.
	hasPoint, hasGroups, hasExponent, isCode bool
}

func (n number) isSmall() bool { return n.digits <= int64Digits && !n.hasExponent }

func isDigit(c byte) bool { return c-'0' <= 9 }

func (n *number) addDigits(text []byte) (count int) {
	value := n.value
	for ; count < len(text) && isDigit(text[count]); count++ {
		value = value*10 + int64(text[count]-'0')
	}
	n.value, n.digits = value, n.digits+count
	return count
}

func cutSign(text []byte) (rest []byte, sign byte) {
	switch {
	case len(text) == 0 || isDigit(text[0]):
		return text, 0
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0]
	case bytes.HasPrefix(text, []byte(minusSign)):
		return text[len(minusSign):], '-'
	}
	return text, 0
}

// cutOuterSign also takes a negative number as accountants write it: (1.50) or 1.50-. Without its point, that could be a note or a grade.
func (w notation) cutOuterSign(text []byte) (rest []byte, sign byte) {
	switch last := len(text) - 1; {
	case last < 0 || isDigit(text[last]) || bytes.IndexByte(text, w.point) < 0:
	case text[last] == '-':
		return text[:last], '-'
	case text[last] == ')' && text[0] == '(':
		return text[1:last], '-'
	}
	return cutSign(text)
}

func (w notation) scan(text []byte) (n number, ok bool) {
	const shortestPhoneNumber = 7
	text, sign := w.cutOuterSign(text)
	lead := n.addDigits(text)
	startsWithZero := lead > 0 && text[0] == '0'
	text = text[lead:]
	for len(text) > 0 && text[0] != w.point && lead > 0 && lead <= 3 && !startsWithZero {
		rest, found := w.cutGroup(text)
		if !found {
			break
		} else if n.addDigits(rest) != 3 {
			return n, false
		}
		text, n.hasGroups = rest[3:], true
	}
	if len(text) > 0 && text[0] == w.point {
		n.hasPoint, n.fraction = true, n.addDigits(text[1:])
		text = text[1+n.fraction:]
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		exponent, exponentSign := cutSign(text[1:])
		length := new(number).addDigits(exponent)
		n.hasExponent, text = length > 0, exponent[length:]
		// No program writes a number as 12E4.
		n.isCode = !n.hasPoint && exponentSign == 0 && lead > 1
		if length == 0 {
			return n, false
		}
	}
	if sign == '-' {
		n.value = -n.value
	}
	n.isCode = n.isCode || startsWithZero && lead > 1 || sign == '+' && lead >= shortestPhoneNumber && !n.hasPoint
	return n, len(text) == 0 && n.digits > 0
}

func (w notation) cutGroup(text []byte) ([]byte, bool) {
	for _, group := range w.groups {
		if rest, found := bytes.CutPrefix(text, []byte(group)); found {
			return rest, true
		}
	}
	return text, false
}

// plain spells as SQL does a number that scan has accepted.
func (w notation) plain(text []byte) []byte {
	out := make([]byte, 0, len(text))
	text, sign := w.cutOuterSign(text)
	if sign == '-' {
		out = append(out, sign)
	}
	for _, c := range bytes.ReplaceAll(text, []byte(minusSign), []byte("-")) {
		if c == w.point {
			out = append(out, '.')
		} else if isDigit(c) || strings.IndexByte("+-eE", c) >= 0 {
			out = append(out, c)
		}
	}
	return out
}

// significantDigits counts those of a plain number from the first to the last that is not 0.
func significantDigits(plain []byte) int {
	if exponent := bytes.IndexAny(plain, "eE"); exponent >= 0 {
		plain = plain[:exponent]
	}
	plain = bytes.Trim(plain, "+-0.")
	return len(plain) - bytes.Count(plain, []byte("."))
}

// isNotFinite reports whether text is a word that only a float can hold.
func isNotFinite(text []byte) bool {
	text, sign := cutSign(text)
	return sign == 0 && isWord(text, "nan") || isWord(text, "inf") || isWord(text, "infinity")
}

func isWord(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}
