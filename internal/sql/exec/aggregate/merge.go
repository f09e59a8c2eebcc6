package aggregate

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
)

// serialMergeGroups is as many groups as one lane merges before others could start.
const serialMergeGroups = 1 << 14

// grouping is the tables of all lanes. Once every lane is done it is a Scan,
// to be read once, of each group's keys and outputs.
type grouping struct {
	keyColumns []int
	keyTypes   []types.Type
	feeds      []feed
	outputs    []output
	account    *memory.Account
	lanes      []*lane

	// sealed takes the tables from the lanes, and returns the number of parts.
	sealed      func() int
	firstTables []*table
	byPartition [][]*table
	// openParts counts the parts that may still read firstTables.
	openParts atomic.Int32
}

func newGrouping(keyColumns []int, keyTypes []types.Type, lanes int, account *memory.Account) *grouping {
	g := &grouping{keyColumns: keyColumns, keyTypes: keyTypes, feeds: make([]feed, 1), account: account, lanes: make([]*lane, lanes)}
	g.sealed = sync.OnceValue(g.seal)
	return g
}

func (g *grouping) seal() (parts int) {
	parts, groups := 1, 0
	g.byPartition = make([][]*table, partitions)
	for _, l := range g.lanes {
		if l == nil {
			continue
		}
		l.meter.Release()
		g.firstTables = append(g.firstTables, l.first)
		groups += l.first.len()
		for p, t := range l.partitions {
			if t != nil {
				parts, g.byPartition[p] = partitions, append(g.byPartition[p], t)
			}
		}
	}
	if len(g.firstTables) > 1 && groups > serialMergeGroups {
		parts = partitions
	}
	g.lanes = nil
	g.openParts.Store(int32(parts))
	return parts
}

// Parts implements vector.Scan.
func (g *grouping) Parts() int { return g.sealed() }

// Open implements vector.Scan.
func (g *grouping) Open(part int) vector.Source {
	m := &merger{grouping: g}
	var own []*table
	if g.sealed() == 1 {
		own, g.firstTables = g.firstTables, nil
		if len(own) == 0 {
			own = append(own, g.newFirstTable())
		}
	} else {
		own, g.byPartition[part] = g.byPartition[part], nil
		if len(own) == 0 {
			own = append(own, g.newPartitionTable(part))
		}
		for _, t := range g.firstTables {
			m.shares = append(m.shares, share{table: t, groups: t.groupsOf(part)})
		}
	}
	// The largest table stays as it is.
	m.into = slices.MaxFunc(own, func(a, b *table) int { return a.len() - b.len() })
	m.others = slices.DeleteFunc(own, func(t *table) bool { return t == m.into })
	return m
}

// share is one partition's groups in a table that every partition reads.
type share struct {
	table  *table
	groups []int32
}

// merger merges the tables of one part a batch at a time, and then yields its groups.
type merger struct {
	grouping *grouping
	into     *table
	shares   []share
	others   []*table
	// merged counts the groups taken from others[0], and yielded those given from into.
	merged, yielded int

	scratch scratch
	rows    []int32
	counts  []int64
	out     vector.Batch
	// nothing is what a call yields that only merged.
	nothing vector.Batch
}

// Next implements vector.Source.
func (m *merger) Next() (*vector.Batch, error) {
	switch {
	case len(m.shares) > 0:
		return &m.nothing, m.mergeShare()
	case len(m.others) > 0:
		return &m.nothing, m.mergeOther()
	case m.yielded < m.into.len():
		return &m.out, m.yield()
	}
	return nil, nil
}

func (m *merger) mergeShare() error {
	s := &m.shares[0]
	rows := s.groups[:min(len(s.groups), vector.BatchRows)]
	if s.groups = s.groups[len(rows):]; len(s.groups) == 0 {
		m.shares = m.shares[1:]
	}
	return m.into.merge(s.table, rows, &m.scratch)
}

func (m *merger) mergeOther() error {
	from := m.others[0]
	m.rows = operator.Sequence(m.rows, m.merged, min(m.merged+vector.BatchRows, from.len()))
	if err := m.into.merge(from, m.rows, &m.scratch); err != nil {
		return err
	}
	if m.merged += len(m.rows); m.merged == from.len() {
		from.meter.Release()
		m.others[0], m.others, m.merged = nil, m.others[1:], 0
	}
	return nil
}

func (m *merger) yield() error {
	t, outputs := m.into, m.grouping.outputs
	keys := t.keys.Columns
	if m.out.Columns == nil {
		m.out.Columns = make([]*vector.Vector, len(keys), len(keys)+len(outputs))
		for _, o := range outputs {
			m.out.Columns = append(m.out.Columns, vector.New(o.Result))
		}
	}
	from, to := m.yielded, min(m.yielded+vector.BatchRows, t.len())
	for _, o := range outputs {
		if text, ok := t.stateOf(o).(*textExtreme); ok {
			to = text.fit(from, to)
		}
	}
	m.yielded, m.out.Len, m.counts = to, to-from, operator.Resized(m.counts, to-from)
	for i, key := range keys {
		m.out.Columns[i] = key.Slice(from, to)
	}
	for i, o := range outputs {
		column := m.out.Columns[len(keys)+i]
		column.Reset()
		if err := t.appendResults(column, o, from, m.counts); err != nil {
			return err
		}
	}
	return nil
}

// Close implements vector.Source.
func (m *merger) Close() {
	done := append(m.others, m.into)
	if g := m.grouping; g.openParts.Add(-1) == 0 {
		done, g.firstTables = append(done, g.firstTables...), nil
	}
	for _, t := range done {
		t.meter.Release()
	}
}
