package secondary

import (
	"sort"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/index"
)

// Work estimates time in nanoseconds. It keeps a scan's steps short, and decides whether an index pays.
type Work int

const (
	// StepWork is the Work after which a Lookup pauses.
	StepWork Work = 50_000

	blockWork      Work = 2000
	seekWork       Work = 200
	termWork       Work = 15
	patternWork    Work = 150
	occurrenceWork Work = 3
	// packedWork is for a number that is compared where it lies, many at a time. It stands for a fraction of a nanosecond.
	packedWork Work = 1
)

// RowWork returns what it takes to test one row of type t without an index.
func RowWork(leaf *filter.Leaf, t types.Type) Work {
	switch {
	case leaf.Query != nil && leaf.Query.Pattern != nil:
		return 10 * patternWork
	case leaf.Query != nil:
		return 300
	case leaf.Elements || leaf.Infix != "":
		return 40
	case t.Class() == types.Textual:
		return 10
	case len(leaf.Values) > 1:
		return 4
	default:
		return packedWork
	}
}

// Lookup answers one test from one structure, a run at a time. It only moves forward.
type Lookup struct {
	// ReadWork is what it takes to come by a row's value without the structure, if that is more than decoding it.
	ReadWork Work

	method method
	file   File
	runs   root
	// run is the one in hand. Once isReady, only its rows in maybe can pass, and those in sure do.
	run         run
	isReady     bool
	maybe, sure rowSet
	// The sizes of those, once isCounted.
	maybeRows, sureRows int
	isCounted           bool
}

// method works out the answer for a run.
type method interface {
	// start turns to l's run, of which the scan wants so many rows. l's sets are empty.
	start(l *Lookup, rows int, work *Work) (done bool, err error)
	// resume goes on for a while, if start was not done.
	resume(l *Lookup, work *Work) (done bool, err error)
	isBroad() bool
	sizeBytes() int64
}

// NewLookup returns nil unless a structure, of a column of the stored type, tells something of a leaf on the tested
// column. That is the same one, or a path in it.
func NewLookup(s *catalog.Structure, stored types.Type, tested *catalog.Column, leaf *filter.Leaf) *Lookup {
	subject, isCovered := subjectOf(s, stored, tested)
	if !isCovered {
		return nil
	}
	var m method
	switch s.Kind {
	case catalog.Inverted:
		m = newTermSearch(s, stored, subject, tested, leaf)
	case catalog.Bloom:
		m = newBloomSearch(subject, leaf)
	case catalog.NGram:
		m = newGramSearch(s, leaf)
	}
	if m == nil {
		return nil
	}
	return &Lookup{method: m}
}

// Open reads the structure's root in a segment of so many rows.
func (l *Lookup) Open(file File, at index.Extent, rows int) (err error) {
	l.file = file
	l.runs, err = load(file, at, func(data []byte) (root, error) { return parseRoot(data, rows) })
	return err
}

// IsBroad reports whether l goes through ranges of terms, whose cost grows with the rows.
func (l *Lookup) IsBroad() bool { return l.method.isBroad() }

// Seek works towards the answer for a row, until work reaches StepWork, and reports whether it has that. The scan
// wants a share of the rows from there to `end`. If testing those costs less than the index, the answer leaves all open.
func (l *Lookup) Seek(row, end int, share float64, work *Work) (isReady bool, err error) {
	if row >= l.run.to {
		if *work >= StepWork {
			return false, nil
		}
		l.run = l.runs[sort.Search(len(l.runs), func(i int) bool { return l.runs[i].to > row })]
		l.maybe, l.sure, l.isCounted = emptySet(l.maybe, l.run.rows()), emptySet(l.sure, l.run.rows()), false
		l.isReady, err = l.method.start(l, int(share*float64(min(end, l.run.to)-row)), work)
	}
	for !l.isReady && err == nil && *work < StepWork {
		l.isReady, err = l.method.resume(l, work)
	}
	return l.isReady, err
}

// Knows reports whether l has the answer for a row, and so for all up to End. The methods below need that.
func (l *Lookup) Knows(row int) bool { return l.isReady && row < l.run.to }

// End returns the row after the run in hand.
func (l *Lookup) End() int { return l.run.to }

// Next returns the first row from the given one on that may pass, or else End.
func (l *Lookup) Next(row int) int {
	if next := l.maybe.next(row - l.run.from); next >= 0 {
		return l.run.from + next
	}
	return l.run.to
}

func (l *Lookup) count() {
	if !l.isCounted {
		l.maybeRows, l.sureRows, l.isCounted = kernel.CountMask(l.maybe), kernel.CountMask(l.sure), true
	}
}

// Share returns that of the run's rows which may pass.
func (l *Lookup) Share() float64 {
	l.count()
	return float64(l.maybeRows) / float64(l.run.rows())
}

// IsExact reports whether every row of the run that may pass is sure to.
func (l *Lookup) IsExact() bool {
	l.count()
	return l.maybeRows == l.sureRows
}

// IsSureOfAny reports whether some row of the run is sure to pass.
func (l *Lookup) IsSureOfAny() bool {
	l.count()
	return l.sureRows > 0
}

// RemoveFailing takes the rows that cannot pass out of the mask of a batch that starts at row `from`.
func (l *Lookup) RemoveFailing(mask []uint64, from int) {
	if from -= l.run.from; from%64 == 0 {
		rowSet(mask).intersect(l.maybe[from/64:])
		return
	}
	for i := range mask {
		mask[i] &= l.maybe.word(from + 64*i)
	}
}

// RemovePassing takes out those that are sure to.
func (l *Lookup) RemovePassing(mask []uint64, from int) {
	for i := range mask {
		mask[i] &^= l.sure.word(from - l.run.from + 64*i)
	}
}

// SizeBytes returns the memory that l holds, besides blocks.
func (l *Lookup) SizeBytes() int64 { return sizeOf(l.maybe) + sizeOf(l.sure) + l.method.sizeBytes() }

// listed returns the values that a condition lets through, if it lists them.
func listed(c *filter.Condition, t types.Type) (values []types.Value, isList bool) {
	if c.Test == filter.Between && c.Low.Inclusive && c.High.Inclusive && c.Low.Set && c.High.Set && types.Compare(t, c.Low.Value, c.High.Value) == 0 {
		return []types.Value{c.Low.Value}, true
	}
	return c.Values, c.Test == filter.In
}
