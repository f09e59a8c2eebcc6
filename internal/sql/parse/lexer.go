package parse

import (
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

type tokenKind uint8

const (
	endToken          tokenKind = iota
	wordToken                   // a keyword or a bare identifier, in lower case
	doubleQuotedToken           // an identifier, or a string in Doris's own places
	backtickToken
	stringToken
	integerToken
	decimalToken
	paramToken
	operatorToken
	punctuationToken
)

type token struct {
	kind tokenKind
	// text is the token's value: folded, unquoted and unescaped.
	text string
	// start and end are 0-based offsets into the source.
	start, end int
}

func (t token) pos() Pos { return Pos(t.start + 1) }

// is reports whether t is the given keyword or symbol.
func (t token) is(text string) bool {
	return t.text == text && (t.kind == wordToken || t.kind == operatorToken || t.kind == punctuationToken)
}

func (t token) isNumber() bool { return t.kind == integerToken || t.kind == decimalToken }

const (
	spaces        = " \t\n\r\f\v"
	operatorChars = "+-*/<>=~!@#%^&|?"
	// An operator may end in + or - only if it has one of these, so that a=-1 is three tokens.
	nonStandardOperatorChars = "~!@#%^&|?"
)

// lexer cuts valid UTF-8 into tokens by PostgreSQL's rules, one at a time.
type lexer struct {
	source string
	offset int
	// signsEnd is the end of a run of + and - that is known to be single operators, which is then not scanned again.
	signsEnd int
	// hints are the insides of the comments that begin with /*+, until a statement takes them.
	hints []span
}

// byteAt returns 0, which no source holds, past the end.
func (l *lexer) byteAt(offset int) byte {
	if offset < len(l.source) {
		return l.source[offset]
	}
	return 0
}

func (l *lexer) hasPrefix(prefix string) bool { return strings.HasPrefix(l.source[l.offset:], prefix) }

func (l *lexer) skipWhile(matches func(byte) bool) {
	for matches(l.byteAt(l.offset)) {
		l.offset++
	}
}

func (l *lexer) scan() token {
	l.skipBlanks()
	start := l.offset
	kind, text := l.scanValue()
	return token{kind: kind, text: text, start: start, end: l.offset}
}

func (l *lexer) scanValue() (tokenKind, string) {
	start := l.offset
	switch c, next := l.byteAt(start), l.byteAt(start+1); {
	case c == 0:
		return endToken, ""
	case isDigit(c), c == '.' && isDigit(next):
		return l.scanNumber()
	case isWordStart(c):
		return l.scanWord()
	case c == '\'':
		return stringToken, l.scanString(start, false)
	case c == '"':
		return doubleQuotedToken, l.scanQuotedName()
	case c == '`':
		return backtickToken, Fold(l.scanQuotedName())
	case c == '$' && isDigit(next):
		l.offset++
		l.skipWhile(isDigit)
		l.refuseJunk(start, "parameter")
		return paramToken, l.source[start+1 : l.offset]
	case c == '$':
		return stringToken, l.scanDollarString()
	case isOperatorChar(c):
		return operatorToken, l.scanOperator()
	case c == ':' && (next == ':' || next == '='):
		l.offset++
	}
	l.offset++
	return punctuationToken, l.source[start:l.offset]
}

func (l *lexer) skipBlanks() {
	for {
		l.skipWhile(isSpace)
		switch {
		case l.hasPrefix("--"):
			l.skipWhile(isInLine)
		case l.hasPrefix("/*"):
			l.skipBlockComment()
		default:
			return
		}
	}
}

func (l *lexer) skipBlockComment() {
	start := l.offset
	for depth := 0; depth > 0 || l.offset == start; {
		switch {
		case l.offset == len(l.source):
			l.failNear(start, "unterminated /* comment")
		case l.hasPrefix("/*"):
			depth, l.offset = depth+1, l.offset+2
		case l.hasPrefix("*/"):
			depth, l.offset = depth-1, l.offset+2
		default:
			l.offset++
		}
	}
	if strings.HasPrefix(l.source[start:], "/*+") {
		l.hints = append(l.hints, span{start + len("/*+"), l.offset - len("*/")})
	}
}

func (l *lexer) scanWord() (tokenKind, string) {
	start := l.offset
	l.skipWhile(isWordPart)
	word := Fold(l.source[start:l.offset])
	switch quoted := l.hasPrefix("'"); {
	case quoted && word == "e":
		return stringToken, l.scanString(start, true)
	case quoted && (word == "b" || word == "x"):
		refuse(Pos(start+1), "a bit string")
	case quoted && word == "n":
		refuse(Pos(start+1), "a national character string")
	case word == "u" && (l.hasPrefix("&'") || l.hasPrefix(`&"`)):
		refuse(Pos(start+1), "U& quoting")
	}
	return wordToken, word
}

func (l *lexer) scanNumber() (tokenKind, string) {
	start, kind := l.offset, integerToken
	if l.hasPrefix("0") && strings.IndexByte("xXoObB", l.byteAt(start+1)) >= 0 {
		l.skipWhile(isWordPart)
		n, err := strconv.ParseUint(l.source[start:l.offset], 0, 64)
		if err != nil {
			l.failNear(start, "invalid 64-bit integer")
		}
		return integerToken, strconv.FormatUint(n, 10)
	}
	l.skipDigits()
	if l.hasPrefix(".") && !l.hasPrefix("..") {
		kind = decimalToken
		l.offset++
		l.skipDigits()
	}
	if c := l.byteAt(l.offset); c == 'e' || c == 'E' {
		digits := l.offset + 1
		if sign := l.byteAt(digits); sign == '+' || sign == '-' {
			digits++
		}
		if isDigit(l.byteAt(digits)) {
			kind, l.offset = decimalToken, digits
			l.skipDigits()
		}
	}
	l.refuseJunk(start, "numeric literal")
	return kind, strings.ReplaceAll(l.source[start:l.offset], "_", "")
}

// skipDigits allows single underscores between digits.
func (l *lexer) skipDigits() {
	for isDigit(l.byteAt(l.offset)) {
		l.offset++
		if l.byteAt(l.offset) == '_' && isDigit(l.byteAt(l.offset+1)) {
			l.offset++
		}
	}
}

func (l *lexer) refuseJunk(start int, after string) {
	if isWordStart(l.byteAt(l.offset)) {
		l.skipWhile(isWordPart)
		l.failNear(start, "trailing junk after "+after)
	}
}

func (l *lexer) scanOperator() string {
	start := l.offset
	l.offset++
	if start < l.signsEnd {
		return l.source[start:l.offset]
	}
	for isOperatorChar(l.byteAt(l.offset)) && !l.hasPrefix("--") && !l.hasPrefix("/*") {
		l.offset++
	}
	if run := l.source[start:l.offset]; !strings.ContainsAny(run, nonStandardOperatorChars) {
		l.signsEnd = l.offset
		l.offset = start + max(len(strings.TrimRight(run, "+-")), 1)
	}
	if operator := l.source[start:l.offset]; operator != "!=" {
		return operator
	}
	return "<>"
}

// failNear reports the text from start to where the lexer stands.
func (l *lexer) failNear(start int, problem string) {
	fail(Pos(start+1), nearError(problem, l.source[start:l.offset]))
}

// maxQuotedChars keeps an unterminated string from echoing the rest of a huge statement.
const maxQuotedChars = 200

func nearError(problem, near string) *sqlerr.Error {
	if near == "" {
		return sqlerr.New(sqlerr.SyntaxError, "%s at end of input", problem)
	}
	return sqlerr.New(sqlerr.SyntaxError, `%s at or near "%.*s"`, problem, maxQuotedChars, near)
}

// Fold returns the name that a bare identifier stands for. It lowers ASCII letters only, as PostgreSQL does in UTF-8.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isSpace(c byte) bool        { return strings.IndexByte(spaces, c) >= 0 }
func isInLine(c byte) bool       { return c != '\n' && c != '\r' && c != 0 }
func isOperatorChar(c byte) bool { return strings.IndexByte(operatorChars, c) >= 0 }
func isWordPart(c byte) bool     { return isWordStart(c) || isDigit(c) || c == '$' }

func isWordStart(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c >= 0x80
}
