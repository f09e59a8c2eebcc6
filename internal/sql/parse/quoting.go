package parse

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// QuoteString returns a literal that reads as s.
func QuoteString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// QuoteName returns an identifier that reads as name, in quotes only if it needs them.
func QuoteName(name string) string {
	needsQuotes := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' }
	if name != "" && !isDigit(name[0]) && !strings.ContainsFunc(name, needsQuotes) && keywords[name] == unreserved {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// scanQuotedName reads up to the next quote like the first that is not doubled.
func (l *lexer) scanQuotedName() string {
	start := l.offset
	quote := l.source[start : start+1]
	for l.hasPrefix(quote) {
		length := strings.Index(l.source[l.offset+1:], quote)
		if length < 0 {
			l.offset = len(l.source)
			l.failNear(start, "unterminated quoted identifier")
		}
		l.offset += length + 2
	}
	return strings.ReplaceAll(l.source[start+1:l.offset-1], quote+quote, quote)
}

// scanString reads from an opening quote. The token began at start, which is earlier for E'...'.
func (l *lexer) scanString(start int, escapes bool) string {
	stops := "'"
	if escapes {
		stops = `'\`
	}
	var value strings.Builder
	for l.offset++; ; {
		length := strings.IndexAny(l.source[l.offset:], stops)
		if length < 0 {
			l.offset = len(l.source)
			l.failNear(start, "unterminated quoted string")
		}
		value.WriteString(l.source[l.offset : l.offset+length])
		l.offset += length + 1
		switch {
		case l.source[l.offset-1] == '\\':
			l.scanEscape(&value)
		case l.hasPrefix("'"):
			value.WriteByte('\'')
			l.offset++
		case !l.skipContinuation():
			if escapes {
				if offset := invalidByte(value.String()); offset >= 0 {
					fail(Pos(start+1), encodingError(value.String()[offset]))
				}
			}
			return value.String()
		}
	}
}

// skipContinuation enters the next part of a string: SQL joins literals that have a newline between them.
func (l *lexer) skipContinuation() bool {
	end := l.offset
	for l.skipWhile(isSpace); l.hasPrefix("--"); l.skipWhile(isSpace) {
		l.skipWhile(isInLine)
	}
	if l.hasPrefix("'") && strings.ContainsAny(l.source[end:l.offset], "\n\r") {
		l.offset++
		return true
	}
	l.offset = end
	return false
}

// scanEscape reads what follows a backslash.
func (l *lexer) scanEscape(value *strings.Builder) {
	if n, digits := l.scanDigits(8, 3); digits > 0 {
		value.WriteByte(byte(n))
		return
	}
	c := l.byteAt(l.offset)
	switch c {
	case 0:
		return
	case 'u', 'U':
		value.WriteRune(l.scanUnicodeEscape())
		return
	}
	l.offset++
	if c == 'x' {
		if n, digits := l.scanDigits(16, 2); digits > 0 {
			c = byte(n)
		}
	} else if i := strings.IndexByte("bfnrtv", c); i >= 0 {
		c = "\b\f\n\r\t\v"[i]
	}
	value.WriteByte(c)
}

func (l *lexer) scanUnicodeEscape() rune {
	start := l.offset - 1
	r := l.scanCodePoint()
	if utf16.IsSurrogate(r) {
		var second rune
		if l.hasPrefix(`\u`) || l.hasPrefix(`\U`) {
			l.offset++
			second = l.scanCodePoint()
		}
		if r = utf16.DecodeRune(r, second); r == utf8.RuneError {
			l.failNear(start, "invalid Unicode surrogate pair")
		}
	}
	if r == 0 || !utf8.ValidRune(r) {
		l.failNear(start, "invalid Unicode escape value")
	}
	return r
}

// scanCodePoint reads uXXXX or UXXXXXXXX.
func (l *lexer) scanCodePoint() rune {
	backslash, want := l.offset-1, 4
	if l.hasPrefix("U") {
		want = 8
	}
	l.offset++
	n, digits := l.scanDigits(16, want)
	if digits < want {
		fail(Pos(backslash+1), sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape").
			WithHint(`Unicode escapes must be \uXXXX or \UXXXXXXXX.`))
	}
	return rune(n)
}

func (l *lexer) scanDigits(base, most int) (n uint64, digits int) {
	for ; digits < most && l.offset < len(l.source); digits++ {
		digit, err := strconv.ParseUint(l.source[l.offset:l.offset+1], base, 8)
		if err != nil {
			break
		}
		n = n*uint64(base) + digit
		l.offset++
	}
	return n, digits
}

func (l *lexer) scanDollarString() string {
	start := l.offset
	l.offset++
	l.skipWhile(func(c byte) bool { return isWordStart(c) || isDigit(c) })
	if !l.hasPrefix("$") {
		l.offset = start + 1
		l.failNear(start, "syntax error")
	}
	l.offset++
	tag := l.source[start:l.offset]
	value, rest, closed := strings.Cut(l.source[l.offset:], tag)
	l.offset = len(l.source) - len(rest)
	if !closed {
		l.failNear(start, "unterminated dollar-quoted string")
	}
	return value
}

// invalidByte returns the offset of the first byte that text cannot hold, or -1.
func invalidByte(text string) int {
	if utf8.ValidString(text) {
		return strings.IndexByte(text, 0)
	}
	for offset := 0; ; {
		r, size := utf8.DecodeRuneInString(text[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return offset
		}
		offset += size
	}
}

func encodingError(c byte) *sqlerr.Error {
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, c)
}
