package vector

// Scan is rows that are split into parts, so that many threads can read them.
// It is all that operators know of storage.
type Scan interface {
	// Parts returns the number of parts. Like Open, it does no I/O.
	Parts() int
	// Open starts on one part. It may be called from several threads at once.
	Open(part int) Source
}

// Sized is a Scan that knows how many rows it reads at most, so that a small one can stay on one thread.
type Sized struct {
	Scan
	MaxRows int
}

// Source yields batches to one thread at a time.
type Source interface {
	// Next returns at most BatchRows rows, or nil at the end. The batch is
	// read-only and valid until the next call. It may have no row that
	// counts: that is how a source keeps each call short.
	Next() (*Batch, error)
	// Close gives up the source's buffers.
	Close()
}

// Pages counts the stored pages of the columns that a scan needs.
type Pages struct {
	Read, Skipped int64
	// Rows counts the stored rows that no index has ruled out, whether or not they meet the conditions.
	Rows int64
}

// Paged is a Source that reads pages.
type Paged interface {
	// Pages returns the counts so far. It may be called until Close.
	Pages() Pages
}

// Held is a Scan, in one part, of a batch that has no Sel and no longer changes.
type Held struct{ Batch *Batch }

// Parts implements Scan.
func (h Held) Parts() int { return 1 }

// Open implements Scan.
func (h Held) Open(int) Source { return &heldSource{batch: h.Batch} }

type heldSource struct {
	batch *Batch
	next  int
}

func (s *heldSource) Next() (*Batch, error) {
	if s.next == s.batch.Len {
		return nil, nil
	}
	from := s.next
	s.next = min(from+BatchRows, s.batch.Len)
	return s.batch.Slice(from, s.next), nil
}

func (s *heldSource) Close() {}
