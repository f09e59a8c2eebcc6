package expr

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sql/expr/regex"
	"github.com/troupe-db/troupe/internal/types"
)

// maxCachedRegexes is how many patterns one call remembers. When they are more, it starts afresh.
const maxCachedRegexes = 32

type regexKey struct {
	pattern string
	options regex.Options
}

// search steps through the matches of a pattern in one text after another.
type search struct {
	machine *machine
	*regex.Regex
	key    regexKey
	cached map[regexKey]*regex.Regex

	text []byte
	// from is where the next match may start, and cut where the next piece of a split does.
	from, cut int
	// firstChar is what skipTo was last given.
	firstChar int64
	// match is as Regex.Find gives it.
	match []int
	array types.ArrayBuilder
}

func (f *search) within(m *machine) { f.machine = m }

// searchOf returns the step's own.
func searchOf(s *step) *search {
	f := kept[search](s)
	f.within(s.machine)
	return f
}

func (f *search) start(text, pattern []byte, options regex.Options) error {
	f.text, f.from, f.cut = text, 0, 0
	if err := f.compile(pattern, options); err != nil {
		return err
	}
	return f.machine.spend(f.Work(text))
}

func (f *search) compile(pattern []byte, options regex.Options) (err error) {
	if f.Regex != nil && f.key.options == options && f.key.pattern == string(pattern) {
		return nil
	}
	f.key = regexKey{string(pattern), options}
	if f.Regex = f.cached[f.key]; f.Regex != nil {
		return nil
	}
	if f.cached == nil || len(f.cached) == maxCachedRegexes {
		f.cached = map[regexKey]*regex.Regex{}
	}
	if f.Regex, err = regex.Compile(f.key.pattern, options); err == nil {
		f.cached[f.key], f.Stopped = f.Regex, f.machine.space.stopFlag()
	}
	return err
}

// startOnce is start for a function that does not take the flag g.
func (f *search) startOnce(name string, text, pattern, flags []byte) error {
	options, err := regex.ParseFlags(string(flags))
	if err != nil {
		return err
	} else if options.Global {
		return badArgument(`%s() does not support the "global" option`, name)
	}
	return f.start(text, pattern, options)
}

// skipTo lets no match start before a character, counted from 1.
func (f *search) skipTo(start int64) {
	f.firstChar = start
	if f.from = charOffset(f.text, start-1); f.from == len(f.text) && start-1 > int64(utf8.RuneCount(f.text)) {
		f.from++
	}
}

func (f *search) next() bool {
	if f.from > len(f.text) {
		return false
	}
	if f.match = f.Find(f.text, f.from); f.match == nil {
		f.from = len(f.text) + 1
		return false
	}
	if f.from = f.match[1]; f.match[0] == f.match[1] {
		f.from += max(charOffset(f.text[f.from:], 1), 1)
	}
	return true
}

// nth moves on by n matches, and reports whether a group took part in the last.
func (f *search) nth(n, group int64) bool {
	for ; n > 0; n-- {
		if !f.next() {
			return false
		}
	}
	return group <= int64(f.Groups) && f.match[2*group] >= 0
}

// group returns what a group matched, or the whole match for 0, and nothing for one that took no part.
func (f *search) group(n int) []byte {
	if n > f.Groups || f.match[2*n] < 0 {
		return nil
	}
	return f.text[f.match[2*n]:f.match[2*n+1]]
}

// appendGroups appends the array of a match's groups, or of the whole match if it has none.
func (f *search) appendGroups(dst []byte) ([]byte, error) {
	f.array.Reset()
	for n := min(f.Groups, 1); n <= f.Groups; n++ {
		if f.match[2*n] < 0 {
			f.array.AddNull()
		} else {
			f.array.AddText(f.group(n))
		}
	}
	return f.array.AppendTo(dst)
}

// nextPiece returns the text up to the next match. An empty match at either end, or just after another, parts nothing.
func (f *search) nextPiece() (piece []byte, ok bool) {
	if f.cut > len(f.text) {
		return nil, false
	}
	for f.next() {
		if f.match[0] < len(f.text) && f.match[1] > f.cut {
			piece, f.cut = f.text[f.cut:f.match[0]], f.match[1]
			return piece, true
		}
	}
	piece, f.cut = f.text[f.cut:], len(f.text)+1
	return piece, true
}

// searches returns what begins on each row of a batch. Where only the text varies, it reads the other arguments once.
func (s *step) searches() func(row int32) (*search, error) {
	if slices.ContainsFunc(s.args[1:], func(arg *operand) bool { return !arg.isConst() }) {
		return s.search
	}
	var f *search
	return func(row int32) (_ *search, err error) {
		if f == nil {
			f, err = s.search(row)
			return f, err
		}
		f.text, f.cut = s.args[0].textAt(row), 0
		f.skipTo(f.firstChar)
		return f, f.machine.spend(f.Work(f.text))
	}
}

// search begins on a row, once its integers are in range. Their names are in the function's signature.
func (s *step) search(row int32) (*search, error) {
	f, fn := searchOf(s), s.call.fn
	var flags []byte
	start := int64(1)
	for i, name := range fn.paramNames {
		switch arg := s.args[i]; {
		case name == "flags":
			flags = arg.textAt(row)
		case arg.Type.Kind != types.Int:
		case arg.intAt(row) < int64(oneIf(name == "start" || name == "N" && fn.name != "regexp_replace")),
			name == "endoption" && arg.intAt(row) > 1:
			return nil, badArgument(`invalid value for parameter "%s": %d`, bytes.ToLower([]byte(name)), arg.intAt(row))
		case name == "start":
			start = arg.intAt(row)
		}
	}
	text, pattern := s.args[0].textAt(row), s.args[1].textAt(row)
	options, err := regex.ParseFlags(string(flags))
	if err == nil && fn.name == "regexp_replace" {
		err = f.start(text, pattern, options)
	} else {
		err = f.startOnce(fn.name, text, pattern, flags)
	}
	f.skipTo(start)
	return f, err
}
