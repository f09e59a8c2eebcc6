package regex

import (
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// similarMarkers are what the two escaped double quotes of a SIMILAR pattern become. They enclose its one group.
var similarMarkers = [...]string{"){1,1}?(", "){1,1}(?:"}

// FromSimilar restates a pattern of SIMILAR TO, whose escape is one character or none, as a regular expression.
func FromSimilar(pattern, escape string) (string, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return "", sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("ESCAPE takes one character, or none.")
	}
	out := []byte("^(?:")
	// Within brackets, depth counts those open, and opening is what has been read of the outermost.
	markers, escaped, depth, opening := similarMarkers[:], false, 0, ""
	for _, char := range pattern {
		text := string(char)
		switch {
		case escaped && char == '"' && depth == 0:
			if len(markers) == 0 {
				return "", sqlerr.New(sqlerr.InvalidUseOfEscape, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			text, markers, escaped = markers[0], markers[1:], false
		case escaped:
			text, escaped = `\`+text, false
		case text == escape:
			text, escaped = "", true
		case char == '\\':
			text = `\\`
		case char == '[':
			if depth++; depth == 1 {
				opening = ""
			}
		case depth > 0:
			if char == ']' && opening != "[" && opening != "[^" {
				depth--
			}
		case char == '%':
			text = ".*"
		case char == '_':
			text = "."
		case char == '(':
			text = "(?:"
		case strings.ContainsRune(".^$", char):
			text = `\` + text
		}
		if out = append(out, text...); len(opening) <= len("[^") {
			opening += text
		}
	}
	return string(out) + ")$", nil
}
