package search

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Kind is a way to search, under the name of its operator.
type Kind string

const (
	Any    Kind = "MATCH_ANY"
	All    Kind = "MATCH_ALL"
	Phrase Kind = "MATCH_PHRASE"
	// PhrasePrefix is a phrase whose last term need only begin a word.
	PhrasePrefix Kind = "MATCH_PHRASE_PREFIX"
	// Regexp finds a text in some term of which the pattern occurs.
	Regexp Kind = "MATCH_REGEXP"
)

// These limits bound the work for each text, which grows with the terms of a phrase, and with those of a Script.
const (
	maxTerms        = 10_000
	maxPhraseTerms  = 256
	maxPatternBytes = 8 << 10
)

// Query is a search. It never changes. With no Terms and no Pattern it finds nothing.
type Query struct {
	Analyzer Analyzer
	Kind     Kind
	// Text is the search as it was written.
	Text string
	// Terms of a phrase are in its order. Others ascend, without repeats.
	Terms []string
	// Slop is how many other terms may lie among those of a phrase, which may then come in any order unless InOrder.
	Slop    int
	InOrder bool
	Pattern *regexp.Regexp
	// repeats has, for a phrase's terms, how often each occurs in it; or 0 if it has come before.
	repeats []int
	// parts are the indexes of the terms that have a Script.
	parts []int
}

var slopSuffix = regexp.MustCompile(`\s~(\d+)(\+?)\s*$`)

// Parse reads the right side of an operator.
func Parse(analyzer Analyzer, kind Kind, text string) (*Query, error) {
	q := &Query{Analyzer: analyzer, Kind: kind, Text: text, InOrder: true}
	if kind == Regexp {
		return q, q.compile()
	}
	if suffix := slopSuffix.FindStringSubmatch(text); suffix != nil && kind == Phrase {
		slop, err := strconv.ParseInt(suffix[1], 10, 32)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the slop %s of a phrase is out of range", suffix[1])
		}
		text, q.Slop, q.InOrder = strings.TrimSuffix(text, suffix[0]), int(slop), slop == 0 || suffix[2] != ""
	}
	var terms Terms
	analyzer.Split([]byte(text), &terms)
	limit := maxTerms
	if q.IsPhrase() {
		limit = maxPhraseTerms
	}
	if terms.Len() > limit {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "%s takes at most %d words, and got %d", kind, limit, terms.Len())
	}
	if q.Terms = terms.Strings(); !q.IsPhrase() {
		slices.Sort(q.Terms)
		q.Terms = slices.Compact(q.Terms)
	} else {
		q.repeats = make([]int, len(q.Terms))
		for _, term := range q.Terms {
			q.repeats[slices.Index(q.Terms, term)]++
		}
	}
	for i := range q.Terms {
		if _, isPart := q.Part(i); isPart {
			q.parts = append(q.parts, i)
		}
	}
	if len(q.parts) > maxPhraseTerms {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "%s takes at most %d words in Hangul or katakana, and got %d", kind, maxPhraseTerms, len(q.parts))
	}
	return q, nil
}

func (q *Query) compile() (err error) {
	if len(q.Text) > maxPatternBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s takes a pattern of at most %d bytes", Regexp, maxPatternBytes)
	}
	if q.Pattern, err = regexp.Compile(q.Text); err != nil {
		return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
}

// IsPhrase reports whether the order of q's terms counts.
func (q *Query) IsPhrase() bool { return q.Kind == Phrase || q.Kind == PhrasePrefix }

// IsPrefix reports whether the term at an index need only begin a word.
func (q *Query) IsPrefix(term int) bool { return q.Kind == PhrasePrefix && term == len(q.Terms)-1 }

// Part reports whether the term at an index need only occur within a word, which is then one of the script.
// That takes precedence over IsPrefix.
func (q *Query) Part(term int) (_ Script, isPart bool) {
	first, _ := utf8.DecodeRuneInString(q.Terms[term])
	script := scriptOf(first)
	return script, script != Script{} && q.Analyzer.Parser != Whole
}
