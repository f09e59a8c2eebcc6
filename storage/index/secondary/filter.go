package secondary

import (
	"math"
	"math/bits"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
)

// A run of filters is one block. A page with a value past maxValueBytes has an empty filter, which rules out nothing.
//
//	| for each page: rows(n) | filter(s) |
//
// A Bloom filter is an index.Bloom of the XXH3 of the page's terms. An n-gram filter has one bit for each gram:
// with the thousands of grams that a page of text has, a second would only fill it sooner.

const (
	// filterBlockBytes is the size at which a run of filters ends.
	filterBlockBytes = 16 << 10
	// maxBloomValues is the longest list to try. A longer one seems to be in nearly every page.
	maxBloomValues = 256
)

// filterBuilder makes a Bloom or an n-gram filter for each page.
type filterBuilder struct {
	structure *catalog.Structure
	walker    walker
	runs      runWriter
	block     []byte

	// The page in hand has either terms or grams.
	pageRows  int
	hasUnread bool
	terms     termTable
	hashes    []uint64
	grams     gramFilter
}

func newFilterBuilder(s *catalog.Structure, walker walker, runs runWriter) *filterBuilder {
	b := &filterBuilder{structure: s, walker: walker, runs: runs}
	if s.Kind == catalog.NGram {
		b.grams = make(gramFilter, s.FilterBytes)
	}
	return b
}

func (b *filterBuilder) Add(v *vector.Vector, from, to int) {
	for row := from; row < to; row++ {
		b.walker.walk(b, v, row)
		if b.pageRows, b.runs.next = b.pageRows+1, b.runs.next+1; b.runs.room() == 0 {
			b.EndPage()
		}
	}
}

func (b *filterBuilder) text(path, text []byte) {
	if b.grams == nil {
		b.terms.intern(appendText(path, text))
		return
	}
	b.hashes = appendGrams(b.hashes[:0], text, b.structure.GramSize)
	grams := b.grams
	for _, hash := range b.hashes {
		at, bit := grams.place(hash)
		*at |= bit
	}
}

func (b *filterBuilder) number(term []byte) { b.terms.internNumber(term) }

func (b *filterBuilder) mark(_ []byte, tag tag) { b.hasUnread = b.hasUnread || tag == unreadTag }

func (b *filterBuilder) EndPage() {
	if b.pageRows == 0 {
		return
	}
	switch b.block = encoding.AppendCount(b.block, b.pageRows); {
	case b.hasUnread:
		b.block = encoding.AppendCount(b.block, 0)
	case b.grams != nil:
		b.block = encoding.AppendSized(b.block, []byte(b.grams))
	default:
		b.hashes = resized(b.hashes, b.terms.terms.Len())
		for i := range b.hashes {
			b.hashes[i] = keys.Hash(b.terms.terms.At(i))
		}
		size := index.BloomBytes(len(b.hashes) * bloomBitsPerKey(b.structure.FalsePositives))
		b.block = index.AppendBloom(encoding.AppendCount(b.block, size), b.hashes, size)
	}
	b.terms.reset()
	clear(b.grams)
	if b.pageRows, b.hasUnread = 0, false; len(b.block) >= filterBlockBytes || b.runs.room() == 0 {
		b.endRun()
	}
}

// bloomBitsPerKey allows for blocks that fill unevenly by a sixth more than eight even hashes would need.
func bloomBitsPerKey(falsePositives float64) int {
	return int(math.Ceil(-8 / math.Log(1-math.Pow(falsePositives, 1.0/8)) * 7 / 6))
}

func (b *filterBuilder) endRun() {
	b.runs.add(b.block)
	b.block = b.block[:0]
}

func (b *filterBuilder) Finish() index.Extent {
	if b.EndPage(); len(b.block) > 0 {
		b.endRun()
	}
	return b.runs.store(b.runs.root, false)
}

func (b *filterBuilder) SizeBytes() int64 {
	return b.terms.sizeBytes() + sizeOf(b.hashes) + sizeOf(b.grams) + sizeOf(b.block) + sizeOf(b.runs.root)
}

