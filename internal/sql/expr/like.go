package expr

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/internal/types"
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

func isLikePattern(source types.Value) bool {
	var p pattern
	return p.compile([]byte(source.Text)) == nil && !p.dangles
}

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
		p.machine = s.machine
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
			if out[row] = int64(oneIf(p.matches(read(arg, row)))); p.dangles && out[row] != 0 {
				return danglingEscape()
			}
		}
		return s.spend(0)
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
