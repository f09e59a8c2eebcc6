package segment

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/index/secondary"
)

// stepsPerCall is how many batches may come to nothing before Next returns an empty one.
const stepsPerCall = 16

// closeUpShare is the part of a batch's rows, one in so many, that are quicker to read one by one.
const closeUpShare = 32

// Spec says what a scan yields. Columns and conditions name positions in Table.Columns.
type Spec struct {
	Table      *catalog.Table
	Columns    []int
	Conditions []filter.Condition
	// Deletes leave out the rows for which any of them holds.
	Deletes []*filter.Predicate
	// Positional keeps a batch's Len and Sel even if it has no columns, so that First numbers its rows.
	Positional bool
	// ClosesUp lets a batch that has lost most of its rows hold only the rest, with no Sel. First then means nothing.
	ClosesUp bool
}

// Scan yields, in order, the rows [from, to) that are not dead and meet every
// condition. dead may be nil, and is only read. I/O starts with the first Next.
// With no columns to yield, a batch has no Sel and its Len is a count.
func (r Reader) Scan(spec Spec, from, to uint32, dead *roaring.Bitmap) *Source {
	return &Source{request: request{r, spec, int(from), int(to), dead, nil}}
}

type request struct {
	reader   Reader
	spec     Spec
	from, to int
	dead     *roaring.Bitmap
	deadMask []uint64
}

