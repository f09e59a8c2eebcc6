package encoding

import (
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector/filter"
)

// Matcher tests a condition on a page's rows without decoding them to a
// vector, where the encoding allows. The zero Matcher works, and keeps its scratch.
type Matcher struct {
	page   *Page
	method method
	// low and high bound the integers or the codes that meet the condition.
	low, high int64
	// codes lists the entries that meet the condition, and meets has 1 for each of them.
	codes []int32
	meets []int64
	// excludes has Match keep the other rows that are not NULL. passing is its scratch.
	excludes bool
	passing  []uint64
}

type method uint8

const (
	byDecoding method = iota
	noRow
	nullRows
	valueRows
	byRange
	byCode
)

// Prepare turns to a page, and reports whether Match can test c on it.
func (m *Matcher) Prepare(p *Page, c *filter.Condition) bool {
	m.page, m.method, m.excludes = p, byDecoding, false
	switch {
	case p.form == allNull:
	case c.Test == filter.IsNull && p.nulls.scheme == 0:
		m.method = noRow
	case c.Test == filter.IsNull:
		m.method = nullRows
	case c.Test == filter.Between && !c.Low.Set && !c.High.Set:
		m.method = valueRows
	case p.form == codedText && isEmptyText(c):
		m.prepareCodes(appendEmpty(m.codes[:0], p.dict.Offsets))
	case p.form == codedText:
		m.prepareCodes(c.Select(p.dict, nil, m.codes))
	case p.form == plainText && isEmptyText(c):
		m.method, m.low, m.high = byRange, 0, 0
	case p.form == integers && p.high.scheme == 0 && p.scales.scheme == 0:
		var isRange bool
		if m.low, m.high, isRange = c.IntRange(); isRange {
			m.method = byRange
		}
	}
	return m.method != byDecoding
}

// isEmptyText reports whether c asks for the empty text, which lengths alone can tell.
func isEmptyText(c *filter.Condition) bool {
	return c.Test == filter.Between && c.Low == c.High && c.Low == filter.Bound{Set: true, Inclusive: true, Value: types.TextValue("")}
}

func appendEmpty(codes []int32, offsets []uint32) []int32 {
	for code, end := range offsets[1:] {
		if end == offsets[code] {
			codes = append(codes, int32(code))
		}
	}
	return codes
}

// PrepareLeaf is Prepare for a leaf of a search.
func (m *Matcher) PrepareLeaf(p *Page, l *filter.Leaf) bool {
	switch m.page, m.method = p, byDecoding; {
	case l.IsCondition():
		m.Prepare(p, &l.Condition)
	case l.Infix != "" && p.form == codedText:
		m.codes = resized(m.codes, p.dict.Len())
		for code := range m.codes {
			m.codes[code] = int32(code)
		}
		m.prepareCodes(filter.KeepContaining(p.dict, m.codes, []byte(l.Infix)))
	}
	m.excludes = l.Not
	return m.method != byDecoding
}

func (m *Matcher) prepareCodes(codes []int32) {
	if m.codes = codes; len(m.codes) == 0 {
		m.method = noRow
		return
	}
	m.method, m.low, m.high = byRange, int64(m.codes[0]), int64(m.codes[len(m.codes)-1])
	if int(m.high-m.low) >= len(m.codes) {
		m.method, m.meets = byCode, zeros(m.meets, m.page.dict.Len())
		for _, code := range m.codes {
			m.meets[code] = 1
		}
	}
}

// Release lets go of the page.
func (m *Matcher) Release() { m.page = nil }

// Match removes from mask each of the n rows from `from` on that fails the condition.
func (m *Matcher) Match(mask []uint64, from, n int) {
	if m.excludes {
		m.passing = append(m.passing[:0], mask...)
		m.matchValues(m.passing, from, n)
		for i, word := range m.passing {
			mask[i] &^= word
		}
	} else if m.matchValues(mask, from, n); m.method == noRow || m.method == nullRows {
		return
	}
	if m.page.nulls.scheme != 0 {
		m.page.nulls.match(mask, from, n, 0, 0)
	}
}

// matchValues may leave the rows that are NULL.
func (m *Matcher) matchValues(mask []uint64, from, n int) {
	switch m.method {
	case noRow:
		kernel.ClearMask(mask, 0, n)
	case nullRows:
		m.page.nulls.match(mask, from, n, 1, 1)
	case byRange:
		m.page.values.match(mask, from, n, m.low, m.high)
	case byCode:
		m.matchCodes(mask, from, n)
	}
}

func (m *Matcher) matchCodes(mask []uint64, from, n int) {
	var buffer [frameRows]int64
	for done := 0; done < n; done += frameRows {
		codes := buffer[:min(frameRows, n-done)]
		m.page.values.decode(codes, from+done)
		lookUp(codes, m.meets)
		kernel.MatchRange(mask[done/64:], codes, 1, 1)
	}
}
