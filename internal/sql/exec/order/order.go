// Package order sorts rows by their encoded keys.
//
// Each lane gathers rows into short runs and sorts those, so no step is long.
// One merge of all the runs is the source of the next pipeline. If only the top
// rows are wanted, a lane also keeps a cutoff: a key that enough of its rows
// are known to reach, so that it can drop whatever comes later.
package order

import (
	"slices"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/sql/plan"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/internal/vector/keys"
)

// A run is sorted and copied in a millisecond or two.
const (
	runRows  = 1 << 15
	runBytes = 4 << 20
)

// Sort runs one plan.Sort. It is a sink, and once every lane has finished, a
// Scan in one part. Of rows with equal keys, those of one lane keep their order.
type Sort struct {
	types      []types.Type
	keyColumns []int
	orders     []keys.Order
	top        int64
	account    *memory.Account
	lanes      []*lane
	sealed     bool
}

// New prepares a sort. Unless it is nil, lanes call tightened with each better test of the
// first key: a row that is not NULL there and fails it is not among the Top.
func New(node *plan.Sort, env *operator.Env, tightened func(filter.Condition)) *Sort {
	lanes, account := env.Lanes, env.Account
	s := &Sort{types: node.Types(), top: node.Top, account: account, lanes: make([]*lane, lanes)}
	for _, key := range node.Keys {
		// A repeated column decides nothing, and without it a key is never much longer than its row.
		if !slices.Contains(s.keyColumns, key.Column) {
			s.keyColumns = append(s.keyColumns, key.Column)
			s.orders = append(s.orders, keys.Order{Descending: key.Descending, NullsLast: !key.NullsFirst})
		}
	}
	return s
}

// Consume implements operator.Sink.
func (s *Sort) Consume(i int, b *vector.Batch) (pause bool, err error) {
	if s.lanes[i] == nil {
		s.lanes[i] = &lane{sort: s, gathered: vector.NewBatch(s.types), meter: operator.Meter{Account: s.account}}
	}
	return s.lanes[i].add(b)
}

// Next implements operator.Breaker.
func (s *Sort) Next() operator.Work {
	if s.sealed {
		return nil
	}
	s.sealed = true
	return sealing{s}
}

// Result implements operator.Breaker.
func (s *Sort) Result() vector.Scan { return s }

// Close implements operator.Breaker.
func (s *Sort) Close() {}

type sealing struct{ *Sort }

func (s sealing) Lanes() int { return len(s.lanes) }

func (s sealing) Step(lane int) (bool, error) { return true, s.finish(lane) }

func (s *Sort) finish(i int) error {
	l := s.lanes[i]
	if l == nil {
		return nil
	}
	err := l.seal()
	l.meter.Release()
	s.lanes[i] = &lane{runs: l.runs}
	return err
}

// Parts implements vector.Scan.
func (s *Sort) Parts() int { return 1 }

// Open implements vector.Scan.
func (s *Sort) Open(int) vector.Source {
	var runs []*run
	for _, l := range s.lanes {
		if l != nil {
			runs = append(runs, l.runs...)
		}
	}
	s.lanes = nil
	return newMerger(s, runs)
}

// run is rows in order, and their keys.
type run struct {
	rows *vector.Batch
	keys keys.Block
	// rowBytes is at least the size of any one row's text.
	rowBytes int
	meter    operator.Meter
}

// lane is one thread's share of a sort.
type lane struct {
	sort     *Sort
	gathered *vector.Batch
	runs     []*run
	cutoff   cutoff
	// unpausedRows counts the rows sorted since the lane last paused.
	unpausedRows int

	meter      operator.Meter
	keyColumns []*vector.Vector
	keys       keys.Block
	sorter     keys.Sorter
	order      []int32
}

func (l *lane) add(b *vector.Batch) (pause bool, err error) {
	if l.cutoff.key == nil {
		l.gathered.Append(b)
	} else {
		l.gathered.AppendRows(b, l.cutoff.admit(l.sort, b))
	}
	// Short runs tighten a cutoff sooner.
	limit := runRows
	if top := l.sort.top; top > 0 && top < runRows/2 {
		limit = max(2*int(top), vector.BatchRows/2)
	}
	if size := usedBytes(l.gathered); l.gathered.Len >= limit || size >= runBytes {
		l.unpausedRows += l.gathered.Len
		if pause = l.unpausedRows >= runRows/2 || size >= runBytes; pause {
			l.unpausedRows = 0
		}
		if err := l.seal(); err != nil {
			return false, err
		}
	}
	const sorterBytesPerRow = 36 // Two entries and the order.
	return pause, l.meter.Set(l.gathered.SizeBytes() + l.keys.SizeBytes() + int64(sorterBytesPerRow*cap(l.order)) + l.cutoff.sizeBytes())
}

// seal turns the gathered rows into a run.
func (l *lane) seal() error {
	s := l.sort
	if l.gathered.Len == 0 {
		return nil
	}
	l.keyColumns = l.keyColumns[:0]
	for _, column := range s.keyColumns {
		l.keyColumns = append(l.keyColumns, l.gathered.Columns[column])
	}
	l.keys.Encode(l.keyColumns, s.orders, l.gathered.Len)
	l.order = operator.Sequence(l.order, 0, l.gathered.Len)
	l.sorter.Sort(&l.keys, l.order)
	if s.top > 0 && s.top < int64(len(l.order)) {
		l.order = l.order[:s.top]
	}
	r := newRun(l.gathered, &l.keys, l.order)
	l.gathered.Reset()
	r.meter.Account = s.account
	if err := r.meter.Set(r.rows.SizeBytes() + r.keys.SizeBytes()); err != nil {
		return err
	}
	l.runs = append(l.runs, r)
	if s.top > 0 {
		l.runs = l.cutoff.tighten(s, l.runs)
	}
	return nil
}

// newRun copies the given rows and their keys, into buffers of just their size.
func newRun(b *vector.Batch, block *keys.Block, order []int32) *run {
	r := &run{rows: vector.NewBatch(b.Types())}
	for i, v := range b.Columns {
		if v.Type.Class() == types.Textual {
			total, longest := measure(v.Offsets, order)
			r.rows.Columns[i].Bytes = make([]byte, 0, total)
			r.rowBytes += longest
		}
	}
	r.rows.AppendRows(b, order)
	total, _ := measure(block.Offsets, order)
	r.keys = keys.Block{Offsets: make([]uint32, 0, len(order)+1), Bytes: make([]byte, 0, total)}
	for _, row := range order {
		r.keys.Append(block.At(int(row)))
	}
	return r
}

func measure(offsets []uint32, rows []int32) (total, longest int) {
	for _, row := range rows {
		length := int(offsets[row+1] - offsets[row])
		total, longest = total+length, max(longest, length)
	}
	return total, longest
}

// usedBytes is about what b's rows take, apart from spare capacity.
func usedBytes(b *vector.Batch) int {
	size := 8 * b.Len * len(b.Columns)
	for _, v := range b.Columns {
		size += len(v.Bytes)
	}
	return size
}
