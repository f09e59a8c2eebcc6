package regex

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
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
