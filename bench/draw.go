package main

import (
	"math"
	"sync"
)

// draw is a random number from which more can be had. Equal draws give equal values, so an id decides its attributes.
type draw uint64

// of returns another draw for each n.
func (d draw) of(n int) draw {
	d = (d + draw(n) + 1) * 0x9E3779B97F4A7C15
	d = (d ^ d>>32) * 0xD6E8FEB86659FD93
	return d ^ d>>32
}

func (d draw) below(n int) int { return int(uint64(d) >> 32 * uint64(n) >> 32) }

func (d draw) chance(percent int) bool { return int(d%100) < percent }

// skewed returns a number below n, where k comes about 1/(k+1) as often as 0.
func (d draw) skewed(n int) int { return int(math.Pow(float64(n+1), float64(d>>11)/(1<<53))) - 1 }

var vocabulary = sync.OnceValue(func() (words []string) {
	for rank := range vocabularyWords {
		words = append(words, logWord(rank))
	}
	return words
})

func (d draw) appendWords(line []byte, count int, separator byte) []byte {
	for i := range count {
		if i > 0 {
			line = append(line, separator)
		}
		line = append(line, vocabulary()[d.of(i).skewed(vocabularyWords)]...)
	}
	return line
}
