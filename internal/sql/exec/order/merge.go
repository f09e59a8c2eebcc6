package order

import (
	"bytes"
	"math"

	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// mergeBytes bounds the text of a merged batch. It is loose, since a row counts as the longest of its run.
const mergeBytes = 8 << 20

// merger yields the rows of sorted runs in order. It picks them by a tree of
// losers: leaf i is run i, and each inner node holds the run that lost there.
type merger struct {
	cursors []cursor
	// tree[0] is the winner.
	tree []contender
	// wanted counts the rows still to yield.
	wanted int64

	picks []vector.Pick
	// picked lists the runs that the batch in hand draws on.
	picked  []int32
	sources []*vector.Vector
	out     *vector.Batch
}

// cursor is the next row of a run, which is nil once it has been released.
type cursor struct {
	run *run
	row int
	// source is the run's place in picked plus one, or 0.
	source int32
}

// contender is a run and the start of its next key, which settles most matches.
type contender struct {
	prefix uint64
	run    int32
	// longer says that the key goes on after prefix.
	longer bool
}

// spent is the prefix of a run with no rows left. A key may have it too.
const spent = math.MaxUint64

func newMerger(s *Sort, runs []*run) *merger {
	m := &merger{cursors: make([]cursor, len(runs)), tree: make([]contender, len(runs)), out: vector.NewBatch(s.types)}
	for i, r := range runs {
		m.cursors[i].run = r
		m.wanted += int64(r.rows.Len)
	}
	if s.top > 0 {
		m.wanted = min(m.wanted, s.top)
	}
	if len(runs) > 0 {
		m.tree[0] = m.play(1)
	}
	return m
}

// play fills in the tree below a node, and returns the winner there.
func (m *merger) play(node int) contender {
	if node >= len(m.tree) {
		return m.head(int32(node - len(m.tree)))
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && m.winsTie(loser, winner) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

func (m *merger) head(run int32) contender {
	key, ok := m.cursors[run].key()
	if !ok {
		return contender{prefix: spent, run: run, longer: true}
	}
	return contender{prefix: keys.Prefix(key), run: run, longer: len(key) > 8}
}

func (c *cursor) key() (key []byte, ok bool) {
	if c.run == nil || c.row == c.run.rows.Len {
		return nil, false
	}
	return c.run.keys.At(c.row), true
}

// winsTie reports whether a comes before b, which has the same prefix.
func (m *merger) winsTie(a, b contender) bool {
	if a.longer || b.longer {
		aKey, aLive := m.cursors[a.run].key()
		bKey, bLive := m.cursors[b.run].key()
		if !aLive || !bLive {
			return aLive
		}
		if order := bytes.Compare(aKey, bKey); order != 0 {
			return order < 0
		}
	}
	return a.run < b.run
}

// Next implements vector.Source.
func (m *merger) Next() (*vector.Batch, error) {
	if m.wanted == 0 {
		return nil, nil
	}
	m.pick(int(min(m.wanted, vector.BatchRows)))
	m.wanted -= int64(len(m.picks))
	m.out.Reset()
	for i, column := range m.out.Columns {
		m.sources = m.sources[:0]
		for _, run := range m.picked {
			m.sources = append(m.sources, m.cursors[run].run.rows.Columns[i])
		}
		column.AppendPicks(m.sources, m.picks)
	}
	m.out.Len = len(m.picks)
	for _, run := range m.picked {
		c := &m.cursors[run]
		if c.source = 0; c.row == c.run.rows.Len {
			c.release()
		}
	}
	return m.out, nil
}

// pick chooses the next rows, at most so many.
func (m *merger) pick(rows int) {
	m.picks, m.picked = m.picks[:0], m.picked[:0]
	tree := m.tree
	for size := 0; len(m.picks) < rows && size < mergeBytes; {
		run := tree[0].run
		c := &m.cursors[run]
		if c.source == 0 {
			m.picked = append(m.picked, run)
			c.source = int32(len(m.picked))
		}
		m.picks = append(m.picks, vector.Pick{Source: c.source - 1, Row: int32(c.row)})
		size += c.run.rowBytes
		c.row++

		winner := m.head(run)
		for node := (int(run) + len(tree)) >> 1; node > 0; node >>= 1 {
			if other := tree[node]; other.prefix < winner.prefix || other.prefix == winner.prefix && m.winsTie(other, winner) {
				tree[node], winner = winner, other
			}
		}
		tree[0] = winner
	}
}

func (c *cursor) release() {
	if c.run != nil {
		c.run.meter.Release()
		c.run = nil
	}
}

// Close implements vector.Source.
func (m *merger) Close() {
	for i := range m.cursors {
		m.cursors[i].release()
	}
}