// Source is a scan of one segment. It borrows a scanner from its first Next until it ends, fails or is closed.
type Source struct {
	request
	scanner *scanner
	isDone  bool
	err     error
	// cutoff, unless nil, has yet to reach the scanner.
	cutoff *filter.Condition
	// pages is set once the scanner has gone.
	pages vector.Pages
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Next implements vector.Source.
func (s *Source) Next() (batch *vector.Batch, err error) {
	if s.isDone {
		return nil, s.err
	}
	if s.scanner == nil {
		s.scanner = scanners.Get().(*scanner)
		s.err, s.cutoff = s.scanner.open(&s.request, s.cutoff), nil
	}
	if s.err == nil && s.cutoff != nil {
		s.err, s.cutoff = s.scanner.narrow(s.cutoff), nil
	}
	if s.err == nil {
		batch, s.err = s.scanner.next()
	}
	if batch == nil {
		s.Close()
	}
	return batch, s.err
}

// Without leaves out further rows: those in a mask of all the segment's. That may be nil, and is only read.
func (s *Source) Without(mask []uint64) { s.deadMask = mask }

// Narrow implements filter.Narrower.
func (s *Source) Narrow(cutoff filter.Condition) { s.cutoff = &cutoff }

// Pages implements vector.Paged.
func (s *Source) Pages() vector.Pages {
	if s.scanner != nil {
		return s.scanner.pages()
	}
	return s.pages
}

// First returns the number in the segment of the last batch's row 0.
func (s *Source) First() uint32 { return uint32(s.scanner.row - s.scanner.batch.Len) }

// SkipTo passes over the rows before the given one.
func (s *Source) SkipTo(row uint32) {
	if s.scanner == nil {
		s.from = max(s.from, int(row))
	} else {
		s.scanner.row = max(s.scanner.row, int(row))
	}
}

// SizeBytes returns the memory that the scan holds, with its pages and indexes.
func (s *Source) SizeBytes() (size int64) {
	if s.scanner == nil {
		return 0
	}
	for _, c := range s.scanner.cursors {
		size += c.sizeBytes()
	}
	return size + s.scanner.lookupBytes() + int64(unsafe.Sizeof(*s.scanner))
}

// Close implements vector.Source.
func (s *Source) Close() {
	if s.scanner != nil {
		s.pages = s.scanner.pages()
		s.reader.store.pagesRead.Add(s.pages.Read)
		s.reader.store.pagesSkipped.Add(s.pages.Skipped)
		s.scanner.release()
		scanners.Put(s.scanner)
	}
	s.scanner, s.isDone = nil, true
}

// scanner is the state and the buffers of a scan. A batch lies within one page of every column.
type scanner struct {
	*request
	segment opened
	// The rows [row, end) are left. Indexes have ruled out those from end to limit.
	row, end, limit int
	// visited counts the rows of the batches so far.
	visited int
	// cursors has those of the yielded columns first. checks are in the order that they are applied.
	cursors []*cursor
	checks  []*check
	dead    deadRows
	// deletions are those that the segment's zone maps do not settle.
	deletions []deletion
	sieves

	batch vector.Batch
	mask  [vector.BatchRows / 64]uint64
	sel   [vector.BatchRows + kernel.Slack]int32
}

// extend adds an element to a list, reusing one that an earlier scan left in its buffer.
func extend[T any](list *[]*T) *T {
	n := len(*list)
	if *list = slices.Grow(*list, 1)[:n+1]; (*list)[n] == nil {
		(*list)[n] = new(T)
	}
	return (*list)[n]
}

func (s *scanner) open(r *request, cutoff *filter.Condition) error {
	s.request, s.row, s.end, s.limit, s.visited = r, 0, 0, 0, 0
	s.dead.bitmap, s.dead.end = r.dead, 0
	segment, err := r.reader.open()
	if err != nil {
		return err
	}
	s.segment, s.limit = segment, min(r.to, segment.rows)
	s.row, s.end = r.from, s.limit
	isRemote := r.reader.store.files.HasDistant()
	if isRemote {
		s.prefetchOrdinals()
	}
	for _, column := range r.spec.Columns {
		s.batch.Columns = append(s.batch.Columns, &s.addCursor(column).vector)
	}
	if err := s.openChecks(segment); err != nil || s.row >= s.end {
		return err
	}
	if err := s.openDeletions(segment); err != nil || s.row >= s.end {
		return err
	}
	if err := s.narrowByKey(segment); err != nil {
		return err
	}
	if err := s.openSieves(); err != nil {
		return err
	}
	// Once a top-N has its rows, most parts end here, before their other columns are opened.
	if cutoff != nil {
		if err := s.narrow(cutoff); err != nil {
			return err
		} else if s.skipPages(); s.row >= s.end {
			return nil
		}
	}
	for _, c := range s.cursors {
		if err := s.openCursor(segment, c); err != nil {
			return err
		}
	}
	if isRemote {
		s.prefetchPages()
	}
	return nil
}

// narrow replaces the check of the last cutoff, or adds one.
func (s *scanner) narrow(cutoff *filter.Condition) error {
	if s.row >= s.end {
		return nil
	}
	cursor, err := s.cursorOn(s.segment, cutoff.Column)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(s.checks, func(c *check) bool { return c.sparesNulls })
	if at < 0 {
		at = len(s.checks)
		extend(&s.checks)
	}
	c := s.checks[at]
	c.condition, c.cursor, c.sparesNulls, c.judged, c.prepared = cutoff, cursor, true, nil, nil
	return nil
}

func (s *scanner) addCursor(column int) *cursor {
	c := extend(&s.cursors)
	c.column, c.vector.Type, c.decodedFrom = column, s.spec.Table.Columns[column].StoredType(), -1
	return c
}

func (s *scanner) openCursor(segment opened, c *cursor) error {
	if c.ordinal != nil {
		return nil
	}
	return c.open(segment, &s.spec.Table.Columns[c.column])
}

// cursorOn returns the open cursor of a column, which it adds if need be.
func (s *scanner) cursorOn(segment opened, column int) (*cursor, error) {
	at := slices.IndexFunc(s.cursors, func(c *cursor) bool { return c.column == column })
	if at < 0 {
		at = len(s.cursors)
		s.addCursor(column)
	}
	return s.cursors[at], s.openCursor(segment, s.cursors[at])
}

// openChecks keeps the conditions that the segment's zone maps do not settle.
func (s *scanner) openChecks(segment opened) error {
	for i := range s.spec.Conditions {
		condition := &s.spec.Conditions[i]
		if condition.Test == filter.Searched {
			continue
		}
		cursor, err := s.cursorOn(segment, condition.Column)
		if err != nil {
			return err
		}
		switch condition.Judge(cursor.vector.Type, &cursor.ordinal.Zone) {
		case filter.NoRow:
			s.end = s.row
			return nil
		case filter.SomeRows:
			c := extend(&s.checks)
			c.condition, c.cursor = condition, cursor
		}
	}
	return nil
}

func (s *scanner) narrowByKey(segment opened) error {
	if len(s.checks) == 0 {
		return nil
	}
	low, high := index.KeyRange(s.spec.Table, s.spec.Conditions)
	if len(low) == 0 && len(high) == 0 {
		return nil
	}
	shortKeys, err := loadPart(segment, shortKeyIndex, index.ParseShortKeys)
	if err == nil {
		from, to := shortKeys.Rows(low, high)
		s.row, s.end = max(s.row, from), min(s.end, to)
	}
	return err
}

func (s *scanner) next() (*vector.Batch, error) {
	s.work = 0
	for step := 0; step < stepsPerCall && s.work < secondary.StepWork; step++ {
		if s.skipPages(); s.row >= s.end {
			s.row = s.limit
			return nil, nil
		}
		if s.lookups != nil {
			if isReady, err := s.skipSifted(); err != nil {
				return nil, err
			} else if !isReady {
				continue
			}
		}
		from, n := s.row, s.siftedEnd(s.batchEnd())-s.row
		s.row, s.visited = s.row+n, s.visited+n
		mask := kernel.FillMask(s.mask[:], n)
		if s.dead.remove(mask, from, s.end); s.deadMask != nil {
			removeDead(mask, s.deadMask, from)
		}
		count, err := s.filter(mask, from, n)
		if err != nil {
			return nil, err
		}
		if count > 0 {
			return s.yield(mask, from, n, count)
		}
	}
	for _, column := range s.batch.Columns {
		column.Reset()
	}
	s.batch.Len, s.batch.Sel = 0, nil
	return &s.batch, nil
}

// skipPages moves to the next row that no zone map rules out.
func (s *scanner) skipPages() {
	for i := 0; i < len(s.checks) && s.row < s.end; i++ {
		if c := s.checks[i]; c.judge(s.row) == filter.NoRow {
			s.row, i = c.cursor.ref.To, -1
		}
	}
}

func (s *scanner) batchEnd() int {
	end := min(s.end, s.row-s.row%vector.BatchRows+vector.BatchRows)
	for _, c := range s.cursors {
		c.seek(s.row)
		end = min(end, c.ref.To)
	}
	return end
}

// filter applies the checks to a batch's mask, and returns how many rows are left.
func (s *scanner) filter(mask []uint64, from, n int) (count int, err error) {
	if s.lookups != nil {
		if err := s.sift(&s.root, mask, from, n, false); err != nil {
			return 0, err
		}
	}
	count = kernel.CountMask(mask)
	for i := 0; i < len(s.checks) && count > 0; i++ {
		c := s.checks[i]
		if c.verdict == filter.EveryRow || settles(c.lookup, mask, from) {
			continue
		}
		if count, err = c.apply(s.reader, mask, from, n, count, s.sel[:]); err != nil {
			return 0, err
		}
		if i > 0 && c.outranks(s.checks[i-1]) {
			s.checks[i-1], s.checks[i] = c, s.checks[i-1]
		}
	}
	for i := 0; i < len(s.deletions) && count > 0; i++ {
		if count, err = s.deletions[i].apply(s, mask, from, n, count); err != nil {
			return 0, err
		}
	}
	if s.hasTests && count > 0 {
		err = s.sift(&s.root, mask, from, n, true)
		count = kernel.CountMask(mask)
	}
	return count, err
}

func (s *scanner) yield(mask []uint64, from, n, count int) (*vector.Batch, error) {
	if len(s.batch.Columns) == 0 && !s.spec.Positional {
		s.batch.Len, s.batch.Sel = count, nil
		return &s.batch, nil
	}
	s.batch.Len, s.batch.Sel = n, selection(mask, n, count, s.sel[:])
	if s.spec.ClosesUp && count < n/closeUpShare {
		return s.closeUp(from)
	}
	for i, c := range s.cursors[:len(s.batch.Columns)] {
		if err := c.decode(s.reader, from, n, s.batch.Sel); err != nil {
			return nil, err
		}
		s.batch.Columns[i] = &c.vector
	}
	return &s.batch, nil
}

func (s *scanner) closeUp(from int) (*vector.Batch, error) {
	for i, c := range s.cursors[:len(s.batch.Columns)] {
		if err := c.pick(s.reader, from, s.batch.Sel); err != nil {
			return nil, err
		}
		s.batch.Columns[i] = &c.picked
	}
	s.batch.Len, s.batch.Sel = len(s.batch.Sel), nil
	return &s.batch, nil
}

// pages counts, in each open column, the pages that the scan has come by.
func (s *scanner) pages() (pages vector.Pages) {
	pages.Rows = int64(s.visited)
	for _, c := range s.cursors {
		if reached := min(s.row, s.limit); c.ordinal != nil && !c.ordinal.IsMissing && s.from < reached {
			pages.Skipped += int64(c.ordinal.Find(reached-1) - c.ordinal.Find(s.from) + 1 - c.pagesRead)
		}
		pages.Read += int64(c.pagesRead + c.paths.furtherPages())
	}
	return pages
}

// release lets go of all but the scanner's own buffers.
func (s *scanner) release() {
	for _, c := range s.cursors {
		c.release()
	}
	for _, c := range s.checks {
		c.release()
	}
	s.request, s.segment, s.dead.bitmap, s.deletions = nil, opened{}, nil, nil
	s.sieves = sieves{}
	s.cursors, s.checks, s.batch.Columns = s.cursors[:0], s.checks[:0], s.batch.Columns[:0]
}
