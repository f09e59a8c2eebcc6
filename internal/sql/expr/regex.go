package expr

import (
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sql/expr/regex"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

func regexFunctions() []function {
	const text, integer = types.Text, types.Int
	var all []function
	for _, name := range []string{"~", "~*", "!~", "!~*"} {
		options := regex.Options{IgnoreCase: name[len(name)-1] == '*'}
		body := matchBody(options, name[0] != '!')
		all = append(all,
			defineOperator(name, types.Bool, body, text, text).totalIf(func(pattern types.Value) bool {
				_, err := regex.Compile(pattern.Text, options)
				return err == nil
			}),
			defineOperator(name, types.Bool, body, types.Char, text).withPadding(),
		)
	}
	// Each takes a string and a pattern, then the parameters named here, of which it needs the first so many.
	add := func(fn function, needed int, names ...string) {
		fn.params, fn.paramNames = []types.Kind{text, text}, append([]string{"string", "pattern"}, names...)
		for i, name := range names {
			value := regexDefaults[name]
			if fn.params = append(fn.params, value.T.Kind); i >= needed {
				fn.defaults = append(fn.defaults, value)
			}
		}
		all = append(all, fn)
	}
	add(define("regexp_like", types.Bool, regexpLike), 0, "flags")
	add(define("regexp_count", integer, regexpCount), 0, "start", "flags")
	add(define("regexp_instr", integer, regexpInstr), 0, "start", "N", "endoption", "flags", "subexpr")
	add(define("regexp_substr", text, regexpSubstr), 0, "start", "N", "flags", "subexpr")
	add(define("regexp_replace", text, regexpReplace), 1, "replacement", "flags")
	add(define("regexp_replace", text, regexpReplace), 2, "replacement", "start", "N", "flags")
	add(define("regexp_match", textArray, regexpMatch), 0, "flags")
	add(define("regexp_split_to_array", textArray, regexpSplit), 0, "flags")
	add(defineSet("regexp_matches", textArray, func(SetCall) Generator { return &matchGenerator{} }), 0, "flags")
	add(defineSet("regexp_split_to_table", text, func(SetCall) Generator { return &splitGenerator{} }), 0, "flags")
	return append(all,
		define("similar_to_escape", text, similarToEscape, text),
		define("similar_to_escape", text, similarToEscape, text, text),
		define("substring", text, substringByPattern, text, text),
		defineForm("substring", text, substringSimilar, text, text, text),
	)
}

var regexDefaults = func() map[string]*Const {
	integer := func(n int64) *Const { return &Const{Value: types.IntValue(n), T: types.Of(types.Int)} }
	return map[string]*Const{
		"replacement": {T: textType}, "flags": {T: textType},
		"start": integer(1), "N": integer(1), "endoption": integer(0), "subexpr": integer(0),
	}
}()

// eachSearch fills an output that is not text.
func (s *step) eachSearch(compute func(f *search, row int32) int) error {
	out, search := s.outInts(), s.searches()
	for _, row := range s.live() {
		f, err := search(row)
		if err != nil {
			return err
		}
		out[row] = int64(compute(f, row))
	}
	return nil
}

func (s *step) eachSearchText(appendRow func(dst []byte, f *search, row int32) ([]byte, error)) error {
	search := s.searches()
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		f, err := search(row)
		if err != nil {
			return nil, err
		}
		return appendRow(dst, f, row)
	})
}

func matchBody(options regex.Options, wanted bool) func(*step) error {
	return func(s *step) error {
		f, out := searchOf(s), s.outInts()
		for _, row := range s.live() {
			if err := f.start(s.args[0].textAt(row), s.args[1].textAt(row), options); err != nil {
				return err
			}
			out[row] = int64(oneIf(f.Matches(f.text) == wanted))
		}
		return nil
	}
}

func regexpLike(s *step) error {
	return s.eachSearch(func(f *search, _ int32) int { return oneIf(f.Matches(f.text)) })
}

func regexpCount(s *step) error {
	return s.eachSearch(func(f *search, _ int32) (count int) {
		for f.next() {
			count++
		}
		return count
	})
}

// chosenGroup returns the group that the last argument names. In a pattern without any, 1 is the whole match.
func (s *step) chosenGroup(f *search, row int32) int64 {
	group := s.args[len(s.args)-1].intAt(row)
	return group * int64(oneIf(group > 1 || f.Groups > 0))
}

func regexpInstr(s *step) error {
	return s.eachSearch(func(f *search, row int32) int {
		group := s.chosenGroup(f, row)
		if !f.nth(s.args[3].intAt(row), group) {
			return 0
		}
		return utf8.RuneCount(f.text[:f.match[2*group+s.args[4].intAt(row)]]) + 1
	})
}

