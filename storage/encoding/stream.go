package encoding

import (
	"slices"
	"sort"

	"github.com/troupe-db/troupe/internal/kernel"
)

// A stream is a list of 64-bit integers whose count its reader knows. It starts
// with a byte that names its scheme. n is an unsigned varint, z a zigzag varint,
// and packed values are as in package kernel.
//
//	1 plain       | 8 bytes a value |
//	2 bit-packed  | base(z) | width(1) | packed values |
//	3 frames      | for each 1,024 values: base less the previous base(z) | width(1) | packed values |
//	4 runs        | runs(n) | stream of their values | stream of the positions where they end |
//	5 dictionary  | entries(n) | stream of the entries, ascending | stream of codes |
//
// A stream within another has a lower scheme.
type scheme byte

const (
	plain scheme = iota + 1
	bitPacked
	framed
	runLength
	dictionary
)

// frameRows is the most values that are decoded to reach one.
const frameRows = 1024

// chunkRows is how many values are decoded at once to the stack.
const chunkRows = 256

// stream is a parsed and validated stream. Its scheme is 0 if it is absent.
type stream struct {
	scheme scheme
	count  int
	// frames hold the values of the first three schemes.
	frames []frame
	// inner holds the values of runs, or the codes of entries.
	inner   *stream
	ends    *stream
	entries []int64
}

type frame struct {
	// packed goes on to the end of the page's buffer, which lets kernels load whole registers.
	packed []byte
	base   int64
	width  int
}

// clear makes s absent, and keeps its buffers.
func (s *stream) clear() {
	*s = stream{frames: s.frames[:0], inner: s.inner, ends: s.ends, entries: s.entries[:0]}
}

// parse replaces s, or a new stream if that is nil, and returns it.
func (s *stream) parse(f *Fields, count int, highest scheme) *stream {
	if s == nil {
		s = new(stream)
	}
	s.clear()
	s.scheme, s.count = scheme(f.Byte()), count
	if !f.Require(s.scheme >= plain && s.scheme <= highest, "a stream has an unknown scheme") {
		return s
	}
	switch s.scheme {
	case runLength:
		runs := f.Count(count)
		s.inner, s.ends = s.inner.parse(f, runs, framed), s.ends.parse(f, runs, framed)
		f.Require(f.fault == nil && s.ends.ascendsTo(count), "runs do not cover their stream")
	case dictionary:
		entries := new(stream).parse(f, f.Count(min(count, maxIntEntries)), framed)
		s.inner = s.inner.parse(f, count, runLength)
		if f.Require(f.fault == nil && s.inner.isBelow(entries.count), "a code has no entry") {
			s.entries = resized(s.entries, entries.count)
			entries.decode(s.entries, 0)
			f.Require(slices.IsSorted(s.entries), "entries are out of order")
		}
	default:
		s.parseFrames(f)
	}
	return s
}

func (s *stream) parseFrames(f *Fields) {
	s.frames = resized(s.frames, (s.count+frameRows-1)/frameRows)
	next := frame{width: 64}
	for i := range s.frames {
		if s.scheme == framed || s.scheme == bitPacked && i == 0 {
			next.base += f.Signed()
			next.width = f.Count(64)
		}
		next.packed = f.Bytes(kernel.PackedBytes(min(frameRows, s.count-i*frameRows), next.width))
		next.packed = next.packed[:cap(next.packed)]
		s.frames[i] = next
	}
}

// isBelow reports whether every value lies in [0, limit).
func (s *stream) isBelow(limit int) bool {
	if s.scheme == runLength {
		return s.inner.isBelow(limit)
	}
	var buffer [chunkRows]int64
	for from := 0; from < s.count; from += chunkRows {
		values := buffer[:min(chunkRows, s.count-from)]
		s.decode(values, from)
		if low, high := kernel.Bounds(values); low < 0 || high >= int64(limit) {
			return false
		}
	}
	return true
}

// ascendsTo reports whether the values rise from above 0 to end.
func (s *stream) ascendsTo(end int) bool {
	var buffer [chunkRows]int64
	var last int64
	for from := 0; from < s.count; from += chunkRows {
		values := buffer[:min(chunkRows, s.count-from)]
		s.decode(values, from)
		for _, v := range values {
			if v <= last {
				return false
			}
			last = v
		}
	}
	return last == int64(end)
}

func (s *stream) sizeBytes() int {
	const streamBytes, frameBytes = 80, 40
	if s == nil {
		return 0
	}
	return streamBytes + frameBytes*len(s.frames) + 8*len(s.entries) + s.inner.sizeBytes() + s.ends.sizeBytes()
}

// decode fills dst with the values from position `from` on.
func (s *stream) decode(dst []int64, from int) {
	switch s.scheme {
	case runLength:
		s.decodeRuns(dst, from)
	case dictionary:
		s.inner.decode(dst, from)
		lookUp(dst, s.entries)
	default:
		s.decodeFrames(dst, from)
	}
}

