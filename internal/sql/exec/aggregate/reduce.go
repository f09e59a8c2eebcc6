package aggregate

import (
	"slices"

	"github.com/troupe-db/troupe/internal/sql/exec/aggregate/state"
	"github.com/troupe-db/troupe/internal/sql/exec/operator"
	"github.com/troupe-db/troupe/internal/vector"
)

// reducer reads one sort of a sortedFeed, and aggregates one group after another.
type reducer struct {
	feed *sortedFeed
	// source is nil once it has ended.
	source vector.Source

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

func newReducer(f *sortedFeed, sort operator.Breaker) *reducer {
	env, results := f.main.env, slices.Clone(f.main.keyTypes)
	r := &reducer{
		feed: f, last: vector.NewBatch(f.types()[:len(f.keys)]), tally: f.layout.NewTally(),
		tapes: tapes{env: env}, meter: operator.Meter{Account: env.Account},
	}
	if scan := sort.Result(); scan.Parts() > 0 {
		r.source = scan.Open(0)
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
	if r.source == nil {
		return nil, nil
	}
	r.out.Reset()
	b, err := r.source.Next()
	switch {
	case err != nil:
	case b == nil:
		r.source.Close()
		if r.source = nil; r.last.Len > 0 {
			err = r.endGroup(r.last, 0)
		}
	case b.Rows() > 0:
		err = r.add(b)
	}
	if err != nil {
		return nil, err
	}
	return r.out, r.meter.Set(r.tally.SizeBytes() + r.tapes.sizeBytes() + r.out.SizeBytes() + r.last.SizeBytes())
}

func (r *reducer) add(b *vector.Batch) error {
	rows, groupKeys := operator.Rows(b), len(r.feed.main.keyColumns)
	r.compareNeighbours(b, rows)
	for from, to := 0, 0; from < len(rows); from = to {
		for to = from + 1; to < len(rows) && r.agreeing[to] >= groupKeys; {
			to++
		}
		var err error
		if from > 0 {
			err = r.endGroup(b, int(rows[from-1]))
		} else if r.last.Len > 0 && r.agreeing[0] < groupKeys {
			err = r.endGroup(r.last, 0)
		}
		if err == nil {
			err = r.addToGroup(b, rows[from:to], r.agreeing[from:to])
		}
		if err != nil {
			return err
		}
	}
	r.last.Reset()
	r.last.AppendRows(b, rows[len(rows)-1:])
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

// endGroup appends the open group, whose keys are in a row of b, to the output.
func (r *reducer) endGroup(b *vector.Batch, row int) (err error) {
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
	return err
}

// Close implements vector.Source.
func (r *reducer) Close() {
	if r.source != nil {
		r.source.Close()
	}
	r.tapes.reset()
	r.meter.Release()
}
