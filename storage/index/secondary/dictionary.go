package secondary

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/blevesearch/vellum"

	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// A run of an inverted index has its terms in ascending groups, of up to three blocks each.
//
//	dictionary  | flags(1) | terms(n) | FST(s) | for each group: extents of its terms, postings and positions |
//	terms       | for each: bytes shared with the one before(n) | the rest(s) | rows(n) |
//	            | each row less the one before(n), if there are at most 64 | size of its positions(n), if the run has any |
//	postings    | for each term with more rows: a portable Roaring bitmap(s) |
//	positions   | for each occurrence: twice its distance from the last in its row or from 0, plus 1 if the row has another(n) |
//
// Most terms of a log are ids that occur once, and an FST of them all would take longer to build than the rest of the segment.
// So it maps only the floor of each group but the first, which is above every earlier term, to the number of the group before.

// These belong to the stored format.
const (
	partialFlag   = 1
	positionsFlag = 2
	maxInlineRows = 64
)

type dictionary struct {
	isPartial, hasPositions bool
	terms                   int
	floors                  *vellum.FST
	groups                  []group
	dataBytes               int
}

type group struct{ terms, postings, positions index.Extent }

func parseDictionary(data []byte) (*dictionary, error) {
	f := encoding.ReadFields(data)
	flags := f.Byte()
	d := &dictionary{isPartial: flags&partialFlag != 0, hasPositions: flags&positionsFlag != 0, terms: f.Count(math.MaxInt32), dataBytes: cap(data)}
	floors := f.Sized()
	for f.More() {
		d.groups = append(d.groups, group{index.ReadExtent(&f), index.ReadExtent(&f), index.ReadExtent(&f)})
	}
	err := f.Finish()
	if err == nil {
		d.floors, err = vellum.Load(floors)
	}
	return d, err
}

func (d *dictionary) SizeBytes() int64 { return int64(d.dataBytes) + sizeOf(d.groups) }

// termBlock is the terms of a group.
type termBlock struct {
	terms   keys.Block
	entries []entry
	rows    []uint16
}

type entry struct {
	// at is where its rows start among the block's or, if they are too many, the number of its bitmap.
	rows, at                   uint32
	positionsFrom, positionsTo uint32
}

func parseTermBlock(data []byte, runRows int, hasPositions bool) (*termBlock, error) {
	const likelyTermBytes = 16
	f, likely := encoding.ReadFields(data), len(data)/likelyTermBytes
	b := &termBlock{entries: make([]entry, 0, likely), rows: make([]uint16, 0, likely)}
	b.terms.Bytes, b.terms.Offsets = make([]byte, 0, len(data)), make([]uint32, 0, likely)
	var term []byte
	var bitmaps, positions uint32
	for f.More() {
		term = append(term[:f.Count(len(term))], f.Sized()...)
		b.terms.Append(term)
		e := entry{rows: uint32(f.Count(runRows)), at: uint32(len(b.rows)), positionsFrom: positions}
		if e.rows > maxInlineRows {
			e.at, bitmaps = bitmaps, bitmaps+1
		} else {
			row := 0
			for range e.rows {
				row += f.Count(runRows - 1 - row)
				b.rows = append(b.rows, uint16(row))
			}
		}
		if hasPositions {
			positions += uint32(f.Count(math.MaxInt32 - int(positions)))
		}
		e.positionsTo = positions
		b.entries = append(b.entries, e)
	}
	f.Require(len(b.entries) > 0, "a group of an index has no terms")
	return b, f.Finish()
}

// search returns the place of the first term that is not below the given one.
func (b *termBlock) search(term []byte) int {
	return sort.Search(len(b.entries), func(i int) bool { return bytes.Compare(b.terms.At(i), term) >= 0 })
}

func (b *termBlock) spans(term []byte) bool {
	return bytes.Compare(b.terms.At(0), term) <= 0 && bytes.Compare(term, b.terms.At(len(b.entries)-1)) <= 0
}

func (b *termBlock) SizeBytes() int64 {
	return b.terms.SizeBytes() + sizeOf(b.entries) + sizeOf(b.rows)
}

// postingBlock is the bitmaps of a group, which share the stored bytes.
type postingBlock struct {
	bitmaps   []*roaring.Bitmap
	dataBytes int
}

func parsePostingBlock(data []byte, runRows int) (*postingBlock, error) {
	f, b := encoding.ReadFields(data), &postingBlock{dataBytes: cap(data)}
	for f.More() {
		bitmap := roaring.New()
		_, err := bitmap.FromBuffer(f.Sized())
		f.Require(err == nil && bitmap.GetCardinality() > 0 && int(bitmap.Maximum()) < runRows, "the rows of a term are not those of its run")
		b.bitmaps = append(b.bitmaps, bitmap)
	}
	b.bitmaps = slices.Clip(b.bitmaps)
	return b, f.Finish()
}

func (b *postingBlock) SizeBytes() int64 {
	const bitmapBytes = 200
	return int64(b.dataBytes + bitmapBytes*len(b.bitmaps))
}

type positionBlock []byte

func (b positionBlock) SizeBytes() int64 { return int64(cap(b)) }
