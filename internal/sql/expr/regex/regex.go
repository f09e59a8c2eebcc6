// Package regex runs PostgreSQL's regular expressions, which it translates for
// Go's regexp. A search takes time in proportion to the text times the pattern,
// so back-references and lookaround, which cannot, are refused.
package regex

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Options are what the letters of a function's flags, or of a pattern's leading (?…), ask for.
type Options struct {
	IgnoreCase bool
	// Global is for the caller to act on.
	Global bool

	literal, expanded bool
	// stopsAtNewline keeps . and [^…] from matching one, and anchorsAtNewline lets ^ and $ match beside one.
	stopsAtNewline, anchorsAtNewline bool
}

// ParseFlags reads the flags that a function was given.
func ParseFlags(flags string) (o Options, err error) {
	for _, letter := range flags {
		if letter == 'g' {
			o.Global = true
		} else if known, err := o.set(letter); err != nil {
			return o, err
		} else if !known {
			return o, sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, letter)
		}
	}
	return o, nil
}

func (o *Options) set(letter rune) (known bool, err error) {
	switch letter {
	case 'b', 'e':
		return true, sqlerr.Unsupported(`the regular expression option "%c"`, letter)
	case 'c', 'i':
		o.IgnoreCase = letter == 'i'
	case 'm', 'n', 'p', 's', 'w':
		o.stopsAtNewline, o.anchorsAtNewline = strings.ContainsRune("mnp", letter), strings.ContainsRune("mnw", letter)
	case 'q':
		o.literal = true
	case 't', 'x':
		o.expanded = letter == 'x'
	default:
		return false, nil
	}
	return true, nil
}

// Regex is a compiled pattern, for one thread.
type Regex struct {
	// Groups counts the parentheses that capture.
	Groups int
	// Stopped, unless nil, ends a search soon after it is set. What that search reports means nothing.
	Stopped *atomic.Bool

	// byteWork is about the most that a byte of text costs.
	byteWork int
	compiled *regexp.Regexp
	// runner is tried before compiled, from the search at which it is worth making. searches counts those before.
	runner   *runner
	searches int
	// walker is there if Go's own matcher cannot answer every question.
	walker                   *walker
	hasWordEdge, looksBehind bool
}

func invalid(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

const tooComplex = "regular expression is too complex"

// shortLiteral is the most bytes of plain text that cost next to nothing to search for.
const shortLiteral = 256

// Compile prepares a pattern.
func Compile(pattern string, o Options) (*Regex, error) {
	t := translator{Options: o, rest: pattern}
	preference, err := t.translate()
	if err != nil {
		return nil, err
	}
	r := &Regex{Groups: t.groups, hasWordEdge: t.hasWordEdge, looksBehind: t.looksBehind}
	if r.compiled, err = regexp.Compile(string(t.out)); err != nil {
		return nil, invalid(tooComplex)
	}
	r.compiled.Longest()
	if _, isLiteral := r.compiled.LiteralPrefix(); !isLiteral || len(t.out) > shortLiteral {
		// The pattern has just been compiled, so it parses.
		parsed, _ := syntax.Parse(string(t.out), syntax.Perl)
		r.byteWork = 4 + statesOf(parsed)
	}
	if t.hasWordEdge || t.looksBehind || preference == shortest {
		r.walker, err = newWalker(string(t.out), preference == shortest)
	}
	return r, err
}

// statesOf returns about how many states of a pattern can be alive at once.
func statesOf(re *syntax.Regexp) int {
	states := 1
	// A text can be under way once for each time that its first character recurs in it.
	for i := 1; re.Op == syntax.OpLiteral && i < len(re.Rune); i++ {
		if re.Rune[i] == re.Rune[0] {
			states++
		}
	}
	for _, sub := range re.Sub {
		states += statesOf(sub)
	}
	return states * max(re.Min, re.Max, 1)
}

// Work returns about the most that a search of text costs, in units of two nanoseconds.
func (r *Regex) Work(text []byte) int { return len(text) * r.byteWork }

// isSlow reports whether a search may take a second, and so must go the slower way by which it can be stopped.
func (r *Regex) isSlow(text []byte) bool { return r.Stopped != nil && r.Work(text) > 1<<28 }

// stoppable is text that ends early once a flag is set.
type stoppable struct {
	rest    []byte
	stopped *atomic.Bool
}

func (s *stoppable) ReadRune() (char rune, size int, err error) {
	if len(s.rest) == 0 || s.stopped.Load() {
		return 0, 0, io.EOF
	}
	char, size = utf8.DecodeRune(s.rest)
	s.rest = s.rest[size:]
	return char, size, nil
}

// Matches reports whether the pattern matches anywhere in text.
func (r *Regex) Matches(text []byte) bool {
	if r.isSlow(text) {
		return r.Find(text, 0) != nil
	}
	// To Go's matcher a word's edge is anywhere, so that only its refusal is certain.
	match, isKnown := r.run(text)
	return (match != nil || !isKnown && r.compiled.Match(text)) && (!r.hasWordEdge || r.walker.find(text, 0, r.Stopped) != nil)
}

// run is runner.find. A pattern that serves only a few searches, or is large, gets no runner.
func (r *Regex) run(text []byte) (match []int, ok bool) {
	const fewSearches = 16
	if r.searches++; r.searches == fewSearches && r.byteWork > 0 {
		// The pattern has been compiled before.
		parsed, _ := syntax.Parse(r.compiled.String(), syntax.Perl)
		r.runner, _ = newRunner(parsed)
	}
	if r.runner == nil {
		return nil, false
	}
	return r.runner.find(text)
}

// Find returns the first match that starts at an offset or after it, or nil. It lists where the match, and
// then each group, starts and ends, with -1 for a group that took no part. It is valid until the next call.
func (r *Regex) Find(text []byte, from int) []int {
	if r.walker != nil && (r.hasWordEdge || r.walker.shortest || from > 0) {
		return r.walker.find(text, from, r.Stopped)
	}
	var match []int
	switch {
	case r.Stopped != nil && r.Stopped.Load():
	case r.isSlow(text[from:]):
		match = r.compiled.FindReaderSubmatchIndex(&stoppable{text[from:], r.Stopped})
	default:
		var isKnown bool
		if match, isKnown = r.run(text[from:]); !isKnown {
			match = r.compiled.FindSubmatchIndex(text[from:])
		}
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += from
		}
	}
	return match
}
