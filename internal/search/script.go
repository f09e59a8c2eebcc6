package search

// Script is the characters [First, End) of one whose words are written without spaces between them, and which UAX #29
// leaves whole: Korean joins particles to its words, and both it and katakana make compounds. A run of such
// characters is a term, and a search finds its own run anywhere within it.
type Script struct{ First, End rune }

var (
	hangul   = Script{'가', '힣' + 1}
	katakana = Script{'ァ', 'ヾ' + 1}
)

// scriptOf returns the zero Script for all other characters.
func scriptOf(r rune) Script {
	switch {
	case hangul.has(r):
		return hangul
	case katakana.has(r) && r != '・':
		return katakana
	default:
		return Script{}
	}
}

func (s Script) has(r rune) bool { return r >= s.First && r < s.End }

// firstRun returns the script that a text starts in, and for how many bytes it keeps to that.
func firstRun(text []byte) (script Script, size int) {
	for i, r := range runes(text) {
		if i == 0 {
			script = scriptOf(r)
		} else if scriptOf(r) != script {
			return script, i
		}
	}
	return script, len(text)
}

// hangulBytes returns the size of the Hangul that a text starts with.
func hangulBytes(text []byte) (size int) {
	for ; size+3 <= len(text); size += 3 {
		a, b, c := rune(text[size])^0xE0, rune(text[size+1])^0x80, rune(text[size+2])^0x80
		if b|c >= 0x40 || !hangul.has(a<<12|b<<6|c) {
			break
		}
	}
	return size
}
