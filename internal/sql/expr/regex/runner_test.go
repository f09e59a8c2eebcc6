package regex

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func drawPattern(r *rand.Rand, depth int) (pattern string) {
	atoms := []string{"a", "b", "é", "ab", ".", "(?s:.)", "[^a]", "[aé]", "(?i:É)", "(?i:A)", "^", "$", "(?m:^)", "(?m:$)", "()"}
	for range 1 + r.IntN(3) {
		atom := atoms[r.IntN(len(atoms))]
		switch kind := r.IntN(6); {
		case depth > 0 && kind == 0:
			atom = "(" + drawPattern(r, depth-1) + ")"
		case depth > 0 && kind == 1:
			atom = "(" + drawPattern(r, depth-1) + "|" + drawPattern(r, depth-1) + ")"
		}
		pattern += "(?:" + atom + ")" + []string{"", "", "", "*", "+", "?", "*?", "+?", "{1,2}", "{0}"}[r.IntN(10)]
	}
	return pattern
}

func TestRunnerFindsWhatGoDoes(t *testing.T) {
	r, answered, gaveUp := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range 5000 {
		pattern := drawPattern(r, 2)
		compiled := regexp.MustCompile(pattern)
		compiled.Longest()
		parsed, _ := syntax.Parse(pattern, syntax.Perl)
		runner, err := newRunner(parsed)
		if err != nil {
			t.Fatal(err)
		}
		for range 12 {
			var text []byte
			for range r.IntN(10) {
				text = append(text, []string{"a", "a", "b", "é", "\n", "語"}[r.IntN(6)]...)
			}
			runner.resting = 0
			got, ok := runner.find(text)
			if !ok {
				gaveUp++
			} else if answered++; !slices.Equal(got, compiled.FindSubmatchIndex(text)) {
				t.Fatalf("%s in %q = %v, want %v", pattern, text, got, compiled.FindSubmatchIndex(text))
			}
		}
	}
	if gaveUp == 0 || answered < gaveUp {
		t.Errorf("it answered %d searches and gave up %d", answered, gaveUp)
	}
}

func TestRunnerHoldsLittleMemory(t *testing.T) {
	for pattern, hasRunner := range map[string]bool{"^((a)|(b))*$": true, "^" + strings.Repeat("abcdefghijklmnopqrstuvwxyz", 100) + "|ab$": false} {
		r, err := Compile(pattern, Options{})
		if err != nil {
			t.Fatal(err)
		}
		for size := range 50 {
			if text := bytes.Repeat([]byte("ab"), 1+size*size*3); !r.Matches(text) {
				t.Fatalf("%.20s misses %d bytes", pattern, len(text))
			}
		}
		if (r.runner != nil) != hasRunner || hasRunner && cap(r.runner.choices) > 2*maxChoices {
			t.Errorf("%.20s: runner = %t, or it keeps too many choices", pattern, r.runner != nil)
		}
	}
}

// Go's matcher takes quadratic time for these, and only a slow search goes the way that can be stopped.
func TestTextThatOverlapsItselfIsSlow(t *testing.T) {
	long := strings.Repeat("ab", 20_000)
	for _, pattern := range []string{long, long + ".", "(?i)" + long} {
		r, err := Compile(pattern, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if r.Stopped = new(atomic.Bool); !r.isSlow([]byte(long + long)) {
			t.Errorf("…%s has work %d for a byte", pattern[len(pattern)-4:], r.byteWork)
		}
	}
}
