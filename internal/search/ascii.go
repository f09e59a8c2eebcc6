package search

import (
	"slices"
	"unicode/utf8"
)

var classes, lowerCase, sameCase = func() (classes [256]class, lower, same [256]byte) {
	for i := range classes {
		c := byte(i)
		switch lower[c], same[c] = c, c; {
		case c >= utf8.RuneSelf:
			classes[c] = intricate
		case c >= 'A' && c <= 'Z':
			classes[c], lower[c] = letter, c+'a'-'A'
		case c >= 'a' && c <= 'z':
			classes[c] = letter
		case c >= '0' && c <= '9':
			classes[c] = digit
		}
	}
	classes['_'], classes[':'], classes[','], classes[';'] = underscore, joinsLetters, joinsDigits, joinsDigits
	classes['.'], classes['\''] = joinsLetters|joinsDigits, joinsLetters|joinsDigits
	return classes, lower, same
}()

func (a Analyzer) asciiFold() *[256]byte {
	if a.KeepCase {
		return &sameCase
	}
	return &lowerCase
}

// splitASCII is splitAny in one pass without decoding. It gives up on a text that is not ASCII.
func (a Analyzer) splitASCII(text []byte, t *Terms) bool {
	body, fold := letter|digit, a.asciiFold()
	if a.Parser == Unicode {
		body |= underscore
	}
	t.bytes = slices.Grow(t.bytes, len(text))
	out := t.bytes[:len(text)]
	// The word in hand is out[start:size], and has characters of the classes `seen`.
	var start, size int
	var seen class
	for i, c := range text {
		switch is := classes[c]; {
		case is&body != 0 || seen != 0 && is != 0 && a.Parser == Unicode && joins(text, i):
			out[size] = fold[c]
			size, seen = size+1, seen|is
		case is == intricate:
			return false
		case seen&(letter|digit) != 0:
			t.ends = append(t.ends, uint32(size))
			start, seen = size, 0
		default:
			size, seen = start, 0
		}
	}
	if t.bytes = out[:size]; seen&(letter|digit) != 0 {
		t.end()
	}
	return true
}

// joins reports whether the punctuation at i, which follows a word, lies within it.
func joins(text []byte, i int) bool {
	return i+1 < len(text) && classes[text[i]].joins(classes[text[i-1]], classes[text[i+1]])
}
