package rowset

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

const (
	// refillsPerCall keeps the first calls of a merge of many inputs short.
	refillsPerCall = 8
	// gallopAfter is how many rows in a row one input must win before the
	// merge searches for the end of its streak, and stops comparing each.
	gallopAfter = 8
	// passThroughRows is the shortest streak that is worth a batch of its own, uncopied.
	passThroughRows = vector.BatchRows / 8
)

// merger is a Source that merges sorted inputs and applies the model between them.
type merger struct {
	rule    *rule
	cursors []*cursor
	heap    cursorHeap
	// drained cursors need a new batch before the merge can go on.
	drained []*cursor

	// picks are the rows behind the last batch, unless it was passed through.
	picks  picks
	passed *cursor
	view   vector.Batch
	assembler
}

// merge reads inputs, oldest first, as one. Unless the model is Duplicate, no input repeats a key.
func merge(r *rule, inputs []input) vector.Source {
	if len(inputs) == 1 {
		return inputs[0].source
	}
	return newMerger(r, inputs)
}

func newMerger(r *rule, inputs []input) *merger {
	m := &merger{rule: r, assembler: newAssembler(r, len(inputs))}
	for age, in := range inputs {
		c := &cursor{age: int32(age), source: in.source, key: in.floor, prefix: keys.Prefix(in.floor)}
		if len(r.key) == 0 {
			c.prefix = uint64(age) // Without a key, the inputs follow one another.
		}
		m.cursors = append(m.cursors, c)
		m.heap.push(c)
	}
	return m
}

func (m *merger) Next() (*vector.Batch, error) { return m.next(vector.BatchRows) }

// next returns at most limit rows.
func (m *merger) next(limit int) (*vector.Batch, error) {
	m.picks.reset()
	m.passed = nil
	if ready, err := m.refill(); err != nil {
		return nil, err
	} else if !ready {
		return m.assemble(m.picks), nil
	}
	if len(m.heap) == 0 {
		return nil, nil
	}
	if top, streak := m.heap[0], min(m.streak(), limit); streak >= passThroughRows || streak == len(top.rows) || streak == limit {
		m.passed, m.view = top, vector.Batch{Columns: top.batch.Columns, Len: top.batch.Len, Sel: top.rows[:streak]}
		m.advance(streak)
		return &m.view, nil
	}
	if err := m.pick(limit); err != nil {
		return nil, err
	}
	return m.assemble(m.picks), nil
}

// refill reads some of the inputs that the merge waits for, and reports whether that was all.
func (m *merger) refill() (ready bool, err error) {
	for refills := 0; m.mustRefill(); refills++ {
		if refills == refillsPerCall {
			return false, nil
		}
		if len(m.drained) == 0 {
			m.drained = append(m.drained, m.heap[0])
			m.heap.pop()
		}
		c := m.drained[len(m.drained)-1]
		ended, err := c.refill(m.rule.key)
		if err != nil {
			return false, err
		}
		if m.batches[c.age] = c.batch; len(c.rows) > 0 {
			m.heap.push(c)
		}
		if ended || len(c.rows) > 0 {
			m.drained = m.drained[:len(m.drained)-1]
		}
	}
	return true, nil
}

func (m *merger) mustRefill() bool {
	return len(m.drained) > 0 || len(m.heap) > 0 && m.heap[0].isUnread()
}

// origins returns the rows behind the last batch: a group for each row that counts.
func (m *merger) origins() picks {
	if m.passed != nil {
		m.picks.addEach(m.passed.age, m.view.Sel)
		m.passed = nil
	}
	return m.picks
}

// streak returns how many of the top cursor's rows come before any other input's.
func (m *merger) streak() int {
	top, next := m.heap[0], m.heap.runnerUp()
	if next == nil || len(m.rule.key) == 0 {
		return len(top.rows)
	}
	return top.rowsBelow(next.key, m.rule.table.Model == catalog.Duplicate && top.age < next.age && !next.isUnread())
}

func (m *merger) advance(rows int) {
	top := m.heap[0]
	if top.skip(rows); len(top.rows) > 0 {
		m.heap.sink()
		return
	}
	m.heap.pop()
	m.drained = append(m.drained, top)
}

// pick lists the rows of the next batch. It stops when an input's batch runs
// out, since the picks refer to it. A key never straddles that stop: all its
// rows are at the heads of their cursors at once.
func (m *merger) pick(limit int) error {
	var winner *cursor
	for wins := 0; !m.mustRefill() && len(m.picks.ends) < limit; wins++ {
		if m.heap[0] != winner {
			winner, wins = m.heap[0], 0
		}
		if wins >= gallopAfter {
			wins = 0
			if streak := min(m.streak(), limit-len(m.picks.ends)); streak > 0 {
				m.picks.addEach(winner.age, winner.rows[:streak])
				m.advance(streak)
				continue
			}
		}
		if err := m.pickGroup(); err != nil {
			return err
		}
	}
	return nil
}

// pickGroup picks the rows behind one row of the output.
func (m *merger) pickGroup() error {
	top, model := m.heap[0], m.rule.table.Model
	key, prefix, best := top.key, top.prefix, vector.Pick{Source: top.age, Row: top.rows[0]}
	for m.advance(1); model != catalog.Duplicate && len(m.heap) > 0; m.advance(1) {
		if top = m.heap[0]; top.prefix != prefix || !bytes.Equal(top.key, key) {
			break
		}
		older, newer := m.batches[best.Source], vector.Pick{Source: top.age, Row: top.rows[0]}
		if model == catalog.Aggregate {
			m.picks.rows, best = append(m.picks.rows, best), newer
		} else if err := m.rule.conflict(top.batch, newer.Row, older, best.Row); err != nil {
			return err
		} else if m.rule.replaces(top.batch, newer.Row, older, best.Row) {
			best = newer
		}
	}
	m.picks.rows = append(m.picks.rows, best)
	m.picks.endGroup()
	return nil
}

func (m *merger) Close() {
	for _, c := range m.cursors {
		c.source.Close()
	}
}
