package index

import (
	"bytes"
	"errors"
	"math"
	"sort"

	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
)

const (
	// keyPageKeys bounds what a single lookup reads, and how many restarts it passes.
	keyPageKeys = 1024
	// pagesPerBloom belongs to the stored format. Filters of about 45 KB let a
	// writer stream, and keep sorted probes within the CPU's cache.
	pagesPerBloom = 32
)

// KeyIndex finds the row of a key in a segment whose keys are distinct. It lists
// pages of keys, and a Bloom filter of keys.Hash for every 32 of them.
//
//	| last key(s) | for each page: keys(n) | floor(s) | extent | extent of the filter, if it ends with this page |
//
// A page's floor is above every earlier key, and not above its first.
type KeyIndex struct {
	last   []byte
	floors keys.Block
	pages  []KeyPageRef
}

// KeyPageRef describes the page that has the keys of the rows [From, To).
type KeyPageRef struct {
	From, To    int
	Keys, Bloom Extent
}

// ParseKeyIndex reads the key index of that many rows.
func ParseKeyIndex(data []byte, rows int) (*KeyIndex, error) {
	f, from := encoding.ReadFields(data), 0
	x := &KeyIndex{last: bytes.Clone(f.Sized())}
	for f.More() {
		page := KeyPageRef{From: from, To: from + f.Count(math.MaxInt32)}
		x.floors.Append(f.Sized())
		page.Keys = ReadExtent(&f)
		f.Require(page.To > from, "a key page has no rows")
		if x.pages, from = append(x.pages, page), page.To; len(x.pages)%pagesPerBloom == 0 || from == rows {
			bloom := ReadExtent(&f)
			for i := (len(x.pages) - 1) / pagesPerBloom * pagesPerBloom; i < len(x.pages); i++ {
				x.pages[i].Bloom = bloom
			}
		}
	}
	f.Require(from == rows && rows > 0, "the key index does not cover the segment")
	return x, f.Finish()
}

// PageOf returns the page that has a row's key.
func (x *KeyIndex) PageOf(row int) *KeyPageRef {
	return &x.pages[sort.Search(len(x.pages), func(i int) bool { return x.pages[i].To > row })]
}

// Trim returns those of wanted, which are indexes into b in ascending order of key, that lie within the segment's bounds.
func (x *KeyIndex) Trim(b *keys.Block, wanted []int32) []int32 {
	wanted = wanted[countBelow(b, wanted, x.floors.At(0)):]
	return wanted[:sort.Search(len(wanted), func(i int) bool { return bytes.Compare(b.At(int(wanted[i])), x.last) > 0 })]
}

// Locate returns the page in which the first of some trimmed keys belongs, and how many of them belong there.
func (x *KeyIndex) Locate(b *keys.Block, wanted []int32) (page *KeyPageRef, count int) {
	next := x.pageAfter(b.At(int(wanted[0])))
	if next == len(x.pages) {
		return &x.pages[next-1], len(wanted)
	}
	return &x.pages[next-1], 1 + countBelow(b, wanted[1:], x.floors.At(next))
}

// PageFor returns the only page that can have a key.
func (x *KeyIndex) PageFor(key []byte) *KeyPageRef { return &x.pages[x.pageAfter(key)-1] }

func (x *KeyIndex) pageAfter(key []byte) int {
	return 1 + sort.Search(len(x.pages)-1, func(i int) bool { return bytes.Compare(x.floors.At(i+1), key) > 0 })
}

// countBelow gallops, since the answer is mostly small.
func countBelow(b *keys.Block, wanted []int32, limit []byte) int {
	isBelow := func(i int) bool { return bytes.Compare(b.At(int(wanted[i])), limit) < 0 }
	from, to := 0, 1
	for to <= len(wanted) && isBelow(to-1) {
		from, to = to, 2*to+1
	}
	return from + sort.Search(min(to-1, len(wanted))-from, func(i int) bool { return !isBelow(from + i) })
}

// SizeBytes returns the memory that x takes.
func (x *KeyIndex) SizeBytes() int64 {
	const refBytes = 48
	return x.floors.SizeBytes() + int64(cap(x.last)+refBytes*cap(x.pages))
}

// KeyIndexBuilder makes a key index as keys stream through it.
type KeyIndexBuilder struct {
	pageBytes int
	store     func(block []byte, mayCompress bool) Extent

	// page has `count` keys that are not yet stored, and hashes those of all keys since the last filter.
	page, floor, last []byte
	count, pages      int
	hashes            []uint64
	listing           []byte
}

// NewKeyIndexBuilder returns a builder that hands each page and filter to store, which does not keep the bytes.
func NewKeyIndexBuilder(pageBytes int, store func(block []byte, mayCompress bool) Extent) *KeyIndexBuilder {
	return &KeyIndexBuilder{pageBytes: pageBytes, store: store}
}

// Add adds the keys of the next rows.
func (b *KeyIndexBuilder) Add(block *keys.Block) error {
	last := b.last
	for i := range block.Len() {
		key := block.At(i)
		shared, isFirst := sharedBytes(last, key), b.count+b.pages == 0
		if !isFirst && (shared == len(key) || shared < len(last) && key[shared] < last[shared]) {
			return errors.New("index: keys do not ascend")
		}
		if b.count == keyPageKeys || len(b.page) >= b.pageBytes {
			b.storePage(false)
		}
		if isFirst {
			b.floor = append(b.floor[:0], key...)
		} else if b.count == 0 {
			b.floor = append(b.floor[:0], key[:shared+1]...)
		}
		if b.count%restartKeys == 0 {
			shared = 0
		}
		b.page = appendEntry(b.page, shared, key[shared:])
		b.hashes = append(b.hashes, keys.Hash(key))
		b.count, last = b.count+1, key
	}
	b.last = append(b.last[:0], last...)
	return nil
}

func (b *KeyIndexBuilder) storePage(isLast bool) {
	b.listing = encoding.AppendSized(encoding.AppendCount(b.listing, b.count), b.floor)
	b.listing = b.store(b.page, true).Append(b.listing)
	if b.pages++; isLast || b.pages%pagesPerBloom == 0 {
		b.page = appendBloom(b.page[:0], b.hashes)
		b.listing, b.hashes = b.store(b.page, false).Append(b.listing), b.hashes[:0]
	}
	b.page, b.count = b.page[:0], 0
}

// SizeBytes returns the memory that b takes.
func (b *KeyIndexBuilder) SizeBytes() int64 {
	return int64(cap(b.page) + cap(b.listing) + 8*cap(b.hashes))
}

// Finish stores what is left of at least one key, and returns the index's own bytes.
func (b *KeyIndexBuilder) Finish() []byte {
	b.storePage(true)
	return append(encoding.AppendSized(nil, b.last), b.listing...)
}
