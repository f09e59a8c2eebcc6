// Package search cuts text into terms, and says which texts a search finds. Indexes are
// faster ways to the answers that it gives row by row.
package search

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// Parser names the rules that cut a text.
type Parser string

const (
	// Whole makes one term of the text, as it is.
	Whole Parser = "none"
	// English cuts at everything but letters, digits and their marks.
	English Parser = "english"
	// Unicode cuts at the word boundaries of UAX #29, which lie between all ideographs.
	Unicode Parser = "unicode"
)

// rules changes whenever some text would get other terms: with the code below, or with uax29's tables.
const rules = 2

// Analyzer is a parser with its options. Equal analyzers compare equal with ==.
type Analyzer struct {
	Parser Parser
	// KeepCase leaves words in their letter case. Whole always does.
	KeepCase bool `json:",omitzero"`
	// Each character of Replace is read as With. Both are ASCII.
	Replace string `json:",omitzero"`
	With    byte   `json:",omitzero"`
}

// Signature is equal for analyzers that give equal terms, also across releases.
// An index that is stored under another one is of no use, and is not read.
func (a Analyzer) Signature() string {
	signature := string(a.Parser)
	if a.Parser != Whole {
		signature += fmt.Sprintf(" %d %s %s %t", rules, unicode.Version, norm.Version, a.KeepCase)
	}
	if a.Replace != "" {
		signature += fmt.Sprintf(" %q %q", a.Replace, a.With)
	}
	return signature
}

// Terms holds the terms of one text, in order. A term's place among them is its position.
type Terms struct {
	bytes []byte
	ends  []uint32

	replaced, composed []byte
}

// Len returns the number of terms.
func (t *Terms) Len() int { return len(t.ends) }

// At returns a term, which is valid until the next Split.
func (t *Terms) At(position int) []byte {
	if position == 0 {
		return t.bytes[:t.ends[0]]
	}
	return t.bytes[t.ends[position-1]:t.ends[position]]
}

// Strings returns copies of the terms.
func (t *Terms) Strings() []string {
	terms := make([]string, t.Len())
	for i := range terms {
		terms[i] = string(t.At(i))
	}
	return terms
}

func (t *Terms) reset() *Terms {
	t.bytes, t.ends = t.bytes[:0], t.ends[:0]
	return t
}

func (t *Terms) end() { t.ends = append(t.ends, uint32(len(t.bytes))) }

func (t *Terms) add(word []byte, keepCase bool) {
	if keepCase {
		t.bytes = append(t.bytes, word...)
	} else {
		for _, r := range runes(word) {
			t.bytes = utf8.AppendRune(t.bytes, lowered(r))
		}
	}
	t.end()
}

// Split puts the terms of a text in t, in place of what it held.
func (a Analyzer) Split(text []byte, t *Terms) {
	if t.reset(); a.Replace != "" {
		t.replaced = append(t.replaced[:0], text...)
		for i, c := range t.replaced {
			if strings.IndexByte(a.Replace, c) >= 0 {
				t.replaced[i] = a.With
			}
		}
		text = t.replaced
	}
	if a.Parser == Whole {
		t.add(text, true)
	} else if !a.splitASCII(text, t) && !a.splitSimple(text, t.reset()) {
		a.splitAny(text, t.reset())
	}
}

// splitAny defines the terms of English and Unicode.
func (a Analyzer) splitAny(text []byte, t *Terms) {
	for text = t.normalized(text); len(text) > 0; {
		script, size := firstRun(text)
		if run := text[:size]; script != (Script{}) {
			t.add(run, true)
		} else if isWord(run) {
			a.splitWords(run, t)
		}
		text = text[size:]
	}
}

// normalized makes one spelling of composed and decomposed letters, and of full-width and half-width ones.
func (t *Terms) normalized(text []byte) []byte {
	// All the letters that have another width begin with this byte.
	if bytes.IndexByte(text, 0xEF) >= 0 {
		text = width.Fold.Bytes(text)
	}
	t.composed = norm.NFC.Append(t.composed[:0], text...)
	return t.composed
}

func (a Analyzer) splitWords(text []byte, t *Terms) {
	if a.Parser == Unicode {
		for pieces := words.FromBytes(text); pieces.Next(); {
			if isWord(pieces.Value()) {
				t.add(pieces.Value(), a.KeepCase)
			}
		}
		return
	}
	start := -1
	for i, r := range runes(text) {
		switch inWord := isAlphanumeric(r) || start >= 0 && unicode.IsMark(r); {
		case inWord && start < 0:
			start = i
		case !inWord && start >= 0:
			t.add(text[start:i], a.KeepCase)
			start = -1
		}
	}
	if start >= 0 {
		t.add(text[start:], a.KeepCase)
	}
}

// runes ranges as over a string, without the copy that making one would take.
func runes(text []byte) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRune(text[at:])
			if !yield(at, r) {
				return
			}
			at += size
		}
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func isWord(piece []byte) bool {
	for _, r := range runes(piece) {
		if isAlphanumeric(r) {
			return true
		}
	}
	return false
}
