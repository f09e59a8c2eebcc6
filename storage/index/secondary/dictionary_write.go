package secondary

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/blevesearch/vellum"

	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// A group ends once one of its blocks is this large, so that a rare term costs a small read.
// A term with aloneOccurrences starts a group, so that its neighbours do not bring it along.
const (
	termBlockBytes   = 4 << 10
	listBlockBytes   = 8 << 10
	aloneOccurrences = listBlockBytes / 2
)

// maxFloorBytes keeps a group from ending between terms that share so much, as an FST takes a node for each byte.
const maxFloorBytes = 1 << 10

// occurrence is a row above a position in it, so occurrences sort by both.
type occurrence uint64

func occurrenceAt(row, position int) occurrence { return occurrence(row)<<32 | occurrence(position) }

func (o occurrence) row() int { return int(o >> 32) }

func (o occurrence) position() uint32 { return uint32(o) }

// dictionaryWriter has the buffers with which a run of an inverted index is stored.
type dictionaryWriter struct {
	sorter keys.Sorter
	// order has the terms' numbers in ascending order of term, as occurrences has their lists. ends goes by number.
	order       []int32
	ends        []uint32
	occurrences []occurrence

	// The blocks of the group in hand, and the extents of those before.
	terms, postings, positions, groups []byte
	groupCount                         int
	floors                             bytes.Buffer
	fst                                *vellum.Builder

	rows   []uint16
	mask   []uint64
	bitmap roaring.Bitmap
	stored bytes.Buffer
}

var dictionaryWriters = sync.Pool{New: func() any {
	w := new(dictionaryWriter)
	// Floors have few suffixes in common, so there is no table of those.
	fst, err := vellum.New(&w.floors, &vellum.BuilderOpts{Encoder: 1})
	must(err)
	w.fst = fst
	return w
}}

// must is for calls that write to memory, and so fail only by a mistake in this file.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// write stores the groups of a run, and returns its dictionary, which is valid until the next call.
func (w *dictionaryWriter) write(t *tokens, hasPositions bool, store Store) []byte {
	w.invert(t)
	w.groups, w.groupCount = w.groups[:0], 0
	w.floors.Reset()
	must(w.fst.Reset(&w.floors))
	var previous []byte
	var start uint32
	for _, id := range w.order {
		term, list := t.table.terms.At(int(id)), w.occurrences[start:w.ends[id]]
		shared := sharedBytes(previous, term)
		isFull := len(w.terms) >= termBlockBytes || max(len(w.postings), len(w.positions)) >= listBlockBytes
		if (isFull || len(list) >= aloneOccurrences && len(w.terms) > 0) && shared < maxFloorBytes {
			must(w.fst.Insert(term[:shared+1], uint64(w.groupCount)))
			w.endGroup(store)
			shared = 0
		}
		w.terms = encoding.AppendSized(encoding.AppendCount(w.terms, shared), term[shared:])
		if w.addRows(list, t.rows()); hasPositions {
			size := len(w.positions)
			if !t.isMarker(id) {
				w.addPositions(list)
			}
			w.terms = encoding.AppendCount(w.terms, len(w.positions)-size)
		}
		previous, start = term, w.ends[id]
	}
	if len(w.terms) > 0 {
		w.endGroup(store)
	}
	must(w.fst.Close())
	var flags byte
	if t.isPartial {
		flags |= partialFlag
	}
	if hasPositions {
		flags |= positionsFlag
	}
	w.stored.Reset()
	head := encoding.AppendCount(append(w.stored.AvailableBuffer(), flags), len(w.order))
	return append(encoding.AppendSized(head, w.floors.Bytes()), w.groups...)
}

// invert sorts the terms, and lists the occurrences of each by a counting sort.
func (w *dictionaryWriter) invert(t *tokens) {
	count := t.table.terms.Len()
	w.order, w.ends, w.occurrences = resized(w.order, count), zeros(w.ends, count), resized(w.occurrences, len(t.ids))
	for id := range w.order {
		w.order[id] = int32(id)
	}
	w.sorter.Sort(&t.table.terms, w.order)
	ends, occurrences := w.ends, w.occurrences
	for _, id := range t.ids {
		ends[id]++
	}
	var total uint32
	for _, id := range w.order {
		ends[id], total = total, total+ends[id]
	}
	for row := range t.rows() {
		for position, id := range t.of(row) {
			occurrences[ends[id]] = occurrenceAt(row, position)
			ends[id]++
		}
	}
}

func sharedBytes(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func (w *dictionaryWriter) addRows(list []occurrence, runRows int) {
	rows, last := w.rows[:0], -1
	for _, o := range list {
		if o.row() != last {
			rows, last = append(rows, uint16(o.row())), o.row()
		}
	}
	w.rows, w.terms = rows, encoding.AppendCount(w.terms, len(rows))
	if len(rows) <= maxInlineRows {
		var previous uint16
		for _, row := range rows {
			w.terms, previous = encoding.AppendCount(w.terms, int(row-previous)), row
		}
		return
	}
	w.mask = zeros(w.mask, kernel.MaskWords(runRows))
	for _, row := range rows {
		w.mask[row/64] |= 1 << (row % 64)
	}
	w.bitmap.Clear()
	w.bitmap.FromDense(w.mask, false)
	w.bitmap.RunOptimize()
	w.stored.Reset()
	_, err := w.bitmap.WriteTo(&w.stored)
	must(err)
	w.postings = encoding.AppendSized(w.postings, w.stored.Bytes())
}

func (w *dictionaryWriter) addPositions(list []occurrence) {
	positions := w.positions
	var previous uint32
	for i, o := range list {
		step := uint64(o.position()-previous) << 1
		if previous = 0; i+1 < len(list) && list[i+1].row() == o.row() {
			step, previous = step|1, o.position()
		}
		positions = binary.AppendUvarint(positions, step)
	}
	w.positions = positions
}

func (w *dictionaryWriter) endGroup(store Store) {
	add := func(block []byte, mayCompress bool) []byte {
		var at index.Extent
		if len(block) > 0 {
			at = store(block, mayCompress)
		}
		w.groups = at.Append(w.groups)
		return block[:0]
	}
	// Only positions repeat enough to be worth a codec's time.
	w.terms, w.postings, w.positions = add(w.terms, false), add(w.postings, false), add(w.positions, true)
	w.groupCount++
}