// appendNth appends a group of the nth match, or makes the row NULL.
func (s *step) appendNth(dst []byte, f *search, row int32, n, group int64) ([]byte, error) {
	if !f.nth(n, group) {
		s.setNull(row)
		return dst, nil
	}
	return append(dst, f.group(int(group))...), nil
}

func regexpSubstr(s *step) error {
	return s.eachSearchText(func(dst []byte, f *search, row int32) ([]byte, error) {
		return s.appendNth(dst, f, row, s.args[3].intAt(row), s.chosenGroup(f, row))
	})
}

func substringByPattern(s *step) error {
	return s.eachSearchText(func(dst []byte, f *search, row int32) ([]byte, error) {
		return s.appendNth(dst, f, row, 1, int64(min(f.Groups, 1)))
	})
}

func regexpMatch(s *step) error {
	return s.eachSearchText(func(dst []byte, f *search, row int32) ([]byte, error) {
		if !f.next() {
			s.setNull(row)
			return dst, nil
		}
		return f.appendGroups(dst)
	})
}

func regexpSplit(s *step) error {
	return s.eachSearchText(func(dst []byte, f *search, _ int32) ([]byte, error) {
		f.array.Reset()
		for piece, ok := f.nextPiece(); ok && f.array.Err() == nil; piece, ok = f.nextPiece() {
			f.array.AddText(piece)
		}
		return f.array.AppendTo(dst)
	})
}

func regexpReplace(s *step) error {
	return s.eachSearchText(func(dst []byte, f *search, row int32) (_ []byte, err error) {
		// The match to replace, or 0 for all.
		wanted := int64(oneIf(!f.key.options.Global))
		if len(s.args) > 4 {
			wanted = s.args[4].intAt(row)
		}
		for more := f.nth(max(wanted, 1), 0); more; more = wanted == 0 && f.next() {
			if dst, err = f.appendReplacement(append(dst, f.text[f.cut:f.match[0]]...), s.args[2].textAt(row)); err != nil {
				return nil, err
			}
			f.cut = f.match[1]
		}
		return append(dst, f.text[f.cut:]...), nil
	})
}

// appendReplacement appends text in which \1 to \9 are groups, \& is the match and \\ is a backslash.
func (f *search) appendReplacement(dst, text []byte) (_ []byte, err error) {
	for len(text) > 0 && err == nil {
		piece, size := text[:1], 1
		switch {
		case text[0] != '\\' || len(text) == 1:
		case text[1] == '\\':
			size = 2
		case text[1] == '&':
			piece, size = f.group(0), 2
		case text[1] >= '1' && text[1] <= '9':
			piece, size = f.group(int(text[1]-'0')), 2
		}
		dst, err = f.machine.appendWithin(dst, piece)
		text = text[size:]
	}
	return dst, err
}

func similarToEscape(s *step) error {
	return s.eachText(func(dst []byte, row int32) ([]byte, error) {
		escape := `\`
		if len(s.args) == 2 {
			escape = string(s.args[1].textAt(row))
		}
		pattern, err := regex.FromSimilar(string(s.args[0].textAt(row)), escape)
		return append(dst, pattern...), err
	})
}

func substringSimilar(b Builder, args []Expr) (Expr, error) {
	pattern, err := b.Function("similar_to_escape", args[1:]...)
	if err != nil {
		return nil, err
	}
	return b.Function("substring", args[0], pattern)
}

type matchGenerator struct {
	search
	done bool
	held []byte
}

func (g *matchGenerator) Start(args []*vector.Vector, row int) error {
	options, err := regex.ParseFlags(string(args[2].Text(row)))
	if g.done = false; err != nil {
		return err
	}
	return g.start(args[0].Text(row), args[1].Text(row), options)
}

func (g *matchGenerator) Append(out []*vector.Vector, limit int) (rows int, err error) {
	for ; rows < limit && !g.done && g.next(); rows++ {
		if g.held, err = g.appendGroups(g.held[:0]); err != nil {
			return 0, err
		} else if len(out[0].Bytes)+len(g.held) > maxTextBytes {
			return 0, textTooLong()
		}
		out[0].AppendText(g.held)
		g.done = !g.key.options.Global
	}
	return rows, nil
}

type splitGenerator struct{ search }

func (g *splitGenerator) Start(args []*vector.Vector, row int) error {
	return g.startOnce("regexp_split_to_table", args[0].Text(row), args[1].Text(row), args[2].Text(row))
}

func (g *splitGenerator) Append(out []*vector.Vector, limit int) (rows int, err error) {
	for ; rows < limit; rows++ {
		piece, ok := g.nextPiece()
		if !ok {
			break
		}
		out[0].AppendText(piece)
	}
	return rows, nil
}