// lookUp replaces each code by its entry.
func lookUp(codes, entries []int64) {
	for ; len(codes) >= 4; codes = codes[4:] {
		codes[0], codes[1], codes[2], codes[3] = entries[codes[0]], entries[codes[1]], entries[codes[2]], entries[codes[3]]
	}
	for i, code := range codes {
		codes[i] = entries[code]
	}
}

func (s *stream) decodeFrames(dst []int64, from int) {
	for len(dst) > 0 {
		f, first := &s.frames[from/frameRows], from%frameRows
		n := min(len(dst), frameRows-first)
		kernel.Unpack(dst[:n], f.packed, first, f.width, f.base)
		dst, from = dst[n:], from+n
	}
}

// runAt returns the run that holds a position.
func (s *stream) runAt(position int) int {
	var end [1]int64
	return sort.Search(s.ends.count, func(run int) bool {
		s.ends.decodeFrames(end[:], run)
		return end[0] > int64(position)
	})
}

func (s *stream) decodeRuns(dst []int64, from int) {
	var values, ends [64]int64
	run := s.runAt(from)
	for filled := 0; filled < len(dst); run += len(ends) {
		n := min(len(ends), s.ends.count-run)
		s.inner.decodeFrames(values[:n], run)
		s.ends.decodeFrames(ends[:n], run)
		filled += kernel.FillRuns(dst[filled:], values[:n], ends[:n], from+filled)
	}
}

// gather is decode for a caller that wants only the given rows of dst. The others become 0 or their value.
func (s *stream) gather(dst []int64, from int, rows []int32) {
	// One value read by itself costs about as much as this many unpacked together.
	const sparseness = 24
	if rows == nil || len(rows) >= len(dst)/sparseness || s.scheme == runLength {
		s.decode(dst, from)
		return
	}
	clear(dst)
	var buffer [64]int64
	for some := range slices.Chunk(rows, len(buffer)) {
		s.pick(buffer[:len(some)], from, some)
		for i, row := range some {
			dst[row] = buffer[i]
		}
	}
}

// match removes from mask each of the n values from position `from` on that lies outside [low, high].
func (s *stream) match(mask []uint64, from, n int, low, high int64) {
	switch {
	case low > high:
		kernel.ClearMask(mask, 0, n)
	case s.scheme == dictionary:
		first, _ := slices.BinarySearch(s.entries, low)
		end := sort.Search(len(s.entries), func(i int) bool { return s.entries[i] > high })
		s.inner.match(mask, from, n, int64(first), int64(end-1))
	case s.scheme == runLength:
		for done := 0; done < n; done += matchedRunRows {
			s.matchRuns(mask[done/64:], from+done, min(n-done, matchedRunRows), low, high)
		}
	case s.scheme == plain || from%64 != 0:
		s.matchDecoding(mask, from, n, low, high)
	default:
		for done := 0; done < n; {
			f, first := &s.frames[(from+done)/frameRows], (from+done)%frameRows
			count, words := min(n-done, frameRows-first), mask[done/64:]
			if high < f.base {
				kernel.ClearMask(words, 0, count)
			} else {
				kernel.MatchPacked(words, f.packed[first/8*f.width:], count, f.width, uint64(max(low, f.base)-f.base), uint64(high-f.base))
			}
			done += count
		}
	}
}

const matchedRunRows = 4096

// matchRuns tests each run once. It marks the rows at which the verdict changes, and then carries each change on through the words.
func (s *stream) matchRuns(mask []uint64, from, n int, low, high int64) {
	var changes [matchedRunRows/64 + 1]uint64
	var values, ends [64]int64
	var failed uint64
	// Whole groups of eight unpack fastest. The runs that end before `from` all leave their marks on the first row.
	for run, start := s.runAt(from)&^7, 0; start < n; run += len(ends) {
		count := min(len(ends), s.ends.count-run)
		s.inner.decodeFrames(values[:count], run)
		s.ends.decodeFrames(ends[:count], run)
		for i, end := range ends[:count] {
			var fails uint64
			if uint64(values[i]-low) > uint64(high-low) {
				fails = 1
			}
			changes[start/64] ^= (fails ^ failed) << (start & 63)
			if failed, start = fails, max(int(end)-from, 0); start >= n {
				break
			}
		}
	}
	changes[n/64] ^= failed << (n & 63)
	var carried uint64
	for i, word := range changes[:kernel.MaskWords(n)] {
		word ^= word << 1
		word ^= word << 2
		word ^= word << 4
		word ^= word << 8
		word ^= word << 16
		word ^= word<<32 ^ carried
		mask[i], carried = mask[i]&^word, -(word >> 63)
	}
}

func (s *stream) matchDecoding(mask []uint64, from, n int, low, high int64) {
	var buffer [frameRows]int64
	for done := 0; done < n; done += frameRows {
		values := buffer[:min(frameRows, n-done)]
		s.decode(values, from+done)
		kernel.MatchRange(mask[done/64:], values, low, high)
	}
}
