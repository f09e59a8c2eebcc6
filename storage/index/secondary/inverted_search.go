package secondary

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/search"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// pageWork is what an index saves however few rows are left: the reading of a page.
const pageWork Work = 20_000

// scanWork returns the most that an index may take to spare some rows their test.
func scanWork(rows int, rowWork Work) Work {
	if rowWork == packedWork {
		// That leaves the ends of a range, which no estimate counts, and hardly a group between them.
		return blockWork + Work(rows)/16
	}
	return pageWork + Work(rows)*rowWork
}

// termSearch answers a leaf from an inverted index.
type termSearch struct {
	subject subject
	// A row passes if it has a term of some span that fits any pattern or, if needsAll, one of each span.
	spans    []span
	pattern  *regexp.Regexp
	needsAll bool
	// phrase, unless nil, has a term for each span, and says how they must lie.
	phrase *search.Query
	// isNull makes it the rows that are NULL.
	isNull bool
	// doubts are the markers of the rows that may pass without such terms.
	doubts  []tag
	not     bool
	rowWork Work

	reader dictionaryReader
	// A union has come to this group of this span.
	span, group int
	other       rowSet
	word        []byte
	aligner     aligner
}

func newTermSearch(structure *catalog.Structure, stored types.Type, subject subject, tested *catalog.Column, leaf *filter.Leaf) method {
	s := &termSearch{subject: subject, not: leaf.Not, rowWork: RowWork(leaf, subject.t)}
	c := &leaf.Condition
	switch isPlain := leaf.Query == nil && !leaf.Elements; {
	case leaf.Infix != "" || leaf.Query == nil && c.Test == filter.Member || Work(len(c.Values))*seekWork > pageWork+runRows*s.rowWork:
		return nil
	case subject.tag == integerTag:
		if leaf.Not || c.Test == filter.IsNull || !tested.IsCast() && !isNotNull(c) {
			return nil
		}
		s.planCast(c, !tested.IsCast())
		return s
	case isPlain && c.Test == filter.IsNull:
		s.isNull = true
		return s
	case isPlain && isNotNull(c):
		s.spans = []span{subject.present()}
		return s
	case leaf.Elements != subject.isArray:
		return nil
	case leaf.Query != nil:
		if a := structure.Analyzer; !subject.t.IsText() || a == (search.Analyzer{}) || a != leaf.Query.Analyzer && a.Signature() != leaf.Query.Analyzer.Signature() {
			return nil
		}
		s.planQuery(leaf.Query, structure.MaxTermBytes)
	case cutsWords(structure, stored):
		return nil
	default:
		s.planCondition(c, structure.MaxTermBytes)
	}
	if subject.isDocument {
		s.doubts = append(s.doubts, containerTag)
	}
	return s
}

func isNotNull(c *filter.Condition) bool {
	return c.Test == filter.Between && !c.Low.Set && !c.High.Set
}

func (s *termSearch) planCondition(c *filter.Condition, maxTermBytes int) {
	if c.Test == filter.IsNull {
		s.spans = []span{{low: s.subject.marker(nullElementTag)}}
		return
	}
	values, isList := listed(c, s.subject.t)
	mayBeOverlong := !isList
	for _, v := range values {
		s.spans, mayBeOverlong = append(s.spans, span{low: s.subject.term(v)}), mayBeOverlong || len(v.Text) > maxTermBytes
	}
	if !isList {
		s.spans = []span{s.subject.between(c.Low, c.High)}
	}
	if mayBeOverlong {
		s.doubts = append(s.doubts, overlongTag)
	}
}

// planCast takes a condition on the cast of a path to an integer, or else on the values for which that fails.
// Only a JSON integer has a term to tell by, and the cast fails for one that its type cannot hold.
func (s *termSearch) planCast(c *filter.Condition, seeksFailures bool) {
	bound := func(n types.Int128) filter.Bound {
		return filter.Bound{Set: true, Inclusive: true, Value: types.Value{Int: n}}
	}
	least, most := s.subject.t.IntRange()
	every, fitting := s.subject.every(), s.subject.between(bound(least), bound(most))
	if s.planCondition(c, 0); seeksFailures {
		s.spans = []span{{low: every.low, high: fitting.low}, {low: fitting.high, high: every.high}}
	} else if len(s.spans) == 1 && s.spans[0].high != nil {
		within := &s.spans[0]
		within.low, within.high = slices.MaxFunc([][]byte{within.low, fitting.low}, bytes.Compare), slices.MinFunc([][]byte{within.high, fitting.high}, bytes.Compare)
	} else {
		s.spans = slices.DeleteFunc(s.spans, func(one span) bool {
			return bytes.Compare(one.low, fitting.low) < 0 || bytes.Compare(one.low, fitting.high) >= 0
		})
	}
	s.doubts = []tag{presentTag}
}

