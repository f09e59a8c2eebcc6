package sketch

const (
	// mergedBytes is the length from which a Bitmap is merged as it is stored, and not word by word into a Set.
	mergedBytes = 4 << 10
	// gatheredWords keep that Set within the processor's cache.
	gatheredWords = 16 << 10
)

// Merger is a Union of Bitmaps for writes and compaction. It takes a few times the stored size, which is far less than a Set does.
type Merger struct {
	small Set
	// runs are each more than twice as long as the next, so a word is merged only a logarithmic number of times.
	runs []Bitmap
}

// Add adds the members of a Bitmap.
func (m *Merger) Add(held []byte) {
	if len(held) >= mergedBytes {
		m.push(append(Bitmap(nil), held...))
	} else if m.small.Add(held); len(m.small.bits) >= gatheredWords {
		m.push(m.small.AppendTo(nil))
		m.small.Reset()
	}
}

func (m *Merger) push(run Bitmap) {
	for last := len(m.runs) - 1; last >= 0 && len(m.runs[last]) <= 2*len(run); last-- {
		run = united(m.runs[last], run)
		m.runs[last], m.runs = nil, m.runs[:last]
	}
	m.runs = append(m.runs, run)
}

func united(a, b Bitmap) Bitmap { return Or.Append(make([]byte, 0, len(a)+len(b)), a, b) }

// AppendTo appends the Bitmap of all the members.
func (m *Merger) AppendTo(dst []byte) []byte {
	if len(m.runs) == 0 {
		return m.small.AppendTo(dst)
	}
	rest := Bitmap(m.small.AppendTo(nil))
	for i := len(m.runs) - 1; i > 0; i-- {
		rest = united(m.runs[i], rest)
	}
	if string(rest) == EmptyBitmap {
		return append(dst, m.runs[0]...)
	}
	return Or.Append(dst, m.runs[0], rest)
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
