package aggregate

import (
	"sort"

	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/exec/order"
	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/vector"
)

// share reads, for one lane, the rows of those groups of a sort that start in the pages [first, end).
type share struct {
	pages      []*order.Page
	first, end int
	// page is the next to read. The one before first is read only for its last group, which is skipped.
	page               int
	isSkipping, isDone bool
	// border has the keys of the last group before first, and later of the last before end.
	border *vector.Batch
	// spent, unless nil, is the page last read, which no other share reads.
	spent *order.Page

	reader  spill.Reader
	scratch *vector.Batch
}

func newShare(f *sortedFeed, part int) *share {
	first, end := part*len(f.pages)/f.Parts(), (part+1)*len(f.pages)/f.Parts()
	return &share{
		pages: f.pages, first: first, end: end, page: max(first-1, 0), isSkipping: first > 0,
		border: vector.NewBatch(f.main.keyTypes), scratch: vector.NewBatch(f.types()),
	}
}

// next returns some rows, perhaps none, or nil at the end.
func (s *share) next() (*vector.Batch, error) {
	if s.spent != nil {
		s.spent.Free()
		s.spent = nil
	}
	if s.isDone || s.page == len(s.pages) {
		return nil, nil
	}
	page := s.page
	b, err := s.pages[page].Load(&s.reader, s.scratch)
	if err != nil {
		return nil, err
	}
	s.page++
	from, to := 0, b.Len
	switch {
	case page < s.first:
		to = 0
	case s.isSkipping:
		from = s.borderRows(b)
		s.isSkipping = from == b.Len
		s.isDone = s.isSkipping && s.page == s.end
	case page >= s.end:
		to = s.borderRows(b)
		s.isDone = to < b.Len
	case s.page < s.end || s.end == len(s.pages):
		s.spent = s.pages[page]
	}
	if s.page == s.first || s.page == s.end {
		s.border.Reset()
		s.border.AppendRows(b, []int32{int32(b.Len - 1)})
	}
	return b.Slice(from, to), nil
}

// borderRows counts the rows at the start of a page that are of the border's group.
func (s *share) borderRows(b *vector.Batch) int {
	return sort.Search(b.Len, func(row int) bool {
		for c, key := range s.border.Columns {
			if !operator.SameKey(key, 0, b.Columns[c], row) {
				return true
			}
		}
		return false
	})
}

func (s *share) sizeBytes() int64 { return s.scratch.SizeBytes() + s.border.SizeBytes() }
