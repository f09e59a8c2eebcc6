package secondary

import (
	"bytes"
	"errors"

	"github.com/blevesearch/vellum"
)

// span is the terms from low up to high, or low alone if high is nil.
type span struct {
	low, high []byte
	// infix, unless nil, leaves only the terms that have it after their path, of so many bytes.
	infix     []byte
	pathBytes int
}

func (s span) admits(term []byte) bool {
	return s.infix == nil || bytes.Contains(term[s.pathBytes:], s.infix)
}

func (s span) reaches(term []byte) bool {
	if s.high == nil {
		return bytes.Equal(term, s.low)
	}
	return bytes.Compare(term, s.high) < 0
}

// dictionaryReader reads one run of an inverted index at a time, and loads only the blocks that it is asked about.
type dictionaryReader struct {
	file File
	run  run
	work *Work
	*dictionary

	// The blocks of the group in hand. Each is nil until it is loaded.
	group     int
	block     *termBlock
	postings  *postingBlock
	positions positionBlock

	iterator vellum.FSTIterator
	sought   []byte
	spread   rowSet
	ranked   []rankedRow
}

func (r *dictionaryReader) open(file File, run run, work *Work) (err error) {
	r.file, r.run, r.work, r.block = file, run, work, nil
	r.dictionary, err = load(file, run.at, parseDictionary)
	*work += blockWork
	return err
}

// locate returns the group in which a term would lie. The run must have one.
func (r *dictionaryReader) locate(term []byte) (int, error) {
	last := len(r.groups) - 1
	if last == 0 {
		return 0, nil
	} else if r.block != nil && r.block.spans(term) {
		return r.group, nil
	}
	r.sought = append(append(r.sought[:0], term...), 0)
	err := r.iterator.Reset(r.floors, r.sought, nil, nil)
	if errors.Is(err, vellum.ErrIteratorDone) {
		return last, nil
	} else if err == nil {
		if _, group := r.iterator.Current(); group < uint64(last) {
			return int(group), nil
		}
	}
	return 0, r.file.Damaged(r.run.at, "the dictionary of an index leads to no group")
}

// estimate returns about how many terms a range has, leaving out those of the groups at its ends.
func (r *dictionaryReader) estimate(s span) (int, error) {
	if len(r.groups) == 0 {
		return 0, nil
	}
	first, err := r.locate(s.low)
	if err != nil {
		return 0, err
	}
	last, err := r.locate(s.high)
	return max(last-first-1, 0) * r.terms / len(r.groups), err
}

// visitor is told of a term of the group in hand.
type visitor func(term []byte, e *entry) error

// noGroup is where a walk over a span starts and ends.
const noGroup = -1

// visitGroup visits the terms that one group has of a span. It returns the next group that may have some.
func (r *dictionaryReader) visitGroup(s span, group int, visit visitor) (next int, err error) {
	if len(r.groups) == 0 {
		return noGroup, nil
	} else if group == noGroup {
		if group, err = r.locate(s.low); err != nil {
			return noGroup, err
		}
	}
	if r.block == nil || r.group != group {
		block, err := load(r.file, r.groups[group].terms, func(data []byte) (*termBlock, error) {
			return parseTermBlock(data, r.run.rows(), r.hasPositions)
		})
		if err != nil {
			return noGroup, err
		}
		r.group, r.block, r.postings, r.positions = group, block, nil, nil
		*r.work += blockWork
	}
	for i := r.block.search(s.low); i < len(r.block.entries); i++ {
		*r.work += termWork
		if term := r.block.terms.At(i); !s.reaches(term) {
			return noGroup, nil
		} else if !s.admits(term) {
			continue
		} else if err := visit(term, &r.block.entries[i]); err != nil {
			return noGroup, err
		}
	}
	if s.high == nil || group+1 == len(r.groups) {
		return noGroup, nil
	}
	return group + 1, nil
}

func (r *dictionaryReader) visit(s span, visit visitor) error {
	group, err := r.visitGroup(s, noGroup, visit)
	for group != noGroup {
		group, err = r.visitGroup(s, group, visit)
	}
	return err
}

// addSpan adds the rows that have some term of a span.
func (r *dictionaryReader) addSpan(to rowSet, s span) error {
	return r.visit(s, func(_ []byte, e *entry) error { return r.addRows(to, e) })
}

func (r *dictionaryReader) addRows(to rowSet, e *entry) error {
	// A Roaring container of more rows is a bitmap, which WriteDenseTo copies over what is there.
	const mostListedRows = 4096
	if *r.work += Work(min(e.rows, mostListedRows)); e.rows <= maxInlineRows {
		for _, row := range r.block.rows[e.at:][:e.rows] {
			to[row/64] |= 1 << (row % 64)
		}
		return nil
	}
	at := r.groups[r.group].postings
	if r.postings == nil {
		postings, err := load(r.file, at, func(data []byte) (*postingBlock, error) { return parsePostingBlock(data, r.run.rows()) })
		if err != nil {
			return err
		}
		r.postings = postings
		*r.work += blockWork
	}
	switch bitmaps := r.postings.bitmaps; {
	case int(e.at) >= len(bitmaps):
		return r.file.Damaged(at, "a term of an index has no rows")
	case e.rows <= mostListedRows:
		bitmaps[e.at].WriteDenseTo(to)
	default:
		r.spread = emptySet(r.spread, r.run.rows())
		bitmaps[e.at].WriteDenseTo(r.spread)
		to.unite(r.spread)
	}
	return nil
}
