package kernel

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
)

// longNeedle is the most bytes that are left to package bytes, which may compare a whole needle at one place in 16.
const longNeedle = 256

// Find is bytes.Index, in linear time whatever the needle.
func Find(text, needle []byte) int {
	if len(needle) <= longNeedle {
		return bytes.Index(text, needle)
	}
	return findLong(text, needle)
}

// Cut is bytes.Cut by Find.
func Cut(text, needle []byte) (before, after []byte, found bool) {
	if at := Find(text, needle); at >= 0 {
		return text[:at], text[at+len(needle):], true
	}
	return text, nil, false
}

// Count is bytes.Count by Find.
func Count(text, needle []byte) (count int) {
	if len(needle) <= longNeedle {
		return bytes.Count(text, needle)
	}
	for _, text, found := Cut(text, needle); found; _, text, found = Cut(text, needle) {
		count++
	}
	return count
}

// findLong looks for the needle's start, until comparing the rest has cost more than searching.
func findLong(text, needle []byte) int {
	for at, compared := 0, 0; len(text)-at >= len(needle); at, compared = at+1, compared+len(needle) {
		if compared > 16*(at+len(needle)) {
			return findByHash(text, needle, at)
		}
		skipped := bytes.Index(text[at:len(text)-len(needle)+longNeedle], needle[:longNeedle])
		if at += skipped; skipped < 0 {
			break
		} else if bytes.HasPrefix(text[at:], needle) {
			return at
		}
	}
	return -1
}

// findByHash is Karp and Rabin's search from a place where the needle fits. Its base is random, so no text collides by design.
func findByHash(text, needle []byte, at int) int {
	const prime = 1<<61 - 1
	multiplyAdd := func(a, b, c uint64) uint64 {
		high, low := bits.Mul64(a, b)
		return (high<<3 + low>>61 + low&prime + c) % prime
	}
	base, leaving := rand.Uint64N(prime), uint64(prime-1)
	var wanted, hash uint64
	for i, b := range needle {
		wanted, hash, leaving = multiplyAdd(wanted, base, uint64(b)), multiplyAdd(hash, base, uint64(text[at+i])), multiplyAdd(leaving, base, 0)
	}
	for ; hash != wanted || !bytes.HasPrefix(text[at:], needle); at++ {
		if at+len(needle) == len(text) {
			return -1
		}
		hash = multiplyAdd(hash, base, multiplyAdd(leaving, uint64(text[at]), uint64(text[at+len(needle)])))
	}
	return at
}
