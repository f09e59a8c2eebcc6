package keys

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// maxRadixBits keeps a pass's counters and open buckets in the CPU's cache.
	maxRadixBits = 11
	// insertionRows is the size up to which a radix pass costs more than it saves.
	insertionRows = 24
)

// Sorter sorts rows by their keys, eight bytes at a time and most significant
// bits first. The zero value works, and keeps its scratch between calls.
type Sorter struct {
	entries, spare []entry
	pending        []span
}

// entry is a row with eight bytes of its key.
type entry struct {
	word uint64
	row  int32
	// longer says that the key goes on after word.
	longer bool
}

// span is entries whose keys agree before the byte at depth, where their words start.
type span struct{ from, to, depth int }

// Sort orders rows, which index b, by their keys. Rows with equal keys keep
// their order. As with encoded keys, none may be a prefix of another.
func (s *Sorter) Sort(b *Block, rows []int32) {
	if isSorted(b, rows) {
		return
	}
	s.entries = slices.Grow(s.entries[:0], len(rows))[:len(rows)]
	s.spare = slices.Grow(s.spare[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		s.entries[i].row = row
	}
	load(b, s.entries, 0)
	s.pending = append(s.pending[:0], span{to: len(rows)})
	for len(s.pending) > 0 {
		next := s.pending[len(s.pending)-1]
		s.pending = s.pending[:len(s.pending)-1]
		s.split(b, next)
	}
	for i := range rows {
		rows[i] = s.entries[i].row
	}
}

func isSorted(b *Block, rows []int32) bool {
	for i := 1; i < len(rows); i++ {
		if bytes.Compare(b.At(int(rows[i-1])), b.At(int(rows[i]))) > 0 {
			return false
		}
	}
	return true
}

// load sets each entry's word to the bytes of its key from depth on.
func load(b *Block, entries []entry, depth int) {
	for i := range entries {
		e := &entries[i]
		from, to := int(b.Offsets[e.row])+depth, int(b.Offsets[e.row+1])
		e.longer = to-from > 8
		if from+8 <= len(b.Bytes) {
			e.word = binary.BigEndian.Uint64(b.Bytes[from:]) &^ (^uint64(0) >> uint(8*(to-from)))
		} else {
			e.word = Prefix(b.Bytes[from:to])
		}
	}
}

// split distributes a span by its highest bits that differ. It finishes the
// small buckets, and leaves the others pending.
func (s *Sorter) split(b *Block, at span) {
	entries := s.entries[at.from:at.to]
	var differing uint64
	for i := range entries {
		differing |= entries[i].word ^ entries[0].word
	}
	if differing == 0 {
		if entries[0].longer {
			at.depth += 8
			load(b, entries, at.depth)
			s.pending = append(s.pending, at)
		}
		return
	}
	width := min(bits.Len(uint(len(entries))), maxRadixBits, bits.Len64(differing))
	shift, mask := uint(bits.Len64(differing)-width)&63, uint64(1)<<width-1
	var counters [1 << maxRadixBits]int32
	next := counters[:mask+1]
	for i := range entries {
		next[entries[i].word>>shift&mask]++
	}
	var total int32
	for digit, count := range next {
		next[digit] = total
		total += count
	}
	spare := s.spare[:len(entries)]
	for _, e := range entries {
		slot := &next[e.word>>shift&mask]
		spare[*slot] = e
		*slot++
	}
	copy(entries, spare)
	from := 0
	for _, end := range next {
		if to := int(end); to-from > insertionRows {
			s.pending = append(s.pending, span{at.from + from, at.from + to, at.depth})
		} else if to-from > 1 {
			insertionSort(b, entries[from:to], at.depth+8)
		}
		from = int(end)
	}
}

// insertionSort finishes a few entries, whose words end at the byte rest.
func insertionSort(b *Block, entries []entry, rest int) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0; j-- {
			before := entries[j-1]
			if before.word < e.word || before.word == e.word &&
				(!e.longer || bytes.Compare(b.At(int(before.row))[rest:], b.At(int(e.row))[rest:]) <= 0) {
				break
			}
			entries[j] = before
		}
		entries[j] = e
	}
}
