package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// reducer reads one share of a sortedFeed, and aggregates one group after another.
type reducer struct {
	feed  *sortedFeed
	share *share
	// batch is in hand until all its rows are added, of which so many are. A long result may hold that up.
	batch  *vector.Batch
	added  int
	isDone bool

	// last has the keys of the latest row, or no row before the first.
	last *vector.Batch
	// tally has the open group in its one slot.
	tally *state.Tally
	// sets has an entry for each call, which is nil unless it is WITHIN GROUP.
	sets  []orderedSet
	tapes tapes

	// agreeing says in how many leading keys each row of a batch is like the one before it.
	agreeing []int
	rows     []int32
	out      *vector.Batch
	meter    operator.Meter
}

func newReducer(f *sortedFeed, s *share) *reducer {
	env, results := f.main.env, slices.Clone(f.main.keyTypes)
	r := &reducer{
		feed: f, share: s, last: vector.NewBatch(f.types()[:len(f.keys)]), tally: f.layout.NewTally(),
		tapes: tapes{env: env}, meter: operator.Meter{Account: env.Account},
	}
	for _, call := range f.calls {
		results, r.sets = append(results, call.Result), append(r.sets, newOrderedSet(call.Aggregate, &r.tapes))
	}
	r.out = vector.NewBatch(results)
	r.tally.Grow(1)
	return r
}

// Next implements vector.Source.
func (r *reducer) Next() (*vector.Batch, error) {
	if r.isDone {
		return nil, nil
	}
	r.out.Reset()
	if err := r.advance(); err != nil {
		return nil, err
	}
	return r.out, r.meter.Set(r.share.sizeBytes() + r.tally.SizeBytes() + r.tapes.sizeBytes() + r.out.SizeBytes() + r.last.SizeBytes())
}

func (r *reducer) advance() error {
	if r.batch != nil {
		return r.add()
	}
	b, err := r.share.next()
	switch {
	case err != nil:
	case b == nil && r.last.Len == 0:
		r.isDone = true
	case b == nil:
		r.isDone, err = r.endGroup(r.last, 0)
	case b.Rows() > 0:
		r.batch, r.added = b, 0
		r.compareNeighbours(b, operator.Rows(b))
		err = r.add()
	}
	return err
}

func (r *reducer) add() (err error) {
	b, rows, groupKeys := r.batch, operator.Rows(r.batch), len(r.feed.main.keyColumns)
	for r.added < len(rows) {
		from, ended := r.added, true
		if from > 0 {
			ended, err = r.endGroup(b, int(rows[from-1]))
		} else if r.last.Len > 0 && r.agreeing[0] < groupKeys {
			ended, err = r.endGroup(r.last, 0)
		}
		if !ended || err != nil {
			return err
		}
		for r.added++; r.added < len(rows) && r.agreeing[r.added] >= groupKeys; {
			r.added++
		}
		if err := r.addToGroup(b, rows[from:r.added], r.agreeing[from:r.added]); err != nil {
			return err
		}
	}
	r.last.Reset()
	r.last.AppendRows(b, rows[len(rows)-1:])
	r.batch = nil
	return nil
}

func (r *reducer) compareNeighbours(b *vector.Batch, rows []int32) {
	r.agreeing = operator.Resized(r.agreeing, len(rows))
	clear(r.agreeing)
	for c, last := range r.last.Columns {
		v := b.Columns[c]
		if r.agreeing[0] == c && r.last.Len > 0 && operator.SameKey(last, 0, v, int(rows[0])) {
			r.agreeing[0]++
		}
		for i := 1; i < len(rows); i++ {
			if r.agreeing[i] == c && operator.SameKey(v, int(rows[i-1]), v, int(rows[i])) {
				r.agreeing[i]++
			}
		}
	}
}

// addToGroup takes rows of the open group. It overwrites agreeing, which it leaves 0 for a row that has no equal before it.
func (r *reducer) addToGroup(b *vector.Batch, rows []int32, agreeing []int) error {
	r.rows = r.rows[:0]
	for i, row := range rows {
		if peer := agreeing[i] == len(r.feed.keys); !peer || !r.feed.distinct {
			agreeing[len(r.rows)], r.rows = int(asInt(peer)), append(r.rows, row)
		}
	}
	if len(r.rows) == 0 {
		return nil
	}
	for _, set := range r.sets {
		if set != nil {
			set.add(b, r.rows, agreeing)
		}
	}
	if err := r.tapes.add(b, r.rows); err != nil {
		return err
	}
	return r.tally.Fold(0, r.rows, b.Columns)
}

// endGroup appends the open group, whose keys are in a row of b, to the output. A long result takes several calls.
func (r *reducer) endGroup(b *vector.Batch, row int) (ended bool, err error) {
	if ready, err := r.tally.Prepare(0, r.feed.main.env.Account); !ready {
		return false, err
	}
	keys := len(r.feed.main.keyColumns)
	for c, v := range r.out.Columns[:keys] {
		v.AppendRange(b.Columns[c], row, row+1)
	}
	for i := 0; i < len(r.sets) && err == nil; i++ {
		if out := r.out.Columns[keys+i]; r.sets[i] != nil {
			err = r.sets[i].finish(out)
		} else {
			err = r.tally.AppendResults(out, r.feed.calls[i].number, 0, 1, r.feed.main.env.Account)
		}
	}
	r.out.Len++
	r.tapes.reset()
	r.tally.Reset()
	r.tally.Grow(1)
	return true, err
}

// Close implements vector.Source.
func (r *reducer) Close() {
	r.tapes.reset()
	r.meter.Release()
}
