package sketch

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/zeebo/xxh3"
)

func TestCountsAreWithinTwoPercentUpToTenMillion(t *testing.T) {
	var text []byte
	for name, hash := range map[string]func(n int64) uint64{
		"spaced": func(n int64) uint64 { return HashInt(n << 22) },
		"text": func(n int64) uint64 {
			text = strconv.AppendInt(append(text[:0], "user"...), n, 10)
			return HashText(text)
		},
	} {
		var c Counter
		for n, next := int64(1), int64(1); n <= 10_000_000; n++ {
			if c.Insert(hash(n)); n != next {
				continue
			}
			next = min(n+1+n/4, 10_000_000)
			if got := c.Count(); math.Abs(float64(got)/float64(n)-1) > 0.02 || n <= listedHashes && got != n {
				t.Errorf("%s: %d values count as %d", name, n, got)
			}
		}
	}
}

func TestUnionsOfHLLsAreCanonical(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for _, count := range []int{0, 1, scannedKeys + 1, listedHashes, listedHashes + 1, 3 * listedHashes, 10 * listedHashes} {
		var whole, added, merged Counter
		var parts [4]Counter
		for n := range int64(count) {
			whole.Insert(HashInt(n))
			// The parts overlap, and are of unlike sizes.
			parts[r.IntN(2)*r.IntN(3)].Insert(HashInt(n))
			parts[r.IntN(4)].Insert(HashInt(n / 2))
		}
		for _, i := range r.Perm(len(parts)) {
			added.Add(parts[i].AppendTo(nil))
			merged.Merge(&parts[i])
		}
		want := whole.AppendTo(nil)
		if !bytes.Equal(added.AppendTo(nil), want) || !bytes.Equal(merged.AppendTo(nil), want) || !IsHLL(want) || HLL(want).Count() != whole.Count() {
			t.Errorf("the unions of %d hashes differ", count)
		}
	}
}

func TestTheStoredHLLNeverChanges(t *testing.T) {
	// The first outputs of SplitMix64 from the seed 0.
	if HashInt(1) != 0xe220a8397b1dcdaf || HashInt(2) != 0x6e789e6aa1b965f4 {
		t.Errorf("the hashes are %x and %x", HashInt(1), HashInt(2))
	}
	var c Counter
	c.Insert(0x0102 << 48)
	c.Insert(0x0003_1000 << 32)
	if got := string(c.AppendTo(nil)); got != "\x01"+"\x00\x00\x00\x00\x00\x10\x03\x00"+"\x00\x00\x00\x00\x00\x00\x02\x01" {
		t.Errorf("the list is %x", got)
	}
	c.useRegisters()
	want := make([]byte, 1+65536)
	if want[0], want[1+3], want[1+0x0102] = 2, 4, 49; !bytes.Equal(c.AppendTo(nil), want) {
		t.Error("the registers differ")
	}
}

func TestOnlyAPrintedIntegerHashesAsOne(t *testing.T) {
	for _, n := range []int64{0, 7, -7, 10, math.MaxInt64, math.MinInt64} {
		if HashText(strconv.AppendInt(nil, n, 10)) != HashInt(n) {
			t.Errorf("%d differs from its text", n)
		}
	}
	for _, text := range []string{"", "-", "-0", "07", "-07", "+7", " 7", "7 ", "7.0", "1:", "9223372036854775808", "-9223372036854775809", "18446744073709551623"} {
		if HashText([]byte(text)) != xxh3.HashString(text) {
			t.Errorf("%q counts as an integer", text)
		}
	}
}

func TestOnlyCanonicalBytesAreAnHLL(t *testing.T) {
	one, two, registers := AppendHash(nil, 1), AppendHash(nil, 2), bytes.Repeat([]byte{registerForm}, 1+registerCount)
	for flaw, held := range map[string][]byte{
		"no bytes": nil, "a later form": {3}, "part of a hash": one[:8], "out of order": slices.Concat(two, one[1:]), "a hash twice": slices.Concat(one, one[1:]),
		"few registers": registers[1:], "too high a rank": slices.Concat(registers[1:], []byte{maxRank + 1}),
		"registers for nothing": slices.Concat(registers[:1], make([]byte, registerCount)),
	} {
		if IsHLL(held) {
			t.Errorf("%s: admitted", flaw)
		}
	}
}
