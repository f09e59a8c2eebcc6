package sketch

import (
	"bytes"
	"slices"
)

const (
	// mergedBytes is the length from which a Bitmap is merged as it is stored, and not word by word into a Set.
	mergedBytes = 4 << 10
	// gatheredWords keep a Borrower's Set within the processor's cache.
	gatheredWords = 16 << 10
)

// Merger is a Union of Bitmaps. Long ones take about their stored size in it, which is far less than in a Set.
type Merger struct {
	small Set
	// runs are each more than twice as long as the next, so a word is merged only a logarithmic number of times.
	// None is ever changed, so mergers share them.
	runs []Bitmap
}

// Insert adds one member.
func (m *Merger) Insert(member Member) { m.small.Insert(member) }

// Add adds the members of a Bitmap.
func (m *Merger) Add(held []byte) {
	if len(held) >= mergedBytes {
		m.push(bytes.Clone(held))
	} else {
		m.small.Add(held)
	}
}

// Merge adds the members of another merger.
func (m *Merger) Merge(other *Merger) {
	m.small.ApplySet(Or, &other.small)
	for _, run := range other.runs {
		m.push(run)
	}
}

func (m *Merger) push(run Bitmap) {
	for last := len(m.runs) - 1; last >= 0 && len(m.runs[last]) <= 2*len(run); last-- {
		run = appendUnited(nil, m.runs[last], run)
		m.runs[last], m.runs = nil, m.runs[:last]
	}
	m.runs = append(m.runs, run)
}

func appendUnited(dst []byte, a, b Bitmap) Bitmap {
	if string(b) == EmptyBitmap {
		return append(dst, a...)
	}
	return Or.Append(slices.Grow(dst, len(a)+len(b)), a, b)
}

// Count returns the number of members.
func (m *Merger) Count() int64 {
	switch {
	case len(m.runs) == 0:
		return m.small.Count()
	case len(m.runs) == 1 && len(m.small.bits) == 0:
		return m.runs[0].Count()
	default:
		return Bitmap(m.AppendTo(nil)).Count()
	}
}

// AppendTo appends the Bitmap of all the members.
func (m *Merger) AppendTo(dst []byte) []byte {
	if len(m.runs) == 0 {
		return m.small.AppendTo(dst)
	}
	rest := Bitmap(m.small.AppendTo(nil))
	for i := len(m.runs) - 1; i > 0; i-- {
		rest = appendUnited(nil, m.runs[i], rest)
	}
	return appendUnited(dst, m.runs[0], rest)
}

// Reset empties the union.
func (m *Merger) Reset() {
	m.small.Reset()
	clear(m.runs)
	m.runs = m.runs[:0]
}

// SizeBytes returns the memory that its buffers take.
func (m *Merger) SizeBytes() int {
	size := m.small.SizeBytes()
	for _, run := range m.runs {
		size += cap(run)
	}
	return size
}

// Borrower is a Merger for storage, which cannot spill. It copies no long Bitmap, and keeps its Set small.
type Borrower struct{ Merger }

// Add adds the members of a Bitmap, which must not change until Reset.
func (b *Borrower) Add(held []byte) {
	if len(held) >= mergedBytes {
		b.push(held)
	} else if b.small.Add(held); len(b.small.bits) >= gatheredWords {
		b.push(b.small.AppendTo(nil))
		b.small.Reset()
	}
}
