package secondary

import (
	"bytes"
	"errors"

	"github.com/blevesearch/vellum"

	"github.com/troupe-db/troupe/internal/kernel"
)

// span is the terms from low up to high, or low alone if high is nil.
type span struct {
	low, high []byte
	// infix, unless nil, leaves only the terms that have it after their path, of so many bytes.
	infix     []byte
	pathBytes int
}

func (s span) admits(term []byte) bool {
	return s.infix == nil || kernel.Find(term[s.pathBytes:], s.infix) >= 0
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

// inside returns the groups of a range, leaving out those at its ends.
func (r *dictionaryReader) inside(s span) ([]group, error) {
	if len(r.groups) == 0 {
		return nil, nil
	}
	first, err := r.locate(s.low)
	if err != nil {
		return nil, err
	}
	last, err := r.locate(s.high)
	return r.groups[first+1 : max(last, first+1)], err
}

// noGroup is where a walk over a span starts and ends.
const noGroup = -1

// turnTo loads one group of a span, whose terms [from, to) are within its ends. It returns the next group that may have some.
func (r *dictionaryReader) turnTo(s span, group int) (from, to, next int, err error) {
	if len(r.groups) == 0 {
		return 0, 0, noGroup, nil
	} else if group == noGroup {
		if group, err = r.locate(s.low); err != nil {
			return 0, 0, noGroup, err
		}
	}
	if r.block == nil || r.group != group {
		block, err := load(r.file, r.groups[group].terms, func(data []byte) (*termBlock, error) {
			return parseTermBlock(data, r.run.rows(), r.hasPositions)
		})
		if err != nil {
			return 0, 0, noGroup, err
		}
		r.group, r.block, r.postings, r.positions = group, block, nil, nil
		*r.work += blockWork
	}
	switch from = r.block.search(s.low); {
	case s.high != nil:
		if to = max(r.block.search(s.high), from); to == len(r.block.entries) && group+1 < len(r.groups) {
			return from, to, group + 1, nil
		}
		return from, to, noGroup, nil
	case from < len(r.block.entries) && bytes.Equal(r.block.terms.At(from), s.low):
		return from, from + 1, noGroup, nil
	default:
		return from, from, noGroup, nil
	}
}

// visitor is told of a term of the group in hand.
type visitor func(term []byte, e *entry) error

// visitGroup visits the terms that one group has of a span, and returns the next as turnTo does.
func (r *dictionaryReader) visitGroup(s span, group int, visit visitor) (next int, err error) {
	from, to, next, err := r.turnTo(s, group)
	*r.work += termWork * Work(to-from)
	for i := from; i < to; i++ {
		if term := r.block.terms.At(i); s.admits(term) {
			if err := visit(term, &r.block.entries[i]); err != nil {
				return noGroup, err
			}
		}
	}
	return next, err
}

func (r *dictionaryReader) visit(s span, visit visitor) error {
	group, err := r.visitGroup(s, noGroup, visit)
	for group != noGroup {
		group, err = r.visitGroup(s, group, visit)
	}
	return err
}

// addGroup adds the rows of the terms that one group has of a span, and returns the next as turnTo does.
func (r *dictionaryReader) addGroup(rows rowSet, s span, group int) (next int, err error) {
	if s.infix != nil {
		return r.visitGroup(s, group, func(_ []byte, e *entry) error { return r.addRows(rows, e) })
	}
	from, to, next, err := r.turnTo(s, group)
	if from == to {
		return next, err
	}
	// The rows that the block lists for neighbouring terms are one stretch.
	start, count := uint32(0), uint32(0)
	for i := to - 1; i >= from; i-- {
		if e := &r.block.entries[i]; e.rows <= maxInlineRows {
			start, count = e.at, count+e.rows
		} else if err := r.addRows(rows, e); err != nil {
			return noGroup, err
		}
	}
	for _, row := range r.block.rows[start:][:count] {
		rows.add(int(row))
	}
	*r.work += Work(count) + Work(to-from)
	return next, nil
}

// addSpan adds the rows that have some term of a span.
func (r *dictionaryReader) addSpan(rows rowSet, s span) error {
	group, err := r.addGroup(rows, s, noGroup)
	for group != noGroup {
		group, err = r.addGroup(rows, s, group)
	}
	return err
}

func (r *dictionaryReader) addRows(to rowSet, e *entry) error {
	// A Roaring container of more rows is a bitmap, which WriteDenseTo copies over what is there.
	const mostListedRows = 4096
	if *r.work += Work(min(e.rows, mostListedRows)); e.rows <= maxInlineRows {
		for _, row := range r.block.rows[e.at:][:e.rows] {
			to.add(int(row))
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
