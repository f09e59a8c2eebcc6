package order

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"sort"

	"github.com/troupe-db/troupe/internal/sql/exec/spill"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	// readBytesPerCall keeps a call short when many runs turn a page at once, as all do at the start.
	readBytesPerCall = 512 << 10
	// shortTextBytes is the size up to which a row is counted as the longest of its page, and not measured.
	shortTextBytes = 128
)

// merger yields the rows of a task in order, a page at a time. It picks them by a
// tree of losers: leaf i is run i, and each inner node holds the run that lost there.
type merger struct {
	sort      *Sort
	low, high []byte
	cursors   []cursor
	// opened counts the cursors that have turned to their first page. The tree is nil until all have.
	opened int
	// tree[0] is the winner.
	tree []contender
	// wanted is the most rows still to yield.
	wanted int64

	picks []vector.Pick
	// picked lists the runs that picks draws on.
	picked  []int32
	sources []*vector.Vector
	// out may take several calls to fill.
	out      *vector.Batch
	outBytes int
	yielded  bool

	reader    spill.Reader
	encoder   encoder
	readBytes int64
	// loadedBytes is the size of the cursors' buffers.
	loadedBytes int64
	meter       meter
}

// cursor is the next row of a run.
type cursor struct {
	// The rows from row to end of rows are to come. If there are none, neither are there more pages.
	row, end int
	rows     *vector.Batch
	keys     keys.Block
	// textBytes is that of the page.
	textBytes int
	// source is the run's place in picked plus one, or 0.
	source int32
	// ahead has the contenders of the rows before aheadEnd, each at its row modulo the length.
	// Making several at once lets their misses of the CPU's cache overlap.
	aheadEnd int
	ahead    [16]contender

	page   *Page
	coming []*Page
	// loaded and loadedKeys hold a page from disk.
	loaded     *vector.Batch
	loadedKeys keys.Block
}

// contender is a run and the first 16 bytes of its next key, which settle most matches.
type contender struct {
	high, low uint64
	// tag is twice the run, plus one if the bytes are not the whole story.
	tag uint64
}

func newMerger(s *Sort, t task) *merger {
	m := &merger{
		sort: s, low: t.low, high: t.high, cursors: make([]cursor, len(t.stretches)),
		wanted: math.MaxInt64, out: vector.NewBatch(s.types), meter: meter{sort: s},
	}
	for i, pages := range t.stretches {
		m.cursors[i].coming = pages
	}
	if s.top > 0 {
		m.wanted = s.top
	}
	return m
}

// Next implements vector.Source.
func (m *merger) Next() (*vector.Batch, error) {
	if m.yielded {
		m.out.Reset()
		m.outBytes, m.yielded = 0, false
	}
	if len(m.cursors) == 0 {
		return nil, nil
	}
	for m.readBytes = 0; m.readBytes < readBytesPerCall; {
		if m.tree == nil {
			if err := m.open(); err != nil {
				return nil, err
			}
			continue
		}
		c := &m.cursors[m.tree[0].tag>>1]
		if m.wanted == 0 || c.row == c.end || m.out.Len == vector.BatchRows || m.outBytes >= m.sort.pageBytes {
			if m.yielded = true; m.out.Len == 0 {
				return nil, nil
			}
			return m.out, m.meter.set(m.loadedBytes + m.out.SizeBytes())
		}
		m.pick()
		m.copyPicks()
		if run := m.tree[0].tag >> 1; m.cursors[run].row == m.cursors[run].end {
			if err := m.turn(&m.cursors[run]); err != nil {
				return nil, err
			}
			m.replay(run)
		}
	}
	return m.out.Slice(0, 0), nil
}

func (m *merger) open() error {
	if m.opened == len(m.cursors) {
		m.tree = make([]contender, len(m.cursors))
		m.tree[0] = m.play(1)
		return nil
	}
	m.opened++
	return m.turn(&m.cursors[m.opened-1])
}

// turn moves a cursor to the next page that has rows of the task, if there is one.
func (m *merger) turn(c *cursor) error {
	for c.row == c.end {
		isFirst := c.page == nil
		if !isFirst && c.page.readers.Add(-1) == 0 {
			c.page.Free()
		}
		if len(c.coming) == 0 {
			m.loadedBytes -= c.loadedBytes()
			*c = cursor{}
			return nil
		}
		c.page, c.coming = c.coming[0], c.coming[1:]
		if err := m.load(c); err != nil {
			return err
		}
		rowsBefore := func(bound []byte) int {
			return sort.Search(c.rows.Len, func(row int) bool { return bytes.Compare(c.keys.At(row), bound) >= 0 })
		}
		if c.row, c.end, c.aheadEnd = 0, c.rows.Len, 0; isFirst && m.low != nil {
			c.row = rowsBefore(m.low)
		}
		if len(c.coming) == 0 && m.high != nil {
			c.end = rowsBefore(m.high)
		}
	}
	return nil
}

