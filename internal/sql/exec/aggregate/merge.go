package aggregate

import (
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/vector"
)

const (
	// maxLevel leaves an index enough bits of a hash. It allows for 2^24 partitions.
	maxLevel = 4
	// blockRows is what reading a block costs, in merged groups.
	blockRows = 128
)

// job is the pieces of one partition, whose groups have been split so many times.
type job struct {
	level  int
	pieces []piece
}

// split is a partition that was too large, and how many of its own partitions have been taken.
type split struct {
	shelf *shelf
	taken int
}

// merger is the Source of a grouping. It merges a partition a batch at a time, yields its groups, and takes another.
type merger struct {
	grouping *grouping
	job      job
	table    *table
	// merging is set from when a job is taken until its table has been yielded.
	merging bool
	yielded int
	// overflow takes the tables of a job that does not fit one. Then it joins splits, of which the last is merged first.
	overflow *shelf
	splits   []split

	scratch scratch
	blocks  blockReader
	meter   operator.Meter
	out     vector.Batch
	// nothing is what a call yields that only merged.
	nothing vector.Batch
}

// Next implements vector.Source.
func (m *merger) Next() (*vector.Batch, error) {
	if m.overflow != nil {
		if worked, err := m.overflow.step(); worked || err != nil {
			return &m.nothing, err
		}
	}
	switch {
	case len(m.job.pieces) > 0:
		return &m.nothing, m.mergeSome()
	case m.overflow != nil && m.merging:
		m.overflow.retire(m.table, false)
		m.table, m.merging = nil, false
		return &m.nothing, nil
	case m.overflow != nil:
		m.overflow.dropScratch()
		m.splits, m.overflow = append(m.splits, split{shelf: m.overflow}), nil
	case m.merging && m.yielded < m.table.len():
		return m.yieldSome()
	}
	if m.job, m.merging = m.nextJob(); !m.merging {
		return nil, nil
	}
	m.startTable()
	return &m.nothing, nil
}

func (m *merger) nextJob() (job, bool) {
	for len(m.splits) > 0 {
		s := &m.splits[len(m.splits)-1]
		for ; s.taken < partitions; s.taken++ {
			if pieces := s.shelf.appendPieces(nil, s.taken); pieces != nil {
				s.taken++
				return job{level: s.shelf.level + 1, pieces: pieces}, true
			}
		}
		s.shelf.release()
		m.splits = m.splits[:len(m.splits)-1]
	}
	return m.grouping.claim()
}

// startTable gives the job an empty table, with the buffers of the last one unless they are too large.
func (m *merger) startTable() {
	if m.table != nil && m.table.meter.HeldBytes() > m.allowance() {
		m.table.meter.Release()
		m.table = nil
	}
	if m.table == nil {
		m.table = m.grouping.newTable()
	}
	m.table.reset()
	m.yielded = 0
}

func (m *merger) allowance() int64 { return m.grouping.env.PartBytes() / int64(m.grouping.Parts()) }

// isFull reports whether the job's groups should be split before more are merged.
func (m *merger) isFull() bool {
	count, size := m.table.len(), m.table.meter.HeldBytes()
	worthSplitting := count >= partitions || count > 1 && size > operator.BatchBytes
	return m.job.level < maxLevel && (count >= mostGroups || worthSplitting && size > m.allowance())
}

// mergeSome merges about a batch of groups.
func (m *merger) mergeSome() (err error) {
	if m.isFull() {
		if m.overflow == nil {
			m.overflow = newShelf(m.grouping, m.job.level)
		}
		m.overflow.retire(m.table, false)
		m.table = nil
		m.startTable()
	}
	before := m.table.meter.HeldBytes()
	for work := 0; work < vector.BatchRows && len(m.job.pieces) > 0 && m.table.meter.HeldBytes() < before+operator.BatchBytes; {
		p := &m.job.pieces[0]
		if p.keys == nil {
			if *p, err = m.blocks.read(m.grouping, p.block); err != nil {
				return err
			}
			work += blockRows
		}
		m.scratch.rows = operator.Sequence(m.scratch.rows, p.from, min(p.from+vector.BatchRows, p.to))
		if err := m.table.merge(p.groups, m.scratch.rows, &m.scratch); err != nil {
			return err
		}
		work += len(m.scratch.rows)
		if p.from += len(m.scratch.rows); p.from == p.to {
			m.job.pieces = m.job.pieces[1:]
		}
	}
	return m.account()
}

func (m *merger) account() error {
	size := m.scratch.sizeBytes() + m.blocks.sizeBytes()
	if m.out.Columns != nil {
		for _, v := range m.out.Columns[len(m.grouping.keyTypes):] {
			size += v.SizeBytes()
		}
	}
	return m.meter.Set(size)
}

// yieldSome yields a batch of groups, or else takes a step towards a long result of the last of them.
func (m *merger) yieldSome() (*vector.Batch, error) {
	t := m.table
	from, to := m.yielded, min(m.yielded+vector.BatchRows, t.len())
	for _, tally := range t.tallies {
		to = tally.Fit(from, to)
	}
	for i := 0; i < len(t.tallies) && m.grouping.phase != plan.Partial; i++ {
		if ready, err := t.tallies[i].Prepare(to-1, m.grouping.env.Account); err != nil {
			return nil, err
		} else if !ready {
			return &m.nothing, t.account()
		}
	}
	return &m.out, m.yield(from, to)
}

func (m *merger) yield(from, to int) error {
	t, outputs := m.table, m.grouping.outputs
	keys := t.keys.Columns
	if m.out.Columns == nil {
		m.out.Columns = make([]*vector.Vector, len(keys), len(keys)+len(outputs))
		for _, o := range outputs {
			m.out.Columns = append(m.out.Columns, vector.New(o.t))
		}
	}
	m.yielded, m.out.Len = to, to-from
	for i, key := range keys {
		m.out.Columns[i] = key.Slice(from, to)
	}
	if err := m.fill(m.out.Columns[len(keys):], from, to); err != nil {
		return err
	}
	if err := t.account(); err != nil {
		return err
	}
	return m.account()
}

// fill replaces the rows of the columns that follow the keys.
func (m *merger) fill(columns []*vector.Vector, from, to int) error {
	for _, column := range columns {
		column.Reset()
	}
	if m.grouping.phase == plan.Partial && len(columns) > 0 {
		m.table.tallies[0].AppendStates(columns, from, to)
		return nil
	}
	for i, o := range m.grouping.outputs {
		if err := m.table.tallies[o.feed].AppendResults(columns[i], o.call, from, to, m.grouping.env.Account); err != nil {
			return err
		}
	}
	return nil
}

// Close implements vector.Source.
func (m *merger) Close() {
	m.meter.Release()
	if m.table != nil {
		m.table.meter.Release()
	}
	if m.overflow != nil {
		m.overflow.release()
	}
	for _, s := range m.splits {
		s.shelf.release()
	}
	if g := m.grouping; int(g.closed.Add(1)) == g.Parts() {
		g.release()
	}
}
