package segment

import (
	"cmp"
	"math"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/index/secondary"
)

// sieve is a filter.Search at work in a scan. Each leaf tests only the rows that its structure leaves open.
type sieve struct {
	all, any []sieve
	// A leaf has a lookup if some structure serves it, and a cursor unless it may pass rows untested.
	search *filter.Search
	lookup *secondary.Lookup
	cursor *cursor
	// prepared is the page that matcher has turned to. Unless canMatch, its rows must be decoded.
	prepared *index.Page
	canMatch bool
	matcher  encoding.Matcher
}

// sieves are what a scan asks of structures and of a filter.Searcher.
type sieves struct {
	// root has every Search, and the checks that a structure serves. Those do their own testing.
	root     sieve
	lookups  []*secondary.Lookup
	hasTests bool
	searcher filter.Searcher
	// work is that of the call in hand.
	work secondary.Work
}

type batchMask [vector.BatchRows / 64]uint64

// maxLookups bounds the memory of a scan, as each holds a few sets of rows. Further leaves test their rows.
const maxLookups = 256

// openSieves follows openChecks.
func (s *scanner) openSieves() error {
	for _, c := range s.checks {
		lookup, err := s.lookUp(c.condition, nil)
		if err != nil {
			return err
		} else if c.lookup = lookup; lookup != nil {
			s.root.all = append(s.root.all, sieve{lookup: lookup})
		}
	}
	for i := range s.spec.Conditions {
		if c := &s.spec.Conditions[i]; c.Test == filter.Searched {
			opened, err := s.openSieve(c, c.Search)
			if err != nil {
				return err
			} else if s.hasTests = s.hasTests || !c.Hint; opened.all != nil {
				s.root.all = append(s.root.all, opened.all...)
			} else {
				s.root.all = append(s.root.all, opened)
			}
		}
	}
	slices.SortStableFunc(s.root.all, func(a, b sieve) int { return cmp.Compare(a.breadth(), b.breadth()) })
	return nil
}

// breadth orders the parts of an AND. Single terms come first, and may leave so few rows that a range is not worth looking up.
func (v *sieve) breadth() (ranges int) {
	if v.lookup != nil && v.lookup.IsBroad() {
		return 1
	}
	for _, parts := range [][]sieve{v.all, v.any} {
		for i := range parts {
			ranges += parts[i].breadth()
		}
	}
	return ranges
}

// openSieve opens the Search of a condition, or a part of it.
func (s *scanner) openSieve(c *filter.Condition, search *filter.Search) (opened sieve, err error) {
	if leaf := search.Leaf; leaf != nil {
		opened.search = search
		if opened.lookup, err = s.lookUp(c, leaf); err == nil && !c.Hint {
			opened.cursor, err = s.cursorOn(s.segment, leaf.Column)
		}
		return opened, err
	}
	searches, parts := search.All, &opened.all
	if search.Any != nil {
		searches, parts = search.Any, &opened.any
	}
	*parts = make([]sieve, len(searches))
	for i := 0; i < len(searches) && err == nil; i++ {
		(*parts)[i], err = s.openSieve(c, &searches[i])
	}
	return opened, err
}

// lookUp opens the best structure for a condition, or unless nil for a leaf of it. It returns nil if none serves.
// Only those that the table still wants count, so dropping a damaged index makes the rows readable again.
func (s *scanner) lookUp(c *filter.Condition, leaf *filter.Leaf) (*secondary.Lookup, error) {
	if c.Unindexed || len(s.lookups) == maxLookups {
		return nil, nil
	}
	table, column := s.spec.Table, c.Column
	if leaf != nil {
		column = leaf.Column
	}
	tested := &table.Columns[column]
	wanted := table.Structures(tested.ID)
	if len(wanted) == 0 {
		return nil, nil
	}
	stored, err := s.segment.structures(tested.ID)
	if len(stored) == 0 {
		return nil, err
	}
	if leaf == nil {
		leaf = &filter.Leaf{Condition: *c}
	}
	var best *secondary.Lookup
	bestAt, bestRank := 0, -1
	for i := range wanted {
		structure := &wanted[i]
		if at := stored.index(secondary.Name(structure)); at >= 0 && rank(structure) > bestRank {
			if lookup := secondary.NewLookup(structure, table.Columns[table.Position(tested.ID)].StoredType(), tested, leaf); lookup != nil {
				best, bestAt, bestRank = lookup, at, rank(structure)
			}
		}
	}
	if best == nil {
		return nil, nil
	}
	if tested.Path != nil {
		const extractionWork = 100
		if paths, err := s.segment.paths(tested.ID); err != nil {
			return nil, err
		} else if !paths.find(tested.Path).hasPages() {
			best.ReadWork = extractionWork
		}
	}
	s.lookups = append(s.lookups, best)
	return best, best.Open(structureFile(s.reader), stored[bestAt].root, s.segment.rows)
}

// rank is higher for a structure that settles more.
func rank(s *catalog.Structure) int {
	switch {
	case s.Kind != catalog.Inverted:
		return 0
	case !s.Positions:
		return 1
	default:
		return 2
	}
}

// unknownRow is the next candidate while a lookup needs another step.
const unknownRow = -1

// skipSifted moves past the batches that structures rule out. It reports whether the one at s.row is ready to be sifted.
func (s *scanner) skipSifted() (isReady bool, err error) {
	limit := s.row - s.row%vector.BatchRows + vector.BatchRows
	next, err := s.nextCandidate(&s.root, limit, 1)
	if next >= limit {
		s.row = next
	}
	return next != unknownRow && next < limit, err
}

