package search

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// class is what UAX #29 makes of a character. It is 0 for one that lies between words.
type class uint16

const (
	letter class = 1 << iota
	digit
	// joinsLetters and joinsDigits lie within a word if they stand between two of those.
	joinsLetters
	joinsDigits
	underscore
	// alone is a letter that is a word by itself, as an ideograph is.
	alone
	inHangul
	inKatakana
	// intricate takes more than a class to tell, as an accent that is written apart does.
	intricate
)

// character is what a code point is read as.
type character struct {
	class         class
	normal, lower rune
}

// Only the first two planes have tables, and each is made when a text first needs it.
var characterTables [0x200]atomic.Pointer[[256]character]

var intricateCharacter = character{class: intricate}

func characterOf(r rune) *character {
	if int(r>>8) >= len(characterTables) {
		return &intricateCharacter
	}
	table := characterTables[r>>8].Load()
	if table == nil {
		table = new([256]character)
		for i := range table {
			table[i] = describe(r&^0xFF | rune(i))
		}
		characterTables[r>>8].Store(table)
	}
	return &table[r&0xFF]
}

// describe asks the libraries that splitAny uses, so that no second copy of Unicode's tables can disagree with them.
func describe(r rune) character {
	text := width.Fold.String(string(r))
	normal, size := utf8.DecodeRuneInString(text)
	if r == utf8.RuneError || size < len(text) || norm.NFC.FirstBoundaryInString(text) != 0 || !norm.NFC.IsNormalString(text) || unicode.IsMark(normal) {
		return intricateCharacter
	}
	c := character{intricate, normal, lowered(normal)}
	if script := scriptOf(normal); script == hangul {
		c.class = inHangul
	} else if script == katakana {
		c.class = inKatakana
	} else if like, isKnown := classByConduct[conductOf(normal)]; isKnown {
		c.class = like
	}
	return c
}

// trials are texts in which a character takes the place of X. Between them they tell apart the classes of UAX #29.
var trials = [...]string{"aXa", "1X1", "X:a", "X,1", "X_", "X'", "!X"}

// conduct says which trials a character keeps in one piece.
type conduct struct {
	isWhole        [len(trials)]bool
	isAlphanumeric bool
}

func conductOf(r rune) conduct {
	c := conduct{isAlphanumeric: isAlphanumeric(r)}
	for i, trial := range trials {
		text := strings.Replace(trial, "X", string(r), 1)
		c.isWhole[i] = words.FromString(text).First() == text
	}
	return c
}

var classByConduct = map[conduct]class{
	conductOf('!'): 0, conductOf('a'): letter, conductOf('1'): digit, conductOf('_'): underscore, conductOf('東'): alone,
	conductOf(':'): joinsLetters, conductOf(','): joinsDigits, conductOf('.'): joinsLetters | joinsDigits,
}

// lowered goes by way of the upper case, where both forms of sigma meet.
func lowered(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// splitSimple is splitAny in one pass. It gives up on a text with an intricate character.
func (a Analyzer) splitSimple(text []byte, t *Terms) bool {
	// The word in hand is out[start:], and has characters of the classes `seen`. It ends in one of the class `last`.
	out, start, fold := t.bytes, 0, a.asciiFold()
	var seen, last class
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		c := characterOf(r)
		is, goesOn := c.class, false
		if text = text[size:]; a.Parser == English {
			if is &^= joinsLetters | joinsDigits | underscore; is == alone {
				is = letter
			}
		}
		switch {
		case is == intricate:
			return false
		case is&(letter|digit|underscore) != 0:
			goesOn = last&(alone|inHangul|inKatakana) == 0
		case is&(inHangul|inKatakana) != 0:
			goesOn = is == last
		case is&(joinsLetters|joinsDigits) != 0:
			next, _ := utf8.DecodeRune(text)
			if goesOn = is.joins(last, characterOf(next).class); !goesOn {
				is = 0
			}
		}
		if !goesOn {
			if seen&^underscore != 0 {
				t.ends, start = append(t.ends, uint32(len(out))), len(out)
			}
			out, seen = out[:start], 0
		}
		if seen, last = seen|is, is; is != 0 && a.KeepCase {
			out = utf8.AppendRune(out, c.normal)
		} else if is != 0 {
			out = utf8.AppendRune(out, c.lower)
		}
		// The rest of a word mostly needs no decoding.
		if is == inHangul {
			size = hangulBytes(text)
			out, text = append(out, text[:size]...), text[size:]
		} else if is&(letter|digit) != 0 {
			for ; len(text) > 0 && classes[text[0]]&(letter|digit) != 0; text = text[1:] {
				out, last = append(out, fold[text[0]]), classes[text[0]]
			}
		}
	}
	if t.bytes = out; seen&^underscore != 0 {
		t.end()
	}
	return true
}

// joins reports whether punctuation lies within a word, given the classes on its sides.
func (c class) joins(before, after class) bool {
	around := before & after
	return c&joinsLetters != 0 && around == letter || c&joinsDigits != 0 && around == digit
}