func (s *termSearch) planQuery(q *search.Query, maxTermBytes int) {
	mayBeOverlong := q.Pattern != nil
	if s.pattern = q.Pattern; q.Pattern != nil {
		s.spans = []span{s.subject.every()}
	}
	for i, word := range q.Terms {
		term := span{low: s.subject.term(types.TextValue(word))}
		if script, isPart := q.Part(i); isPart {
			from := func(r rune) []byte { return s.subject.term(types.TextValue(string(r))) }
			term = span{low: from(script.First), high: from(script.End), infix: []byte(word), pathBytes: len(s.subject.path)}
		} else if q.IsPrefix(i) {
			// A text's part of a key ends in a terminator, in whose place no longer one has FF.
			last := len(term.low) - 1
			term.low, term.high, term.low[last] = term.low[:last], term.low, 0xFF
		}
		s.spans, mayBeOverlong = append(s.spans, term), mayBeOverlong || term.high != nil || len(word) > maxTermBytes
	}
	if s.needsAll = q.Kind != search.Any && len(q.Terms) > 1; s.needsAll && q.IsPhrase() {
		s.phrase = q
	}
	if mayBeOverlong {
		s.doubts = append(s.doubts, overlongTag)
	}
}

func (s *termSearch) start(l *Lookup, rows int, work *Work) (done bool, err error) {
	if err := s.reader.open(l.file, l.run, work); err != nil {
		return false, err
	}
	cost, err := s.estimate()
	if err != nil || cost > scanWork(rows, s.rowWork+l.ReadWork) {
		l.maybe.fill(l.run.rows())
		return true, err
	}
	if s.span, s.group, s.other = 0, noGroup, emptySet(s.other, l.run.rows()); s.needsAll {
		l.sure.fill(l.run.rows())
	}
	return false, nil
}

// estimate returns the Work of the run in hand.
func (s *termSearch) estimate() (Work, error) {
	cost := Work(len(s.spans)) * seekWork
	for _, within := range s.spans {
		if within.high == nil {
			continue
		}
		groups, err := s.reader.inside(within)
		if err != nil {
			return 0, err
		}
		for _, g := range groups {
			switch terms := Work(s.reader.terms / len(s.reader.groups)); {
			case s.pattern != nil:
				cost += blockWork + terms*(termWork+patternWork)
			case within.infix != nil:
				cost += blockWork + terms*termWork
			default:
				cost += blockWork + Work(g.terms.Size+g.postings.Size) // A row takes a byte or two.
			}
		}
	}
	return cost, nil
}

// resume gathers in l.sure the rows that have the terms: one span of an intersection, or one group of a union.
func (s *termSearch) resume(l *Lookup, work *Work) (done bool, err error) {
	switch s.reader.work = work; {
	case s.span == len(s.spans):
		return true, s.conclude(l)
	case s.needsAll:
		clear(s.other)
		err = s.reader.addSpan(s.other, s.spans[s.span])
		if l.sure.intersect(s.other); l.sure.next(0) < 0 {
			s.span = len(s.spans) - 1
		}
	case s.pattern == nil:
		s.group, err = s.reader.addGroup(l.sure, s.spans[s.span], s.group)
	default:
		s.group, err = s.reader.visitGroup(s.spans[s.span], s.group, func(term []byte, e *entry) error {
			*work += patternWork
			if s.word = appendWord(s.word[:0], term[len(s.subject.path)+1:]); !s.pattern.Match(s.word) {
				return nil
			}
			return s.reader.addRows(l.sure, e)
		})
	}
	if *work += seekWork; s.group == noGroup {
		s.span++
	}
	return false, err
}

// conclude turns the rows that have the terms into the answer.
func (s *termSearch) conclude(l *Lookup) error {
	if s.phrase != nil && s.reader.hasPositions && l.sure.next(0) >= 0 {
		if err := s.aligner.keep(l.sure, s.phrase, s.spans, &s.reader, s.other); err != nil {
			return err
		}
	}
	if copy(l.maybe, l.sure); s.phrase != nil && !s.reader.hasPositions {
		clear(l.sure)
	}
	for _, doubt := range s.doubts {
		if doubt >= overlongTag && !s.reader.isPartial {
			continue
		} else if err := s.reader.addSpan(l.maybe, span{low: s.subject.marker(doubt)}); err != nil {
			return err
		}
	}
	if s.not || s.isNull {
		if err := s.negate(l); err != nil {
			return err
		}
	}
	if !s.reader.isPartial {
		return nil
	}
	clear(s.other)
	err := s.reader.addSpan(s.other, span{low: []byte{byte(unreadTag)}})
	l.maybe.unite(s.other)
	l.sure.subtract(s.other)
	return err
}

// negate answers what depends on which rows are NULL.
func (s *termSearch) negate(l *Lookup) error {
	present := s.other
	clear(present)
	err := s.reader.addSpan(present, s.subject.present())
	if !s.not {
		l.sure.fill(l.run.rows())
		l.sure.subtract(present)
		copy(l.maybe, l.sure)
		return err
	}
	for i, word := range present {
		l.sure[i], l.maybe[i] = word&^l.maybe[i], word&^l.sure[i]
	}
	return err
}

func (s *termSearch) isBroad() bool {
	return slices.ContainsFunc(s.spans, func(s span) bool { return s.high != nil })
}

func (s *termSearch) sizeBytes() int64 {
	return sizeOf(s.spans) + sizeOf(s.other) + sizeOf(s.reader.spread) + sizeOf(s.reader.ranked) + s.aligner.sizeBytes()
}