func (m *merger) load(c *cursor) error {
	p := c.page
	if c.rows, c.keys, c.textBytes = p.batch, p.keys, p.TextBytes; p.IsResident() {
		return nil
	}
	m.loadedBytes -= c.loadedBytes()
	// Buffers that a huge value has stretched are not kept.
	if c.loaded == nil || c.loadedBytes() > 4*max(p.loadBytes, int64(m.sort.pageBytes)) {
		c.loaded, c.loadedKeys = vector.NewBatch(m.sort.types), keys.Block{}
	}
	if err := m.reader.Read(p.block, c.loaded); err != nil {
		return err
	}
	m.encoder.encode(m.sort, c.loaded, &c.loadedKeys)
	c.rows, c.keys = c.loaded, c.loadedKeys
	m.loadedBytes += c.loadedBytes()
	const callBytes = 4 << 10 // A read costs as much as copying this.
	m.readBytes += p.loadBytes + callBytes
	return m.meter.set(m.loadedBytes + m.out.SizeBytes())
}

func (c *cursor) loadedBytes() int64 {
	if c.loaded == nil {
		return 0
	}
	return c.loaded.SizeBytes() + c.loadedKeys.SizeBytes()
}

// pick chooses rows until out is full or the winner's page has ended.
func (m *merger) pick() {
	fixed := fixedBytes * len(m.sort.types)
	for room := int(min(m.wanted, int64(vector.BatchRows-m.out.Len))); room > 0 && m.outBytes < m.sort.pageBytes; room-- {
		run := m.tree[0].tag >> 1
		c := &m.cursors[run]
		if c.source == 0 {
			m.picked = append(m.picked, int32(run))
			c.source = int32(len(m.picked))
		}
		m.picks = append(m.picks, vector.Pick{Source: c.source - 1, Row: int32(c.row)})
		if c.textBytes <= shortTextBytes {
			m.outBytes += fixed + c.textBytes
		} else {
			m.outBytes += fixed + textBytes(c.rows, c.row)
		}
		if c.row++; c.row == c.end {
			return
		}
		m.replay(run)
	}
}

func (m *merger) copyPicks() {
	for i, column := range m.out.Columns {
		m.sources = m.sources[:0]
		for _, run := range m.picked {
			m.sources = append(m.sources, m.cursors[run].rows.Columns[i])
		}
		column.AppendPicks(m.sources, m.picks)
	}
	m.out.Len += len(m.picks)
	m.wanted -= int64(len(m.picks))
	for _, run := range m.picked {
		m.cursors[run].source = 0
	}
	m.picks, m.picked = m.picks[:0], m.picked[:0]
}

// play fills in the tree below a node, and returns the winner there.
func (m *merger) play(node int) contender {
	if node >= len(m.tree) {
		return m.head(uint64(node - len(m.tree)))
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.precedes(loser.tag>>1, winner.tag>>1) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

// replay finds the winner after the last one's run has moved on. Who wins a match cannot be predicted, so it does not branch on that.
func (m *merger) replay(run uint64) {
	tree, winner := m.tree, m.head(run)
	for node := (int(run) + len(tree)) >> 1; node > 0; node >>= 1 {
		other := &tree[node]
		high, low, tag := other.high^winner.high, other.low^winner.low, other.tag^winner.tag
		_, borrow := bits.Sub64(other.tag, winner.tag, 0)
		_, borrow = bits.Sub64(other.low, winner.low, borrow)
		_, borrow = bits.Sub64(other.high, winner.high, borrow)
		if high|low == 0 && (other.tag|winner.tag)&1 != 0 {
			if borrow = 0; m.precedes(other.tag>>1, winner.tag>>1) {
				borrow = 1
			}
		}
		high, low, tag = high&-borrow, low&-borrow, tag&-borrow
		*other = contender{other.high ^ high, other.low ^ low, other.tag ^ tag}
		winner = contender{winner.high ^ high, winner.low ^ low, winner.tag ^ tag}
	}
	tree[0] = winner
}

func (m *merger) head(run uint64) contender {
	c := &m.cursors[run]
	if c.row >= c.aheadEnd {
		c.lookAhead(run)
	}
	return c.ahead[uint(c.row)%uint(len(c.ahead))]
}

func (c *cursor) lookAhead(run uint64) {
	if c.row == c.end {
		c.ahead[c.row%len(c.ahead)] = contender{math.MaxUint64, math.MaxUint64, run<<1 | 1}
	}
	c.aheadEnd = min(c.row+len(c.ahead), c.end)
	for row := c.row; row < c.aheadEnd; row++ {
		c.ahead[uint(row)%uint(len(c.ahead))] = contenderOf(c.keys.At(row), run)
	}
}

func contenderOf(key []byte, run uint64) contender {
	if len(key) > 16 {
		return contender{binary.BigEndian.Uint64(key), binary.BigEndian.Uint64(key[8:]), run<<1 | 1}
	}
	if cap(key) < 16 {
		return contender{keys.Prefix(key), keys.Prefix(key[min(len(key), 8):]), run << 1}
	}
	const ones = ^uint64(0)
	words, length := key[:16], uint(8*len(key))
	return contender{
		binary.BigEndian.Uint64(words) &^ (ones >> length),
		binary.BigEndian.Uint64(words[8:]) & (ones << (128 - length)), run << 1,
	}
}

// precedes reports whether the next row of run a comes before that of run b.
func (m *merger) precedes(a, b uint64) bool {
	x, y := &m.cursors[a], &m.cursors[b]
	if x.row == x.end || y.row == y.end {
		return x.row < x.end
	}
	order := bytes.Compare(x.keys.At(x.row), y.keys.At(y.row))
	return order < 0 || order == 0 && a < b
}

// Close implements vector.Source.
func (m *merger) Close() { m.meter.release() }
