// Package secondary builds and searches what a segment stores for a catalog.Structure: an inverted
// index, or a Bloom or n-gram filter for each page. It is a part of the engine and may change.
//
// A structure is cut into runs of consecutive rows, which share nothing. So a writer holds one run
// at a time, and a scan works out only those that it comes to. A run numbers its rows from 0.
//
//	root   | for each run: rows(n) | extent |
//
// The drawings are in the notation of package index.
package secondary

import (
	"math"
	"slices"
	"unsafe"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

const (
	// maxRunRows belongs to the stored format: a set of rows is one Roaring container.
	maxRunRows = 1 << 16
	// runRows divides a scan's parts, so that no two of them work out the same run. Longer runs would
	// mean fewer reads for a rare term, but a table of terms that outgrows the CPU's cache.
	runRows = 32 << 10
)

// Name is what a segment lists a structure under. It is equal for those of a column that have the same bytes.
func Name(s *catalog.Structure) string {
	name := encoding.AppendSized(nil, string(s.Kind))
	name = encoding.AppendSized(name, appendPath(nil, s.Path))
	switch s.Kind {
	case catalog.Inverted:
		var signature string
		var positions byte
		if s.Analyzer != (search.Analyzer{}) {
			signature = s.Analyzer.Signature()
		}
		if s.Positions {
			positions = 1
		}
		name = encoding.AppendCount(append(encoding.AppendSized(name, signature), positions), s.MaxTermBytes)
	case catalog.Bloom:
		name = encoding.AppendCount(name, int(math.Round(s.FalsePositives*1e6)))
	case catalog.NGram:
		name = encoding.AppendCount(encoding.AppendCount(name, s.GramSize), s.FilterBytes)
	}
	return string(name)
}

// Store adds a block to a file.
type Store func(data []byte, mayCompress bool) index.Extent

// Builder makes one structure of a column's rows.
type Builder interface {
	// Add takes the rows [from, to) of v.
	Add(v *vector.Vector, from, to int)
	// EndPage says that the rows so far end one of the column's pages.
	EndPage()
	// Finish stores the rest, and returns where the root lies. The Builder is then of no more use.
	Finish() index.Extent
	// SizeBytes returns the memory that it holds.
	SizeBytes() int64
}

// NewBuilder starts on a column of type t. It ends a run early once that takes about runBytes of memory.
func NewBuilder(s *catalog.Structure, t types.Type, store Store, runBytes int) Builder {
	walker, runs := walker{t: t, only: s.Path}, runWriter{store: store}
	if s.Kind == catalog.Inverted {
		return newInvertedBuilder(s, walker, runs, runBytes)
	}
	return newFilterBuilder(s, walker, runs)
}

// runWriter lists the runs of a structure.
type runWriter struct {
	store Store
	root  []byte
	// The run in hand has the segment's rows [first, next).
	first, next int
}

// room returns how many more rows the run in hand may take.
func (w *runWriter) room() int { return w.first - w.first%runRows + runRows - w.next }

func (w *runWriter) add(run []byte) {
	w.root = w.store(run, false).Append(encoding.AppendCount(w.root, w.next-w.first))
	w.first = w.next
}

// Parsed is a block in the form that a cache keeps. It never changes.
type Parsed interface{ SizeBytes() int64 }

// File reads the blocks of one segment.
type File interface {
	// Load returns what parse makes of a block, now or earlier. parse may keep the data.
	Load(at index.Extent, parse func(data []byte) (Parsed, error)) (Parsed, error)
	// Damaged returns the error for a block that makes no sense.
	Damaged(at index.Extent, reason string) error
}

func load[T Parsed](file File, at index.Extent, parse func(data []byte) (T, error)) (T, error) {
	parsed, err := file.Load(at, func(data []byte) (Parsed, error) { return parse(data) })
	block, fits := parsed.(T)
	if err == nil && !fits {
		err = file.Damaged(at, "an index has two uses for one block")
	}
	return block, err
}

// run is the rows [from, to) of a segment, and the block that describes them.
type run struct {
	from, to int
	at       index.Extent
}

func (r run) rows() int { return r.to - r.from }

type root []run

func parseRoot(data []byte, rows int) (runs root, err error) {
	f, from := encoding.ReadFields(data), 0
	for f.More() {
		r := run{from: from, to: from + f.Count(maxRunRows), at: index.ReadExtent(&f)}
		f.Require(r.to > from, "a run of an index has no rows")
		runs, from = append(runs, r), r.to
	}
	f.Require(from == rows, "an index does not cover the segment")
	return runs, f.Finish()
}

func (r root) SizeBytes() int64 { return sizeOf(r) }

func sizeOf[T any](list []T) int64 {
	var element T
	return int64(cap(list)) * int64(unsafe.Sizeof(element))
}

// resized returns n elements of no meaning, in the list's buffer if that is large enough.
func resized[T any](list []T, n int) []T { return slices.Grow(list[:0], n)[:n] }

func zeros[T any](list []T, n int) []T {
	list = resized(list, n)
	clear(list)
	return list
}
