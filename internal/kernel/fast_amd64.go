package kernel

import (
	"bytes"
	"math"

	"golang.org/x/sys/cpu"
)

// The assembly checks no bounds. The functions of this file work out how much
// of a job it can safely take, and return the number of values that it did.

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// laneWidth is the widest value that a 4-byte lane holds at any bit offset.
const laneWidth = 25

// spread says how to move eight packed values into the lanes of registers.
// Each half of a register is loaded from a 16-byte window of its own.
type spread struct {
	shuffle [64]byte
	shifts  [64]byte
	windows [4]int64
}

var (
	spreads64 [64 + 1]spread
	spreads32 [laneWidth + 1]spread
	// setBits lists the positions of the ones in each byte.
	setBits [256][8]uint8
)

func init() {
	for width := range spreads64 {
		spreads64[width] = newSpread(width, 8)
	}
	for width := range spreads32 {
		spreads32[width] = newSpread(width, 4)
	}
	for b := range setBits {
		positions := setBits[b][:0]
		for bit := range uint8(8) {
			if b>>bit&1 != 0 {
				positions = append(positions, bit)
			}
		}
	}
}

func newSpread(width, laneBytes int) spread {
	var s spread
	lanesPerWindow := 16 / laneBytes
	for lane := range 8 {
		window, bit := lane/lanesPerWindow, lane*width
		if lane%lanesPerWindow == 0 {
			s.windows[window] = int64(bit / 8)
		}
		for i := range laneBytes {
			s.shuffle[lane*laneBytes+i] = byte(bit/8 - int(s.windows[window]) + i)
		}
		s.shifts[lane*laneBytes] = byte(bit % 8)
	}
	return s
}

// safeGroups returns how many groups of eight, of count values, have all their windows within packed.
func safeGroups(packed []byte, count, width int) int {
	if groups := count / 8; groups*width+16 <= len(packed) {
		return groups
	}
	return max(len(packed)-16, 0) / max(width, 1)
}

func unpackFast(dst []int64, packed []byte, width int, base int64) int {
	groups := safeGroups(packed, len(dst), width)
	if !useAVX2 || width > wordWidth && width < 64 || groups == 0 {
		return 0
	}
	s := &spreads64[width]
	unpackAVX2(&dst[0], &packed[0], groups, width, &s.shuffle, &s.shifts, &s.windows, lowBits(width), base)
	return groups * 8
}

func matchPackedFast(mask []uint64, packed []byte, count, width int, low, span uint64) int {
	words := safeGroups(packed, count, width) / 8
	if !useAVX2 || width > laneWidth || words == 0 {
		return 0
	}
	s := &spreads32[width]
	matchPackedAVX2(&mask[0], &packed[0], words, width, &s.shuffle, &s.shifts, s.windows[1], lowBits(width), low, span)
	return words * 64
}

func matchRangeFast(mask []uint64, values []int64, low int64, span uint64) int {
	words := len(values) / 64
	if !useAVX2 || words == 0 {
		return 0
	}
	// AVX2 compares only signed integers, so both sides have their top bit flipped.
	matchRangeAVX2(&mask[0], &values[0], words, low^math.MinInt64, int64(span)^math.MinInt64)
	return words * 64
}

// matchBitmapFast needs a bitmap of at least span bits.
func matchBitmapFast(mask []uint64, values []int64, bitmap []uint64, low int64, span uint64) int {
	words := len(values) / 64
	if !useAVX2 || words == 0 {
		return 0
	}
	matchBitmapAVX2(&mask[0], &values[0], words, &bitmap[0], low, int64(span)^math.MinInt64)
	return words * 64
}

// appendMaskFast needs room in out for the rows of mask and Slack.
func appendMaskFast(out []int32, mask []uint64, first int32) bool {
	if !useAVX2 || len(mask) == 0 {
		return false
	}
	appendMaskAVX2(&out[0], &mask[0], len(mask), int64(first), &setBits)
	return true
}

func sumFast(values []int64) (wrapped, upper int64, done int) {
	groups := len(values) / 16
	if !useAVX2 || groups == 0 {
		return 0, 0, 0
	}
	var lanes [8]int64
	sumAVX2(&values[0], groups, &lanes)
	done = groups * 16
	// AVX2 shifts only unsigned integers, so each upper half was summed with 2^31 added.
	return lanes[0] + lanes[1] + lanes[2] + lanes[3], lanes[4] + lanes[5] + lanes[6] + lanes[7] - int64(done)<<31, done
}

func boundsFast(values []int64, low, high int64) (int64, int64, int) {
	groups := len(values) / 16
	if !useAVX2 || groups == 0 {
		return low, high, 0
	}
	var lanes [8]int64
	boundsAVX2(&values[0], groups, &lanes)
	return min(low, lanes[0], lanes[1], lanes[2], lanes[3]), max(high, lanes[4], lanes[5], lanes[6], lanes[7]), groups * 16
}

// fillRunsFast returns the number of runs that it did.
func fillRunsFast(dst, values, ends []int64, first int) int {
	runs := len(ends)
	for runs > 0 && int(ends[runs-1])-first+16 > len(dst) {
		runs--
	}
	if !useAVX2 || runs == 0 {
		return 0
	}
	fillRunsAVX2(&dst[0], &values[:runs][0], &ends[0], runs, int64(first))
	return runs
}

// indexFast returns a place before which the needle does not start, and whether it starts there.
func indexFast(text, needle []byte) (at int, found bool) {
	last := len(needle) - 1
	if !useAVX2 || last < 1 {
		return 0, false
	}
	probes := [4]int{0, last / 3, last - last/3, last}
	// It gives up once comparing has cost more than searching, so that the time stays linear.
	for compared := 0; len(text)-last-at >= 32 && compared <= at+1024; compared += len(needle) {
		groups := (len(text) - last - at) / 32
		skipped := findProbesAVX2(&text[at], groups, &needle[0], &probes)
		if at += skipped; skipped == 32*groups {
			break
		} else if bytes.HasPrefix(text[at:], needle) {
			return at, true
		}
		at++
	}
	return at, false
}
