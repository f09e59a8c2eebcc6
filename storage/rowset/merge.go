package rowset

import (
	"bytes"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/vector"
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

	picks          []vector.Pick
	groupEnds      []int32
	columns        []*vector.Vector
	view           vector.Batch
	picked, merged *vector.Batch
}

// merge reads inputs, oldest first, as one. Unless the model is Duplicate, no input repeats a key.
func merge(r *rule, inputs []vector.Source) vector.Source {
	if len(inputs) == 1 || len(r.key) == 0 {
		return &chain{inputs}
	}
	m := &merger{rule: r, picked: vector.NewBatch(r.types), merged: vector.NewBatch(r.types)}
	for age, input := range inputs {
		m.cursors = append(m.cursors, &cursor{age: int32(age), source: input})
	}
	m.drained = append(m.drained, m.cursors...)
	m.columns = make([]*vector.Vector, len(inputs))
	return m
}

func (m *merger) Next() (*vector.Batch, error) {
	m.picked.Reset()
	for refills := 0; len(m.drained) > 0; refills++ {
		if refills == refillsPerCall {
			return m.picked, nil
		}
		c := m.drained[len(m.drained)-1]
		ended, err := c.refill(m.rule.key)
		if err != nil {
			return nil, err
		}
		if len(c.rows) > 0 {
			m.heap.push(c)
		}
		if ended || len(c.rows) > 0 {
			m.drained = m.drained[:len(m.drained)-1]
		}
	}
	if len(m.heap) == 0 {
		return nil, nil
	}
	if top, streak := m.heap[0], m.streak(); streak >= passThroughRows || streak == len(top.rows) {
		m.view = vector.Batch{Columns: top.batch.Columns, Len: top.batch.Len, Sel: top.rows[:streak]}
		m.advance(streak)
		return &m.view, nil
	}
	m.pick()
	return m.assemble(), nil
}

// streak returns how many of the top cursor's rows come before any other input's.
func (m *merger) streak() int {
	if next := m.heap.runnerUp(); next != nil {
		return m.heap[0].rowsBelow(next.key())
	}
	return len(m.heap[0].rows)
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
func (m *merger) pick() {
	m.picks, m.groupEnds = m.picks[:0], m.groupEnds[:0]
	var winner *cursor
	for wins := 0; len(m.drained) == 0 && len(m.groupEnds) < vector.BatchRows; wins++ {
		if m.heap[0] != winner {
			winner, wins = m.heap[0], 0
		}
		if wins >= gallopAfter {
			wins = 0
			if streak := min(m.streak(), vector.BatchRows-len(m.groupEnds)); streak > 0 {
				for _, row := range winner.rows[:streak] {
					m.picks = append(m.picks, vector.Pick{Source: winner.age, Row: row})
					m.groupEnds = append(m.groupEnds, int32(len(m.picks)))
				}
				m.advance(streak)
				continue
			}
		}
		m.pickGroup()
	}
}

// pickGroup picks the rows behind one row of the output.
func (m *merger) pickGroup() {
	top := m.heap[0]
	key, prefix := top.key(), top.prefix
	for {
		m.picks = append(m.picks, vector.Pick{Source: top.age, Row: top.rows[0]})
		m.advance(1)
		if m.rule.model == catalog.Duplicate || len(m.heap) == 0 {
			break
		}
		if top = m.heap[0]; top.prefix != prefix || !bytes.Equal(top.key(), key) {
			break
		}
		if m.rule.model == catalog.Unique {
			m.picks = m.picks[:len(m.picks)-1]
		}
	}
	m.groupEnds = append(m.groupEnds, int32(len(m.picks)))
}

func (m *merger) assemble() *vector.Batch {
	for i, column := range m.picked.Columns {
		for age, c := range m.cursors {
			if m.columns[age] = nil; c.batch != nil {
				m.columns[age] = c.batch.Columns[i]
			}
		}
		column.AppendPicks(m.columns, m.picks)
	}
	if m.picked.Len = len(m.picks); len(m.groupEnds) == len(m.picks) {
		return m.picked
	}
	m.merged.Reset()
	m.rule.reduce(m.merged, m.picked, groups{allRows(len(m.picks)), m.groupEnds})
	return m.merged
}

func (m *merger) Close() {
	for _, c := range m.cursors {
		c.source.Close()
	}
}

// chain is a Source that reads its inputs one after another.
type chain struct{ inputs []vector.Source }

func (c *chain) Next() (*vector.Batch, error) {
	for len(c.inputs) > 0 {
		if batch, err := c.inputs[0].Next(); batch != nil || err != nil {
			return batch, err
		}
		c.inputs[0].Close()
		c.inputs = c.inputs[1:]
	}
	return nil, nil
}

func (c *chain) Close() {
	for _, input := range c.inputs {
		input.Close()
	}
}
