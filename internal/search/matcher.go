package search

import (
	"slices"
	"sort"

	"github.com/troupe-db/troupe/internal/kernel"
)

// Matcher has the buffers with which one goroutine tests texts. The zero Matcher is ready.
type Matcher struct {
	terms Terms
	// positions has those of each term of a phrase. They lie in own, unless the term repeats an earlier one.
	positions, own [][]uint32
	// next has a place in the list of each term of a query.
	next []int
}

// Matches reports whether q finds a text.
func (m *Matcher) Matches(q *Query, text []byte) bool {
	q.Analyzer.Split(text, &m.terms)
	if q.IsPhrase() {
		return m.Aligns(q, m.locate(q))
	}
	m.next = append(m.next[:0], make([]int, len(q.Terms))...)
	missing := len(q.Terms)
	isLast := func(found int) bool {
		missing, m.next[found] = missing-1, 1
		return missing == 0 || q.Kind == Any
	}
	for position := range m.terms.Len() {
		term := m.terms.At(position)
		if q.Kind == Regexp && q.Pattern.Match(term) {
			return true
		}
		at := sort.Search(len(q.Terms), func(i int) bool { return q.Terms[i] >= string(term) })
		if at < len(q.Terms) && m.next[at] == 0 && q.Terms[at] == string(term) && isLast(at) {
			return true
		}
		for _, at := range q.parts {
			if m.next[at] == 0 && kernel.Find(term, []byte(q.Terms[at])) >= 0 && isLast(at) {
				return true
			}
		}
	}
	return false
}

// locate returns where each term of a phrase occurs in the text in hand.
func (m *Matcher) locate(q *Query) [][]uint32 {
	m.positions, m.own = m.positions[:0], slices.Grow(m.own[:0], len(q.Terms))[:len(q.Terms)]
	for i, wanted := range q.Terms {
		if q.repeats[i] == 0 && !q.IsPrefix(i) {
			m.positions = append(m.positions, m.positions[slices.Index(q.Terms, wanted)])
			continue
		}
		_, isPart := q.Part(i)
		found, isPrefix := m.own[i][:0], q.IsPrefix(i) && !isPart
		for position := range m.terms.Len() {
			term := m.terms.At(position)
			if isPrefix {
				term = term[:min(len(term), len(wanted))]
			}
			if string(term) == wanted || isPart && kernel.Find(term, []byte(wanted)) >= 0 {
				found = append(found, uint32(position))
			}
		}
		if m.own[i], m.positions = found, append(m.positions, found); len(found) == 0 {
			return nil
		}
	}
	return m.positions
}

// Aligns reports whether a text has a phrase, given the ascending positions there of each of the phrase's terms.
func (m *Matcher) Aligns(q *Query, positions [][]uint32) bool {
	if len(positions) == 0 {
		return false
	}
	m.next = append(m.next[:0], make([]int, len(positions))...)
	span := int64(len(positions) - 1 + q.Slop)
	if q.InOrder {
		return m.alignsInOrder(positions, span)
	}
	return m.alignsAnyhow(q, positions, span)
}

// alignsInOrder goes from each start to the nearest following position of each term, which gives the shortest span.
func (m *Matcher) alignsInOrder(positions [][]uint32, span int64) bool {
	var last uint32
	for _, start := range positions[0] {
		if int64(last)-int64(start) > span {
			continue // No later start ends earlier.
		}
		last = start
		for i := 1; i < len(positions); i++ {
			list, at := positions[i], m.next[i]
			for at < len(list) && list[at] <= last {
				at++
			}
			if at == len(list) {
				return false
			}
			m.next[i], last = at, list[at]
		}
		if int64(last-start) <= span {
			return true
		}
	}
	return false
}

// alignsAnyhow slides a window that holds each term as often as the phrase does, by giving up its first position.
func (m *Matcher) alignsAnyhow(q *Query, positions [][]uint32, span int64) bool {
	for {
		first, last := 0, uint32(0)
		for i, repeats := range q.repeats {
			if repeats == 0 {
				continue
			}
			rest := positions[i][m.next[i]:]
			if len(rest) < repeats {
				return false
			}
			if last = max(last, rest[repeats-1]); rest[0] < positions[first][m.next[first]] {
				first = i
			}
		}
		if int64(last-positions[first][m.next[first]]) <= span {
			return true
		}
		m.next[first]++
	}
}
