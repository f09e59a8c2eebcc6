package expr

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

const likeName = "~~"

// LIKE and ILIKE are operators, as in PostgreSQL. like_escape restates a
// pattern with an ESCAPE clause as one that escapes by backslash.
func likeOperators() []function {
	all := []function{define("like_escape", types.Text, likeEscape, types.Text, types.Text)}
	for _, name := range []string{likeName, likeName + "*"} {
		body := likeBody(name != likeName)
		padded := defineOperator(name, types.Bool, body, types.Char, types.Text)
		padded.build = likeWithPadding
		all = append(all, padded, defineOperator(name, types.Bool, body, types.Text, types.Text).totalIf(isLikePattern))
	}
	return all
}

func isLikePattern(source types.Value) bool { return new(pattern).compile([]byte(source.Text)) == nil }

// likeWithPadding matches a CHAR(n) as it prints, unless the pattern ends in a way that no padding can matter to.
func likeWithPadding(b Builder, fn *function, args []Expr) (Expr, error) {
	text := args[0]
	var source string
	if c, ok := args[1].(*Const); ok && c.T.Kind != types.Char {
		source = c.Value.Text
	}
	if fixed := strings.TrimRight(source, "%"); fixed == source || fixed != strings.TrimRight(fixed, ` _\`) {
		text = newCall(relabel, textType, b.convert(text, bpchar))
	}
	return b.Operator(fn.name, b.convert(text, textType), args[1])
}

func likeBody(foldCase bool) func(*step) error {
	return func(s *step) error {
		p, arg, out := kept[pattern](s), s.args[0], s.outInts()
		read := func(arg *operand, row int32) []byte {
			if !foldCase {
				return arg.textAt(row)
			}
			s.text = appendLower(s.text[:0], arg.textAt(row))
			return s.text
		}
		rows := s.live()
		for i, row := range rows {
			if i == 0 || !s.args[1].isConst() {
				if err := p.compile(read(s.args[1], row)); err != nil {
					return err
				}
				isPlain := arg.Dict == nil && !arg.isConst()
				if !foldCase && s.args[1].isConst() && isPlain && len(rows) > s.length/4 && p.scan(arg.Vector, out) {
					break
				}
			}
			out[row] = int64(oneIf(p.matches(read(arg, row))))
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

// maxWildRunBytes bounds a run that has a _ and may be anywhere, since it is tried at every place.
const maxWildRunBytes = 1024

// pattern is the runs of characters that a LIKE pattern has around its % signs.
// Each is matched at the first place it can be and never tried again.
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
	for i := 1; i < len(p.ends)-1; i++ {
		if len(p.run(i)) > maxWildRunBytes && p.isWild(p.run(i)) {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a part of a LIKE pattern that has _ between two %% exceeds %d bytes", maxWildRunBytes)
		}
	}
	return nil
}

func (p *pattern) isWild(run []byte) bool {
	return p.hasAnyChar && bytes.IndexByte(run, anyChar) >= 0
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

const (
	// sampleBytes is how much of a vector's text tells which of a pattern's bytes is rarest in it.
	sampleBytes = 1024
	// probeBytes is how much of a run is compared before the whole pattern is tried.
	probeBytes = 16
)

// scan matches every row of plain text by one search of its buffer, for the rarest
// byte of the runs that may be anywhere. It declines if there is no such run.
func (p *pattern) scan(v *vector.Vector, out []int64) bool {
	if p.hasAnyChar {
		return false
	}
	offsets := v.Offsets[:len(out)+1]
	text, at := v.Bytes[:offsets[len(out)]], int(offsets[0])
	var counts [256]int
	for _, c := range text[at:min(at+sampleBytes, len(text))] {
		counts[c]++
	}
	var probe []byte
	rarest := 0
	for i := 1; i < len(p.ends)-1; i++ {
		run := p.run(i)
		for place, c := range run[:min(len(run), probeBytes)] {
			if probe == nil || counts[c] < counts[probe[rarest]] {
				probe, rarest = run[:min(len(run), probeBytes)], place
			}
		}
	}
	if probe == nil {
		return false
	}
	clear(out)
	for row := 0; at+rarest < len(text); {
		skipped := bytes.IndexByte(text[at+rarest:], probe[rarest])
		if at += skipped; skipped < 0 {
			break
		}
		if text[at] != probe[0] || !bytes.HasPrefix(text[at:], probe) {
			at++
			continue
		}
		for int(offsets[row+1]) <= at {
			row++
		}
		at = int(offsets[row+1])
		out[row] = int64(oneIf(p.matches(text[offsets[row]:at])))
	}
	return true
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
	if !p.isWild(run) {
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
