package encoding

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/kernel"
)

// Packed values are the fastest to read and to filter, so another scheme must save much to be chosen.
const (
	// minRunRows is the least mean length of runs. Shorter ones cost a mispredicted branch every few rows.
	minRunRows = 8
	// minBitsSaved is how much narrower than the values a dictionary's codes must be.
	minBitsSaved = 4
	// minRowsPerEntry keeps a dictionary's entries small beside its codes.
	minRowsPerEntry = 8
	// maxIntEntries keeps a dictionary of numbers in the CPU's first cache.
	maxIntEntries = 2048
	// trialRows is where a dictionary is given up if nearly every value so far was new.
	trialRows = 512
)

func isHopeless(rows, entries int) bool { return rows == trialRows && entries > trialRows*15/16 }

// streamEncoder is the scratch for writing streams.
type streamEncoder struct {
	frames          []frame
	runValues, ends []int64
	entries, sorted []int64
	codes, ranks    []int64
	slots           []uint16
	// distinct, unless nil, is a short list with the same set of values as the last stream.
	distinct []int64
}

// layout is how some values would be packed.
type layout struct {
	whole      frame
	framedBits int
}

// append writes at least one value in the best scheme up to highest.
func (e *streamEncoder) append(dst []byte, values []int64, highest scheme) []byte {
	l := e.measure(values)
	if l.whole.width > 0 && highest >= runLength {
		const runsHeaderBits = 64
		runBits := l.whole.width + bits.Len(uint(len(values)))
		if e.findRuns(values, min(len(values)/minRunRows, (l.framedBits-runsHeaderBits)/(2*runBits))) {
			dst = AppendCount(append(dst, byte(runLength)), len(e.ends))
			dst = e.append(e.append(dst, e.runValues, framed), e.ends, framed)
			e.distinct = e.runValues
			return dst
		}
	}
	if codeBits := l.framedBits/len(values) - minBitsSaved; codeBits > 0 && highest >= dictionary {
		if e.findEntries(values, min(len(values)/minRowsPerEntry, maxIntEntries, 1<<min(codeBits, 16))) {
			dst = AppendCount(append(dst, byte(dictionary)), len(e.sorted))
			dst = e.append(e.append(dst, e.sorted, framed), e.codes, runLength)
			e.distinct = e.sorted
			return dst
		}
	}
	e.distinct = nil
	return e.appendPacked(dst, values, l)
}

// measure leaves each frame's base and width in e.frames.
func (e *streamEncoder) measure(values []int64) (l layout) {
	const frameHeaderBits = 24
	e.frames = e.frames[:0]
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for part := range slices.Chunk(values, frameRows) {
		low, high := kernel.Bounds(part)
		least, greatest = min(least, low), max(greatest, high)
		width := kernel.Width(low, high)
		e.frames = append(e.frames, frame{base: low, width: width})
		l.framedBits += frameHeaderBits + width*len(part)
	}
	l.whole = frame{base: least, width: kernel.Width(least, greatest)}
	return l
}

func (e *streamEncoder) appendPacked(dst []byte, values []int64, l layout) []byte {
	switch wholeBits := l.whole.width * len(values); {
	case min(wholeBits, l.framedBits) > 56*len(values):
		// Whole bytes leave a codec something to find.
		return kernel.Pack(append(dst, byte(plain)), values, 64, 0)
	case wholeBits <= l.framedBits:
		return appendFrame(append(dst, byte(bitPacked)), values, l.whole, 0)
	}
	dst = append(dst, byte(framed))
	var previous int64
	for i, f := range e.frames {
		dst = appendFrame(dst, values[i*frameRows:min((i+1)*frameRows, len(values))], f, previous)
		previous = f.base
	}
	return dst
}

func appendFrame(dst []byte, values []int64, f frame, previousBase int64) []byte {
	dst = append(binary.AppendVarint(dst, f.base-previousBase), byte(f.width))
	return kernel.Pack(dst, values, f.width, f.base)
}

// findRuns fills runValues and ends, unless there are more than limit runs.
func (e *streamEncoder) findRuns(values []int64, limit int) bool {
	if limit < 2 {
		return false
	}
	ends, runs := resized(e.ends, limit+1), 0
	e.ends = ends
	for i := 1; i < len(values); i++ {
		ends[runs] = int64(i)
		if values[i] != values[i-1] {
			runs++
		}
		if runs == limit {
			return false
		}
	}
	e.ends, e.runValues = append(ends[:runs], int64(len(values))), e.runValues[:0]
	for _, end := range e.ends {
		e.runValues = append(e.runValues, values[end-1])
	}
	return true
}

// findEntries fills sorted and codes, unless there are more than limit distinct values.
func (e *streamEncoder) findEntries(values []int64, limit int) bool {
	if limit < 2 {
		return false
	}
	// A slot holds a code plus one. The table stays three quarters empty.
	slotBits := bits.Len(uint(limit-1)) + 2
	e.slots, e.codes, e.entries = resized(e.slots, 1<<slotBits), resized(e.codes, len(values)), resized(e.entries, limit)
	clear(e.slots)
	slots, codes, entries := e.slots, e.codes, e.entries[:0]
	for i, v := range values {
		const goldenRatio = 0x9e3779b97f4a7c15
		slot := int(uint64(v) * goldenRatio >> ((64 - slotBits) & 63))
		for slots[slot] != 0 && entries[slots[slot]-1] != v {
			slot = (slot + 1) & (len(slots) - 1)
		}
		if slots[slot] == 0 {
			if len(entries) == limit || isHopeless(i, len(entries)) {
				return false
			}
			entries = append(entries, v)
			slots[slot] = uint16(len(entries))
		}
		codes[i] = int64(slots[slot] - 1)
	}

	// With the entries in order, a range of values is a range of codes.
	e.sorted, e.ranks = append(e.sorted[:0], entries...), e.ranks[:0]
	slices.Sort(e.sorted)
	for _, v := range entries {
		rank, _ := slices.BinarySearch(e.sorted, v)
		e.ranks = append(e.ranks, int64(rank))
	}
	lookUp(codes, e.ranks)
	return true
}

// resized returns n unset entries, in s's buffer if that is large enough.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