type gramFilter []byte

func (g gramFilter) place(hash uint64) (at *byte, bit byte) {
	n, _ := bits.Mul64(hash, 8*uint64(len(g)))
	return &g[n/8], 1 << (n % 8)
}

// appendGrams appends the hash of every stretch of so many bytes. That is a polynomial of them, so each follows from the last.
func appendGrams(hashes []uint64, text []byte, size int) []uint64 {
	const base = 0x9e3779b97f4a7c15
	if len(text) < size {
		return hashes
	}
	sum, leaving := uint64(0), uint64(1)
	for _, c := range text[:size] {
		sum, leaving = sum*base+uint64(c), leaving*base
	}
	hashes = append(hashes, vector.HashInt(int64(sum)))
	for i, c := range text[size:] {
		sum = sum*base + (uint64(c) - leaving*uint64(text[i]))
		hashes = append(hashes, vector.HashInt(int64(sum)))
	}
	return hashes
}

// filterBlock is the filters of a run.
type filterBlock struct {
	pages     []pageFilter
	dataBytes int
}

type pageFilter struct {
	from, to int
	filter   []byte
}

func parseFilterBlock(data []byte, runRows int, isBloom bool) (*filterBlock, error) {
	f, from, b := encoding.ReadFields(data), 0, &filterBlock{dataBytes: cap(data)}
	for f.More() {
		page := pageFilter{from, from + f.Count(runRows-from), f.Sized()}
		if isBloom && len(page.filter) > 0 {
			if _, err := index.ParseBloom(page.filter); err != nil {
				return nil, err
			}
		}
		b.pages, from = append(b.pages, page), page.to
	}
	f.Require(from == runRows, "filters do not cover their run")
	return b, f.Finish()
}

func (b *filterBlock) SizeBytes() int64 { return int64(b.dataBytes) + sizeOf(b.pages) }

// filterSearch rules out the pages whose Bloom filter has none of some hashes, or whose n-gram filter lacks one.
type filterSearch struct {
	hashes  []uint64
	isBloom bool
}

func newBloomSearch(subject subject, leaf *filter.Leaf) method {
	values, isList := listed(&leaf.Condition, subject.t)
	if !isList || len(values) > maxBloomValues || leaf.Not || leaf.Query != nil || leaf.Infix != "" {
		return nil
	}
	s := &filterSearch{isBloom: true}
	for _, v := range values {
		s.hashes = append(s.hashes, keys.Hash(subject.term(v)))
	}
	return s
}

func newGramSearch(structure *catalog.Structure, leaf *filter.Leaf) method {
	if len(leaf.Infix) < structure.GramSize || leaf.Not {
		return nil
	}
	return &filterSearch{hashes: appendGrams(nil, []byte(leaf.Infix), structure.GramSize)}
}

func (s *filterSearch) start(*Lookup, int, *Work) (done bool, err error) { return false, nil }

func (s *filterSearch) resume(l *Lookup, work *Work) (done bool, err error) {
	block, err := load(l.file, l.run.at, func(data []byte) (*filterBlock, error) { return parseFilterBlock(data, l.run.rows(), s.isBloom) })
	if err != nil {
		return false, err
	}
	l.maybe.fill(l.run.rows())
	for _, page := range block.pages {
		if len(page.filter) > 0 && s.rulesOut(page.filter) {
			kernel.ClearMask(l.maybe, page.from, page.to)
		}
	}
	*work += blockWork + termWork*Work(len(block.pages)*len(s.hashes))
	return true, nil
}

func (s *filterSearch) rulesOut(filter []byte) bool {
	if s.isBloom {
		return !slices.ContainsFunc(s.hashes, index.Bloom(filter).MayHold)
	}
	return slices.ContainsFunc(s.hashes, func(hash uint64) bool {
		at, bit := gramFilter(filter).place(hash)
		return *at&bit == 0
	})
}

func (s *filterSearch) isBroad() bool { return false }

func (s *filterSearch) sizeBytes() int64 { return sizeOf(s.hashes) }
