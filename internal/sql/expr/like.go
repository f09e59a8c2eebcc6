package expr

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
)

const likeName = "~~"

// LIKE and ILIKE are operators, as in PostgreSQL. like_escape restates a
// pattern with an ESCAPE clause as one that escapes by backslash.
func likeOperators() []function {
	return []function{
		defineOperator(likeName, types.Bool, likeBody(false), types.Text, types.Text),
		defineOperator(likeName+"*", types.Bool, likeBody(true), types.Text, types.Text),
		define("like_escape", types.Text, likeEscape, types.Text, types.Text),
	}
}

func likeBody(foldCase bool) func(*step) error {
	return func(s *step) error {
		p := kept[pattern](s)
		read := func(arg *operand, row int32) []byte {
			if !foldCase {
				return arg.textAt(row)
			}
			s.text = appendMapped(s.text[:0], arg.textAt(row), unicode.LowerCase)
			return s.text
		}
		out := s.outInts()
		for i, row := range s.live() {
			if i == 0 || !s.args[1].isConst() {
				if err := p.compile(read(s.args[1], row)); err != nil {
					return err
				}
			}
			out[row] = int64(oneIf(p.matches(read(s.args[0], row))))
		}
		return nil
	}
}

func likeEscape(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		source, escape := s.args[0].textAt(row), s.args[1].textAt(row)
		if utf8.RuneCount(escape) > 1 {
			return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
				WithHint("ESCAPE takes one character, or none.")
		}
		for escaped := false; len(source) > 0; {
			char := source[:charOffset(source, 1)]
			source = source[len(char):]
			switch {
			case escaped:
				dst, escaped = append(dst, char...), false
			case bytes.Equal(char, escape):
				dst, escaped = append(dst, '\\'), true
			case char[0] == '\\':
				dst = append(dst, `\\`...)
			default:
				dst = append(dst, char...)
			}
		}
		return dst, nil
	})
}

// anyChar stands for _ in a compiled pattern. UTF-8 has no such byte.
const anyChar = 0xff

// pattern is the runs of characters that a LIKE pattern has around its % signs.
// Each is matched at the first place it can be and never tried again, so
// matching takes at most the product of the two lengths.
type pattern struct {
	runs       []byte
	ends       []int
	hasAnyChar bool
}

func (p *pattern) compile(source []byte) error {
	p.runs, p.ends, p.hasAnyChar = p.runs[:0], p.ends[:0], false
	for i := 0; i < len(source); i++ {
		switch source[i] {
		case '%':
			p.ends = append(p.ends, len(p.runs))
		case '_':
			p.runs, p.hasAnyChar = append(p.runs, anyChar), true
		case '\\':
			if i++; i == len(source) {
				return sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
			}
			fallthrough
		default:
			p.runs = append(p.runs, source[i])
		}
	}
	p.ends = append(p.ends, len(p.runs))
	return nil
}

func (p *pattern) run(i int) []byte {
	if i == 0 {
		return p.runs[:p.ends[0]]
	}
	return p.runs[p.ends[i-1]:p.ends[i]]
}

func (p *pattern) matches(text []byte) bool {
	last := len(p.ends) - 1
	text, ok := p.cutPrefix(text, p.run(0))
	if last == 0 {
		return ok && len(text) == 0
	}
	for i := 1; ok && i < last; i++ {
		text, ok = p.cutThrough(text, p.run(i))
	}
	return ok && p.hasSuffix(text, p.run(last))
}

func (p *pattern) cutPrefix(text, run []byte) ([]byte, bool) {
	if !p.hasAnyChar {
		return bytes.CutPrefix(text, run)
	}
	for _, want := range run {
		switch {
		case len(text) > 0 && want == anyChar:
			text = text[charOffset(text, 1):]
		case len(text) > 0 && want == text[0]:
			text = text[1:]
		default:
			return nil, false
		}
	}
	return text, true
}

// cutThrough returns what follows the first match of run.
func (p *pattern) cutThrough(text, run []byte) ([]byte, bool) {
	if !p.hasAnyChar {
		_, rest, ok := bytes.Cut(text, run)
		return rest, ok
	}
	for {
		if rest, ok := p.cutPrefix(text, run); ok || len(text) == 0 {
			return rest, ok
		}
		text = text[charOffset(text, 1):]
	}
}

func (p *pattern) hasSuffix(text, run []byte) bool {
	if !p.hasAnyChar {
		return bytes.HasSuffix(text, run)
	}
	// Each anyChar counts as one character, as any stray byte does.
	_, ok := p.cutPrefix(text[charOffsetFromEnd(text, int64(utf8.RuneCount(run))):], run)
	return ok
}