// nextCandidate returns a row before which none passes. An AND asks no further once a part has ruled out all before limit.
// share is about that of the rows which other tests have left.
func (s *scanner) nextCandidate(v *sieve, limit int, share float64) (next int, err error) {
	if v.lookup != nil {
		if isReady, err := v.lookup.Seek(s.row, s.end, share, &s.work); !isReady || err != nil {
			return unknownRow, err
		}
		return v.lookup.Next(s.row), nil
	}
	if v.any != nil {
		next = math.MaxInt
		for i := 0; i < len(v.any) && next != unknownRow; i++ {
			var row int
			row, err = s.nextCandidate(&v.any[i], limit, share)
			next = min(next, row)
		}
		return next, err
	}
	for i := range v.all {
		if next, err = s.nextCandidate(&v.all[i], limit, share); next == unknownRow || next >= limit {
			return next, err
		} else if lookup := v.all[i].lookup; lookup != nil && i+1 < len(v.all) {
			share = min(share, lookup.Share())
		}
	}
	return s.row, nil
}

// siftedEnd cuts a batch short where the run of a lookup ends.
func (s *scanner) siftedEnd(end int) int {
	for _, lookup := range s.lookups {
		if lookup.Knows(s.row) {
			end = min(end, lookup.End())
		}
	}
	return end
}

// sift removes from a batch's mask the rows that structures rule out and, if it tests, all others that fail.
func (s *scanner) sift(v *sieve, mask []uint64, from, n int, tests bool) error {
	if v.any != nil {
		return s.siftAny(v.any, mask, from, n, tests)
	}
	for i := 0; i < len(v.all) && kernel.CountMask(mask) > 0; i++ {
		if err := s.sift(&v.all[i], mask, from, n, tests); err != nil {
			return err
		}
	}
	if v.lookup != nil && v.lookup.Knows(from) {
		v.lookup.RemoveFailing(mask, from)
	}
	if !tests || v.cursor == nil || settles(v.lookup, mask, from) {
		return nil
	}
	if v.lookup == nil {
		if isTested, err := s.matchLeaf(v, mask, from, n); isTested || err != nil {
			return err
		}
	}
	return s.testLeaf(v, mask, from, n)
}

// matchLeaf tests a leaf by its page's zone map or encoded values, and reports whether it could.
func (s *scanner) matchLeaf(v *sieve, mask []uint64, from, n int) (isTested bool, err error) {
	c, leaf := v.cursor, v.search.Leaf
	if leaf.IsCondition() {
		switch verdict := leaf.Judge(c.vector.Type, &c.ref.Zone); {
		case verdict == filter.SomeRows:
		case (verdict == filter.EveryRow) == leaf.Not:
			clear(mask)
			return true, nil
		case !c.ref.Zone.HasNull:
			return true, nil
		}
	} else if leaf.Infix == "" {
		return false, nil
	}
	if err := c.load(s.reader); err != nil {
		return false, err
	}
	if v.prepared != c.ref {
		v.prepared, v.canMatch = c.ref, v.matcher.PrepareLeaf(c.page, leaf)
	}
	if v.canMatch {
		v.matcher.Match(mask, from-c.ref.From, n)
	}
	return v.canMatch, nil
}

func (s *scanner) siftAny(parts []sieve, mask []uint64, from, n int, tests bool) error {
	var buffers [2]batchMask
	failed := append(buffers[0][:0], mask...)
	// The first round takes out the rows that some part is sure of, so that no other part tests them.
	for i := range parts {
		if lookup := parts[i].lookup; lookup != nil && lookup.Knows(from) {
			lookup.RemovePassing(failed, from)
		}
	}
	for i := 0; i < len(parts) && kernel.CountMask(failed) > 0; i++ {
		passed := append(buffers[1][:0], failed...)
		if err := s.sift(&parts[i], passed, from, n, tests); err != nil {
			return err
		}
		subtract(failed, passed)
	}
	subtract(mask, failed)
	return nil
}

// unsettled returns the rows of a mask that a lookup, which may be nil, is not sure of.
func unsettled(lookup *secondary.Lookup, mask []uint64, from int, buffer *batchMask) []uint64 {
	open := append(buffer[:0], mask...)
	if lookup != nil && lookup.Knows(from) {
		lookup.RemovePassing(open, from)
	}
	return open
}

// settles reports whether a lookup, which may be nil, is sure of all the rows of a mask that it has sifted.
func settles(lookup *secondary.Lookup, mask []uint64, from int) bool {
	return lookup != nil && lookup.Knows(from) && (lookup.IsExact() || lookup.IsSureOfAny() && kernel.CountMask(unsettled(lookup, mask, from, new(batchMask))) == 0)
}

func (s *scanner) testLeaf(v *sieve, mask []uint64, from, n int) error {
	open := unsettled(v.lookup, mask, from, new(batchMask))
	count := kernel.CountMask(open)
	// The column's other users need other rows decoded.
	v.cursor.decodedFrom = -1
	err := v.cursor.decode(s.reader, from, n, sparseSelection(open, n, count, s.sel[:]))
	if v.cursor.decodedFrom = -1; err != nil {
		return err
	}
	s.work += secondary.Work(count) * secondary.RowWork(v.search.Leaf, v.cursor.vector.Type)
	subtract(mask, open)
	column := func(int) *vector.Vector { return &v.cursor.vector }
	for _, row := range s.searcher.Keep(v.search, column, kernel.AppendMask(s.sel[:0], open, 0)) {
		mask[row>>6] |= 1 << (row & 63)
	}
	return nil
}

func (s *sieves) lookupBytes() (size int64) {
	for _, lookup := range s.lookups {
		size += lookup.SizeBytes()
	}
	return size
}
