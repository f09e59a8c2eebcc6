package kernel

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// Text that repeats itself, but for a few bytes, nearly matches at many places.
func TestLongNeedlesAreFoundAsBytesFindsThem(t *testing.T) {
	onEachPath(t, func(t *testing.T, r *rand.Rand) {
		for range 2000 {
			unit := []byte("abcdefghijklmnopq\xff")[r.IntN(18):]
			text := bytes.Repeat(unit, (700+r.IntN(5000))/len(unit))
			for range r.IntN(4) {
				text[r.IntN(len(text))] = 'z'
			}
			size := longNeedle - 2 + r.IntN(400)
			needle := bytes.Clone(text[min(r.IntN(len(text)), len(text)-size):][:size])
			if r.IntN(3) == 0 {
				needle[size-1-r.IntN(3)] = 'z'
			}
			text = text[r.IntN(2)*r.IntN(len(text)):]
			if want := bytes.Index(text, needle); Find(text, needle) != want || Index(text, needle) != want || Count(text, needle) != bytes.Count(text, needle) {
				t.Fatalf("%q in %q: Find = %d and Index = %d, want %d; Count = %d", needle, text, Find(text, needle), Index(text, needle), want, Count(text, needle))
			}
		}
	})
}
